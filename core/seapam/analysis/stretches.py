"""One study's work on one stretch of one file, from its audio to its calls and its effort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from seapam.analysis.planning import Recording
from seapam.arrays import Ints
from seapam.audio.blocks import CELLS_PER_S, DAMAGED, SILENT, SOUND, TONES, Block
from seapam.audio.taps import Order, Resampled
from seapam.calls import Detection
from seapam.features.background import background
from seapam.models.detector import Detector
from seapam.models.soundscape_detector import SoundscapeDetector
from seapam.results.tables import ANALYSED, UNREADABLE, Effort, Noise

SILENCE = "the samples are constant, but for their last bit or a rare glitch"

_CELL_EFFORT = {
    SOUND: (ANALYSED, ""),
    SILENT: ("digital_silence", SILENCE),
    DAMAGED: (UNREADABLE, "the samples cannot be decoded, or are not numbers"),
    TONES: ("calibration_tones", "the recorder was playing its own tones"),
}
# Context is read in such steps, so that studies at one rate ask for the very same block.
_CONTEXT_STEPS_S = (12, 5)
_NOISE_S = 60


class Findings(NamedTuple):
    """Times are in seconds from the start of the file."""

    detections: list[tuple[int, Detection]]  # each with its channel
    effort: list[Effort]
    clipped_s: float = 0
    noise: Sequence[Noise] = ()
    readings: Sequence[tuple[int, str]] = ()  # a meter's, each with its channel

    @classmethod
    def from_json(cls, stored: Any) -> "Findings":
        detections, effort, clipped_s, noise, readings = stored
        return cls(
            [
                (channel, Detection._make([*call[:-1], tuple(call[-1])]))
                for channel, call in detections
            ],
            [Effort(*row) for row in effort],
            clipped_s,
            [Noise(*row) for row in noise],
            readings,
        )


class Stretch(NamedTuple):
    recording: Recording
    start_s: float
    stop_s: float
    listener: int = 0  # of those that share the pass
    measuring: Order | None = None  # for that study's meter


@dataclass(frozen=True)
class Listener:
    detector: Detector
    min_rate_hz: int
    band_hz: tuple[float, float] | None = None  # in which to measure the background

    def stretch_s(self, recording: Recording) -> int:
        return recording.stretch_s(sum(self.detector.context_s), self.detector.grid_s)

    def excuse(self, recording: Recording) -> tuple[str, str] | None:
        """The effort's status and message, for a readable file that it cannot listen to."""
        assert recording.header
        if (rate_hz := recording.header.rate_hz) < self.min_rate_hz:
            needs = f"sampled at {rate_hz} Hz, and the study needs {self.min_rate_hz} Hz"
            return "sample_rate_too_low", needs
        return None

    def label_rates_hz(self, recorded_hz: int) -> dict[str, int]:
        """The sample rate that each label needs, for those that a recording's own rate allows."""
        detector = self.detector.for_scoring()
        own_hz = (
            detector.soundscape.min_rates_hz if isinstance(detector, SoundscapeDetector) else {}
        )
        rates_hz = {label: max(self.min_rate_hz, own_hz.get(label, 0)) for label in detector.labels}
        return {label: rate_hz for label, rate_hz in rates_hz.items() if rate_hz <= recorded_hz}

    def order(self, stretch: Stretch) -> Resampled:
        """The stretch with the audio around it that its calls depend on, and a little more."""
        steps = zip(self.detector.context_s, _CONTEXT_STEPS_S, strict=True)
        before_s, after_s = (max(1, ceil(needed_s / step_s)) * step_s for needed_s, step_s in steps)
        start_s = max(0, min(int(stretch.start_s) - before_s, self._first_s(stretch)))
        return Resampled(start_s, ceil(stretch.stop_s) + after_s, self.detector.rate_hz)

    def findings(self, stretch: Stretch, blocks: Sequence[tuple[int, Block]]) -> Findings:
        """From each channel's block of its `order`."""
        recording, start_s, stop_s = stretch[:3]
        read_s, first_s = self.order(stretch).start_s, self._first_s(stretch)
        last_s, end_s = ceil(stop_s) + self.detector.context_s[1], recording.duration_s
        # The last output step may lie just past the file's last sample.
        owned_s = (start_s - first_s, stop_s - first_s if stop_s < end_s else inf)
        detections, effort, noise, clipped = [], list[Effort](), list[Noise](), []
        for channel, block in blocks:
            calls = self.detector.detect(block.part(first_s - read_s, last_s - read_s), *owned_s)
            detections += [(channel, call.shifted(first_s, end_s)) for call in calls]
            own = block.part(int(start_s) - read_s, ceil(stop_s) - read_s)
            effort += _effort(own.cells, channel, start_s, stop_s)
            noise += self._noise(stretch, channel, own)
            clipped.append(own.clipped)
        return Findings(detections, effort, int(np.any(clipped, axis=0).sum()) / CELLS_PER_S, noise)

    def _first_s(self, stretch: Stretch) -> int:
        return self.detector.block_start_s(stretch.start_s - self.detector.context_s[0])

    def _noise(self, stretch: Stretch, channel: int, own: Block) -> Iterator[Noise]:
        assert stretch.recording.header
        rate_hz, length_s = stretch.recording.header.rate_hz, stretch.stop_s - stretch.start_s
        for at_s in range(0, ceil(length_s), _NOISE_S):
            minute = own.part(at_s, at_s + _NOISE_S)
            if self.band_hz and (powers := background(minute, self.band_hz, rate_hz)):
                start_s = stretch.start_s + at_s
                yield Noise(channel, start_s, min(start_s + _NOISE_S, stretch.stop_s), powers)


def _effort(cells: Ints, channel: int, start_s: float, stop_s: float) -> Iterator[Effort]:
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    edges_s = [*(start_s + starts / CELLS_PER_S).tolist(), stop_s]
    for index, start in enumerate(starts):
        yield Effort(channel, edges_s[index], edges_s[index + 1], *_CELL_EFFORT[cells[start]])
