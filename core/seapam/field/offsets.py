"""How far from UTC a clock was, when its own file does not say."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from seapam.audio.clock import Clock
from seapam.field.clues import Clues
from seapam.field.deployments import Deployment
from seapam.field.timing import AGREEMENT_S, fixed_offset
from seapam.phrases import some

_ZONE_STEP_S, _FARTHEST_S = 900, 14 * 3600
_ANOTHER_SETTING = timedelta(days=366)  # after such a pause, the clock has been reset


def set_at(first: datetime, row: Deployment | None) -> datetime:
    """A clock is set before its first recording, and before it goes into the water."""
    return min(first, row.start.replace(tzinfo=None)) if row and row.start else first


def borrow_zones(clues: Sequence[Clues]) -> Iterator[Clues]:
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


def fix_offsets(clues: Sequence[Clues]) -> list[Clues]:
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


def offset_notes(clues: Sequence[Clues]) -> Iterator[str]:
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
