"""What is measured in a span of time, in a form that can be added to the next span's."""

import base64
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from seapam import Floats
from seapam_blacksea.levels.bands import decidecades, millidecades

Spans = np.ndarray[Any, np.dtype[np.void]]
"""Records with the fields below, in time order. Powers are of samples, times any curve."""

_FIELDS = [
    ("start_s", "f8"),
    ("end_s", "f8"),
    ("heard_s", "f8"),  # less silence, damage and what has been ruled out
    ("mean", "f8"),
    ("variance", "f8"),
    ("peak", "f8"),  # the furthest sample from its half second's mean
    ("clipped", "?"),
    ("windows", "f4"),  # behind the rest, which is NaN without any
    ("in_curve", "f8"),  # the power in all the bands that the curve covers
]


class Reading(NamedTuple):
    """One stretch of one channel, cut in three ways."""

    moments: Spans  # five seconds each, with decidecade `bands`, and their `loudest` second
    minutes: Spans  # counted from the file's first sample, with `bands`
    clock_minutes: Spans  # with `bands` and a millidecade `spectrum`

    def text(self) -> str:
        return " ".join(base64.b64encode(spans.tobytes()).decode() for spans in self)

    @classmethod
    def parse(cls, text: str, rate_hz: int) -> "Reading":
        parts = zip(map(base64.b64decode, text.split(" ")), layouts(rate_hz), strict=True)
        return cls(*(np.frombuffer(content, layout) for content, layout in parts))


@cache
def layouts(rate_hz: int) -> tuple[np.dtype[np.void], ...]:
    """Of the three parts of a reading."""
    brief = [*_FIELDS, ("bands", "f4", (len(decidecades(rate_hz)),))]
    moment = [*brief, ("loudest", *brief[-1][1:])]
    full = [*brief, ("spectrum", "f4", (len(millidecades(rate_hz)),))]
    return tuple(np.dtype(fields).newbyteorder("<") for fields in (moment, brief, full))


def joined(first: Spans, second: Spans) -> Spans:
    """One record for two, each an array of one, as if they had been measured together."""
    both, whole = np.concatenate([first, second]), second.copy()
    whole["start_s"], whole["heard_s"] = first["start_s"], both["heard_s"].sum()
    whole["mean"] = np.average(both["mean"], weights=both["heard_s"])
    spread = both["variance"] + (both["mean"] - whole["mean"]) ** 2
    whole["variance"] = np.average(spread, weights=both["heard_s"])
    whole["peak"], whole["clipped"] = both["peak"].max(), both["clipped"].any()
    whole["windows"] = both["windows"].sum()
    if len(spectral := both[both["windows"] > 0]):
        for name in {"in_curve", "bands", "spectrum"}.intersection(both.dtype.names or ()):
            whole[name] = np.average(spectral[name], axis=0, weights=spectral["windows"])
    return whole


def broadband(spans: Spans, has_curve: bool) -> Floats:
    """The mean square of every sample or, under a curve, of the frequencies that it covers."""
    return spans["in_curve" if has_curve else "variance"]
