"""Dates that a recording is unlikely to have, and what probably caused them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from seapam.audio.recorders.names import NAME_SOURCE, has_unset_date, short_date
from seapam.deployments.evidence import DriveProblem, RecordingEvidence
from seapam.deployments.timing import AGREEMENT_S

_FACTORY_YEARS = (1980, 1990, 2000, 2001)  # in which clocks start again after a loss of power
_YEAR = timedelta(days=365)
_ZONES_APART = timedelta(hours=26)
_RESET = (
    "Check the recorder's log. Then leave these files out with --exclude, or put their true times"
    " in their names and give --time-pattern."
)


class _Order(NamedTuple):
    """Another way to read a date of six digits."""

    first: str
    pattern: str
    fewest_days: int  # that must fall close together, to be more than chance


_ORDERS = (_Order("day", "%d%m%y", 2), _Order("month", "%m%d%y", 3))


def unlikely_dates(clues: Sequence[RecordingEvidence]) -> Iterator[DriveProblem]:
    """Each file is in one trouble at most, under the likeliest cause."""
    now = datetime.now(UTC).replace(tzinfo=None) + _ZONES_APART
    by_recorder = defaultdict(list)
    for clue in clues:
        by_recorder[clue.site, clue.recorder].append(clue)
    for own in by_recorder.values():
        yield from _never_set(own)
        yield from _lost_time(own)
        timed = sorted((clue for clue in own if clue.clock), key=_reading)
        if misread := _misread(timed, now):
            yield misread
            continue
        if future := [clue for clue in timed if _reading(clue) > now]:
            yield DriveProblem(
                "its date is in the future, so the recorder's clock was probably set wrongly",
                f"The dates of {{files}} are in the future, from {_reading(future[0]).date()}, so"
                f" the recorder's clock was probably set wrongly. {_RESET}",
                future,
            )
        yield from _resets(timed[: len(timed) - len(future)])


def _never_set(clues: Sequence[RecordingEvidence]) -> Iterator[DriveProblem]:
    if unset := [c for c in clues if not c.clock and has_unset_date(c.recording.path.stem)]:
        yield DriveProblem(
            "its name is dated 1970, so the recorder's clock was reset or never set",
            "The names of {files} are dated 1970, so the recorder's clock was reset or never set,"
            f" and they have no part in presence. {_RESET}",
            unset,
        )


def _lost_time(clues: Sequence[RecordingEvidence]) -> Iterator[DriveProblem]:
    """The files' own notes give the cause."""
    if unsure := [c for c in clues if c.clock and c.clock.uncertainty_s > AGREEMENT_S]:
        yield DriveProblem(
            "",
            "Time was lost at an unknown place in {files}, so sounds may be later than their"
            " times. recordings.csv gives the cause, and how much later.",
            unsure,
        )


def _misread(clues: Sequence[RecordingEvidence], now: datetime) -> DriveProblem | None:
    """Six-digit dates that are scattered when read year first, but not in another order."""
    found = [
        (clue, written)
        for clue in clues
        if clue.clock and clue.clock.source == NAME_SOURCE and not clue.fits_pattern
        if (written := short_date(clue.recording.path.stem))
    ]
    if not found:
        return None
    files = [clue for clue, _ in found]
    first, last = _reading(files[0]), _reading(files[-1])
    for order in _ORDERS:
        days = _days_in_order({digits for _, (digits, _) in found}, order)
        if not days or days[-1] > now.date():
            continue
        span = days[-1] - days[0]
        is_enough = len(days) > 2 or (len(days) == order.fewest_days and span.days <= 7)
        if (is_enough and 4 * span < last - first) or first > now:
            _, (_, mark) = found[0]
            time = f"{mark}%H%M%S"
            return DriveProblem(
                f"its date is read year first, but is probably written {order.first} first",
                f"The names of {{files}} probably have the {order.first} first. Read year first,"
                f" they run from {first.date()} to {last.date()}, and not from {days[0]} to"
                f" {days[-1]}. Give --time-pattern {order.pattern}{time}, or %y%m%d{time} if the"
                " year does come first.",
                files,
            )
    return None


def _days_in_order(dates: set[str], order: _Order) -> list[date]:
    """Sorted. Empty if any of the dates cannot be read in this order."""
    try:
        return sorted(datetime.strptime(digits, order.pattern).date() for digits in dates)
    except ValueError:
        return []


def _resets(clues: Sequence[RecordingEvidence]) -> Iterator[DriveProblem]:
    """Spells of recording that start when a clock does, or lie years before the recorder's next."""
    spells = [[clue] for clue in clues[:1]]
    for earlier, later in pairwise(clues):
        if _reading(later) - _reading(earlier) > _YEAR:
            spells.append([])
        spells[-1].append(later)
    for spell, following in zip(spells, [*spells[1:], None], strict=False):
        first = _reading(spell[0])
        pause = _reading(following[0]) - _reading(spell[-1]) if following else timedelta()
        new_year = datetime((first + _ZONES_APART).year, 1, 1)
        is_new_year = abs(first - new_year) < _ZONES_APART
        if is_new_year and (new_year.year in _FACTORY_YEARS or pause > 2 * _YEAR):
            yield DriveProblem(
                f"its time is wrong: the recorder's clock was probably reset to {new_year.date()}",
                f"A clock was probably reset to {new_year.date()}, as after a loss of power, so the"
                f" times of {{files}} are wrong. {_RESET}",
                spell,
                is_reset=True,
            )
        elif pause > 5 * _YEAR:
            years = f"{pause // _YEAR} years before the recorder's next files"
            yield DriveProblem(
                f"it is dated {years}, so the clock may have been reset or set wrongly",
                f"The dates of {{files}} lie {years}, so a clock may have been reset or set"
                " wrongly. If they are right, give their start and end in --deployments.",
                spell,
            )


def _reading(clue: RecordingEvidence) -> datetime:
    """What its clock showed as it started."""
    assert clue.start
    return clue.start.replace(tzinfo=None)
