"""Short names for a recording's samples, which a new name, tag or lossless format leaves alone."""

import hashlib
from collections.abc import Iterable

import numpy as np

from seapam.arrays import Floats
from seapam.audio.reader import AudioFile

_FINGERPRINT_PROBES, _FINGERPRINT_SAMPLES = 8, 4096
_CHECKSUM_SIXTHS, _CHECKSUM_SAMPLES = (1, 3, 5), 1024
_VARIED, _CONSTANT = "a", "c"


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
