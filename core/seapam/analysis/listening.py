"""One study's pass over the audio: for each stretch of each file, its calls and its effort."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seapam.analysis.memo import Memo
from seapam.analysis.planning import Recording
from seapam.analysis.workers import in_order
from seapam.audio.blocks import CELLS_PER_S, DAMAGED, SILENT, SOUND, Block, read_blocks
from seapam.audio.files import open_recording
from seapam.audio.reader import AudioFile, Reader
from seapam.calls import Detection
from seapam.models.detector import Detector
from seapam.results.tables import ANALYSED, UNREADABLE, Effort

_CELL_EFFORT = {
    SOUND: (ANALYSED, ""),
    SILENT: ("digital_silence", "the samples take at most two values"),
    DAMAGED: (UNREADABLE, "the samples cannot be decoded, or are not numbers"),
}


class Findings(NamedTuple):
    """Times are in seconds from the start of the file."""

    detections: list[tuple[int, Detection]]  # each with its channel
    effort: list[Effort]


class Stretch(NamedTuple):
    recording: Recording
    start_s: float
    stop_s: float


@dataclass(frozen=True)
class Listener:
    detector: Detector
    min_rate_hz: int
    channel: int | None  # None for all
    readers: Sequence[Reader]

    def listen(
        self, recordings: Sequence[Recording], workers: int, memo: Memo | None = None, key: Any = ()
    ) -> Generator[tuple[Stretch, Findings]]:
        """Findings in order of file and time, at least one for every recording.

        `memo` spares what it holds under `key`, which must name all the settings.
        """
        files = _OpenFiles(self.readers)

        def memo_key(stretch: Stretch) -> object:
            return key, stretch.recording.identity, stretch.start_s, stretch.stop_s

        def jobs() -> Iterator[tuple[Stretch, Findings | None]]:
            for recording in recordings:
                if excuse := self._excuse(recording):
                    yield Stretch(recording, 0, excuse[0].end_s), Findings([], excuse)
                    continue
                for start_s, stop_s in recording.stretches():
                    assert recording.header
                    stretch = Stretch(recording, start_s, min(stop_s, recording.header.duration_s))
                    stored = memo.get(memo_key(stretch)) if memo else None
                    yield stretch, _restore(stored) if stored else None

        def work(job: tuple[Stretch, Findings | None]) -> tuple[Stretch, Findings, bool]:
            stretch, known = job
            return stretch, known or self._analyse(stretch, files), known is None

        with closing(files), closing(in_order(work, jobs(), workers)) as outcomes:
            for stretch, findings, is_new in outcomes:
                # A failed read may be a loose cable, so it is tried again next time.
                if memo and is_new and all(e.status != UNREADABLE for e in findings.effort):
                    memo.put(memo_key(stretch), findings)
                yield stretch, findings

    def _channels(self, recording: Recording) -> Sequence[int]:
        count = recording.header.channels if recording.header else 1
        return [self.channel] if self.channel else range(1, count + 1)

    def _excuse(self, recording: Recording) -> list[Effort]:
        """The effort rows of a file that cannot be listened to at all."""
        header = recording.header
        if header is None:
            reason = UNREADABLE, recording.problem
        elif self.channel and self.channel > header.channels:
            reason = "no_such_channel", f"the file has no channel {self.channel}"
        elif header.rate_hz < self.min_rate_hz:
            needs = f"sampled at {header.rate_hz} Hz, and the study needs {self.min_rate_hz} Hz"
            reason = "sample_rate_too_low", needs
        else:
            return []
        end_s = header.duration_s if header else 0
        return [Effort(channel, 0, end_s, *reason) for channel in self._channels(recording)]

    def _analyse(self, stretch: Stretch, files: "_OpenFiles") -> Findings:
        recording, start_s, stop_s = stretch
        channels = self._channels(recording)
        before_s, after_s = self.detector.context_s
        first_s, last_s = max(0, int(start_s) - before_s), int(np.ceil(stop_s)) + after_s
        try:
            audio = files.get(recording)
            blocks = read_blocks(audio, channels, first_s, last_s, self.detector.rate_hz)
        except Exception as error:  # whatever a reader raises, the other files go on
            cause = f"reading failed: {error}"
            return Findings([], [Effort(c, start_s, stop_s, UNREADABLE, cause) for c in channels])

        assert recording.header
        end_s = recording.header.duration_s
        # The last output step may lie just past the file's last sample.
        owned_s = (start_s - first_s, stop_s - first_s if stop_s < end_s else np.inf)
        findings = Findings([], [])
        for channel, block in zip(channels, blocks, strict=True):
            for call in self.detector.detect(block, *owned_s):
                in_file = call._replace(
                    start_s=call.start_s + first_s, end_s=min(call.end_s + first_s, end_s)
                )
                findings.detections.append((channel, in_file))
            findings.effort.extend(_effort(block, channel, first_s, start_s, stop_s))
        return findings


def _effort(
    block: Block, channel: int, block_start_s: int, start_s: float, stop_s: float
) -> Iterator[Effort]:
    first = round((start_s - block_start_s) * CELLS_PER_S)
    cells = block.cells[first : first + int(np.ceil((stop_s - start_s) * CELLS_PER_S - 1e-9))]
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    edges_s = [*(start_s + starts / CELLS_PER_S).tolist(), stop_s]
    for index, start in enumerate(starts):
        yield Effort(channel, edges_s[index], edges_s[index + 1], *_CELL_EFFORT[cells[start]])


def _restore(stored: Any) -> Findings:
    detections, effort = stored
    return Findings(
        [(channel, Detection(*call)) for channel, call in detections],
        [Effort(*row) for row in effort],
    )


class _OpenFiles:
    """Each thread keeps its last file open, so that a compressed one is only ever read forwards."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        self._readers = readers
        self._by_thread: dict[int, tuple[Recording, AudioFile]] = {}

    def get(self, recording: Recording) -> AudioFile:
        thread = threading.get_ident()
        if thread in self._by_thread and self._by_thread[thread][0] is not recording:
            self._by_thread.pop(thread)[1].close()
        if thread not in self._by_thread:
            self._by_thread[thread] = recording, open_recording(recording.path, self._readers)
        audio = self._by_thread[thread][1]
        if audio.header != recording.header:
            raise OSError("the file changed during the run")
        return audio

    def close(self) -> None:
        for _, audio in self._by_thread.values():
            audio.close()
