"""Counts, lists and durations in words, the same on a page and in the terminal."""

from collections.abc import Collection, Mapping
from itertools import islice


def some(things: Collection[object], most: int = 3, separator: str = ", ") -> str:
    """The first few things as a list in words, such as "a, b, c and 4 more"."""
    shown = separator.join(map(str, islice(things, most)))
    return shown if len(things) <= most else f"{shown} and {len(things) - most:,} more"


def noted(what: str, things: Collection[object], most: int = 3) -> list[str]:
    """A list of one note that counts and names the things, or an empty list if there are none."""
    return [f"{what} ({len(things):,}): {some(things, most)}."] if things else []


def counted(number: int, noun: str) -> str:
    """The number with its noun, such as "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def passed_over(counts: Mapping[str, int]) -> list[str]:
    """A phrase for each kind of skipped file. `counts` are by suffix, or by a reason in words."""
    return [
        f"{counted(number, f'{kind} file')}, which pam does not read"
        if kind.startswith(".")
        else f"{counted(number, 'file')}: {kind}"
        for kind, number in counts.items()
    ]


def duration(seconds: float) -> str:
    """The duration in seconds, minutes or hours, whichever reads best."""
    if seconds >= 3600:
        decimals = 0 if seconds >= 100 * 3600 else 2
        return f"{seconds / 3600:,.{decimals}f} h"
    if 0 < seconds < 0.05:
        return "under 0.1 s"
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.1f} s"


def schedule(cycle_s: tuple[float, float] | None) -> str:
    """A duty cycle of (seconds on, period) in words, or "" for None."""
    if cycle_s is None:
        return ""
    on_s, every_s = cycle_s
    return f"{duration(on_s)} in every {duration(every_s)} ({on_s / every_s:.0%})"
