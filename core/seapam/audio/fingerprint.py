"""Short names for a recording's samples, which a new name, tag or lossless format leaves alone."""

import hashlib
from collections.abc import Iterable

import numpy as np

from seapam.audio.reader import AudioFile

_FINGERPRINT_PROBES, _FINGERPRINT_SAMPLES = 8, 4096
_CHECKSUM_SIXTHS, _CHECKSUM_SAMPLES = (1, 3, 5), 1024


def fingerprint(audio: AudioFile) -> str:
    """The name under which a model's card lists a recording that it was trained on."""
    samples = audio.header.samples
    length = min(_FINGERPRINT_SAMPLES, samples)
    starts = np.linspace(0, samples - length, _FINGERPRINT_PROBES).astype(int)
    return _hash_excerpts(audio, np.unique(starts).tolist(), length)


def audio_checksum(audio: AudioFile) -> str:
    """The name under which results know a recording. It is cheap enough to take of every file."""
    samples = audio.header.samples
    length = min(_CHECKSUM_SAMPLES, samples)
    starts = [(samples - length) * sixths // 6 for sixths in _CHECKSUM_SIXTHS]
    return f"a{_hash_excerpts(audio, starts, length)}"  # so that no spreadsheet sees a number


def _hash_excerpts(audio: AudioFile, starts: Iterable[int], length: int) -> str:
    header = audio.header
    digest = hashlib.blake2b(repr((header.rate_hz, header.samples)).encode(), digest_size=8)
    for start in starts:
        digest.update(audio.read(start, start + length).tobytes())
    return digest.hexdigest()
