"""An array of samples, read as if it were an audio file."""

from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from seapam.base.arrays import Floats
from seapam.base.errors import UsageError
from seapam.spec.reader import MAX_RATE_HZ, Header

_MOST_CHANNELS = 1024  # as in a WAV file


class InMemory:
    """An `AudioFile` over an array of (samples,) or (samples, channels).

    Integers are PCM, whose full scale is that of their type. The array is never copied whole.
    """

    def __init__(self, samples: ArrayLike, rate_hz: float) -> None:
        if not (isinstance(rate_hz, int | float | np.number) and isfinite(rate_hz)):
            raise UsageError("Give the samples, and then their rate as a number of Hz.")
        if rate_hz != int(rate_hz) or not 0 < rate_hz <= MAX_RATE_HZ:
            raise UsageError(
                f"The sample rate must be a whole number of Hz from 1 to {MAX_RATE_HZ:,}, such as"
                f" 48000, not {rate_hz}."
            )
        array = np.asanyarray(samples)
        _check(array.shape, array.dtype)
        self._samples = array if array.ndim == 2 else array[:, None]
        self.header = Header(int(rate_hz), self._samples.shape[1], len(array))

    def read(self, start: int, stop: int) -> Floats:
        piece = self._samples[start:stop]
        values = np.ma.filled(piece.astype(np.float32), np.nan)  # masked samples are missing
        if piece.dtype.kind != "f":
            values *= 2.0 ** (1 - 8 * piece.itemsize)
            if piece.dtype.kind == "u":
                values -= 1  # unsigned PCM is centred on half of its range
        return values

    def close(self) -> None:
        pass


def _check(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> None:
    """Refuse an array whose type or shape cannot be audio."""
    if dtype.kind != "f" and dtype.name not in ("int8", "uint8", "int16", "int32"):
        advice = "For files, use seapam.run." if dtype.kind in "UO" else "Divide by full scale."
        raise UsageError(
            f"The samples must be floats, or PCM as int16, int32, int8 or uint8, not {dtype.name}."
            f" {advice}"
        )
    if len(shape) not in (1, 2) or 0 in shape:
        raise UsageError(f"The shape must be (samples,) or (samples, channels), not {shape}.")
    if len(shape) == 2 and shape[1] > min(shape[0], _MOST_CHANNELS):
        raise UsageError(
            f"The shape {shape} would be {shape[1]:,} channels. It must be (samples, channels), so"
            " give samples.T."
        )
