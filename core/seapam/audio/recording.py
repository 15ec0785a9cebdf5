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
"""Long enough that the context around it costs little, short enough to share one file out."""


_PROBE_BYTES = 8192
_FILES_PER_JOB = 32
_QUICK_JOB_S = 0.05  # a job that takes longer is waiting for the drive
_USUAL_CONTEXT_S = 20
_PARTS_BY_CHANNELS = ((4, 1), (8, 2), (16, 4), (inf, 12))  # many channels share a block's memory


def fingerprint(audio: AudioFile) -> str:
    """The name under which a model's card lists a recording that it was trained on."""
    samples = audio.header.samples
    length = min(_FINGERPRINT_SAMPLES, samples)
    starts = np.linspace(0, samples - length, _FINGERPRINT_PROBES).astype(int)
    return _hash(audio, [audio.read(at, at + length) for at in np.unique(starts).tolist()])


def audio_checksum(audio: AudioFile) -> str:
    """The name under which results know a recording. It is cheap enough to take of every file."""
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
    header = audio.header
    digest = hashlib.blake2b(repr((header.rate_hz, header.samples)).encode(), digest_size=8)
    for excerpt in excerpts:
        digest.update(excerpt.tobytes())
    return digest.hexdigest()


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

    def chunk_length_s(self, context_s: int = 0, grid_s: int = 1) -> int:
        """The length of its stretches: a multiple of `grid_s`, which never depends on the workers.

        They are longer for a model that needs much `context_s` around each.
        """
        channels = self.header.channels if self.header else 1
        parts = next(n for most, n in _PARTS_BY_CHANNELS if channels <= most)
        return lcm(max(1, BLOCK_S // parts) * (1 + (context_s > _USUAL_CONTEXT_S)), grid_s)

    def chunk_spans_s(self, grid_s: int = 1) -> list[tuple[int, int]]:
        """Start and stop in whole seconds."""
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
            marks = *file_checksum_and_mtime(path), checksum, path.stat().st_size
            return Recording(name, path, header, header.damage, *marks)
        except (UnreadableAudio, OSError) as error:
            return Recording(name, path, None, str(error))

    names, recordings = list(files), []
    batches = (names[i : i + _FILES_PER_JOB] for i in range(0, len(names), _FILES_PER_JOB))
    for batch in in_order_if_slow(lambda b: list(map(describe, b)), batches, workers, _QUICK_JOB_S):
        recordings += batch
        progress(Step("Reading headers", len(recordings), len(files)))
    return recordings


def file_checksum_and_mtime(path: Path) -> tuple[str, int]:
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
