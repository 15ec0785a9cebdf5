// All that is around the spectrogram.

import { $, counted, element, get, percent } from "./common.js";
import { frequency } from "./plot.js";

export function say(message, kind = "") {
  Object.assign($("status"), { textContent: message, className: kind });
}

export const nameOf = (state, label) => (new Map(state.labels).get(label) ?? label).replaceAll("_", " ");

// `choose` takes what changes in the choice of study, queue, site and label.
export function drawChoice(state, choose) {
  const { choice } = state;
  $("folder").textContent = state.folder;
  const menus = [
    ["study", state.studies, []],
    ["site", state.sites, [new Option("All sites")]],
    ["label", state.labels.map(([label]) => label), [new Option("All labels")]],
  ];
  for (const [id, values, all] of menus) {
    $(id).replaceChildren(...all, ...values.map((value) => new Option(value)));
    $(id).selectedIndex = all.length + values.indexOf(choice[id]);
    $(id).hidden = values.length < 2 && id !== "study";
    $(id).onchange = () => {
      const afresh = id === "study" ? { queue: "hour", site: null, label: null, settings: {} } : {};
      $(id).blur();
      choose({ ...afresh, [id]: values[$(id).selectedIndex - all.length] ?? null });
    };
  }
  $("queues").replaceChildren(
    ...state.queues.map(({ name, summary }) => {
      const onclick = () => choose({ queue: name, settings: {} });
      const ariaPressed = String(name === choice.queue);
      return element("button", { title: summary, ariaPressed, onclick }, name);
    }),
  );
  $("summary").textContent = state.queues.find(({ name }) => name === choice.queue).summary;
  $("settings").replaceChildren(
    ...Object.entries(choice.settings).map(([name, value]) => {
      const onchange = ({ target }) => {
        target.blur();
        choose({ settings: Object.fromEntries(new FormData($("settings"))) });
      };
      return element("label", {}, name, element("input", { name, value, onchange }));
    }),
  );
}

export function drawProgress(state) {
  $("left").textContent = `${counted(state.left, state.unit)} left`;
  const given = Object.entries(state.given).map(([kind, count]) => `${count} ${kind}`);
  $("given").textContent = given.join(" · ");
}

export function drawFacts(state, item) {
  $("question").textContent = item ? `${nameOf(state, item.label)}?` : "";
  $("file").textContent = item ? `${item.file}, channel ${item.channel}` : "";
  const facts = item && [
    `score ${item.score}`,
    duration(item.end_s - item.start_s),
    `${frequency(item.low_hz)} to ${frequency(item.high_hz)}`,
    item.start_time.replace(/\.\d+/, "").replace("T", " ").replace("Z", " UTC"),
    item.site,
    item.verdict && `you said: ${item.verdict}`,
  ];
  $("facts").textContent = facts?.filter(Boolean).join(" · ") ?? "";
}

export async function drawPrecision() {
  const { bands = [], tradeoff = [], summary, advice } = await get("precision");
  $("precision").hidden = !bands.length;
  document.body.classList.toggle("measuring", bands.length > 0);
  $("overall").textContent = summary;
  $("advice").textContent = advice;
  $("tradeoff").replaceChildren(
    ...tradeoff.map((cells, row) => element("tr", {}, ...cells.map((cell) => element(row ? "td" : "th", {}, cell)))),
  );
  $("bands").replaceChildren(
    ...bands.toReversed().map((band) => {
      const [estimate, low, high] = band.precision;
      const marks = [
        element("i", { style: { left: percent(low), width: percent(high - low) } }),
        element("b", { style: { left: percent(estimate) } }),
      ];
      const scale = element("div", { className: "scale" }, ...(estimate === null ? [] : marks));
      const cells = [`${band.low} to ${band.high}`, band.calls.toLocaleString("en"), band.sampled, band.words, scale];
      return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    }),
  );
}

// Gives { label } or, where another sound is allowed, { note }. Nothing if the person backs out.
export function askLabel(state, allowsOther) {
  const dialog = $("labels");
  return new Promise((resolve) => {
    const answer = (what) => {
      resolve(what);
      dialog.close();
    };
    const buttons = state.labels.map(([label], index) => {
      const key = index < 9 ? element("kbd", {}, index + 1) : "";
      return element("button", { onclick: () => answer({ label }) }, key, " ", nameOf(state, label));
    });
    $("choices").replaceChildren(...buttons);
    $("other").hidden = !allowsOther;
    $("note").value = "";
    $("other").onsubmit = () => {
      const note = $("note").value.trim();
      const [label] = state.labels.find(([own]) => nameOf(state, own) === note.toLowerCase()) ?? [];
      answer(label ? { label } : { note });
    };
    dialog.onkeydown = (event) => {
      event.stopPropagation();
      if (event.target === $("note")) return;
      if (event.key.toLowerCase() === "o") {
        event.preventDefault();
        $("note").focus();
      }
      buttons[event.key - 1]?.click();
    };
    dialog.oncancel = () => resolve(null);
    dialog.showModal();
    if (buttons.length === 1) $("note").focus();
  });
}

function duration(seconds) {
  if (seconds >= 3600) return `${(seconds / 3600).toFixed(1)} h`;
  return seconds >= 120 ? `${(seconds / 60).toFixed(1)} min` : `${+seconds.toFixed(2)} s`;
}
