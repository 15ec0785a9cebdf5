// The spectrogram, its axes and the boxes on it.

import { $, element, get, percent, remembering } from "./common.js";

export const loadView = remembering(async (place) => {
  const view = await get(`view?${place}`);
  view.picture = element("img", { src: view.image, alt: "Spectrogram" });
  await view.picture.decode();
  return view;
});

const warp = (view, hz) => (view.is_log ? Math.log(Math.max(hz, 1)) : hz);
const within = (share) => Math.min(Math.max(share, 0), 1);

export const across = (view, time) => (time - view.start_s) / (view.end_s - view.start_s);

function down(view, hz) {
  const [low, high] = [warp(view, view.low_hz), warp(view, view.high_hz)];
  return (high - warp(view, hz)) / (high - low);
}

// The time and frequency under the pointer.
export function pointed(view, event) {
  const frame = $("picture").getBoundingClientRect();
  const x = within((event.clientX - frame.left) / frame.width);
  const y = within((event.clientY - frame.top) / frame.height);
  const height = y * warp(view, view.low_hz) + (1 - y) * warp(view, view.high_hz);
  return [view.start_s + x * (view.end_s - view.start_s), view.is_log ? Math.exp(height) : height];
}

export function lay(box, view, sound) {
  const [left, right] = [sound.start_s, sound.end_s].map((time) => across(view, time));
  const [top, bottom] = [sound.high_hz, sound.low_hz].map((hz) => within(down(view, hz)));
  box.hidden = right < 0 || left > 1;
  const [from, to] = [Math.max(left, -0.1), Math.min(right, 1.1)];
  Object.assign(box.style, {
    left: percent(from),
    width: percent(to - from),
    top: percent(top),
    height: percent(bottom - top),
  });
  return box;
}

export function drawView(view, item) {
  $("cover").textContent = "";
  $("image").replaceChildren(view.picture);
  $("boxes").replaceChildren();
  lay($("current"), view, item);
  const hertz = view.is_log
    ? [20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000, 50000]
    : ticks(0, view.high_hz, 7);
  $("frequencies").replaceChildren(
    ...hertz
      .filter((hz) => view.low_hz <= hz && hz <= view.high_hz)
      .map((hz) => element("span", { style: { top: percent(down(view, hz)) } }, frequency(hz))),
  );
  const unit = view.end_s - view.start_s > 600 ? 60 : 1;
  $("times").replaceChildren(
    ...ticks(view.start_s / unit, view.end_s / unit, 10)
      .filter((time) => across(view, time * unit) < 0.98)
      .map((time) => {
        const style = { left: percent(across(view, time * unit)) };
        return element("span", { style }, `${time} ${unit === 1 ? "s" : "min"}`);
      }),
  );
}

export function drawNeighbours(view, boxes, named) {
  $("boxes").replaceChildren(
    ...boxes.map((sound) => {
      const box = element("div", { className: `box ${sound.verdict}` }, named ? sound.label : "");
      return lay(box, view, sound);
    }),
  );
}

export function cover(message) {
  $("cover").textContent = message;
  for (const id of ["image", "frequencies", "times"]) $(id).replaceChildren();
}

export const frequency = (hz) => (hz < 1000 ? `${hz} Hz` : `${+(hz / 1000).toFixed(1)} kHz`);

function ticks(first, last, most) {
  const decade = 10 ** Math.floor(Math.log10((last - first) / most));
  const step = decade * [1, 2, 5, 10].find((factor) => (last - first) / (factor * decade) <= most);
  const found = [];
  for (let n = Math.ceil(first / step); n * step <= last; n++) found.push(+(n * step).toFixed(4));
  return found;
}
