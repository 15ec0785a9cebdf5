"""How far from UTC each clock was, and conflicts between a deployment's zone and the metadata."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from seapam.base.phrases import some
from seapam.deployments.evidence import DriveProblem, RecordingEvidence
from seapam.deployments.table import Deployment
from seapam.deployments.timing import AGREEMENT_S, fixed_offset, offsets_near
from seapam.spec.reader import Clock

_ZONE_STEP_S, _FARTHEST_S = 900, 14 * 3600
_ANOTHER_SETTING = timedelta(days=366)  # after such a pause, the clock has been reset


def set_at(first: datetime, row: Deployment | None) -> datetime:
    """A clock is set before its first recording, and before it goes into the water."""
    return min(first, row.start.replace(tzinfo=None)) if row and row.start else first


def borrow_zones(clues: Sequence[RecordingEvidence]) -> Iterator[RecordingEvidence]:
    """A file that has lost its metadata is named in the zone that its neighbours' names are in."""
    shown = defaultdict(list)
    for clue in clues:
        if clue.named and clue.clock and (zone := zone_of_name(clue.named, clue.start)):
            shown[clue.site, clue.recorder].append((clue.named, zone, clue.clock))
    for neighbours in shown.values():
        neighbours.sort(key=lambda pair: pair[0])
    for clue in clues:
        reading, neighbours = clue.reading, shown[clue.site, clue.recorder]
        if not (clue.clock and reading and reading == clue.named and neighbours):
            yield clue
            continue
        index = bisect_left(neighbours, reading, key=lambda pair: pair[0])
        _, zone, model = neighbours[max(0, index - 1)]
        clock = _in_terms_of(model, clue.clock, zone)
        note = f"its name is read in {zone}, as the metadata of this recorder's other files show"
        yield replace(clue, clock=clock, notes=(*clue.notes, note))


def fix_offsets(clues: Sequence[RecordingEvidence]) -> list[RecordingEvidence]:
    """Each clock keeps the offset that its zone had when it was set."""
    by_clock = defaultdict(list)
    for index, clue in enumerate(clues):
        if clue.clock_zone and clue.reading:
            key = clue.site, clue.recorder, clue.clock_zone, clue.row and clue.row.start
            by_clock[key].append((clue.reading, index))
    fixed = [replace(clue, offset=clue.zone) if clue.zone else clue for clue in clues]
    for (_, _, zone, _), files in by_clock.items():
        last = when = datetime.min
        for reading, index in sorted(files):
            clue = clues[index]
            if reading - last > _ANOTHER_SETTING:
                when = set_at(reading, clue.row)
            last, offset, notes = reading, fixed_offset(zone, when), clue.notes
            if offset != fixed_offset(zone, reading):
                notes += (f"the clock is taken to have kept {offset}, as on {when.date()}",)
            fixed[index] = replace(clue, offset=offset, notes=notes)
    return fixed


def offset_notes(clues: Sequence[RecordingEvidence]) -> Iterator[str]:
    """One recorder's cards in two folders are two sites, and may fall on two sides of a change."""
    used: dict[object, dict[object, str]] = defaultdict(dict)
    for clue in clues:
        if clue.reading and clue.offset:
            where = f"{clue.offset} at {clue.site}"
            used[clue.recorder, clue.clock_zone].setdefault(clue.offset, where)
    for offsets in used.values():
        if len(offsets) > 1:
            yield (
                f"Clocks are taken to have been set in different seasons: {some(offsets.values())}."
                " If that was one clock, left as it was, give an offset as the zone."
            )


def _in_terms_of(model: Clock, clock: Clock, zone: tzinfo) -> Clock:
    """A clock that reads in `zone`, stated as `model` is, so that deployments treat both alike."""
    stated = clock.with_times(lambda time: time.replace(tzinfo=zone).astimezone(model.start.tzinfo))
    return replace(stated, offset_is_setting=model.offset_is_setting)


def zone_of_name(named: datetime, start: datetime | None) -> tzinfo | None:
    """The offset in which a name without a zone gives the same moment as `start`, if any does."""
    if named.tzinfo or start is None or start.tzinfo is None:
        return None
    ahead_s = (named.replace(tzinfo=UTC) - start).total_seconds()
    offset_s = round(ahead_s / _ZONE_STEP_S) * _ZONE_STEP_S
    is_zone = abs(ahead_s - offset_s) <= AGREEMENT_S and abs(offset_s) <= _FARTHEST_S
    return timezone(timedelta(seconds=offset_s)) if is_zone else None


def under_row_zones(
    clues: Sequence[RecordingEvidence],
) -> tuple[list[RecordingEvidence], list[DriveProblem]]:
    """The clues without the offsets that their deployments overrule, and every conflict."""
    serves_others = {clue.row for clue in clues if clue.reading}
    conflicts = defaultdict(list)
    settled = list(clues)
    for index, clue in enumerate(clues):
        row, clock = clue.row, clue.clock
        if not (row and clock and (offset := _contradicted_offset(row, clue))):
            continue
        is_overruled = overrules(row, clue, serves_other_clocks=row in serves_others)
        conflicts[row, offset, clock.source, is_overruled].append(clue)
        if is_overruled:
            named = clue.named and clue.named.replace(tzinfo=None)
            settled[index] = replace(clue, clock=clock.without_zone(), named=named)
    return settled, [_conflict(*key, files) for key, files in conflicts.items()]


def overrules(row: Deployment, clue: RecordingEvidence, serves_other_clocks: bool = False) -> bool:
    """Whether the row's zone takes the place of the offset that the file states.

    A plain `timezone` leaves alone a clock that is UTC by definition. It also leaves one that was
    set to UTC if the row has another use for the zone: for its own times, or for other clocks.
    """
    offset = _contradicted_offset(row, clue)
    if not (offset and clue.clock):
        return False
    reads_times = any(time and not time.tzinfo for time in (row.start, row.end))
    is_spared = offset == UTC and (reads_times or serves_other_clocks)
    return bool(row.override_zone) or (clue.clock.offset_is_setting and not is_spared)


def _contradicted_offset(row: Deployment, clue: RecordingEvidence) -> tzinfo | None:
    """The offset that the file states, if the row's zone has it in no season.

    A plain `timezone` also agrees if it is that of the name, which gives the same moment.
    """
    if not (row.clock_zone and clue.start and clue.start.tzinfo):
        return None
    stated = timezone(clue.start.utcoffset() or timedelta())
    of_row = offsets_near(row.clock_zone, clue.start)
    of_name = zone_of_name(clue.named, clue.start) if clue.named and not row.override_zone else None
    return None if stated in of_row or of_name in of_row else stated


def _conflict(
    row: Deployment,
    offset: tzinfo,
    source: str,
    is_overruled: bool,
    files: Sequence[RecordingEvidence],
) -> DriveProblem:
    opening = f"Line {row.line} of the deployments table gives the zone {row.clock_zone}"
    stated = f"the {offset} in the {source}"
    if not is_overruled:
        advice = "If that clock was wrong, give its true zone under override_timezone."
        sentence = f"{opening}, but {stated} of {{files}} is kept. {advice}"
        return DriveProblem("", sentence, files, is_doubt=False)
    note = f"its deployment's zone, {row.clock_zone}, is used, and not {stated}"
    sentence = f"{opening}, which overrules {stated} of {{files}}."
    # UTC on one side and local time on the other is often no fault, but two ways to tell the time.
    if row.override_zone or UTC not in (offset, row.clock_zone):
        return DriveProblem(note, sentence, files, is_doubt=False)
    advice = (
        f"If the recorder did keep {offset}, their times are wrong: give that as the zone. If it"
        " did not, move the zone to an override_timezone column."
    )
    return DriveProblem(note, f"{sentence} {advice}", files)
