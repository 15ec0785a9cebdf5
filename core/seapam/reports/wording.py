"""Amounts in words, the same on the page and in the terminal."""

from collections import Counter
from typing import TYPE_CHECKING

from seapam.phrases import (
    counted as counted,
    noted as noted,
    passed_over as passed_over,
    some as some,
)
from seapam.results import tables

if TYPE_CHECKING:
    from seapam.results.folder import Totals


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.{0 if seconds >= 360_000 else 2}f} h"
    if 0 < seconds < 0.05:
        return "under 0.1 s"
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.1f} s"


def schedule(cycle_s: tuple[float, float] | None) -> str:
    if cycle_s is None:
        return ""
    on_s, every_s = cycle_s
    return f"{duration(on_s)} in every {duration(every_s)} ({on_s / every_s:.0%})"


def presence(results: Counter[str]) -> str:
    """A number of hours or days by result, from the surest."""
    return ", ".join(f"{results[r]:,} {r.replace('_', ' ')}" for r in tables.RESULTS if results[r])


def not_analysed(totals: "Totals") -> list[str]:
    """One phrase for each reason why audio was not listened to."""
    return [
        f"{duration(sum(files.values()))} in {counted(len(files), 'file')}:"
        f" {status.replace('_', ' ')}"
        for status, files in totals.skipped_s.items()
    ]
