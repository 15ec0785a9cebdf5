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
    """A clip's one frame of features, in float16 as in training."""
    return featuriser(Block.of(clip, featuriser.rate_hz))[0].astype(np.float16)


def type_logits(classifier: Detector, frames: Floats) -> Floats:
    """A classifier's logits for some clips.

    (clips, *frame_shape) to (clips, types), a few at a time to bound the network's memory.
    """
    at_once = getattr(classifier.forward, "frames_at_once", _CLIPS_AT_ONCE)
    parts = np.array_split(frames, ceil(len(frames) / at_once))
    return np.concatenate([classifier.forward(part[None].astype(np.float32))[0] for part in parts])


@dataclass(frozen=True)
class CallTypeDetector(Detector):
    """A detector followed by a call-type classifier, which changes only the labels.

    Times, bands, contours and scores are the detector's, so its false alarms are unchanged.
    """

    call_detector: Detector  # finds the calls
    classifier: Detector  # its recipe has a `ClipClassifier`

    @classmethod
    def of(cls, call_detector: Detector, classifier: Detector) -> "CallTypeDetector":
        # Only labels that it can give: any other would be reported as not detected.
        return cls(
            **{**vars(call_detector), "labels": classifier.labels},
            call_detector=call_detector,
            classifier=classifier,
        )

    @property
    def context_s(self) -> tuple[int, int]:
        before_s, after_s = self.call_detector.context_s
        return before_s + ceil(self._reach_s), after_s + ceil(self._reach_s)

    @property
    def lag_s(self) -> float:
        return max(self.call_detector.lag_s, self._reach_s)

    @property
    def _reach_s(self) -> float:
        """The audio that a clip needs on each side of a call's centre."""
        return self.classifier.recipe.featuriser.frame_s / 2 + MARGIN_S

    def detect(self, block: Block, start_s: float = 0, stop_s: float = np.inf) -> list[Detection]:
        calls = replace(self.call_detector, threshold=self.threshold).detect(block, start_s, stop_s)
        if not calls:
            return []
        featuriser, network = self.classifier.recipe.featuriser, self.classifier.recipe.network
        clips = (centred_clip(block, (c.start_s + c.end_s) / 2, featuriser) for c in calls)
        logits = type_logits(
            self.classifier, np.stack([frame_of(clip, featuriser) for clip in clips])
        )
        types = network.decode(logits, featuriser.frame_s, 0)
        return [
            call._replace(label=self.labels[event.label_index])
            for call, event in zip(calls, types, strict=True)
        ]
