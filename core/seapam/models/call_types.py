"""A detector whose calls a second network relabels, each from a clip that is centred on it."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import soxr

from seapam.base.arrays import Floats
from seapam.models.detector import Detector
from seapam.spec.block import Block
from seapam.spec.calls import Detection
from seapam.spec.recipe import Featuriser

MARGIN_S = 0.02
"""Audio beyond each end of a clip, for the resampler to settle on."""


_CLIPS_AT_ONCE = 8


def centred_clip(block: Block, centre_s: float, featuriser: Featuriser) -> Floats:
    """One frame's samples, at the featuriser's rate. Beyond the block's ends they are its mean."""
    reach = round((featuriser.frame_s / 2 + MARGIN_S) * block.rate_hz)
    first = round(centre_s * block.rate_hz) - reach
    inside = block.samples[max(first, 0) : first + 2 * reach]
    samples = np.zeros(2 * reach, np.float32)
    samples[max(-first, 0) :][: len(inside)] = inside - inside.mean()
    if block.rate_hz != featuriser.rate_hz:
        samples = soxr.resample(samples, block.rate_hz, featuriser.rate_hz)
    length = round(featuriser.frame_s * featuriser.rate_hz)
    return samples[(len(samples) - length) // 2 :][:length]


def frame_of(clip: Floats, featuriser: Featuriser) -> Floats:
    """In float16, in which training keeps it."""
    return featuriser(Block.of(clip, featuriser.rate_hz))[0].astype(np.float16)


def type_logits(typist: Detector, frames: Floats) -> Floats:
    """(clips, *frame_shape) to (clips, types), a few at a time to bound the network's memory."""
    at_once = getattr(typist.forward, "frames_at_once", _CLIPS_AT_ONCE)
    parts = np.array_split(frames, ceil(len(frames) / at_once))
    return np.concatenate([typist.forward(part[None].astype(np.float32))[0] for part in parts])


@dataclass(frozen=True)
class CallTypeDetector(Detector):
    """Times, bands, contours and scores are the finder's, so its false alarms are unchanged."""

    finder: Detector
    typist: Detector  # its recipe has a `ClipClassifier`

    @classmethod
    def of(cls, finder: Detector, typist: Detector) -> "CallTypeDetector":
        # Only labels that it can give: any other would be reported as not detected.
        return cls(**{**vars(finder), "labels": typist.labels}, finder=finder, typist=typist)

    @property
    def context_s(self) -> tuple[int, int]:
        before_s, after_s = self.finder.context_s
        return before_s + ceil(self._reach_s), after_s + ceil(self._reach_s)

    @property
    def lag_s(self) -> float:
        return max(self.finder.lag_s, self._reach_s)

    @property
    def _reach_s(self) -> float:
        return self.typist.recipe.featuriser.frame_s / 2 + MARGIN_S

    def detect(self, block: Block, start_s: float = 0, stop_s: float = np.inf) -> list[Detection]:
        calls = replace(self.finder, threshold=self.threshold).detect(block, start_s, stop_s)
        if not calls:
            return []
        featuriser, network = self.typist.recipe.featuriser, self.typist.recipe.network
        clips = (centred_clip(block, (c.start_s + c.end_s) / 2, featuriser) for c in calls)
        logits = type_logits(self.typist, np.stack([frame_of(clip, featuriser) for clip in clips]))
        types = network.decode(logits, featuriser.frame_s, 0)
        return [
            call._replace(label=self.labels[event.label_index])
            for call, event in zip(calls, types, strict=True)
        ]
