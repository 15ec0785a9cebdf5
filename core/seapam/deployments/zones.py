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
    """When a clock was set: the earlier of its first recording and its deployment's start."""
    return min(first, row.start.replace(tzinfo=None)) if row and row.start else first


def borrow_zones(evidence: Sequence[RecordingEvidence]) -> Iterator[RecordingEvidence]:
    """Give each file that has lost its metadata the zone that its neighbours' names are in."""
    shown = defaultdict(list)
    for file in evidence:
        if file.named and file.clock and (zone := zone_of_name(file.named, file.start)):
            shown[file.site, file.recorder].append((file.named, zone, file.clock))
    for neighbours in shown.values():
        neighbours.sort(key=lambda pair: pair[0])
    for file in evidence:
        reading, neighbours = file.reading, shown[file.site, file.recorder]
        if not (file.clock and reading and reading == file.named and neighbours):
            yield file
            continue
        index = bisect_left(neighbours, reading, key=lambda pair: pair[0])
        _, zone, reference = neighbours[max(0, index - 1)]
        clock = _in_terms_of(reference, file.clock, zone)
        note = f"its name is read in {zone}, as the metadata of this recorder's other files show"
        yield replace(file, clock=clock, notes=(*file.notes, note))


def fix_offsets(evidence: Sequence[RecordingEvidence]) -> list[RecordingEvidence]:
    """The files with their clocks' UTC offsets. A clock keeps the one that it was set with."""
    by_clock = defaultdict(list)
    for index, file in enumerate(evidence):
        if file.clock_zone and file.reading:
            key = file.site, file.recorder, file.clock_zone, file.row and file.row.start
            by_clock[key].append((file.reading, index))
    fixed = [replace(file, offset=file.zone) if file.zone else file for file in evidence]
    for (_, _, zone, _), files in by_clock.items():
        last = when = datetime.min
        for reading, index in sorted(files):
            file = evidence[index]
            if reading - last > _ANOTHER_SETTING:
                when = set_at(reading, file.row)
            last, offset, notes = reading, fixed_offset(zone, when), file.notes
            if offset != fixed_offset(zone, reading):
                notes += (f"the clock is taken to have kept {offset}, as on {when.date()}",)
            fixed[index] = replace(file, offset=offset, notes=notes)
    return fixed


def offset_notes(evidence: Sequence[RecordingEvidence]) -> Iterator[str]:
    """A note for each recorder whose clock is taken to have had several UTC offsets.

    One recorder's cards in two folders are two sites, and may fall on two sides of a change to or
    from daylight saving.
    """
    used: dict[object, dict[object, str]] = defaultdict(dict)
    for file in evidence:
        if file.reading and file.offset:
            where = f"{file.offset} at {file.site}"
            used[file.recorder, file.clock_zone].setdefault(file.offset, where)
    for offsets in used.values():
        if len(offsets) > 1:
            yield (
                f"Clocks are taken to have been set in different seasons: {some(offsets.values())}."
                " If that was one clock, left as it was, give an offset as the zone."
            )


def _in_terms_of(reference: Clock, clock: Clock, zone: tzinfo) -> Clock:
    """A clock that reads in `zone`, restated as `reference` is, so deployments treat both alike."""
    stated = clock.with_times(
        lambda time: time.replace(tzinfo=zone).astimezone(reference.start.tzinfo)
    )
    return replace(stated, offset_is_setting=reference.offset_is_setting)


def zone_of_name(named: datetime, start: datetime | None) -> tzinfo | None:
    """The offset in which a name without a zone gives the same moment as `start`, if any does."""
    if named.tzinfo or start is None or start.tzinfo is None:
        return None
    ahead_s = (named.replace(tzinfo=UTC) - start).total_seconds()
    offset_s = round(ahead_s / _ZONE_STEP_S) * _ZONE_STEP_S
    is_zone = abs(ahead_s - offset_s) <= AGREEMENT_S and abs(offset_s) <= _FARTHEST_S
    return timezone(timedelta(seconds=offset_s)) if is_zone else None


def under_row_zones(
    evidence: Sequence[RecordingEvidence],
) -> tuple[list[RecordingEvidence], list[DriveProblem]]:
    """The files without the offsets that their deployments overrule, and every conflict."""
    serves_others = {file.row for file in evidence if file.reading}
    conflicts = defaultdict(list)
    settled = list(evidence)
    for index, file in enumerate(evidence):
        row, clock = file.row, file.clock
        if not (row and clock and (offset := _contradicted_offset(row, file))):
            continue
        is_overruled = overrules(row, file, serves_other_clocks=row in serves_others)
        conflicts[row, offset, clock.source, is_overruled].append(file)
        if is_overruled:
            named = file.named and file.named.replace(tzinfo=None)
            settled[index] = replace(file, clock=clock.without_zone(), named=named)
    return settled, [_conflict(*key, files) for key, files in conflicts.items()]


def overrules(row: Deployment, file: RecordingEvidence, serves_other_clocks: bool = False) -> bool:
    """Whether the row's zone takes the place of the offset that the file states.

    A plain `timezone` leaves alone a clock that is UTC by definition. It also leaves one that was
    set to UTC if the row has another use for the zone: for its own times, or for other clocks.
    """
    offset = _contradicted_offset(row, file)
    if not (offset and file.clock):
        return False
    reads_times = any(time and not time.tzinfo for time in (row.start, row.end))
    is_spared = offset == UTC and (reads_times or serves_other_clocks)
    return bool(row.override_zone) or (file.clock.offset_is_setting and not is_spared)


def _contradicted_offset(row: Deployment, file: RecordingEvidence) -> tzinfo | None:
    """The offset that the file states, if the row's zone has it in no season.

    A plain `timezone` also agrees if it is that of the name, which gives the same moment.
    """
    if not (row.clock_zone and file.start and file.start.tzinfo):
        return None
    stated = timezone(file.start.utcoffset() or timedelta())
    of_row = offsets_near(row.clock_zone, file.start)
    of_name = zone_of_name(file.named, file.start) if file.named and not row.override_zone else None
    return None if stated in of_row or of_name in of_row else stated


def _conflict(
    row: Deployment,
    offset: tzinfo,
    source: str,
    is_overruled: bool,
    files: Sequence[RecordingEvidence],
) -> DriveProblem:
    """The problem of files whose stated offset differs from their deployment's zone."""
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
