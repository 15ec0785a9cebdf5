"""From the hops and windows of a stretch to its moments and minutes."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from seapam import Floats
from seapam.tools.recordings import Curve
from seapam_blacksea.levels.bands import decidecades, shares
from seapam_blacksea.levels.hops import Hop
from seapam_blacksea.levels.periodograms import band_edges_hz
from seapam_blacksea.levels.readings import Span, pooled


class Response(NamedTuple):
    """A calibration curve, or none, as it applies to the narrow bands."""

    gains: Floats  # NaN beyond its ends
    sums: Floats  # (narrow, 1 + decidecades): to the power in all of them, and in each decidecade
    known: Floats  # for each of those 1, or NaN if it reaches beyond the curve


@lru_cache(maxsize=32)
def response(curve: Curve | None, rate_hz: int) -> Response:
    edges_hz = band_edges_hz(rate_hz)
    centres_hz = np.minimum((edges_hz[:-1] + edges_hz[1:]) / 2, rate_hz / 2)
    gains = curve.gains(centres_hz) if curve else np.ones(len(centres_hz))
    within = shares(edges_hz, decidecades(rate_hz).edges_hz)
    sums = np.column_stack([np.ones(len(gains)), within]) * np.nan_to_num(gains)[:, None]
    known = np.r_[1, np.where(np.isnan(gains) @ within > 0, np.nan, 1)]
    return Response(gains, sums.astype(np.float32), known.astype(np.float32))


class Spans:
    """A window is two hops, and counts for a span that holds both. Times are in the file."""

    def __init__(
        self,
        extent_s: tuple[int, float],
        hops: list[Hop],
        powers: Floats,
        weights: Floats,
        curve: Response,
    ) -> None:
        """`powers` and `weights` are of the window from each hop. Hops may go on past the end."""
        self._start_s, self._end_s = extent_s
        self._hops, self._powers, self._weights, self._gains = hops, powers, weights, curve.gains
        self._bands = powers @ curve.sums * curve.known
        self._made: dict[tuple[int, int, int], Span] = {}  # a short file is one span, however cut

    def plain(self, cuts_s: Iterable[float]) -> list[Span]:
        return [span for span, _, _ in self._cut(cuts_s)]

    def with_loudest(self, cuts_s: Iterable[float]) -> Iterator[Span]:
        """Of the windows that start in each, so that a sound on the edge of two is not missed."""
        for span, own, _ in self._cut(cuts_s):
            bands = self._bands[own][self._weights[own] > 0, 1:]
            yield span._replace(detail=np.fmax.reduce(bands, initial=np.nan))

    def with_spectrum(self, cuts_s: Iterable[float]) -> Iterator[Span]:
        for span, _, inside in self._cut(cuts_s):
            power = self._weights[inside] @ self._powers[inside] / (span.windows or np.nan)
            yield span._replace(detail=(power * self._gains)[:-1])

    def _cut(self, cuts_s: Iterable[float]) -> Iterator[tuple[Span, slice, slice]]:
        """Each span that was heard, with the windows that start in it and those wholly inside."""
        count = ceil(2 * (self._end_s - self._start_s))
        at = (round(2 * (cut_s - self._start_s)) for cut_s in cuts_s)
        cuts = [cut for cut in at if 0 < cut <= count and cut < len(self._hops)]
        for first, stop in pairwise([0, *cuts, count]):
            if any(hop.heard_s for hop in self._hops[first:stop]):
                key = first, stop, stop - (stop in cuts)
                if key not in self._made:
                    self._made[key] = self._span(*key)
                yield self._made[key], slice(first, stop), slice(first, key[2])

    def _span(self, first: int, stop: int, windows_stop: int) -> Span:
        start_s, end_s = self._start_s + first / 2, min(self._start_s + stop / 2, self._end_s)
        weights, samples = self._weights[first:windows_stop], pooled(self._hops[first:stop])
        windows = float(weights.sum())
        power = weights @ self._bands[first:windows_stop] / (windows or np.nan)
        return Span(start_s, end_s, *samples, windows, float(power[0]), power[1:], power[:0])
