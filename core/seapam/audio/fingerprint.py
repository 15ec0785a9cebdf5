"""Telling that two files hold the same recording."""

import hashlib

import numpy as np

from seapam.audio.reader import AudioFile

_PROBES, _PROBE_SAMPLES = 8, 4096


def fingerprint(audio: AudioFile) -> str:
    """The same for a renamed or losslessly converted copy, but not for an excerpt."""
    header = audio.header
    digest = hashlib.blake2b(repr((header.rate_hz, header.samples)).encode(), digest_size=8)
    length = min(_PROBE_SAMPLES, header.samples)
    for start in np.unique(np.linspace(0, header.samples - length, _PROBES).astype(int)).tolist():
        digest.update(audio.read(start, start + length).tobytes())
    return digest.hexdigest()
