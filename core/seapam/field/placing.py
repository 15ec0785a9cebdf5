"""Where and when each recording was made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from pathlib import Path

from seapam.analysis.planning import Recording
from seapam.audio.clock import Clock
from seapam.audio.files import Input
from seapam.errors import UsageError
from seapam.field.deployments import Deployment, Deployments, read_deployments
from seapam.field.exclusions import Exclusion, read_exclusions
from seapam.field.ruling_out import RuledOut, Rules, period_s
from seapam.field.sites import origins
from seapam.field.timing import Timing, choose_clock, disagreement, fixed_offset
from seapam.field.zones import parse_zone
from seapam.intervals import covered, gaps
from seapam.phrases import some
from seapam.recorders.names import Named, check_pattern, read_name
from seapam.storage import Location, as_path


@dataclass(frozen=True)
class FieldNotes:
    """What the user knows of the recordings, and the files do not say."""

    zone: tzinfo | None = None
    time_pattern: str | None = None
    deployments: Deployments | None = None
    exclusions: Sequence[Exclusion] = ()
    given: dict[str, str | None] = field(default_factory=dict)  # the options, for the record

    @classmethod
    def read(
        cls,
        timezone: str | None,
        time_pattern: str | None,
        deployments: Location | None,
        exclude: Location | None,
    ) -> "FieldNotes":
        if time_pattern is not None:
            check_pattern(time_pattern)
        tables = {"deployments": deployments, "exclude": exclude}
        paths = {name: as_path(table).absolute() for name, table in tables.items() if table}
        return cls(
            None if timezone is None else parse_zone(timezone),
            time_pattern,
            read_deployments(paths["deployments"]) if deployments else None,
            read_exclusions(paths["exclude"]) if exclude else (),
            {"timezone": timezone, "time_pattern": time_pattern}
            | {name: str(paths[name]) if name in paths else None for name in tables},
        )


@dataclass(frozen=True)
class Placed:
    recording: Recording
    site: str
    recorder: str
    timing: Timing | None
    deployment: Deployment | None
    ruled_out: tuple[RuledOut, ...]  # in order, and not overlapping
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Drive:
    placed: list[Placed]
    notes: list[str]  # about the drive as a whole


@dataclass(frozen=True)
class _Clues:
    recording: Recording
    named: datetime | None
    clock: Clock | None
    recorder: str
    site: str
    rows: tuple[Deployment, ...]  # all that match its path
    row: Deployment | None = None  # the one that it belongs to

    @property
    def reading(self) -> datetime | None:
        """Its start, if its clock names no zone."""
        start = self.clock.segments[0].time if self.clock else None
        return None if start is None or start.tzinfo else start

    @property
    def setting(self) -> object:
        """The same for all files that were timed by one clock, set once."""
        return self.site, self.recorder, self.row


def place(recordings: Sequence[Recording], inputs: Sequence[Input], known: FieldNotes) -> Drive:
    names = _names([recording.path for recording in recordings], known.time_pattern)
    clues = []
    for recording, name, origin in zip(
        recordings, names, origins(recordings, names, inputs), strict=True
    ):
        clock = choose_clock(recording.header.clock if recording.header else None, name.time)
        sheet = known.deployments
        rows = sheet.matching(recording.name, recording.path) if sheet else ()
        clue = _Clues(recording, name.time, clock, *origin, rows)
        row = _own_row(clue, known.zone)
        clues.append(replace(clue, row=row, site=(row and row.site) or clue.site))

    set_at: dict[object, datetime] = {}
    for clue in clues:
        if clue.reading:
            earliest = _set_at(clue.reading, clue.row)
            set_at[clue.setting] = min(earliest, set_at.get(clue.setting, earliest))
    rules = Rules(known.exclusions)
    listed = known.deployments.rows if known.deployments else ()
    rules.check_sites({*(clue.site for clue in clues), *(row.site for row in listed if row.site)})
    placed = [_placed(clue, known.zone, set_at.get(clue.setting), rules) for clue in clues]
    notes = [*_deployment_notes(clues, known.deployments), *rules.notes()]
    if untimed := [
        each.recording.name for each in placed if each.recording.header and not each.timing
    ]:
        notes.append(
            f"No start time, so no part in presence: {some(untimed)}."
            " If the names hold one, give --time-pattern."
        )
    if zoneless := {each.site for each in placed if each.timing and not each.timing.is_utc}:
        notes.append(
            f"The time zone is not known for {some(sorted(zoneless))}, so times are the"
            " recorder's own. For UTC, give --timezone."
        )
    return Drive(placed, notes)


def _names(paths: Sequence[Path], pattern: str | None) -> list[Named]:
    """The user's pattern comes first; a drive may hold other recorders too."""
    if pattern is None:
        return [read_name(path.stem) for path in paths]
    names = [read_name(path.stem, pattern) for path in paths]
    if not any(name.time for name in names):
        raise UsageError(f"The time pattern {pattern} fits no name, such as {paths[0].name}.")
    return [n if n.time else read_name(p.stem) for n, p in zip(names, paths, strict=True)]


def _set_at(reading: datetime, row: Deployment | None) -> datetime:
    """A clock is set before its first recording, and before it goes into the water."""
    return min(reading, row.start.replace(tzinfo=None)) if row and row.start else reading


def _own_row(clue: _Clues, zone: tzinfo | None) -> Deployment | None:
    """The deployment that holds most of the recording, or else the nearest in time."""
    if len(clue.rows) < 2 or not clue.clock:
        agreed = len({(row.site, row.latitude, row.longitude) for row in clue.rows}) == 1
        return clue.rows[0] if agreed else None
    clock = clue.clock

    def fit(row: Deployment) -> tuple[float, float]:
        own = row.zone or zone
        offset = fixed_offset(own, _set_at(clue.reading, row)) if own and clue.reading else None
        timing = Timing.of(clock, clue.recording.duration_s, offset)
        start_s, end_s = period_s(row, "deployments", own, timing, clue.recording.name)
        first_s = timing.epochs_s[0]
        return covered(timing.within((start_s, end_s))), -max(start_s - first_s, first_s - end_s)

    return max(clue.rows, key=fit)


def _placed(clue: _Clues, zone: tzinfo | None, set_at: datetime | None, rules: Rules) -> Placed:
    recording, row = clue.recording, clue.row
    zone = (row and row.zone) or zone
    notes, timing = list(recording.header.notes) if recording.header else [], None
    if clue.clock:
        offset = zone
        if zone and set_at and clue.reading:
            offset = fixed_offset(zone, set_at)
            if offset != fixed_offset(zone, clue.reading):
                notes.append(f"the clock is taken to have kept {offset}, as on {set_at.date()}")
        timing = Timing.of(clue.clock, recording.duration_s, offset)
        notes.append(disagreement(clue.clock, clue.named, offset))

    dry = []
    if row and timing:
        stays = (other for other in clue.rows if other.site == row.site)
        periods = [
            period_s(r, "deployments", r.zone or zone, timing, recording.name) for r in stays
        ]
        wet = (part for period in periods for part in timing.within(period))
        dry = gaps(wet, (0, recording.duration_s))
    elif any(other.start or other.end for other in clue.rows):
        notes.append("without a start time, it is taken to have been in the water")
    ruled_out = rules.applied_to(recording, clue.site, timing, zone, dry)
    return Placed(
        recording, clue.site, clue.recorder, timing, row, ruled_out, tuple(filter(None, notes))
    )


def _deployment_notes(clues: Sequence[_Clues], sheet: Deployments | None) -> Iterable[str]:
    if not sheet:
        return
    used = {row for clue in clues for row in clue.rows}
    if not used:
        raise UsageError(
            f"No path in {sheet.table} matches a recording. They have names such as"
            f" {clues[0].recording.name}."
        )
    if unused := [f"{row.path} (line {row.line})" for row in sheet.rows if row not in used]:
        yield f"No recording matches these deployments: {some(unused)}."
    if unmatched := [clue.recording.name for clue in clues if not clue.row]:
        yield f"In no deployment, so placed by folder and recorder: {some(unmatched)}."
