"""A reader for Sun audio files of 16-bit samples: a header of six numbers, then the samples."""

import struct
from pathlib import Path

import numpy as np

import seapam

_HEADER = struct.Struct(">4s5I")
_PCM_16, _UNKNOWN_SIZE = 3, 0xFFFFFFFF


class SunAudio:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            opening = file.read(_HEADER.size)
        if len(opening) < _HEADER.size or not opening.startswith(b".snd"):
            raise seapam.UnreadableAudio("it is not a Sun audio file")
        _, self._offset, claimed, encoding, rate_hz, channels = _HEADER.unpack(opening)
        if encoding != _PCM_16 or not rate_hz or not channels:
            raise seapam.UnreadableAudio("it does not hold 16-bit samples; convert it to WAV")
        # A recorder that loses power leaves less than its header claims.
        present = min(claimed, max(0, path.stat().st_size - self._offset))
        damage = "" if claimed in (present, _UNKNOWN_SIZE) else "it ends before its header says"
        self.header = seapam.Header(rate_hz, channels, present // (2 * channels), damage)
        self._path = path

    def read(self, start: int, stop: int) -> seapam.Floats:
        channels = self.header.channels
        offset = self._offset + 2 * channels * start
        samples = np.fromfile(self._path, ">i2", (stop - start) * channels, offset=offset)
        return samples.reshape(-1, channels).astype(np.float32) / 2**15

    def close(self) -> None:
        """Nothing stays open between reads."""


@seapam.hookimpl
def seapam_readers() -> list[seapam.Reader]:
    return [seapam.Reader("au", (".au",), SunAudio)]
