"""The unit of work: one stretch of one file, from its audio to its calls and its effort."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from seapam.analysis.planning import Recording
from seapam.arrays import Ints
from seapam.audio.blocks import CELLS_PER_S, DAMAGED, SILENT, SOUND, TONES, Block, read_blocks
from seapam.audio.reader import AudioFile
from seapam.calls import Detection
from seapam.models.detector import Detector
from seapam.results.tables import ANALYSED, FAILED, UNREADABLE, Effort

_CELL_EFFORT = {
    SOUND: (ANALYSED, ""),
    SILENT: ("digital_silence", "the samples take at most two values"),
    DAMAGED: (UNREADABLE, "the samples cannot be decoded, or are not numbers"),
    TONES: ("calibration_tones", "the recorder was playing its own tones"),
}


class Findings(NamedTuple):
    """Times are in seconds from the start of the file."""

    detections: list[tuple[int, Detection]]  # each with its channel
    effort: list[Effort]
    clipped_s: float = 0

    @classmethod
    def from_json(cls, stored: Any) -> "Findings":
        detections, effort, clipped_s = stored
        return cls(
            [
                (channel, Detection._make([*call[:-1], tuple(call[-1])]))
                for channel, call in detections
            ],
            [Effort(*row) for row in effort],
            clipped_s,
        )


class Stretch(NamedTuple):
    recording: Recording
    start_s: float
    stop_s: float


@dataclass(frozen=True)
class Listener:
    detector: Detector
    min_rate_hz: int
    channel: int | None  # None for all

    def excuse(self, recording: Recording) -> tuple[str, str] | None:
        """The effort's status and message, for a file that cannot be listened to at all."""
        header = recording.header
        if header is None:
            return UNREADABLE, recording.problem
        if self.channel and self.channel > header.channels:
            return "no_such_channel", f"the file has no channel {self.channel}"
        if header.rate_hz < self.min_rate_hz:
            needs = f"sampled at {header.rate_hz} Hz, and the study needs {self.min_rate_hz} Hz"
            return "sample_rate_too_low", needs
        return None

    def nothing(self, stretch: Stretch, status: str, cause: str) -> Findings:
        channels = self._channels(stretch.recording)
        return Findings([], [Effort(channel, *stretch[1:], status, cause) for channel in channels])

    def span_s(self, stretch: Stretch) -> tuple[int, int]:
        """The stretch with the audio around it that its calls depend on."""
        before_s, after_s = self.detector.context_s
        return self.detector.block_start_s(stretch.start_s - before_s), ceil(
            stretch.stop_s
        ) + after_s

    def analyse(self, stretch: Stretch, opened: Callable[[Recording], AudioFile]) -> Findings:
        """Whatever goes wrong is told in the effort, so that the other stretches go on."""
        recording = stretch.recording
        try:
            audio = opened(recording)
            if audio.header != recording.header:
                raise OSError("the file changed during the run")
            channels, span_s = self._channels(recording), self.span_s(stretch)
            blocks = read_blocks(audio, channels, *span_s, self.detector.rate_hz)
        except Exception as error:
            return self.nothing(stretch, UNREADABLE, f"reading failed: {error}")
        try:
            return self._findings(stretch, blocks, audio.header.duration_s)
        except Exception as error:
            return self.nothing(stretch, FAILED, f"the analysis failed: {error!r}")

    def _channels(self, recording: Recording) -> Sequence[int]:
        count = recording.header.channels if recording.header else 1
        return [self.channel] if self.channel else range(1, count + 1)

    def _findings(self, stretch: Stretch, blocks: Sequence[Block], end_s: float) -> Findings:
        recording, start_s, stop_s = stretch
        first_s = self.span_s(stretch)[0]
        # The last output step may lie just past the file's last sample.
        owned_s = (start_s - first_s, stop_s - first_s if stop_s < end_s else inf)
        first = round((start_s - first_s) * CELLS_PER_S)
        own = slice(first, first + ceil((stop_s - start_s) * CELLS_PER_S - 1e-9))
        detections, effort = [], list[Effort]()
        for channel, block in zip(self._channels(recording), blocks, strict=True):
            calls = self.detector.detect(block, *owned_s)
            detections += [(channel, call.shifted(first_s, end_s)) for call in calls]
            effort += _effort(block.cells[own], channel, start_s, stop_s)
        clipped = np.any([block.clipped[own] for block in blocks], axis=0)
        return Findings(detections, effort, int(clipped.sum()) / CELLS_PER_S)


def _effort(cells: Ints, channel: int, start_s: float, stop_s: float) -> Iterator[Effort]:
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    edges_s = [*(start_s + starts / CELLS_PER_S).tolist(), stop_s]
    for index, start in enumerate(starts):
        yield Effort(channel, edges_s[index], edges_s[index + 1], *_CELL_EFFORT[cells[start]])
