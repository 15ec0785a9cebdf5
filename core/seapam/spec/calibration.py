"""Calibration: pressure in µPa is a sample times 10^(C/20), with C the end-to-end figure in dB."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log10

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.errors import UsageError

MICROPASCAL, FULL_SCALE = "1 uPa", "full scale"

_END_TO_END_DB = (100, 260)
_SENSITIVITY_DB = (-270, -110)
_GAIN_DB = (-40, 100)
_PEAK_V = (0.01, 50)
_CURVE_SPREAD_DB = 100  # a hydrophone's roll-off at 1 Hz can reach 60


@dataclass(frozen=True)
class Curve:
    """A frequency response: decibels at rising frequencies.

    Its `repr` and hash are a digest, since it may be long and is in every chunk's cache key.
    """

    hz: tuple[float, ...]
    db: tuple[float, ...]

    def gains(self, hz: Floats) -> Floats:
        """Power gains at these frequencies, interpolated in dB. They are NaN beyond the curve."""
        return 10 ** (np.interp(hz, *self._points, left=np.nan, right=np.nan) / 10)

    def __repr__(self) -> str:
        return f"Curve({self._digest})"

    def __hash__(self) -> int:
        return hash(self._digest)

    @cached_property
    def _points(self) -> tuple[Floats, Floats]:
        return np.array(self.hz, float), np.array(self.db, float)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(np.array(self._points).tobytes()).hexdigest()


@dataclass(frozen=True)
class Calibration:
    """An end-to-end calibration C, which is `db` plus any `curve`. `text` names its source."""

    db: float
    curve: Curve | None = None
    text: str = field(default="", compare=False)

    def gains(self, hz: Floats) -> Floats:
        """The factors from squared samples to µPa² at these frequencies, NaN where unknown."""
        return 10 ** (self.db / 10) * (self.curve.gains(hz) if self.curve else np.ones(len(hz)))

    @property
    def at_best_db(self) -> float:
        """C where the hydrophone is most sensitive, which is the figure on its data sheet."""
        return self.db + (min(self.curve.db) if self.curve else 0)


def reference(calibration: Calibration | None) -> str:
    """The reference of levels, as the tables write it: 1 µPa if calibrated, else full scale."""
    return MICROPASCAL if calibration else FULL_SCALE


def end_to_end(given: Calibration) -> Calibration:
    """Return an end-to-end calibration unchanged, or raise UsageError if it is implausible."""
    low_db, high_db = _END_TO_END_DB
    c_db, name = given.at_best_db, f"The calibration {given.text}"
    if given.curve and max(given.curve.db) - min(given.curve.db) > _CURVE_SPREAD_DB:
        raise UsageError(
            f"{name} runs from {min(given.curve.db):g} to {max(given.curve.db):g} dB, which no"
            " hydrophone does. Look for a wrong sign or a missing digit."
        )
    if c_db < 0:
        raise UsageError(
            f"{name} is negative. The end-to-end figure is the level of a full-scale sample in dB"
            " re 1 µPa, so it is positive, such as 175. If this is a SoundTrap's figure that"
            " another tool negated, drop the sign. If it is a hydrophone's sensitivity in dB re"
            " 1 V/µPa, give it as the sensitivity, with the gain and the peak voltage."
        )
    if not low_db <= c_db <= high_db:
        hint = " If it is per count of a 16-bit recorder, add 90.31 dB." if c_db < low_db else ""
        raise UsageError(
            f"{name} puts a full-scale sample at {c_db:g} dB re 1 µPa. Recorders lie between"
            f" {low_db} and {high_db} dB, and most near 175.{hint}"
        )
    return given


def negated(given: Calibration) -> Calibration:
    """The calibration with the sign of all its decibels reversed."""
    curve = given.curve and Curve(given.curve.hz, tuple(-db for db in given.curve.db))
    return replace(given, db=-given.db, curve=curve)


def shifted(given: Calibration, by_db: float) -> Calibration:
    """The calibration for samples that stand for `by_db` more than those it was made for."""
    if not by_db:
        return given
    db = given.db + by_db
    text = f"{given.text} {by_db:+.3f} dB" if given.curve else f"{round(db, 3):g}"
    return Calibration(db, given.curve, text)


def from_parts(sensitivity: Calibration, gain_db: float, peak_v: float) -> Calibration:
    """The end-to-end calibration C = −sensitivity − gain + 20·log10(peak voltage)."""
    inverse = negated(sensitivity)
    if not _SENSITIVITY_DB[0] <= -inverse.at_best_db <= _SENSITIVITY_DB[1]:
        raise UsageError(
            f"The sensitivity {sensitivity.text} cannot be in dB re 1 V/µPa, where hydrophones lie"
            f" between {_SENSITIVITY_DB[0]} and {_SENSITIVITY_DB[1]}. Check its sign and its unit."
            " A SoundTrap's figure, such as 175, is end-to-end: give it as the calibration."
        )
    if not _GAIN_DB[0] <= gain_db <= _GAIN_DB[1]:
        raise UsageError(
            f"A gain of {gain_db:g} dB is outside {_GAIN_DB[0]} to {_GAIN_DB[1]}. Give it in dB,"
            " not as a factor."
        )
    if not _PEAK_V[0] <= peak_v <= _PEAK_V[1]:
        raise UsageError(
            f"A peak voltage of {peak_v:g} is outside {_PEAK_V[0]} to {_PEAK_V[1]}. Give half of"
            " the recorder's peak-to-peak range, in volts."
        )
    shift_db = 20 * log10(peak_v) - gain_db
    db = inverse.db + shift_db
    text = (
        f"{sensitivity.text} negated {shift_db:+.3f} dB" if inverse.curve else f"{round(db, 3):g}"
    )
    return end_to_end(Calibration(db, inverse.curve, text))
