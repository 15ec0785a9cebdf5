"""A recording: its file, its header and its checksums."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from math import ceil, inf, lcm
from pathlib import Path

import numpy as np

from seapam.audio.files import open_recording
from seapam.base.arrays import Floats
from seapam.base.errors import UnreadableAudio
from seapam.base.parallel import in_order_if_slow
from seapam.base.progress import Progress, Step
from seapam.spec.reader import AudioFile, Header, Reader

_FINGERPRINT_PROBES, _FINGERPRINT_SAMPLES = 8, 4096
_CHECKSUM_SIXTHS, _CHECKSUM_SAMPLES = (1, 3, 5), 1024
_VARIED, _CONSTANT = "a", "c"

BLOCK_S = 120
"""The usual length of a chunk of a recording.

It is long enough that its context costs little, and short enough to spread a file over workers.
"""


_PROBE_BYTES = 8192
_FILES_PER_JOB = 32
_QUICK_JOB_S = 0.05  # a job that takes longer is waiting for the drive
_USUAL_CONTEXT_S = 20
# Up to so many channels, a chunk is so many times shorter, to bound the memory that it takes.
_PARTS_BY_CHANNELS = ((4, 1), (8, 2), (16, 4), (inf, 12))


def fingerprint(audio: AudioFile) -> str:
    """A hash of some of the samples, by which a model's card lists a training recording."""
    samples = audio.header.samples
    length = min(_FINGERPRINT_SAMPLES, samples)
    starts = np.linspace(0, samples - length, _FINGERPRINT_PROBES).astype(int)
    return _hash(audio, [audio.read(at, at + length) for at in np.unique(starts).tolist()])


def audio_checksum(audio: AudioFile) -> str:
    """A hash of a few samples, by which results identify a recording. It is cheap to compute."""
    samples = audio.header.samples
    length = min(_CHECKSUM_SAMPLES, samples)
    starts = [(samples - length) * sixths // 6 for sixths in _CHECKSUM_SIXTHS]
    excerpts = [audio.read(start, start + length) for start in starts]
    varies = any((excerpt != excerpt[:1]).any() for excerpt in excerpts)
    # A letter also keeps a spreadsheet from reading a number.
    return (_VARIED if varies else _CONSTANT) + _hash(audio, excerpts)


def is_constant(checksum: str) -> bool:
    """Whether an audio checksum is of silence, which tells no recording from another."""
    return checksum.startswith(_CONSTANT)


def _hash(audio: AudioFile, excerpts: Iterable[Floats]) -> str:
    """A hash of a file's rate and length, and these excerpts of its samples."""
    header = audio.header
    digest = hashlib.blake2b(repr((header.rate_hz, header.samples)).encode(), digest_size=8)
    for excerpt in excerpts:
        digest.update(excerpt.tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Recording:
    """An audio file among the inputs, with its header and the checksums that identify it."""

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
        """A key that changes when the file does, but not when its drive is mounted elsewhere."""
        return self.name, self.checksum, self.modified_ns

    def chunk_length_s(self, context_s: int = 0, grid_s: int = 1) -> int:
        """The length of the chunks in which the recording is analysed.

        It is a multiple of `grid_s`, and never depends on the number of workers. It is longer for a
        model that needs much `context_s` around each chunk.
        """
        channels = self.header.channels if self.header else 1
        parts = next(n for most, n in _PARTS_BY_CHANNELS if channels <= most)
        length_s = max(1, BLOCK_S // parts)
        if context_s > _USUAL_CONTEXT_S:
            length_s *= 2
        return lcm(length_s, grid_s)

    def chunk_spans_s(self, grid_s: int = 1) -> list[tuple[int, int]]:
        """Each chunk's start and stop, in whole seconds. The last may run past the file's end."""
        length_s = self.chunk_length_s(grid_s=grid_s)
        return [(at_s, at_s + length_s) for at_s in range(0, ceil(self.duration_s), length_s)]


def survey(
    files: dict[str, Path],
    readers: Sequence[Reader],
    workers: int,
    progress: Progress,
    guard: Callable[[Path], AbstractContextManager[object]] = nullcontext,
) -> list[Recording]:
    """Read each file's header and checksums. Each is read within `guard`, given its path."""

    def describe(name: str) -> Recording:
        path = files[name]
        try:
            with guard(path), closing(open_recording(path, readers)) as audio:
                header, checksum = audio.header, audio_checksum(audio)
            file_checksum, modified_ns = file_checksum_and_mtime(path)
            return Recording(
                name,
                path,
                header,
                header.damage,
                checksum=file_checksum,
                modified_ns=modified_ns,
                audio_checksum=checksum,
                file_bytes=path.stat().st_size,
            )
        except (UnreadableAudio, OSError) as error:
            return Recording(name, path, None, str(error))

    def describe_batch(batch: list[str]) -> list[Recording]:
        return [describe(name) for name in batch]

    names, recordings = list(files), []
    batches = (names[i : i + _FILES_PER_JOB] for i in range(0, len(names), _FILES_PER_JOB))
    for batch in in_order_if_slow(describe_batch, batches, workers, _QUICK_JOB_S):
        recordings += batch
        progress(Step("Reading headers", len(recordings), len(files)))
    return recordings


def file_checksum_and_mtime(path: Path) -> tuple[str, int]:
    """A checksum of the file's size and some of its bytes, and its modification time in ns.

    The date is not enough: a recorder with an unset clock gives each card's files the same names,
    sizes and dates.
    """
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        checksum = hashlib.blake2b(str(status.st_size).encode(), digest_size=8)
        for offset in (0, status.st_size // 2, max(0, status.st_size - _PROBE_BYTES)):
            file.seek(offset)
            checksum.update(file.read(_PROBE_BYTES))
    # The letter keeps spreadsheets from reading a number.
    return f"x{checksum.hexdigest()}", status.st_mtime_ns
