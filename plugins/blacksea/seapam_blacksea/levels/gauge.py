"""Measuring one chunk of one channel, half a second at a time."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from seapam import Block, Floats
from seapam.tools.recordings import Curve, PlacedRecording
from seapam.tools.signal import CELLS_PER_S, SOUND
from seapam_blacksea.levels.bands import response
from seapam_blacksea.levels.readings import Reading
from seapam_blacksea.levels.spans import Periodograms, Spans, hops_of

MINUTE_S, MOMENT_S = 60, 5

_SHORTEST_S = 0.25  # of a file's tail, to give it a spectrum of its own
_SHORT_WEIGHT = 1e-6  # so that it counts only where there is no whole window


@dataclass(frozen=True)
class Measuring:
    """A request for the levels of one chunk of a recording. Times are in the file.

    Its `repr` is part of a cache key, so renaming it or a field discards users' cached levels.
    """

    start_s: int
    end_s: int
    clock_cuts_s: tuple[float, ...]  # where the clock starts a minute, or jumps
    ruled_out_s: tuple[tuple[float, float], ...]
    curves: tuple[Curve | None, ...]  # by channel

    @property
    def stop_s(self) -> int:
        """The last window that starts in the chunk ends after it."""
        return self.end_s + 1

    def tap(self, rate_hz: int, channel: int) -> "LevelGauge":
        return LevelGauge(self, rate_hz, self.curves[channel - 1])


def level_request(placed: PlacedRecording, start_s: int, end_s: int) -> Measuring:
    """The request for one chunk's levels, with the times at which the clock starts a minute."""
    assert placed.recording.header
    cuts_s: list[float] = list(range(start_s - start_s % MINUTE_S, end_s + 1, MINUTE_S))
    if timing := placed.trusted_timing:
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


class LevelGauge:
    """Takes one channel of a chunk piece by piece, and returns its `Reading` as text."""

    def __init__(self, request: Measuring, rate_hz: int, curve: Curve | None) -> None:
        self._request, self._rate_hz = request, rate_hz
        self._allowed = np.ones((request.stop_s - request.start_s) * CELLS_PER_S, bool)
        for span_s in request.ruled_out_s:
            first, stop = np.clip(np.subtract(span_s, request.start_s), 0, 1e9) * CELLS_PER_S
            self._allowed[floor(first + 1e-6) : ceil(stop - 1e-6)] = False
        extent_s = request.start_s, request.end_s
        self._spans = Spans(extent_s, request.clock_cuts_s, response(curve, rate_hz))
        self._periodograms = Periodograms(rate_hz, 2 * (request.end_s - request.start_s))
        self._windows = 0
        self._tail: Floats | None = None
        self._read_s = 0.0

    def add(self, piece: Block) -> None:
        rate_hz, samples = self._rate_hz, piece.samples
        allowed = self._allowed[round(self._read_s) * CELLS_PER_S :][: len(piece.cells)]
        usable = ((piece.cells == SOUND) | piece.clipped) & allowed
        self._spans.hops += (hops := hops_of(samples, rate_hz, usable, piece.clipped))
        self._keep(self._periodograms.add(samples, (hop.mean for hop in hops)))
        self._read_s += piece.duration_s
        seconds, left = divmod(len(samples), rate_hz)
        is_tail_usable = sum(hop.heard_s for hop in hops[2 * seconds :]) > (left - 0.5) / rate_hz
        if is_tail_usable and left >= _SHORTEST_S * rate_hz:
            self._tail = samples[-left:]

    def finish(self) -> str:
        """The chunk's reading, as text."""
        request, spans = self._request, self._spans
        end_s = min(request.end_s, request.start_s + self._read_s)
        tail = self._tail if end_s < request.end_s else None
        self._keep(self._periodograms.finish(tail), tail is not None)

        def every(step_s: int) -> range:
            return range(request.start_s - request.start_s % step_s, request.stop_s, step_s)

        return Reading(
            list(spans.with_loudest(every(MOMENT_S), end_s)),
            spans.plain(every(MINUTE_S), end_s),
            list(spans.clock_minutes(end_s)),
        ).text(self._rate_hz)

    def _keep(self, power: Floats, ends_with_tail: bool = False) -> None:
        """Add the next windows' spectra to the spans. One with a partial hop has no weight."""
        hops, stop = self._spans.hops, self._windows + len(power) - ends_with_tail
        firsts, self._windows = list(range(self._windows, stop)), stop
        weights = [float(hops[first].is_whole and hops[first + 1].is_whole) for first in firsts]
        if ends_with_tail:
            firsts, weights = [*firsts, 2 * int(self._read_s)], [*weights, _SHORT_WEIGHT]
        if firsts:
            self._spans.add(firsts, weights, power)
