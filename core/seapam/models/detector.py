"""From a block to detections."""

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
from seapam.spec.study import Soundscape

_LEAST_SCORE = 1e-4

Forward = Callable[[Floats], Floats]
"""A network ready to run: (batch, frames, ...) to (batch, steps, outputs)."""


@dataclass(frozen=True)
class Detector:
    """Safe to share between threads."""

    recipe: Recipe
    labels: tuple[str, ...]
    forward: Forward
    threshold: float

    @property
    def rate_hz(self) -> int:
        return self.recipe.featuriser.rate_hz

    @cached_property
    def context_s(self) -> tuple[int, int]:
        """The audio needed before and after a stretch for its calls to be those of a whole file."""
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
        """A block that starts on a multiple of this has its frames where its file's are."""
        return ceil(self.recipe.featuriser.frame_s)

    def block_start_s(self, time_s: float) -> int:
        """The latest such start up to `time_s`."""
        return max(0, floor(time_s / self.grid_s) * self.grid_s)

    def for_scoring(self) -> "Detector":
        """Without the detections that only stand for the absence of others."""
        return self

    def detect(self, block: Block, start_s: float = 0, stop_s: float = np.inf) -> list[Detection]:
        """The calls anchored between two times, all in seconds from the start of the block."""
        featuriser, network = self.recipe.featuriser, self.recipe.network
        frames = featuriser(block)
        if short := -len(frames) % network.stride:
            frames = np.concatenate([frames, np.zeros((short, *frames.shape[1:]), np.float32)])
        skipped_s, heeded = self._heeded(frames, start_s, stop_s)
        # Frames that are judged alone go a few at a time, to bound a large network's memory.
        step = len(heeded)
        if frames.ndim > 2 and not any(network.reach_s(featuriser.frame_s)):
            step = getattr(self.forward, "frames_at_once", 4) * network.stride
        parts = (heeded[None, first : first + step] for first in range(0, len(heeded), step))
        outputs = np.concatenate([self.forward(part)[0] for part in parts])
        detections = []
        for event in network.decode(outputs, featuriser.frame_s, self.threshold):
            span_s = skipped_s + event.start_s, skipped_s + event.end_s
            heard_s = block.heard_part(*span_s)
            if not heard_s or not start_s <= skipped_s + event.anchor_s < stop_s:
                continue
            first_s, last_s = heard_s
            inside = frames[int(first_s / featuriser.frame_s) : ceil(last_s / featuriser.frame_s)]
            contour = contour_part(event.contour, span_s, heard_s)
            band_hz = (min(contour), max(contour)) if contour else featuriser.band_hz(inside)
            label = self.labels[event.label_index]
            detections.append(Detection(*heard_s, *band_hz, label, event.score, contour))
        return detections

    def _heeded(self, frames: Floats, start_s: float, stop_s: float) -> tuple[float, Floats]:
        """Less the steps that were only context for the featuriser; and when the rest begin."""
        network, frame_s = self.recipe.network, self.recipe.featuriser.frame_s
        (before_s, after_s), step_s = network.reach_s(frame_s), network.stride * frame_s
        steps = len(frames) // network.stride
        first = min(max(0, floor((start_s - before_s) / step_s) - 1), steps - 1)
        stop = max(first + 1, ceil(min((stop_s + after_s) / step_s + 1, steps)))
        return first * step_s, frames[first * network.stride : stop * network.stride]

    def join(self, detections: Iterable[Detection]) -> list[Detection]:
        """One channel's detections from all its blocks, as whole calls in time order."""
        calls: list[Detection] = []
        for new in sorted(detections, key=lambda detection: (detection.label, detection.start_s)):
            old = calls[-1] if calls and self.recipe.network.joins else None
            if old and old.label == new.label and new.start_s <= old.end_s + 1e-6:
                calls[-1] = old._replace(
                    end_s=max(old.end_s, new.end_s),
                    low_hz=min(old.low_hz, new.low_hz),
                    high_hz=max(old.high_hz, new.high_hz),
                    score=max(old.score, new.score),
                )
            else:
                calls.append(new)
        return sorted(calls)


@dataclass(frozen=True)
class SoundscapeDetector(Detector):
    """Its last label is the background: that of a window in which no source reaches the threshold.

    Callers filter by score between `detect` and `join`. So `detect` offers the background for every
    window, with a score that is raised by 1 to pass any filter, and `join` settles it.
    """

    soundscape: Soundscape

    @classmethod
    def of(cls, sources: Detector, soundscape: Soundscape) -> "SoundscapeDetector":
        labels = (*sources.labels, soundscape.background)
        return cls(**{**vars(sources), "labels": labels}, soundscape=soundscape)

    def for_scoring(self) -> Detector:
        return replace(self, labels=tuple(filter(self._is_source, self.labels)))

    def detect(self, block: Block, start_s: float = 0, stop_s: float = np.inf) -> list[Detection]:
        top_hz, kept = block.recorded_hz / 2, []
        windows: dict[float, Detection] = {}
        for found in Detector.detect(replace(self, threshold=0), block, start_s, stop_s):
            found = found._replace(high_hz=min(found.high_hz, top_hz))
            score = found.score * self.soundscape.can_hear(found.label, block.recorded_hz)
            if found.start_s not in windows or score > windows[found.start_s].score:
                windows[found.start_s] = found._replace(score=score)
            if score and score >= self.threshold:
                low_hz, high_hz = self.soundscape.bands_hz.get(found.label, found[2:4])
                kept.append(found._replace(low_hz=low_hz, high_hz=min(high_hz, top_hz)))
        if self._is_source(background := self.labels[-1]):
            return kept
        return kept + [
            best._replace(label=background, score=1 + max(1 - best.score, _LEAST_SCORE))
            for best in windows.values()
        ]

    def join(self, detections: Iterable[Detection]) -> list[Detection]:
        """The background's score is 1 less that of the likeliest source."""
        given = list(detections)
        sources = [each for each in given if self._is_source(each.label)]
        offered = [each for each in given if not self._is_source(each.label)]
        empty = compress(offered, ~touching(spans(offered), spans(sources)))
        lowered = (e._replace(score=e.score - 1) if e.score > 1 else e for e in empty)
        return super().join([*sources, *lowered])

    def _is_source(self, label: str) -> bool:
        return label != self.soundscape.background
