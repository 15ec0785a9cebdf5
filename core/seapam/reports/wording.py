"""Amounts in words, the same on the page and in the terminal."""

from seapam.results.folder import Totals


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.2f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.1f} s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def not_analysed(totals: Totals) -> list[str]:
    """One phrase for each reason why audio was not listened to."""
    return [
        f"{duration(sum(files.values()))} in {counted(len(files), 'file')}:"
        f" {status.replace('_', ' ')}"
        for status, files in totals.skipped_s.items()
    ]
