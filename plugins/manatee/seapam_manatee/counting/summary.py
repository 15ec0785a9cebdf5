"""The content of `count.json` in words and tables, for the terminal, the page and the report."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from seapam.tools.pages import phrases
from seapam_manatee.counting.periods import Division

Record = Mapping[str, Any]
_MOST_ROWS = 20


def division_of(record: Record) -> Division:
    """How the run was divided."""
    return Division(record["period"], record["pool_sites"])


def animals_in_words(count: Record) -> str:
    """A count with its range, such as "3 animals (range 2 to 3)"."""
    spread = " (range {} to {})".format(*count["range"]) if count["range"] else ""
    return f"{phrases.counted(count['animals'], 'animal')}{spread}"


def place_in_words(record: Record, count: Record) -> str:
    """The site and period of one of the record's counts."""
    return f"{count['site']}, {division_of(record).period_name(count['period_start'])}"


def headline(record: Record) -> str:
    """The only count, or else the highest, with where and when it was."""
    method, unit = f"by the {record['method']} method", division_of(record).unit
    if not record["counts"]:
        return f"{animals_in_words(record)} from 0 calls, {method}."
    used = sum(individual["calls"] for individual in record["individuals"])
    found = f"{animals_in_words(record)} from {phrases.counted(used, 'call')}"
    if record["periods"] == 1:
        return f"{found}, {method}: {place_in_words(record, record)}."
    return (
        f"The highest count is {found}: {place_in_words(record, record)}. Each {unit} is counted"
        f" separately, {method}; {len(record['counts']):,} of {record['periods']:,} had detections."
    )


def table(record: Record) -> list[list[str]]:
    """A header and the counts that had detections, or a row for each site if they are many."""
    division, counts = division_of(record), record["counts"]
    if len(counts) <= _MOST_ROWS or len({count["site"] for count in counts}) == len(counts):
        rows = [["Site", "Period", "Animals", "Range", "Calls used", "Cautions"]]
        for count in counts:
            used = f"{count['calls_used']:,} of {count['calls']:,}"
            when, cautions = division.period_name(count["period_start"]), count["cautions"]
            rows.append([count["site"], when, *_cells(count), used, " ".join(cautions)])
        return rows
    rows = [["Site", "Periods with voices", "With cautions", "Highest", "Range", "When"]]
    for site, of_site in groupby(counts, itemgetter("site")):
        counted = [count for count in of_site if count["animals"]]
        if not counted:
            rows.append([site, "0", *[""] * 4])
            continue
        highest = max(counted, key=itemgetter("animals", "calls_used"))
        doubtful = sum(bool(count["cautions"]) for count in counted)
        when = division.period_name(highest["period_start"])
        rows.append([site, f"{len(counted):,}", f"{doubtful:,}", *_cells(highest), when])
    return rows


def _cells(count: Record) -> tuple[str, str]:
    """A count and its range."""
    spread = "{} to {}".format(*count["range"]) if count["range"] else ""
    return "no count" if count["animals"] is None else str(count["animals"]), spread


def aligned(rows: list[list[str]]) -> Iterator[str]:
    """A table as lines for a terminal."""
    shown = rows[: 1 + _MOST_ROWS]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(rows) > len(shown):
        yield f"  and {phrases.counted(len(rows) - len(shown), 'more row')}"
