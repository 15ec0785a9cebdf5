"""A detector that gives every window a label."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from seapam.audio.blocks import Block
from seapam.calls import Detection
from seapam.models.detector import Detector
from seapam.soundscape import Soundscape
from seapam.timeline import spans, touching

_LEAST_SCORE = 1e-4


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
