"""Where a deployment's zone differs from the offset that a recorder's clock states."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta, timezone, tzinfo

from seapam.field.clues import Clues
from seapam.field.deployments import Deployment
from seapam.field.offsets import zone_of_name
from seapam.field.timing import offsets_near
from seapam.field.troubles import Trouble


def under_row_zones(clues: Sequence[Clues]) -> tuple[list[Clues], list[Trouble]]:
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


def overrules(row: Deployment, clue: Clues, serves_other_clocks: bool = False) -> bool:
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


def _contradicted_offset(row: Deployment, clue: Clues) -> tzinfo | None:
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
    row: Deployment, offset: tzinfo, source: str, is_overruled: bool, files: Sequence[Clues]
) -> Trouble:
    opening = f"Line {row.line} of the deployments table gives the zone {row.clock_zone}"
    stated = f"the {offset} in the {source}"
    if not is_overruled:
        advice = "If that clock was wrong, give its true zone under override_timezone."
        sentence = f"{opening}, but {stated} of {{files}} is kept. {advice}"
        return Trouble("", sentence, files, is_doubt=False)
    note = f"its deployment's zone, {row.clock_zone}, is used, and not {stated}"
    sentence = f"{opening}, which overrules {stated} of {{files}}."
    # UTC on one side and local time on the other is often no fault, but two ways to tell the time.
    if row.override_zone or UTC not in (offset, row.clock_zone):
        return Trouble(note, sentence, files, is_doubt=False)
    advice = (
        f"If the recorder did keep {offset}, their times are wrong: give that as the zone. If it"
        " did not, move the zone to an override_timezone column."
    )
    return Trouble(note, f"{sentence} {advice}", files)
