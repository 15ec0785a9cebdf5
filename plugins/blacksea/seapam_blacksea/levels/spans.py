"""From the hops and windows of a stretch to its moments and minutes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import ceil

import numpy as np

from seapam import Floats
from seapam_blacksea.levels.hops import Hop
from seapam_blacksea.levels.readings import Span, pooled
from seapam_blacksea.levels.response import Response


class Spans:
    """A window is two hops, and counts for a span that holds both. Times are in the file."""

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
        """Windows, whose hops have come. Their spectra are summed before they are shared out."""
        self._weights[firsts], self._bands[firsts] = weights, self._response.decidecades(power)
        by_minute: dict[int, Floats] = defaultdict(partial(np.zeros, len(power), np.float32))
        for row, first in enumerate(firsts):
            if first + 1 not in self._clock_cuts or first + 1 == len(self.hops):
                by_minute[bisect_right(self._clock_cuts, first)][row] = weights[row]
        for minute, own in by_minute.items():
            self._sums[minute] += own @ power

    def plain(self, cuts_s: Iterable[float], end_s: float) -> list[Span]:
        return [span for span, _ in self._cut(self._places(cuts_s), end_s)]

    def with_loudest(self, cuts_s: Iterable[float], end_s: float) -> Iterator[Span]:
        """Of the windows that start in each, so that a sound on the edge of two is not missed."""
        for span, hops in self._cut(self._places(cuts_s), end_s):
            bands = self._bands[hops][self._weights[hops] > 0, 1:]
            yield span._replace(detail=np.fmax.reduce(bands, initial=np.nan))

    def clock_minutes(self, end_s: float) -> Iterator[Span]:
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
