"""Which deployment each recording belongs to, and when it was out of the water."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from seapam.base.errors import UsageError
from seapam.base.intervals import Interval, covered, gaps
from seapam.base.phrases import some
from seapam.deployments.evidence import RecordingEvidence
from seapam.deployments.exclusions import Calendar, period_s
from seapam.deployments.table import Deployment, Deployments
from seapam.deployments.timing import Timing, fixed_offset
from seapam.deployments.zones import overrules, set_at


def assign_deployments(
    clues: Sequence[RecordingEvidence], sheet: Deployments
) -> tuple[list[RecordingEvidence], list[str]]:
    """The clues with their rows, sites and zones, and notes on what did not match."""
    calendars: dict[int, Calendar[Deployment]] = {}
    deployed = []
    for clue in clues:
        rows: Sequence[Deployment] = sheet.matching(clue.recording.name, clue.recording.path)
        if id(rows) not in calendars:  # the table keeps one tuple for each set of rows
            calendars[id(rows)] = Calendar(rows)
        if len(rows) > 1 and clue.clock:
            timing = Timing.of(clue.clock, clue.recording.duration_s, None)
            rows = calendars[id(rows)].near(timing) or calendars[id(rows)].nearest(timing)
        row = _own_row(clue, rows)
        deployed.append(replace(clue, rows=rows, row=row, zone=(row and row.zone) or clue.zone))

    used = {row for calendar in calendars.values() for row in calendar.rows}
    if not used:
        raise UsageError(
            f"No path in {sheet.table} matches a recording. They have names such as"
            f" {clues[0].recording.name}."
        )
    remarks = {
        "These columns of the deployments table are not used": sheet.ignored,
        "No recording matches these deployments": [
            f"{row.path} (line {row.line})" for row in sheet.rows if row not in used
        ],
        "In no deployment, so placed by folder and recorder": [
            clue.recording.name for clue in deployed if not clue.row
        ],
    }
    return _with_sites(deployed), [
        f"{what}: {some(own, 5)}." for what, own in remarks.items() if own
    ]


def out_of_water(clue: RecordingEvidence, timing: Timing) -> list[Interval]:
    """The stretches of the file that no deployment at its site covers."""
    if not clue.row:
        return []
    stays = (row for row in clue.rows if _where(row) == _where(clue.row))
    name = clue.recording.name
    periods = (period_s(row, "deployments", row.zone or clue.zone, timing, name) for row in stays)
    wet = (part for period in periods for part in timing.within(period))
    return gaps(wet, (0, timing.duration_s))


def _own_row(clue: RecordingEvidence, rows: Sequence[Deployment]) -> Deployment | None:
    """The deployment that holds most of the recording, or else the nearest in time."""
    if len(rows) < 2 or not clue.clock:
        return rows[0] if len(set(map(_where, rows))) == 1 else None
    stated = clue.clock

    def fit(row: Deployment) -> tuple[float, float]:
        clock = stated.without_zone() if overrules(row, clue) else stated
        zone, clock_zone = row.zone or clue.zone, row.clock_zone or clue.zone
        reading = clock.start.replace(tzinfo=None)
        offset = fixed_offset(clock_zone, set_at(reading, row)) if clock_zone else None
        timing = Timing.of(clock, clue.recording.duration_s, offset)
        start_s, end_s = period_s(row, "deployments", zone, timing, clue.recording.name)
        first_s = timing.epochs_s[0]
        return covered(timing.within((start_s, end_s))), -max(start_s - first_s, first_s - end_s)

    return max(rows, key=fit)


def _with_sites(clues: Sequence[RecordingEvidence]) -> list[RecordingEvidence]:
    """Rows without a site's name are still different places if their positions differ."""
    positions = defaultdict(set)
    for clue in clues:
        if clue.row:
            positions[clue.site].add(_where(clue.row))

    def site(clue: RecordingEvidence, row: Deployment) -> str:
        is_moved = len(positions[clue.site]) > 1 and row.latitude is not None
        return row.site or clue.site + f" at {row.latitude} {row.longitude}" * is_moved

    return [replace(clue, site=site(clue, clue.row)) if clue.row else clue for clue in clues]


def _where(row: Deployment) -> object:
    return row.site or (row.latitude, row.longitude)
