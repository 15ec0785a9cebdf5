// Elements and requests. Text only ever enters the page as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const { style = {}, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

export const percent = (share) => `${100 * share}%`;

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export async function ask(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (response?.ok) return response;
  const problem = await response?.json().catch(() => null);
  throw new Error(problem?.error ?? "pam review has stopped. Start it again, and open its new address.");
}

export const get = async (address) => (await ask(address)).json();

export const post = async (action, content = {}) =>
  (await ask(action, { method: "POST", body: JSON.stringify(content) })).json();

export const place = (item, [from, to]) => new URLSearchParams({ id: item.id, from, to });

// Keeps the last few results of `load`, but not its failures.
export function remembering(load) {
  const kept = new Map();
  return (item, span) => {
    const key = String(place(item, span));
    if (!kept.has(key)) {
      kept.set(key, load(key));
      kept.get(key).catch(() => kept.delete(key));
      if (kept.size > 24) kept.delete(kept.keys().next().value);
    }
    return kept.get(key);
  };
}
