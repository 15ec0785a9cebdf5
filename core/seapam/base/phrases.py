"""Counts, lists and durations in words, the same on a page and in the terminal."""

from collections.abc import Collection, Mapping
from itertools import islice


def some(things: Collection[object], most: int = 3, separator: str = ", ") -> str:
    shown = separator.join(map(str, islice(things, most)))
    return shown if len(things) <= most else f"{shown} and {len(things) - most:,} more"


def noted(what: str, things: Collection[object], most: int = 3) -> list[str]:
    """A note about these things, if there are any."""
    return [f"{what} ({len(things):,}): {some(things, most)}."] if things else []


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def passed_over(counts: Mapping[str, int]) -> list[str]:
    """Files that were not taken as recordings, counted by their suffix or by a reason in words."""
    return [
        f"{counted(number, f'{kind} file')}, which pam does not read"
        if kind.startswith(".")
        else f"{counted(number, 'file')}: {kind}"
        for kind, number in counts.items()
    ]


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
