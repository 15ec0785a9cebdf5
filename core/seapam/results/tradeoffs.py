"""The trade-off between thresholds: the calls that each keeps, and its false alarms."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Proportion(NamedTuple):
    """A share with its 95% interval. Without any sure verdict there is no estimate."""

    estimate: float | None
    low: float
    high: float

    def __str__(self) -> str:
        if self.estimate is None:
            return "not known"
        return f"{self.estimate:.0%} ({self.low:.0%} to {self.high:.0%})"


class OperatingPoint(NamedTuple):
    """What a model gives at one threshold."""

    threshold: float
    recall: float | None  # the share of the known calls that it keeps
    false_alarms: int | None
    precision: Proportion

    def cells(self) -> list[str]:
        """The row of a table with the `HEADINGS`."""
        return [
            f"{self.threshold:g}",
            "not known" if self.recall is None else f"{self.recall:.0%}",
            "not known" if self.false_alarms is None else f"{self.false_alarms:,}",
            str(self.precision),
        ]


HEADINGS = ("Threshold", "Calls kept", "False alarms", "Precision")


def tradeoff_table(points: Iterable[OperatingPoint]) -> list[list[str]]:
    """The headings, and then a row for each threshold."""
    return [list(HEADINGS), *(point.cells() for point in points)]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table's rows as lines of text, with its columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
