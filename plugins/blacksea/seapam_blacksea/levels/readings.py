"""What is measured in a span of time, in a form that can be added to the next span's."""

import base64
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from seapam import Floats
from seapam_blacksea.levels.bands import decidecades, millidecades


class Span(NamedTuple):
    """The levels of one span of time. Powers are of samples, times any calibration curve."""

    start_s: float
    end_s: float
    heard_s: float  # less silence, damage and what has been ruled out
    mean: float
    variance: float
    peak: float  # the furthest sample from its half second's mean
    clipped: bool
    windows: float  # behind the rest, which is NaN without any
    in_curve: float  # the power in all the bands that the curve covers
    bands: Floats  # decidecades
    detail: Floats  # see `Reading`

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2

    def broadband(self, has_curve: bool) -> float:
        """The mean square of every sample or, under a curve, of the frequencies that it covers."""
        return self.in_curve if has_curve else self.variance


class Reading(NamedTuple):
    """One chunk of one channel, cut in three ways. Each is in time order."""

    moments: list[Span]  # of five seconds; the detail is each band's loudest second
    minutes: list[Span]  # counted from the file's first sample, and without detail
    clock_minutes: list[Span]  # the detail is the millidecade spectrum

    def text(self, rate_hz: int) -> str:
        parts = map(np.array, self, _layouts(rate_hz))
        return " ".join(base64.b64encode(part.tobytes()).decode() for part in parts)

    @classmethod
    def parse(cls, text: str, rate_hz: int) -> "Reading":
        parts = map(np.frombuffer, map(base64.b64decode, text.split(" ")), _layouts(rate_hz))
        return cls(*(list(map(Span._make, part.tolist())) for part in parts))


class _Samples(Protocol):
    """The statistics of some samples, which both hops and spans have."""

    @property
    def heard_s(self) -> float: ...
    @property
    def mean(self) -> float: ...
    @property
    def variance(self) -> float: ...
    @property
    def peak(self) -> float: ...
    @property
    def clipped(self) -> bool: ...


def pooled(parts: Sequence[_Samples]) -> tuple[float, float, float, float, bool]:
    """The parts' joint duration, mean, variance, peak and clipping. One must have sound."""
    heard_s = sum(part.heard_s for part in parts)
    mean = sum(part.heard_s * part.mean for part in parts) / heard_s
    spread = sum(part.heard_s * (part.variance + (part.mean - mean) ** 2) for part in parts)
    peak, clipped = max(part.peak for part in parts), any(part.clipped for part in parts)
    return heard_s, mean, spread / heard_s, peak, clipped


def joined(first: Span, second: Span) -> Span:
    """Two parts of a minute, as if they had been measured together."""
    windows = first.windows + second.windows
    in_curve, bands, detail = (first if first.windows else second)[-3:]
    if first.windows and second.windows:
        share, rest = second.windows / windows, first.windows / windows
        in_curve = rest * in_curve + share * second.in_curve
        bands, detail = rest * bands + share * second.bands, rest * detail + share * second.detail
    samples = pooled([first, second])
    return Span(first.start_s, second.end_s, *samples, windows, in_curve, bands, detail)


@cache
def _layouts(rate_hz: int) -> tuple[np.dtype[np.void], ...]:
    """The binary layouts of a reading's three parts."""
    bands = len(decidecades(rate_hz))
    kinds = (*["<f8"] * 6, "?", "<f4", "<f8", ("<f4", (bands,)))
    return tuple(
        np.dtype(list(zip(Span._fields, (*kinds, ("<f4", (detail,))), strict=True)))
        for detail in (bands, 0, len(millidecades(rate_hz)))
    )
