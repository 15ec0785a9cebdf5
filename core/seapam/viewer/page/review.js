// What each key does.

import { $, counted, get, place, post } from "./common.js";
import { askLabel, drawChoice, drawFacts, drawPrecision, drawProgress, nameOf, say } from "./panels.js";
import { cover, drawNeighbours, drawView, lay, loadView, pointed } from "./plot.js";
import { isPlaying, loadSound, nextRate, play, soundSpan, stop } from "./sound.js";

let state; // as the server last gave it
let item; // the detection in question
let view; // what is on the screen, if it could be drawn
let mark; // the box around a missed call, while it is being set
let autoplay = false;

// One thing at a time: a key that comes early must not judge a detection that nobody has seen.
async function attempt(work) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    say(error.message, "error");
  }
  document.body.ariaBusy = null;
}

async function show(span) {
  stop();
  setMark(null);
  view = null;
  if (!item) {
    const skipped = state.skipped ? ` You skipped ${counted(state.skipped, "detection")}; choose it again to see them.` : "";
    drawFacts(state, item);
    return cover(`Nothing is left in this queue.${skipped}\nPress Q for the next queue, or finish.`);
  }
  try {
    const drawn = (view = await loadView(item, span ?? item.span_s));
    drawView(view, item);
    get(`around?${place(item, [view.start_s, view.end_s])}`).then(
      ({ boxes }) => view === drawn && drawNeighbours(view, boxes, state.labels.length > 1),
      () => {},
    );
    if (autoplay && !span) listen();
  } catch (error) {
    cover(`${error.message}\nPress 0 to try again, or S to skip.`);
  }
  drawFacts(state, item);
}

async function advance(news) {
  state = news;
  item = news.again ?? news.items[0];
  drawProgress(state);
  await show();
  if (state.choice.queue === "sample") drawPrecision().catch(() => {});
  prefetch(state).catch(() => {}); // it will be said when its turn comes
}

async function prefetch(during) {
  for (const next of during.items) {
    if (state !== during) return;
    const drawn = await loadView(next, next.span_s);
    if (autoplay) await loadSound(next, soundSpan(next, drawn));
  }
}

async function open(action, content) {
  const news = await post(action, content);
  drawChoice(news, choose);
  say("");
  await advance(news);
  drawPrecision().catch(() => {});
}

const choose = (changes) => attempt(() => open("choose", { ...state.choice, ...changes }));

async function judge(verdict, more = {}) {
  if (!view) return;
  const news = await post(verdict, { id: item.id, ...more }).catch((error) => {
    throw new Error(`Not saved. ${error.message}`);
  });
  const what = more.label ? nameOf(state, more.label) : more.note;
  say(`Saved: ${verdict}${what ? ` as ${what}` : ""}`, verdict);
  await advance(news);
}

async function relabel() {
  const answer = view && (await askLabel(state, true));
  if (answer) await judge(answer.label ? "confirmed" : "rejected", answer);
}

async function undo() {
  const news = await post("undo");
  const { verdict, file, start_s } = news.undone;
  say(`Undone: ${verdict} at ${start_s} s in ${file.split("/").pop()}`);
  await advance(news);
}

function setMark(box) {
  if (mark && !box) say("");
  mark = box;
  $("drawn").hidden = !box;
  if (!box) return;
  lay($("drawn"), view, box);
  say("Drag around the call, or use ← → and ↑ ↓. Enter saves it; Esc cancels.");
}

// Moves and stretches the mark in time, by shares of the view.
function nudge(shift, stretch) {
  const step = (view.end_s - view.start_s) / 100;
  const start_s = Math.max(view.start_s, mark.start_s + (shift - stretch) * step);
  const end_s = Math.min(view.end_s, mark.end_s + (shift + stretch) * step);
  if (end_s - start_s > step) setMark({ ...mark, start_s, end_s });
}

function beginMark() {
  if (!view) return;
  const [middle, half] = [(view.start_s + view.end_s) / 2, (view.end_s - view.start_s) / 20];
  setMark({ start_s: middle - half, end_s: middle + half, low_hz: view.low_hz, high_hz: view.high_hz });
}

async function saveMark() {
  const answer = state.labels.length > 1 ? await askLabel(state, false) : { label: item.label };
  if (!answer) return;
  const [span_s, band_hz] = [[mark.start_s, mark.end_s], [mark.low_hz, mark.high_hz]];
  drawProgress((state = await post("mark", { id: item.id, span_s, band_hz, ...answer })));
  await show([view.start_s, view.end_s]);
  say("Saved: a missed call", "missed");
}

function move(shift, scale) {
  if (!view) return;
  const length = view.end_s - view.start_s;
  const middle = (view.start_s + view.end_s) / 2 + shift * length;
  return show([middle - (length * scale) / 2, middle + (length * scale) / 2]);
}

function listen(span) {
  if (!view) return;
  span ??= mark ? [mark.start_s, mark.end_s] : soundSpan(item, view);
  play(item, view, span).catch((error) => say(error.message, "error"));
}

const LISTENING = {
  " ": () => (isPlaying() ? stop() : listen()),
  x: () => (nextRate(), listen()),
  a: () => {
    autoplay = !autoplay;
    $("autoplay").textContent = autoplay ? "on" : "off";
    autoplay ? listen() : stop();
  },
};
const JUDGING = {
  ...LISTENING,
  c: () => judge("confirmed"),
  r: () => judge("rejected"),
  u: () => judge("unsure"),
  l: relabel,
  m: beginMark,
  z: undo,
  s: async () => item && (say("Skipped"), advance(await post("skip", { id: item.id }))),
  q: () => {
    const names = state.queues.map(({ name }) => name);
    const queue = names[(names.indexOf(state.choice.queue) + 1) % names.length];
    return open("choose", { ...state.choice, queue, settings: {} });
  },
  0: () => show(),
  arrowleft: () => move(-0.5, 1),
  arrowright: () => move(0.5, 1),
  arrowup: () => move(0, 0.5),
  arrowdown: () => move(0, 2),
};
const MARKING = {
  ...LISTENING,
  enter: saveMark,
  m: saveMark,
  escape: () => setMark(null),
  arrowleft: () => nudge(-2, 0),
  arrowright: () => nudge(2, 0),
  arrowup: () => nudge(0, 1),
  arrowdown: () => nudge(0, -1),
};
const actionOf = (key) => (mark ? MARKING : JUDGING)[key.toLowerCase()];

document.onkeydown = (event) => {
  const action = event.target.matches("input, select") ? null : actionOf(event.key);
  if (!action || !state || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) attempt(action);
};
document.onsubmit = (event) => event.preventDefault();
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = () => (button.blur(), attempt(() => actionOf(button.dataset.key)?.()));
}

// A drag draws a box around a missed call, and a click plays from there.
$("picture").onpointerdown = (press) => {
  if (!view || document.body.ariaBusy || press.button) return;
  const [time, hz] = pointed(view, press);
  let dragged = false;
  $("picture").setPointerCapture(press.pointerId);
  $("picture").onpointermove = (event) => {
    dragged ||= Math.abs(event.clientX - press.clientX) > 5;
    if (!dragged || !view) return;
    const [now, nowHz] = pointed(view, event);
    const [start_s, end_s] = [Math.min(time, now), Math.max(time, now)];
    setMark({ start_s, end_s, low_hz: Math.min(hz, nowHz), high_hz: Math.max(hz, nowHz) + 1 });
  };
  $("picture").onpointerup = () => {
    $("picture").onpointermove = $("picture").onpointerup = null;
    if (!dragged && view) listen([time, view.end_s]);
  };
};

$("finish").onclick = () =>
  attempt(async () => {
    await post("finish");
    stop();
    state = view = item = null;
    cover("Every verdict is saved. You can close this page.");
  });

attempt(() => open("state"));
