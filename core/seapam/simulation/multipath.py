"""BELLHOP's arrivals, and what a sound becomes on its way along those paths."""

from dataclasses import dataclass
from itertools import product
from math import floor
from pathlib import Path

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.errors import UsageError
from seapam.base.storage import Location, as_path
from seapam.simulation.synthesis import convolve

_COLUMNS = 8  # amplitude, phase, delay, imaginary delay, two angles, two counts of bounces

_REACH = 1024  # taps each side of an arrival: its phase is right from 0.2% of the sample rate up


@dataclass(frozen=True, eq=False)
class Arrivals:
    """The paths that sound takes from one source to one receiver, earliest first."""

    source_depth_m: float
    receiver_depth_m: float
    range_m: float
    delays_s: Floats  # (paths,)
    amplitudes: Floats  # of pressure, relative to that at 1 m, after absorption
    phases_rad: Floats

    def strong(self, share: float = 0.01) -> "Arrivals":
        """These arrivals, without the paths that are under this share of the strongest."""
        kept = self.amplitudes >= share * self.amplitudes.max()
        paths = self.delays_s[kept], self.amplitudes[kept], self.phases_rad[kept]
        return Arrivals(self.source_depth_m, self.receiver_depth_m, self.range_m, *paths)


def read_arrivals(file: Location) -> list[Arrivals]:
    """Read an `.arr` file's arrivals for each source and receiver that sound reaches, in order."""
    path = as_path(file)
    try:
        return parse_arrivals(path.read_bytes(), path)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error


def parse_arrivals(content: bytes, origin: Path) -> list[Arrivals]:
    """As `read_arrivals`, from a file's content. Errors name `origin`."""
    try:
        found = _parse(_NumberReader(content))
    except ValueError as error:
        raise UsageError(
            f"{origin} is not a usable BELLHOP arrivals file: {error}. Give the ASCII .arr of a"
            " finished 2D run of type 'A', on a rectangular grid of receivers."
        ) from error
    if not found:
        raise UsageError(
            f"No sound reaches any receiver in {origin}. Run BELLHOP with more beams, wider"
            " angles or nearer receivers."
        )
    return found


class _NumberReader:
    """Reads an arrivals file's numbers in turn. Fortran wraps lists, so line ends mean nothing."""

    def __init__(self, content: bytes) -> None:
        if b"\0" in content:
            raise ValueError("it is binary")
        kind, *self._words = content.decode("utf-8-sig", "replace").split() or [""]
        if (kind := kind.strip("'\"")) != "2D":
            causes = {"": "it is empty", "3D": "it is from BELLHOP3D"}
            raise ValueError(causes.get(kind, "it does not start with '2D'"))
        self._next = 0

    def take(self, count: int, what: str) -> Floats:
        words = self._words[self._next : self._next + count]
        self._next += count
        if len(words) < count:
            raise ValueError(f"it ends in {what}")
        try:
            values = np.array(words, float)
        except ValueError:
            values = np.array([np.nan])
        if not np.isfinite(values).all():
            raise ValueError(f"something is not a number in {what}")
        return values

    def count(self, what: str) -> int:
        [value] = self.take(1, what).tolist()
        if value < 0 or not value.is_integer():
            raise ValueError(f"{value:g} is not a count, in {what}")
        return int(value)

    def finish(self) -> None:
        if self._next < len(self._words):
            raise ValueError("it goes on after its last receiver")


def _parse(numbers: _NumberReader) -> list[Arrivals]:
    [frequency_hz] = numbers.take(1, "the frequency")
    sources_m, depths_m, ranges_m = (
        numbers.take(numbers.count(what), what).tolist()
        for what in ("the source depths", "the receiver depths", "the ranges")
    )
    found = []
    for source_m in sources_m:
        numbers.count(f"the arrivals from the source at {source_m:g} m")
        for depth_m, range_m in product(depths_m, ranges_m):
            what = f"the arrivals at {depth_m:g} m depth and {range_m:g} m range"
            rows = numbers.take(_COLUMNS * numbers.count(what), what).reshape(-1, _COLUMNS)
            amplitudes, phases_deg, delays_s, losses_s = rows[rows[:, 2].argsort()].T[:4]
            if (amplitudes < 0).any() or (delays_s < 0).any() or (losses_s > 0).any():
                raise ValueError(f"an amplitude, a delay or a loss has the wrong sign in {what}")
            # BELLHOP gives absorption as the imaginary part of a delay.
            amplitudes = amplitudes * np.exp(2 * np.pi * frequency_hz * losses_s)
            if amplitudes.any():
                paths = delays_s, amplitudes, np.radians(phases_deg)
                found.append(Arrivals(source_m, depth_m, range_m, *paths))
    numbers.finish()
    return found


@dataclass(frozen=True, eq=False)
class ImpulseResponse:
    """An impulse response, without the silence before its first arrival."""

    taps: Floats
    first: int  # samples from the sound's leaving to the first tap
    rate_hz: int

    @property
    def times_s(self) -> Floats:
        return (self.first + np.arange(len(self.taps))) / self.rate_hz


def impulse_response(arrivals: Arrivals, rate_hz: int) -> ImpulseResponse:
    """The filter whose gain at a frequency f is the sum of a · exp(i · (phase − 2πf · delay)).

    Delays are not rounded: at 10 kHz, half a sample is 40° of phase.
    """
    delays = arrivals.delays_s * rate_hz
    first = floor(delays.min()) - _REACH
    taps = np.zeros(floor(delays.max()) - first + _REACH + 1)
    for delay, amplitude, phase in zip(
        delays - first, arrivals.amplitudes, arrivals.phases_rad, strict=True
    ):
        near = floor(delay) + np.arange(-_REACH + 1, _REACH + 1)
        half = (near - delay) / 2
        # A pulse with all frequencies up to half the rate, each turned by the same phase.
        pulse = np.sinc(half) * np.cos(np.pi * half + phase)
        taps[near] += amplitude * pulse * np.cos(np.pi * half / _REACH) ** 2
    return ImpulseResponse(taps.astype(np.float32), first, rate_hz)


def received(sound: Floats, arrivals: Arrivals, rate_hz: int) -> tuple[Floats, float]:
    """The sound at the receiver, as long and as loud as it was, and the delay that was removed.

    Paths under 1% of the strongest are dropped, and the result is cut where it correlates best
    with the sound.
    """
    response = impulse_response(arrivals.strong(), rate_hz)
    arrived = convolve(sound, response.taps / (np.abs(response.taps).max() or 1))
    # The offset of the recorder's converter would correlate at every lag.
    correlation = convolve(arrived, (sound - sound.mean())[::-1])[len(sound) - 1 : len(arrived)]
    lag = int(np.abs(correlation).argmax())
    arrived = arrived[lag : lag + len(sound)]
    return arrived * (sound.std() / (arrived.std() or 1)), (response.first + lag) / rate_hz
