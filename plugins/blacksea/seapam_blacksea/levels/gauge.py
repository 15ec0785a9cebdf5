"""Measuring one stretch of one channel, half a second at a time."""

from dataclasses import dataclass
from functools import cache, lru_cache
from math import ceil, floor

import numpy as np

from seapam import CELLS_PER_S, SOUND, Block, Curve, Floats, Ints, Mask, Placed
from seapam_blacksea.levels.bands import Sharing, decidecades
from seapam_blacksea.levels.periodograms import Periodograms, band_edges_hz, short_periodogram
from seapam_blacksea.levels.readings import Reading, Spans, layouts

MINUTE_S, MOMENT_S = 60, 5

_CELLS_PER_HOP = CELLS_PER_S // 2
_SHORTEST_S = 0.25  # of a file's tail, to give it a spectrum of its own
_SHORT_WEIGHT = 1e-6  # so that it counts only where there is no whole window
_RAIL, _NEAR_RAIL = 1 - 2**-15, 0.99
_HEARD_S, _MEAN, _VARIANCE, _PEAK, _CLIPPED = range(5)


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
        self._hops: list[tuple[float, ...]] = []
        self._previous: Floats | None = None  # the last hop, if it is whole
        self._periodograms = Periodograms(rate_hz)
        self._window_hops: list[int] = []  # where each starts
        self._tail: Floats | None = None
        self._read_s = 0.0

    def add(self, piece: Block) -> None:
        rate_hz, samples = self._rate_hz, piece.samples
        allowed = self._allowed[len(self._hops) * _CELLS_PER_HOP :][: len(piece.cells)]
        heard = ((piece.cells == SOUND) | piece.clipped) & allowed
        for hop, first in enumerate(range(0, len(heard), _CELLS_PER_HOP)):
            cells = slice(first, first + _CELLS_PER_HOP)
            start, stop = hop * rate_hz // 2, (hop + 1) * rate_hz // 2
            own, is_whole = samples[start:stop], bool(heard[cells].all())
            if not is_whole:
                own = own[heard[cells][np.arange(len(own)) * CELLS_PER_S // rate_hz]]
            self._hops.append(_statistics(own, rate_hz, (piece.clipped & heard)[cells]))
            whole = own if self._hops[-1][_HEARD_S] and len(own) == stop - start else None
            if whole is not None and self._previous is not None:
                self._add_window(self._previous, whole)
            self._previous = whole
        self._read_s += piece.duration_s
        seconds, left = divmod(len(samples), rate_hz)
        if left >= _SHORTEST_S * rate_hz and heard[seconds * CELLS_PER_S :].all():
            tail = samples[-left:]
            self._tail = tail if _is_sound(float(tail.min()), float(tail.max())) else None

    def finish(self) -> str:
        order, powers = self._order, self._periodograms.finish()
        firsts = np.array(self._window_hops, int)
        lasts, weights = firsts + 1, np.ones(len(firsts))
        if self._tail is not None and self._read_s < order.end_s - order.start_s:
            powers = np.vstack([powers, short_periodogram(self._tail, self._rate_hz)])
            firsts, lasts = np.r_[firsts, 2 * int(self._read_s)], np.r_[lasts, len(self._hops) - 1]
            weights = np.r_[weights, _SHORT_WEIGHT]
        times_s = order.start_s + np.arange(len(self._hops)) / 2
        ways = (
            times_s.astype(int) // MOMENT_S,
            times_s.astype(int) // MINUTE_S,
            np.searchsorted(order.clock_cuts_s, times_s, "right"),
        )
        parts = []
        for span_of, layout in zip(ways, layouts(self._rate_hz), strict=True):
            spans, starts = self._timed(span_of[: self._own_hops], layout)
            inside = span_of[firsts] == span_of[lasts]
            bounds = np.searchsorted(firsts[inside], [*starts, self._own_hops])
            self._add_spectra(spans, powers[inside], weights[inside], bounds)
            if "loudest" in (layout.names or ()):
                self._add_loudest(spans, powers, np.searchsorted(firsts, [*starts, self._own_hops]))
            parts.append(spans[spans["heard_s"] > 0])
        return Reading(*parts).text()

    def _add_window(self, early: Floats, late: Floats) -> None:
        if (first := len(self._hops) - 2) < self._own_hops:
            self._periodograms.add(early, late, (self._hops[-2][_MEAN] + self._hops[-1][_MEAN]) / 2)
            self._window_hops.append(first)

    def _timed(self, span_of: Ints, layout: np.dtype[np.void]) -> tuple[Spans, Ints]:
        """Spans with what every sample tells, and the hop at which each starts."""
        starts = np.flatnonzero(np.diff(span_of, prepend=-1))
        spans, hops = np.zeros(len(starts), layout), np.array(self._hops[: len(span_of)]).T
        edges_s = self._order.start_s + np.r_[starts / 2, min(len(span_of) / 2, self._read_s)]
        spans["start_s"], spans["end_s"] = edges_s[:-1], edges_s[1:]
        spans["heard_s"] = np.add.reduceat(hops[_HEARD_S], starts)
        lengths = np.diff(starts, append=len(span_of))
        shares = hops[_HEARD_S] / np.repeat(np.maximum(spans["heard_s"], 1e-12), lengths)
        spans["mean"] = np.add.reduceat(shares * hops[_MEAN], starts)
        spread = hops[_VARIANCE] + (hops[_MEAN] - np.repeat(spans["mean"], lengths)) ** 2
        spans["variance"] = np.add.reduceat(shares * spread, starts)
        spans["peak"], spans["clipped"] = np.maximum.reduceat(hops[_PEAK:], starts, axis=1)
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


def _statistics(samples: Floats, rate_hz: int, clipped: Mask) -> tuple[float, ...]:
    if not len(samples) or not _is_sound(low := float(samples.min()), high := float(samples.max())):
        return (0.0,) * 5
    # Single precision is exact enough once a rough mean has been taken out.
    rough = samples[::64].mean()
    centred = samples - rough
    rest = float(np.einsum("i->", centred)) / len(samples)
    mean = float(rough) + rest
    variance = max(0.0, float(np.einsum("i,i", centred, centred)) / len(samples) - rest**2)
    on_rail = _RAIL <= max(high, -low) <= 1  # only floating point goes further
    peak = max(high - mean, mean - low)
    return len(samples) / rate_hz, mean, variance, peak, bool(on_rail or clipped.any())


def _is_sound(low: float, high: float) -> bool:
    """Not if the input is stuck at one end of its range."""
    return abs(low + high) / 2 < _NEAR_RAIL or max(high, -low) > 1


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
