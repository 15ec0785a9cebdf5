"""`Detector`: a featuriser and a trained network, which turn a block of audio into detections."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import ceil, floor

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.intervals import spans, touching
from seapam.spec.block import Block
from seapam.spec.calls import Detection, contour_part
from seapam.spec.recipe import Recipe
from seapam.spec.task import Task, WindowTagging

_LEAST_SCORE = 1e-4

Forward = Callable[[Floats], Floats]
"""A network ready to run: (batch, frames, ...) to (batch, steps, outputs)."""


@dataclass(frozen=True)
class Detector:
    """A recipe's trained network, with its labels and threshold. Threads can share one."""

    recipe: Recipe
    labels: tuple[str, ...]
    forward: Forward
    threshold: float

    @property
    def rate_hz(self) -> int:
        return self.recipe.featuriser.rate_hz

    @cached_property
    def context_s(self) -> tuple[int, int]:
        """The audio needed before and after a chunk for its calls to be those of a whole file."""
        featuriser = self.recipe.featuriser
        reach_s = self.recipe.network.reach_s(featuriser.frame_s)
        before_s, after_s = featuriser.reach_s
        return ceil(before_s + reach_s[0]), ceil(after_s + reach_s[1])

    @property
    def lag_s(self) -> float:
        """The audio after a call's end that can still change it."""
        featuriser = self.recipe.featuriser
        return featuriser.reach_s[1] + self.recipe.network.lag_s(featuriser.frame_s)

    @property
    def grid_s(self) -> int:
        """The spacing of the block starts at which a block's frames line up with its file's."""
        return ceil(self.recipe.featuriser.frame_s)

    def block_start_s(self, time_s: float) -> int:
        """The last multiple of `grid_s` that is not after `time_s`."""
        return max(0, floor(time_s / self.grid_s) * self.grid_s)

    @property
    def joins(self) -> bool:
        """Whether `join` can merge detections over any length, and so needs all of a file's."""
        return self.recipe.network.joins

    def min_rate_hz(self, label: str) -> int:
        """The lowest sample rate at which a label can be heard, if it needs more than its study."""
        return 0

    def for_task(self, task: Task) -> "Detector":
        """The detector as a task runs it. Tagging adds the background as a further label."""
        if not isinstance(task, WindowTagging):
            return self
        labels = (*self.labels, task.background)
        return SoundscapeDetector(**{**vars(self), "labels": labels}, task=task)

    def for_scoring(self) -> "Detector":
        """The detector to evaluate: one that does not report background as a detection."""
        return self

    def keeps(self, detection: Detection) -> bool:
        """Whether a detection, perhaps made at a lower threshold, is to be passed to `join`."""
        return detection.score >= self.threshold

    def detect(self, block: Block, start_s: float = 0, stop_s: float = np.inf) -> list[Detection]:
        """The calls anchored between two times, all in seconds from the start of the block."""
        featuriser, network = self.recipe.featuriser, self.recipe.network
        frames = featuriser(block)
        if padding := -len(frames) % network.stride:
            frames = np.concatenate([frames, np.zeros((padding, *frames.shape[1:]), np.float32)])
        skipped_s, needed = self._needed_frames(frames, start_s, stop_s)
        # Independent frames go a few at a time, to bound a large network's memory.
        frames_at_once = len(needed)
        if frames.ndim > 2 and not any(network.reach_s(featuriser.frame_s)):
            frames_at_once = getattr(self.forward, "frames_at_once", 4) * network.stride
        parts = (
            needed[None, first : first + frames_at_once]
            for first in range(0, len(needed), frames_at_once)
        )
        outputs = np.concatenate([self.forward(part)[0] for part in parts])
        detections = []
        for event in network.decode(outputs, featuriser.frame_s, self.threshold):
            span_s = skipped_s + event.start_s, skipped_s + event.end_s
            audible_s = block.usable_part(*span_s)
            if not audible_s or not start_s <= skipped_s + event.anchor_s < stop_s:
                continue
            first_s, last_s = audible_s
            inside = frames[int(first_s / featuriser.frame_s) : ceil(last_s / featuriser.frame_s)]
            contour = contour_part(event.contour, span_s, audible_s)
            band_hz = (min(contour), max(contour)) if contour else featuriser.band_hz(inside)
            label = self.labels[event.label_index]
            detections.append(Detection(*audible_s, *band_hz, label, event.score, contour))
        return detections

    def _needed_frames(self, frames: Floats, start_s: float, stop_s: float) -> tuple[float, Floats]:
        """The start time and the frames that the network needs for calls between two times.

        The frames that are left out were only context for the featuriser.
        """
        network, frame_s = self.recipe.network, self.recipe.featuriser.frame_s
        (before_s, after_s), step_s = network.reach_s(frame_s), network.stride * frame_s
        steps = len(frames) // network.stride
        first = min(max(0, floor((start_s - before_s) / step_s) - 1), steps - 1)
        stop = max(first + 1, ceil(min((stop_s + after_s) / step_s + 1, steps)))
        return first * step_s, frames[first * network.stride : stop * network.stride]

    def join(self, detections: Iterable[Detection]) -> list[Detection]:
        """One channel's detections from all its blocks, as whole calls in time order."""
        calls: list[Detection] = []
        for current in sorted(detections, key=lambda each: (each.label, each.start_s)):
            previous = calls[-1] if calls and self.recipe.network.joins else None
            if (
                previous
                and previous.label == current.label
                and current.start_s <= previous.end_s + 1e-6
            ):
                calls[-1] = previous._replace(
                    end_s=max(previous.end_s, current.end_s),
                    low_hz=min(previous.low_hz, current.low_hz),
                    high_hz=max(previous.high_hz, current.high_hz),
                    score=max(previous.score, current.score),
                )
            else:
                calls.append(current)
        return sorted(calls)


@dataclass(frozen=True)
class SoundscapeDetector(Detector):
    """A detector that labels every window, with its sound sources or else as background.

    The last label is the background: that of a window in which no source reaches the threshold.
    Callers filter with `keeps` between `detect` and `join`. So `detect` offers the background for
    every window, `keeps` lets it through, and `join` keeps it only where no source is left.
    """

    task: WindowTagging

    @property
    def joins(self) -> bool:
        return True

    def min_rate_hz(self, label: str) -> int:
        return self.task.min_rates_hz.get(label, 0)

    def for_scoring(self) -> Detector:
        return replace(self, labels=tuple(filter(self._is_source, self.labels)))

    def keeps(self, detection: Detection) -> bool:
        return not self._is_source(detection.label) or super().keeps(detection)

    def detect(self, block: Block, start_s: float = 0, stop_s: float = np.inf) -> list[Detection]:
        """The sources that reach the threshold, and a background candidate for each window."""
        top_hz, kept = block.recorded_hz / 2, []
        best_by_window: dict[float, Detection] = {}
        for found in Detector.detect(replace(self, threshold=0), block, start_s, stop_s):
            found = found._replace(high_hz=min(found.high_hz, top_hz))
            score = found.score * self.task.can_hear(found.label, block.recorded_hz)
            if found.start_s not in best_by_window or score > best_by_window[found.start_s].score:
                best_by_window[found.start_s] = found._replace(score=score)
            if score and score >= self.threshold:
                low_hz, high_hz = self.task.bands_hz.get(found.label, found[2:4])
                kept.append(found._replace(low_hz=low_hz, high_hz=min(high_hz, top_hz)))
        if self._is_source(background := self.labels[-1]):
            return kept
        return kept + [
            best._replace(label=background, score=max(1 - best.score, _LEAST_SCORE))
            for best in best_by_window.values()
        ]

    def join(self, detections: Iterable[Detection]) -> list[Detection]:
        """Join the sources, and the background candidates that no source overlaps.

        The background's score is 1 less that of the likeliest source.
        """
        given = list(detections)
        sources = [each for each in given if self._is_source(each.label)]
        offered = [each for each in given if not self._is_source(each.label)]
        empty = compress(offered, ~touching(spans(offered), spans(sources)))
        return super().join([*sources, *empty])

    def _is_source(self, label: str) -> bool:
        return label != self.task.background
