// Playing, with a line that follows the sound across the spectrogram.

import { $, ask, percent, remembering } from "./common.js";
import { across } from "./plot.js";

const RATES = [1, 0.5, 0.25, 4, 2];
const player = Object.assign(new Audio(), { preservesPitch: false });
let rate = 1;
let turn = 0;

export const loadSound = remembering(async (place) => {
  const response = await ask(`sound?${place}`);
  return { blob: await response.blob(), speed: Number(response.headers.get("Speed")) };
});

// The detection with a little on either side, or else what is in view.
export function soundSpan(item, view) {
  const margin = (item.span_s[1] - item.span_s[0]) / 6;
  const lead = Math.min(margin, 3);
  const span = [Math.max(view.start_s, item.start_s - lead), Math.min(view.end_s, item.end_s + margin)];
  return span[0] < span[1] ? span : [view.start_s, view.end_s];
}

export const isPlaying = () => !player.paused;

export function nextRate() {
  rate = RATES[(RATES.indexOf(rate) + 1) % RATES.length];
}

export function stop() {
  turn++;
  player.pause();
  $("playhead").hidden = true;
}

export async function play(item, view, span) {
  stop();
  const own = turn;
  const { blob, speed } = await loadSound(item, span);
  if (own !== turn) return;
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(blob);
  player.playbackRate = rate;
  const heard = speed * rate;
  const shift = heard > 1 ? `${heard}× faster` : `${1 / heard}× slower`;
  $("speed").textContent = `Played ${heard === 1 ? "as recorded" : shift}`;
  await player.play().catch(() => {}); // stopped before it began
  const follow = () => {
    if (own !== turn) return;
    $("playhead").hidden = player.paused;
    $("playhead").style.left = percent(across(view, span[0] + player.currentTime * speed));
    if (!player.paused) requestAnimationFrame(follow);
  };
  follow();
}
