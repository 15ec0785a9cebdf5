"""From samples to half-second hops and one-second spectra, and on to moments and minutes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from seapam import Floats, Mask
from seapam.tools.signal import CELLS_PER_S
from seapam_blacksea.levels.bands import Response
from seapam_blacksea.levels.readings import Span, pooled

_CELLS = CELLS_PER_S // 2
_RAIL, _NEAR_RAIL = 1 - 2**-15, 0.99

_ROWS = 4  # NumPy transforms so many at once, each three times as fast as one alone
_FEWEST = 8  # windows in a step, because each call plans the transform anew
_OF_A_CONSTANT = np.array([2, -1]) / np.sqrt(3)  # under a Hann window, it reaches only two bins


class Hop(NamedTuple):
    """The statistics of half a second of samples."""

    heard_s: float = 0
    mean: float = 0
    variance: float = 0
    peak: float = 0
    clipped: bool = False
    is_whole: bool = False  # only one that was heard whole can be in a window


def hops_of(samples: Floats, rate_hz: int, usable: Mask, clipped: Mask) -> list[Hop]:
    """The hops of audio that starts on a second, given which cells are usable and clipped."""
    seconds, count = len(samples) // rate_hz, -(-len(usable) // _CELLS)
    rows, hops = samples[: seconds * rate_hz].reshape(seconds, rate_hz), [Hop()] * count
    if rate_hz % 2:
        for half, half_rows in enumerate(np.hsplit(rows, [rate_hz // 2])):
            hops[half : 2 * seconds : 2] = _measured(half_rows, rate_hz)
    else:
        hops[: 2 * seconds] = _measured(rows.reshape(2 * seconds, rate_hz // 2), rate_hz)
    partial = _hops_with(~usable)
    for hop in partial.union(range(2 * seconds, count)):
        start, stop = hop * rate_hz // 2, (hop + 1) * rate_hz // 2
        hop_samples = samples[start:stop]
        if hop in partial:
            hop_samples = hop_samples[
                usable[hop * _CELLS + np.arange(len(hop_samples)) * CELLS_PER_S // rate_hz]
            ]
        [found] = _measured(hop_samples[None], rate_hz) if len(hop_samples) else [Hop()]
        hops[hop] = found._replace(is_whole=found.is_whole and len(hop_samples) == stop - start)
    for hop in _hops_with(clipped & usable):
        hops[hop] = hops[hop]._replace(clipped=hops[hop].heard_s > 0)
    return hops


def _hops_with(cells: Mask) -> set[int]:
    return {cell // _CELLS for cell in cells.nonzero()[0].tolist()}


def _measured(rows: Floats, rate_hz: int) -> list[Hop]:
    """A hop for each row of samples. One that is stuck at full scale is empty."""
    count, hops = rows.shape[1], []
    # Single precision is exact enough once a rough mean has been taken out. One that is itself a
    # sample leaves whole steps of the converter, which add up without rounding.
    some = np.sort(rows[:, :: 1 + count // 64])
    roughs = some[:, some.shape[1] // 2]
    centred = rows - roughs[:, None]
    sums = np.einsum("hi->h", centred), np.vecdot(centred, centred)
    statistics = np.array([rows.min(axis=1), rows.max(axis=1), roughs, *sums])
    for low, high, rough, rest, squares in statistics.T.tolist():
        mean, variance = rough + rest / count, max(0, squares / count - (rest / count) ** 2)
        furthest, peak = max(high, -low), max(high - mean, mean - low)
        # Only floating point goes further than 1.
        is_stuck = furthest <= 1 and abs(low + high) / 2 >= _NEAR_RAIL
        on_rail = _RAIL <= furthest <= 1
        hops.append(
            Hop() if is_stuck else Hop(count / rate_hz, mean, variance, peak, on_rail, True)
        )
    return hops


class Spans:
    """Gathers hops and windows' spectra, and cuts them into spans.

    A window is two hops, and counts for a span that holds both. Times are in the file.
    """

    def __init__(
        self, extent_s: tuple[int, int], clock_cuts_s: Iterable[float], response: Response
    ) -> None:
        self.hops: list[Hop] = []  # they may go on past the end
        self._start_s, self._response = extent_s[0], response
        self._clock_cuts, most = self._places(clock_cuts_s), 2 * (extent_s[1] - extent_s[0])
        self._weights = np.zeros(most)  # of the window from each hop
        self._bands = np.zeros((most, response.levels))
        # The weighted power in each hertz, by clock minute.
        self._sums: dict[int, Floats] = defaultdict(partial(np.zeros, response.bins, np.float32))
        self._made: dict[tuple[int, int, int], Span] = {}  # a short file is one span, however cut

    def add(self, firsts: list[int], weights: Sequence[float], power: Floats) -> None:
        """Add windows whose hops have come. Their spectra are summed by clock minute."""
        self._weights[firsts], self._bands[firsts] = weights, self._response.decidecades(power)
        by_minute: dict[int, Floats] = defaultdict(partial(np.zeros, len(power), np.float32))
        for row, first in enumerate(firsts):
            if first + 1 not in self._clock_cuts or first + 1 == len(self.hops):
                by_minute[bisect_right(self._clock_cuts, first)][row] = weights[row]
        for minute, minute_weights in by_minute.items():
            self._sums[minute] += minute_weights @ power

    def plain(self, cuts_s: Iterable[float], end_s: float) -> list[Span]:
        """The spans between these cuts, without detail."""
        return [span for span, _ in self._cut(self._places(cuts_s), end_s)]

    def with_loudest(self, cuts_s: Iterable[float], end_s: float) -> Iterator[Span]:
        """The spans between these cuts, each with its bands' loudest second.

        That is of the windows that start in the span, so a sound on the edge of two is not missed.
        """
        for span, hops in self._cut(self._places(cuts_s), end_s):
            bands = self._bands[hops][self._weights[hops] > 0, 1:]
            yield span._replace(detail=np.fmax.reduce(bands, initial=np.nan))

    def clock_minutes(self, end_s: float) -> Iterator[Span]:
        """The spans of the clock's minutes, each with its millidecade spectrum."""
        for span, hops in self._cut(self._clock_cuts, end_s):
            power = self._sums[bisect_right(self._clock_cuts, hops.start)]
            spectrum = self._response.millidecades(power) / (span.windows or np.nan)
            yield span._replace(detail=spectrum)

    def _places(self, cuts_s: Iterable[float]) -> list[int]:
        return [round(2 * (cut_s - self._start_s)) for cut_s in cuts_s]

    def _cut(self, places: list[int], end_s: float) -> Iterator[tuple[Span, slice]]:
        """Each span that was heard, with its hops."""
        count = ceil(2 * (end_s - self._start_s))
        cuts = [cut for cut in places if 0 < cut <= count and cut < len(self.hops)]
        for first, stop in pairwise([0, *cuts, count]):
            if any(hop.heard_s for hop in self.hops[first:stop]):
                key = first, stop, stop - (stop in cuts)
                if key not in self._made:
                    self._made[key] = self._span(*key, end_s)
                yield self._made[key], slice(first, stop)

    def _span(self, first: int, stop: int, windows_stop: int, end_s: float) -> Span:
        start_s, end_s = self._start_s + first / 2, min(self._start_s + stop / 2, end_s)
        weights, bands = self._weights[first:windows_stop], self._bands[first:windows_stop]
        windows, samples = float(weights.sum()), pooled(self.hops[first:stop])
        power = weights @ bands / (windows or np.nan)
        return Span(start_s, end_s, *samples, windows, float(power[0]), power[1:], power[:0])


class Periodograms:
    """Takes audio in pieces, and transforms a window from every half second.

    It gives mean squares as (windows, bins), each without its window's mean. It works in few,
    large steps, which leave Python's lock to the other workers.
    """

    def __init__(self, rate_hz: int, most: int) -> None:
        """No more than `most` windows are wanted."""
        self._rate_hz, self._left = rate_hz, most
        self._waiting: list[Floats] = []  # from a whole second
        self._means: list[float] = []

    def add(self, samples: Floats, means: Iterable[float]) -> Floats:
        """The next windows, if a step's worth has come. The `means` are of each half second."""
        self._waiting.append(samples)
        self._means += means
        count = self._ready()
        return self._transform(count // _ROWS * _ROWS if count >= _FEWEST else 0)

    def finish(self, tail: Floats | None) -> Floats:
        """The last windows. A `tail` of under a second gives one more, with coarser detail."""
        return self._transform(self._ready(), tail)

    def _ready(self) -> int:
        length, rate_hz = sum(map(len, self._waiting)), self._rate_hz
        return min(self._left, max(0, length // rate_hz + (length - rate_hz // 2) // rate_hz))

    def _transform(self, count: int, tail: Floats | None = None) -> Floats:
        """The power spectra of the next `count` windows, then of any tail."""
        rate_hz, used = self._rate_hz, count + (tail is not None)
        if not used:
            return np.empty((0, rate_hz // 2 + 1), np.float32)
        rows = np.empty((used + (used % _ROWS > 1) * (-used % _ROWS), rate_hz), np.float32)
        means = self._take(rows[:count])
        rows[count:] = 0
        if tail is not None:
            rows[count, : len(tail)] = (tail - tail.mean()) * _taper(len(tail), rate_hz)
        # With the default `norm`, NumPy works in double precision at half the speed.
        spectra = np.fft.rfft(rows, norm="forward")[:used]
        spectra[:count, :2] -= means[:, None] * _OF_A_CONSTANT
        power: Floats = np.abs(spectra, out=rows.ravel()[: spectra.size].reshape(spectra.shape))
        power *= power
        power[:, 0] /= 2  # it has no negative frequency to stand for
        return power

    def _take(self, rows: Floats) -> Floats:
        """Fills them with the next windows, and returns the mean of each."""
        rate_hz, count, samples = self._rate_hz, len(rows), np.concatenate(self._waiting)
        for windows, start in ((rows[0::2], 0), (rows[1::2], rate_hz // 2)):
            seconds = samples[start : start + windows.size].reshape(windows.shape)
            np.multiply(seconds, _taper(rate_hz, rate_hz), out=windows)
        halves = np.array(self._means[: count + 1]) / 2
        self._waiting, self._means = [samples[count // 2 * rate_hz :].copy()], self._means[count:]
        self._left -= count
        return halves[:-1] + halves[1:]


@lru_cache(maxsize=8)
def _taper(length: int, rate_hz: int) -> Floats:
    """A Hann window, scaled to make the squared transform over its length a one-sided density."""
    taper = np.hanning(length + 1)[:-1]
    return (taper * np.sqrt(2 * rate_hz / np.sum(taper**2))).astype(np.float32)
