"""What there is to listen to: every file's header, and the stretches that it is cut into."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from math import ceil, inf, lcm
from pathlib import Path

from seapam.analysis.crashes import Watch
from seapam.analysis.workers import in_order_if_slow
from seapam.audio.files import open_recording
from seapam.audio.fingerprint import audio_checksum
from seapam.audio.reader import Header, Reader
from seapam.errors import UnreadableAudio
from seapam.progress import Progress, Step

BLOCK_S = 120
"""Long enough that the context around it costs little, short enough to share one file out."""

_PROBE_BYTES = 8192
_FILES_PER_JOB = 32
_QUICK_JOB_S = 0.05  # a job that takes longer is waiting for the drive
_USUAL_CONTEXT_S = 20
_PARTS_BY_CHANNELS = ((4, 1), (8, 2), (16, 4), (inf, 12))  # many channels share a block's memory


@dataclass(frozen=True)
class Recording:
    name: str
    path: Path
    header: Header | None  # None if it cannot be opened
    problem: str  # why it cannot be opened, or what its header shows to be missing
    checksum: str = ""  # of its size and some of its bytes
    modified_ns: int = 0
    audio_checksum: str = ""  # of its length and some of its samples
    file_bytes: int = 0
    former_name: str = ""  # that its results folder first knew it by, if it has been renamed

    @property
    def duration_s(self) -> float:
        return self.header.duration_s if self.header else 0

    @property
    def format(self) -> tuple[object, ...]:
        """Its sample rate, number of channels and suffix, and for a WAV the bytes in a sample."""
        assert self.header
        suffix, values = self.path.suffix.lower(), self.header.samples * self.header.channels
        width = self.file_bytes // max(1, values) if suffix == ".wav" else None
        return self.header.rate_hz, self.header.channels, suffix, width

    @property
    def identity(self) -> tuple[str, str, int]:
        """Changes when the file does, but not when its drive is mounted elsewhere."""
        return self.name, self.checksum, self.modified_ns

    def stretch_s(self, context_s: int = 0, grid_s: int = 1) -> int:
        """The length of its stretches: a multiple of `grid_s`, which never depends on the workers.

        They are longer for a model that needs much `context_s` around each.
        """
        channels = self.header.channels if self.header else 1
        parts = next(n for most, n in _PARTS_BY_CHANNELS if channels <= most)
        return lcm(max(1, BLOCK_S // parts) * (1 + (context_s > _USUAL_CONTEXT_S)), grid_s)

    def stretches(self, grid_s: int = 1) -> list[tuple[int, int]]:
        """Start and stop in whole seconds."""
        length_s = self.stretch_s(grid_s=grid_s)
        return [(at_s, at_s + length_s) for at_s in range(0, ceil(self.duration_s), length_s)]


def survey(
    files: dict[str, Path],
    readers: Sequence[Reader],
    workers: int,
    progress: Progress,
    watch: Watch | None = None,
) -> list[Recording]:
    watch = watch or Watch()

    def describe(name: str) -> Recording:
        path = files[name]
        try:
            with watch.reading(path), closing(open_recording(path, readers)) as audio:
                header, checksum = audio.header, audio_checksum(audio)
            marks = *file_marks(path), checksum, path.stat().st_size
            return Recording(name, path, header, header.damage, *marks)
        except (UnreadableAudio, OSError) as error:
            return Recording(name, path, None, str(error))

    names, recordings = list(files), []
    batches = (names[i : i + _FILES_PER_JOB] for i in range(0, len(names), _FILES_PER_JOB))
    for batch in in_order_if_slow(lambda b: list(map(describe, b)), batches, workers, _QUICK_JOB_S):
        recordings += batch
        progress(Step("Reading headers", len(recordings), len(files)))
    return recordings


def file_marks(path: Path) -> tuple[str, int]:
    """A checksum, and when the file was changed.

    The date is not enough: a recorder with an unset clock gives each card's files the same names,
    sizes and dates.
    """
    with path.open("rb", buffering=0) as file:
        facts = os.fstat(file.fileno())
        checksum = hashlib.blake2b(str(facts.st_size).encode(), digest_size=8)
        for offset in (0, facts.st_size // 2, max(0, facts.st_size - _PROBE_BYTES)):
            file.seek(offset)
            checksum.update(file.read(_PROBE_BYTES))
    # The letter keeps spreadsheets from reading a number.
    return f"x{checksum.hexdigest()}", facts.st_mtime_ns
