"""Which deployment each recording belongs to, and when it was out of the water."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from seapam.base.errors import UsageError
from seapam.base.intervals import Interval, covered, gaps
from seapam.base.phrases import some
from seapam.deployments.evidence import RecordingEvidence
from seapam.deployments.exclusions import PeriodIndex, period_s
from seapam.deployments.table import Deployment, Deployments
from seapam.deployments.timing import Timing, fixed_offset
from seapam.deployments.zones import overrules, set_at


def assign_deployments(
    files: Sequence[RecordingEvidence], table: Deployments
) -> tuple[list[RecordingEvidence], list[str]]:
    """The files with their deployment rows, sites and zones, and notes on what did not match."""
    indexes: dict[int, PeriodIndex[Deployment]] = {}
    deployed = []
    for file in files:
        rows: Sequence[Deployment] = table.matching(file.recording.name, file.recording.path)
        if id(rows) not in indexes:  # the table keeps one tuple for each set of rows
            indexes[id(rows)] = PeriodIndex(rows)
        if len(rows) > 1 and file.clock:
            timing = Timing.of(file.clock, file.recording.duration_s, None)
            rows = indexes[id(rows)].near(timing) or indexes[id(rows)].nearest(timing)
        row = _best_row(file, rows)
        deployed.append(replace(file, rows=rows, row=row, zone=(row and row.zone) or file.zone))

    used = {row for index in indexes.values() for row in index.rows}
    if not used:
        raise UsageError(
            f"No path in {table.table} matches a recording. They have names such as"
            f" {files[0].recording.name}."
        )
    remarks = {
        "These columns of the deployments table are not used": table.ignored,
        "No recording matches these deployments": [
            f"{row.path} (line {row.line})" for row in table.rows if row not in used
        ],
        "In no deployment, so placed by folder and recorder": [
            file.recording.name for file in deployed if not file.row
        ],
    }
    notes = [f"{what}: {some(names, 5)}." for what, names in remarks.items() if names]
    return _with_sites(deployed), notes


def out_of_water(file: RecordingEvidence, timing: Timing) -> list[Interval]:
    """The spans of the file that no deployment at its site covers."""
    if not file.row:
        return []
    rows_at_site = (row for row in file.rows if _location(row) == _location(file.row))
    name = file.recording.name
    periods = (
        period_s(row, "deployments", row.zone or file.zone, timing, name) for row in rows_at_site
    )
    in_water = (part for period in periods for part in timing.within(period))
    return gaps(in_water, (0, timing.duration_s))


def _best_row(file: RecordingEvidence, rows: Sequence[Deployment]) -> Deployment | None:
    """The deployment that holds most of the recording, or else the nearest in time."""
    if len(rows) < 2 or not file.clock:
        return rows[0] if len(set(map(_location, rows))) == 1 else None
    stated = file.clock

    def fit(row: Deployment) -> tuple[float, float]:
        """The seconds of the file that a row covers, and then how near it is. Higher is better."""
        clock = stated.without_zone() if overrules(row, file) else stated
        zone, clock_zone = row.zone or file.zone, row.clock_zone or file.zone
        reading = clock.start.replace(tzinfo=None)
        offset = fixed_offset(clock_zone, set_at(reading, row)) if clock_zone else None
        timing = Timing.of(clock, file.recording.duration_s, offset)
        start_s, end_s = period_s(row, "deployments", zone, timing, file.recording.name)
        first_s = timing.epochs_s[0]
        distance_s = max(start_s - first_s, first_s - end_s)
        return covered(timing.within((start_s, end_s))), -distance_s

    return max(rows, key=fit)


def _with_sites(files: Sequence[RecordingEvidence]) -> list[RecordingEvidence]:
    """The files with their deployments' sites.

    Rows without a site's name are still different places if their positions differ.
    """
    positions = defaultdict(set)
    for file in files:
        if file.row:
            positions[file.site].add(_location(file.row))

    def site(file: RecordingEvidence, row: Deployment) -> str:
        if row.site:
            return row.site
        if len(positions[file.site]) > 1 and row.latitude is not None:
            return f"{file.site} at {row.latitude} {row.longitude}"
        return file.site

    return [replace(file, site=site(file, file.row)) if file.row else file for file in files]


def _location(row: Deployment) -> object:
    """What tells one row's place from another's: its site's name, or else its position."""
    return row.site or (row.latitude, row.longitude)
