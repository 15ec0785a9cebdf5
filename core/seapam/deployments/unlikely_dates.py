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
_RESET_ADVICE = (
    "Check the recorder's log. Then leave these files out with --exclude, or put their true times"
    " in their names and give --time-pattern."
)


class _DateOrder(NamedTuple):
    """Another way to read a date of six digits."""

    first: str
    pattern: str
    fewest_days: int  # that must fall close together, to be more than chance


_ORDERS = (_DateOrder("day", "%d%m%y", 2), _DateOrder("month", "%m%d%y", 3))


def unlikely_dates(evidence: Sequence[RecordingEvidence]) -> Iterator[DriveProblem]:
    """The problems with each recorder's dates. A file is listed only under the likeliest cause."""
    now = datetime.now(UTC).replace(tzinfo=None) + _ZONES_APART
    by_recorder = defaultdict(list)
    for file in evidence:
        by_recorder[file.site, file.recorder].append(file)
    for recorder_files in by_recorder.values():
        yield from _never_set(recorder_files)
        yield from _lost_time(recorder_files)
        timed = sorted((file for file in recorder_files if file.clock), key=_reading)
        if misread := _misread(timed, now):
            yield misread
            continue
        if future := [file for file in timed if _reading(file) > now]:
            yield DriveProblem(
                "its date is in the future, so the recorder's clock was probably set wrongly",
                f"The dates of {{files}} are in the future, from {_reading(future[0]).date()}, so"
                f" the recorder's clock was probably set wrongly. {_RESET_ADVICE}",
                future,
            )
        yield from _resets(timed[: len(timed) - len(future)])


def _never_set(evidence: Sequence[RecordingEvidence]) -> Iterator[DriveProblem]:
    """The problem of files whose names are dated 1970."""
    if unset := [
        file for file in evidence if not file.clock and has_unset_date(file.recording.path.stem)
    ]:
        yield DriveProblem(
            "its name is dated 1970, so the recorder's clock was reset or never set",
            "The names of {files} are dated 1970, so the recorder's clock was reset or never set,"
            f" and they have no part in presence. {_RESET_ADVICE}",
            unset,
        )


def _lost_time(evidence: Sequence[RecordingEvidence]) -> Iterator[DriveProblem]:
    """The problem of files that lost time at an unknown place. Their notes give the cause."""
    if unsure := [
        file for file in evidence if file.clock and file.clock.uncertainty_s > AGREEMENT_S
    ]:
        yield DriveProblem(
            "",
            "Time was lost at an unknown place in {files}, so sounds may be later than their"
            " times. recordings.csv gives the cause, and how much later.",
            unsure,
        )


def _misread(evidence: Sequence[RecordingEvidence], now: datetime) -> DriveProblem | None:
    """The problem of six-digit dates that are scattered if read year first, but not otherwise."""
    found = [
        (file, written)
        for file in evidence
        if file.clock and file.clock.source == NAME_SOURCE and not file.fits_pattern
        if (written := short_date(file.recording.path.stem))
    ]
    if not found:
        return None
    files = [file for file, _ in found]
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


def _days_in_order(dates: set[str], order: _DateOrder) -> list[date]:
    """The dates as read in this order, sorted. Empty if any cannot be read so."""
    try:
        return sorted(datetime.strptime(digits, order.pattern).date() for digits in dates)
    except ValueError:
        return []


def _resets(evidence: Sequence[RecordingEvidence]) -> Iterator[DriveProblem]:
    """The problems of recordings that start on a clock's default date, or years before the next."""
    sessions = [[file] for file in evidence[:1]]
    for earlier, later in pairwise(evidence):
        if _reading(later) - _reading(earlier) > _YEAR:
            sessions.append([])
        sessions[-1].append(later)
    for session, following in zip(sessions, [*sessions[1:], None], strict=False):
        first = _reading(session[0])
        pause = _reading(following[0]) - _reading(session[-1]) if following else timedelta()
        new_year = datetime((first + _ZONES_APART).year, 1, 1)
        is_new_year = abs(first - new_year) < _ZONES_APART
        if is_new_year and (new_year.year in _FACTORY_YEARS or pause > 2 * _YEAR):
            yield DriveProblem(
                f"its time is wrong: the recorder's clock was probably reset to {new_year.date()}",
                f"A clock was probably reset to {new_year.date()}, as after a loss of power, so the"
                f" times of {{files}} are wrong. {_RESET_ADVICE}",
                session,
                is_reset=True,
            )
        elif pause > 5 * _YEAR:
            years = f"{pause // _YEAR} years before the recorder's next files"
            yield DriveProblem(
                f"it is dated {years}, so the clock may have been reset or set wrongly",
                f"The dates of {{files}} lie {years}, so a clock may have been reset or set"
                " wrongly. If they are right, give their start and end in --deployments.",
                session,
            )


def _reading(file: RecordingEvidence) -> datetime:
    """What a file's clock showed at its start, without any zone."""
    assert file.start
    return file.start.replace(tzinfo=None)
