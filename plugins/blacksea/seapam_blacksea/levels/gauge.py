"""Measuring one stretch of one channel, half a second at a time."""

from dataclasses import dataclass
from functools import cache, lru_cache
from math import ceil, floor

import numpy as np

from seapam import Block, Floats, Ints
from seapam.tools.recordings import Curve, Placed
from seapam.tools.signal import CELLS_PER_S, SOUND
from seapam_blacksea.levels.bands import Sharing, decidecades
from seapam_blacksea.levels.hops import CLIPPED, HEARD_S, IS_WHOLE, MEAN, PEAK, VARIANCE, hops_of
from seapam_blacksea.levels.periodograms import Periodograms, band_edges_hz, short_periodogram
from seapam_blacksea.levels.readings import Reading, Spans, layouts

MINUTE_S, MOMENT_S = 60, 5

_SHORTEST_S = 0.25  # of a file's tail, to give it a spectrum of its own
_SHORT_WEIGHT = 1e-6  # so that it counts only where there is no whole window


@dataclass(frozen=True)
class Measuring:
    """An order for readings. Times are in the file."""

    start_s: int
    end_s: int
    clock_cuts_s: tuple[float, ...]  # where the clock starts a minute, or jumps
    ruled_out_s: tuple[tuple[float, float], ...]
    curves: tuple[Curve | None, ...]  # by channel

    @property
    def stop_s(self) -> int:
        """The last window that starts in the stretch ends after it."""
        return self.end_s + 1

    def tap(self, rate_hz: int, channel: int) -> "Gauge":
        return Gauge(self, rate_hz, self.curves[channel - 1])


def order(placed: Placed, start_s: int, end_s: int) -> Measuring:
    assert placed.recording.header
    cuts_s: list[float] = list(range(start_s - start_s % MINUTE_S, end_s + 1, MINUTE_S))
    if timing := placed.timing:
        cuts_s = [jump_s for jump_s in timing.starts_s if start_s < jump_s <= end_s + 1]
        for first_s, last_s in zip([start_s, *cuts_s], [*cuts_s, end_s + 1], strict=True):
            next_s = first_s + -timing.at(first_s).epoch_s % MINUTE_S
            cuts_s += np.arange(next_s, last_s, MINUTE_S).tolist()
    channels = range(1, placed.recording.header.channels + 1)
    return Measuring(
        start_s,
        end_s,
        tuple(sorted({round(2 * cut_s) / 2 for cut_s in cuts_s})),
        tuple(r[:2] for r in placed.ruled_out if r.start_s < end_s + 1 and start_s < r.end_s),
        tuple(
            known.curve if known else None for known in (placed.calibration[n] for n in channels)
        ),
    )


class Gauge:
    """A window is two hops of half a second, and counts for a span that holds both."""

    def __init__(self, measuring: Measuring, rate_hz: int, curve: Curve | None) -> None:
        self._order, self._rate_hz, self._curve = measuring, rate_hz, curve
        self._allowed = np.ones((measuring.stop_s - measuring.start_s) * CELLS_PER_S, bool)
        for span_s in measuring.ruled_out_s:
            first, stop = np.clip(np.subtract(span_s, measuring.start_s), 0, 1e9) * CELLS_PER_S
            self._allowed[floor(first + 1e-6) : ceil(stop - 1e-6)] = False
        self._own_hops = 2 * (measuring.end_s - measuring.start_s)
        self._hops: list[Floats] = []
        self._periodograms = Periodograms(rate_hz, self._own_hops)
        self._tail: Floats | None = None
        self._read_s = 0.0

    def add(self, piece: Block) -> None:
        rate_hz, samples = self._rate_hz, piece.samples
        allowed = self._allowed[round(self._read_s) * CELLS_PER_S :][: len(piece.cells)]
        heard = ((piece.cells == SOUND) | piece.clipped) & allowed
        self._hops.append(hops := hops_of(samples, rate_hz, heard, piece.clipped))
        self._periodograms.add(samples)
        self._read_s += piece.duration_s
        seconds, left = divmod(len(samples), rate_hz)
        is_heard = hops[2 * seconds :, HEARD_S].sum() > (left - 0.5) / rate_hz
        if is_heard and left >= _SHORTEST_S * rate_hz:
            self._tail = samples[-left:]

    def finish(self) -> str:
        order, hops = self._order, np.concatenate(self._hops)
        powers = self._periodograms.finish((hops[:-1, MEAN] + hops[1:, MEAN]) / 2)
        firsts = np.flatnonzero((hops[:-1, IS_WHOLE] * hops[1:, IS_WHOLE])[: len(powers)])
        powers, lasts, weights = powers[firsts], firsts + 1, np.ones(len(firsts))
        if self._tail is not None and self._read_s < order.end_s - order.start_s:
            powers = np.vstack([powers, short_periodogram(self._tail, self._rate_hz)])
            firsts, lasts = np.r_[firsts, 2 * int(self._read_s)], np.r_[lasts, len(hops) - 1]
            weights = np.r_[weights, _SHORT_WEIGHT]
        times_s = order.start_s + np.arange(len(hops)) / 2
        ways = (
            times_s.astype(int) // MOMENT_S,
            times_s.astype(int) // MINUTE_S,
            np.searchsorted(order.clock_cuts_s, times_s, "right"),
        )
        parts = []
        for span_of, layout in zip(ways, layouts(self._rate_hz), strict=True):
            spans, starts = self._timed(hops, span_of[: self._own_hops], layout)
            inside = span_of[firsts] == span_of[lasts]
            bounds = np.searchsorted(firsts[inside], [*starts, self._own_hops])
            self._add_spectra(spans, powers[inside], weights[inside], bounds)
            if "loudest" in (layout.names or ()):
                self._add_loudest(spans, powers, np.searchsorted(firsts, [*starts, self._own_hops]))
            parts.append(spans[spans["heard_s"] > 0])
        return Reading(*parts).text()

    def _timed(self, table: Floats, span_of: Ints, layout: np.dtype[np.void]) -> tuple[Spans, Ints]:
        """Spans with what every sample tells, and the hop at which each starts."""
        starts = np.flatnonzero(np.diff(span_of, prepend=-1))
        spans, hops = np.zeros(len(starts), layout), table[: len(span_of)].T
        edges_s = self._order.start_s + np.r_[starts / 2, min(len(span_of) / 2, self._read_s)]
        spans["start_s"], spans["end_s"] = edges_s[:-1], edges_s[1:]
        spans["heard_s"] = np.add.reduceat(hops[HEARD_S], starts)
        lengths = np.diff(starts, append=len(span_of))
        shares = hops[HEARD_S] / np.repeat(np.maximum(spans["heard_s"], 1e-12), lengths)
        spans["mean"] = np.add.reduceat(shares * hops[MEAN], starts)
        spread = hops[VARIANCE] + (hops[MEAN] - np.repeat(spans["mean"], lengths)) ** 2
        spans["variance"] = np.add.reduceat(shares * spread, starts)
        spans["peak"], spans["clipped"] = np.maximum.reduceat(hops[[PEAK, CLIPPED]], starts, axis=1)
        return spans, starts

    def _add_spectra(self, spans: Spans, powers: Floats, weights: Floats, bounds: Ints) -> None:
        """Each span takes the windows between two of the `bounds`."""
        means = np.zeros((len(spans), powers.shape[1]))
        for index, own in enumerate(map(slice, bounds[:-1], bounds[1:])):
            spans["windows"][index] = total = weights[own].sum()
            means[index] = np.einsum("w,wb->b", weights[own], powers[own]) / (total or 1)
        gains, decidecade_known = _gains(self._curve, self._rate_hz)
        means *= np.nan_to_num(gains)
        blank = np.where(spans["windows"] > 0, 1, np.nan)[:, None]
        spans["in_curve"] = means.sum(axis=1) * blank[:, 0]
        spans["bands"] = _sharing(self._rate_hz)(means) * decidecade_known * blank
        if "spectrum" in (spans.dtype.names or ()):
            spans["spectrum"] = (np.where(np.isnan(gains), np.nan, means) * blank)[:, :-1]

    def _add_loudest(self, spans: Spans, powers: Floats, bounds: Ints) -> None:
        """Of the windows that start in each, so that a sound on the edge of two is not missed."""
        gains, decidecade_known = _gains(self._curve, self._rate_hz)
        bands = _sharing(self._rate_hz)(powers * np.nan_to_num(gains)) * decidecade_known
        has_any = bounds[:-1] < bounds[1:]
        spans["loudest"] = np.nan
        spans["loudest"][has_any] = np.maximum.reduceat(bands, bounds[:-1][has_any])


@cache
def _sharing(rate_hz: int) -> Sharing:
    return Sharing(band_edges_hz(rate_hz), decidecades(rate_hz).edges_hz)


@lru_cache(maxsize=32)
def _gains(curve: Curve | None, rate_hz: int) -> tuple[Floats, Floats]:
    """The curve in each narrow band, and 1 for each decidecade. Both are NaN beyond its ends."""
    edges_hz = band_edges_hz(rate_hz)
    centres_hz = np.minimum((edges_hz[:-1] + edges_hz[1:]) / 2, rate_hz / 2)
    gains = curve.gains(centres_hz) if curve else np.ones(len(centres_hz))
    lacking = _sharing(rate_hz)(np.isnan(gains)[None].astype(float))[0]
    return gains, np.where(lacking > 0, np.nan, 1)
