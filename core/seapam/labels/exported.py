"""Which rows of pam's own exports are labels: only those that a person stands behind."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from seapam.labels.own_tables import UNREVIEWED
from seapam.labels.tables import Row, Table
from seapam.labels.vocabulary import REVIEWED
from seapam.phrases import counted, noted, some
from seapam.results.verdicts import CONFIRMED


def with_reviewed_exports(tables: Iterable[Table], checked: bool, notes: list[str]) -> list[Table]:
    """The tables that hold labels. With `checked`, exports count as a person's own tables."""
    kept, trusted, passed_over, unreviewed = [], [], [], 0
    for table in tables:
        if not table.is_export:
            kept.append(table)
        elif checked:
            rows = {f: [row._replace(verdict="") for row in own] for f, own in table.rows.items()}
            kept.append(replace(table, rows=rows))
            trusted.append(table.path.name)
        else:
            rows = {file: _with_checked_spans(own) for file, own in table.rows.items()}
            if count := sum(row.verdict == UNREVIEWED for own in rows.values() for row in own):
                unreviewed += count
                passed_over.append(table.path.name)
            rows = {file: left for file, own in rows.items() if (left := _reviewed_channels(own))}
            kept += [replace(table, rows=rows)] if rows else []
    notes += noted("Tables from pam taken as checked throughout by a person", trusted)
    if passed_over:
        notes.append(
            f"pam's own detections are not labels until a person has reviewed them, so"
            f" {counted(unreviewed, 'unreviewed row')} of {some(passed_over)} went unused. If you"
            " have corrected these tables, and added the calls that they lacked, give"
            " --checked-exports."
        )
    return kept


def _with_checked_spans(rows: Sequence[Row]) -> list[Row]:
    """Whatever a person left standing within a span that they labelled `reviewed` is confirmed."""
    checked = [row for row in rows if (row.label or "").casefold() == REVIEWED]

    def is_checked(row: Row) -> bool:
        return any(span.channel == row.channel and _holds(span, row) for span in checked)

    return [
        row._replace(verdict=CONFIRMED) if row.verdict == UNREVIEWED and is_checked(row) else row
        for row in rows
    ]


def _holds(outer: Row, inner: Row) -> bool:
    if outer.span is None or inner.span is None:
        return outer.span is None
    return outer.span[0] <= sum(inner.span) / 2 <= outer.span[1]


def _reviewed_channels(rows: Sequence[Row]) -> list[Row]:
    """Their unreviewed rows stay, to keep that time from being taken for background."""
    channels = {row.channel for row in rows if row.verdict != UNREVIEWED}
    return [row for row in rows if row.channel in channels]
