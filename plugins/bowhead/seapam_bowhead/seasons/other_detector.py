"""Another detector's tables, as the hours in which it listened and those in which it fired."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from math import ceil, isnan, nan
from typing import NamedTuple

from seapam import Location, UsageError
from seapam.tools.matching import (
    CLOCK_SPELLINGS,
    FILE_SPELLINGS,
    ClockReader,
    RunRecordings,
    at_sites,
    parse_zone,
    sites_named,
)
from seapam.tools.pages import phrases
from seapam.tools.recordings import HOUR_S, Instant
from seapam.tools.tables import WORKBOOK_SUFFIXES, Schema, Table, TableRow, plain, read_table
from seapam_bowhead.seasons.hours import Season, date_of

_YES = {"yes", "y", "true", "t", "x", "present", "presence", "p", "detected", "possiblydetected"}
_NO = {"no", "n", "false", "f", "absent", "absence", "a", "notdetected", "none"}
_NO_EFFORT = {"noeffort", "notavailable", "nodata"}

OTHER_ANIMAL = "other"

_SPELLINGS = {
    **FILE_SPELLINGS,
    **CLOCK_SPELLINGS,
    "site": ("site(name|id|code)?", "station|location|mooring|recorder|deployment(code|id)?"),
    "period": ("period",),
}
_NEEDED = (("time",), ("date",), ("file",), ("path",), ("start_s",))
_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
_BOUT_S = 60  # a shorter row is a call, which counts where it starts, as pam's calls do
_LONGEST_DAYS = 3660

Answer = bool | str | None
"""True or False; None where it did not listen; or OTHER_ANIMAL."""


def answer_spellings(names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The headings under which a table may give presence, a label and effort.

    A column may be headed with one of the animal's `names`.
    """
    said = "presen(ce|t)(absence)?|detected|(detection)?result(code)?|predict(ion|ed)|pa"
    counted = "(n|num|no|number)?(of)?(detections?|calls)|(detection|call)?counts?|n|dpm|dph"
    animal = f"({'|'.join(map(plain, names))})(whales?|s)?({said}|{counted})?"
    return {
        "presence": (f"({animal})(01|10|yn|yesno)?", f"({said})(01|10|yn|yesno)?", counted),
        "label": (
            "species(code|name|id)?|commonname|detectionsoundsourcecode",
            "labels?|annotations?|class",
        ),
        "effort": ("(detection)?effort(s|secs|seconds|min|minutes)?",),
    }


def read_answers(
    table: Table, names: Collection[str], labels: Sequence[str], is_periodic: bool
) -> list[Answer]:
    """What each row says of the animal.

    `labels` are the table's words for the animal, if the user has given them.
    """
    found = {row["label"] for row in table.rows} - {""}
    role = "presence" if "presence" in table.headings else None
    if not role and found and _are_answers(found):
        role, found = "label", set()
    if not role:
        _check_unknown(table, is_periodic)
    wanted = _wanted(table, found, names, labels) if found else None
    answers: list[Answer] = []
    for row in table.rows:
        with table.blaming(row):
            if wanted is not None and row["label"] not in wanted and (row["label"] or not role):
                answers.append(OTHER_ANIMAL)
            elif not table.number(row["effort"], 1):
                answers.append(None)
            else:
                answers.append(_answer(table, row[role]) if role else True)
    if role and False not in answers and (blank := [r for r in table.rows if not r[role]]):
        raise UsageError(
            f'{table.grid.page.place(blank[0].line)}: the "{table.headings[role].text}" cell is'
            " empty and no row says absent, so it may mean absent or not listened to. Write 0 for"
            " absent, or delete the rows."
        )
    return answers


def _answer(table: Table, text: str) -> bool | None:
    """Whether a cell says present, or None if it says that there was no effort."""
    word = plain(text)
    if word in _YES | _NO | _NO_EFFORT:
        return None if word in _NO_EFFORT else word in _YES
    try:
        number = table.number(text, nan)
    except ValueError:
        number = -1
    if not isnan(number) and (number < 0 or number % 1):
        raise ValueError(
            f'"{text}" does not say whether the animal was there. Give 1 or 0, yes or no, or a'
            " count, and leave the cell empty where the detector did not listen."
        )
    return None if isnan(number) else number > 0


def _are_answers(cells: Collection[str]) -> bool:
    words = set(map(plain, cells))
    return words <= _YES | _NO | {"0", "1"} and not words.isdisjoint(_NO | {"0"})


def _check_unknown(table: Table, is_periodic: bool) -> None:
    """Refuse a table with an unrecognised column that may say present or absent.

    Otherwise every row of a table of presence and absence would be taken for a call.
    """
    known = {heading.index for heading in table.headings.values()}
    for index, name in enumerate(table.grid.names):
        if index in known or plain(name).startswith(("note", "comment", "channel")) or not name:
            continue
        cells = {row.cells[index] for row in table.rows} - {"", "NA"}
        is_count = is_periodic and not cells.isdisjoint(("0", "0.0", "0,0"))
        if is_count or (len(cells) > 1 and _are_answers(cells)):
            raise UsageError(
                f'{table.path}: the column "{name}" may say whether the animal was there. Name it'
                ' presence, or put "note" before its heading to take every row as a detection.'
            )


def _wanted(
    table: Table, found: set[str], names: Collection[str], labels: Sequence[str]
) -> set[str]:
    """The table's labels that mean the animal."""
    if labels:
        wanted = {label for label in found if plain(label) in map(plain, labels)}
    else:
        wanted = {label for label in found if plain(label).startswith(tuple(map(plain, names)))}
    if not wanted and not labels:
        raise UsageError(
            f"It is not evident which labels in {table.path} mean the animal. Give --compare-label"
            f" one or more of: {phrases.some(sorted(found), 10)}."
        )
    return wanted


Timeline = tuple[str, bool]  # a site, and whether its times are UTC


class _TimedRow(NamedTuple):
    """A table's row, with the hours that it covers."""

    row: TableRow
    timeline: Timeline
    hours: range
    is_period: bool  # a whole file, or a time on a multiple of five minutes


class OtherDetector:
    """Another detector's presence by site and hour, read from its tables.

    `names` are the animal's, as a label or a heading may start. `labels` replace them.
    """

    def __init__(
        self,
        seasons: Sequence[Season],
        recordings: RunRecordings,
        names: Collection[str],
        labels: Sequence[str] = (),
        timezone: str | None = None,
    ) -> None:
        self._timelines = {(season.site, season.is_utc) for season in seasons}
        self._sites = sorted({season.site for season in seasons})
        self._recordings, self._names, self._labels = recordings, names, labels
        self._zone = parse_zone(timezone) if timezone else None
        self._skipped: dict[str, Counter[str]] = defaultdict(Counter)
        self._assumed: list[str] = []
        self.hours: dict[Timeline, dict[int, bool]] = defaultdict(dict)  # counted from 1970

    @property
    def notes(self) -> list[str]:
        assumed = (
            "Tables that list only detections, so that the other detector is taken to have listened"
            " from the first day in each to the last"
        )
        skipped = (
            note for what, items in self._skipped.items() for note in phrases.noted(what, items)
        )
        return [*phrases.noted(assumed, self._assumed), *skipped]

    def read(self, given: Iterable[Location]) -> None:
        """Read tables, or folders of them. Each may start with SITE=."""
        for sites, place in at_sites(given, self._sites):
            paths = sorted(place.rglob("[!.~]*")) if place.is_dir() else []
            for path in [path for path in paths if path.suffix.lower() in _SUFFIXES] or [place]:
                spellings = {**_SPELLINGS, **answer_spellings([*self._names, *self._labels])}
                self._add(read_table(path, Schema("detections", spellings, _NEEDED)), sites)
        is_silent = not any(any(hours.values()) for hours in self.hours.values())
        if self._labels and is_silent:
            raise UsageError(
                f"No row has the label {phrases.some(self._labels)}. Check --compare-label."
            )

    def _add(self, table: Table, sites: list[str]) -> None:
        """Mark a table's hours as present or absent, and infer effort if it states none."""
        entries = list(self._timed_rows(table, sites))
        is_periodic = all(entry.is_period for entry in entries)
        table.rows[:] = [entry.row for entry in entries]
        answers = read_answers(table, self._names, self._labels, is_periodic)
        has_answers = "presence" in table.headings
        for entry, answer in zip(entries, answers, strict=True):
            if answer == OTHER_ANIMAL:
                self._skipped["Labels not taken for the animal"][entry.row["label"]] += 1
            if answer is not None and not (answer == OTHER_ANIMAL and has_answers):
                self._mark(entry.timeline, entry.hours, answer is True)
        states_absence = False in answers or (OTHER_ANIMAL in answers and not has_answers)
        if (is_periodic and states_absence) or None in answers:
            return
        has_files = not table.headings.keys().isdisjoint(("file", "path"))
        if not has_files and (file := self._recordings.owner(table.path)):
            for timeline, hours, _ in self._in_file(file, None, whole=True):
                self._mark(timeline, hours, False)
        elif False not in answers:
            self._assume_listening(table, entries)

    def _assume_listening(self, table: Table, entries: Sequence[_TimedRow]) -> None:
        """Take a list of detections to cover every day from its first to its last."""
        for timeline in sorted({entry.timeline for entry in entries}):
            ranges = [entry.hours for entry in entries if entry.timeline == timeline]
            first, last = (
                min(hours[0] for hours in ranges) // 24,
                max(hours[-1] for hours in ranges) // 24,
            )
            self._mark(timeline, range(24 * first, 24 * last + 24), False)
            self._assumed.append(f"{table.path.name} ({date_of(first)} to {date_of(last)})")

    def _mark(self, timeline: Timeline, hours: range, is_present: bool) -> None:
        known = self.hours[timeline]
        for hour in hours:
            known[hour] = is_present or known.get(hour, False)

    def _timed_rows(self, table: Table, sites: list[str]) -> Iterator[_TimedRow]:
        """Each row's hours at each of its sites. Daily rows and unknown files are skipped."""
        clock, read_clock = ClockReader(table, self._zone), False
        typed_sites = {row["site"] for row in table.rows}
        for row, file, time_s in self._recordings.locate(table):
            if row["period"].casefold() == "day":  # in pam's own table of presence
                continue
            with table.blaming(row):
                has_clock = any(row[role] for role in ("time", "date", "day"))
                if file and (time_s is not None or not has_clock):
                    yield from (_TimedRow(row, *each) for each in self._in_file(file, time_s))
                elif has_clock:
                    (start, end), read_clock = clock(row), True
                    row_sites = [self._recordings.files[file].site] if file else sites
                    if not file and (len(typed_sites) > 1 or not row_sites):
                        row_sites = self._sites_of(row, sites)
                    yield from (
                        _TimedRow(row, *self._by_clock(site, start, end)) for site in row_sites
                    )
                elif written := row["file"] or row["path"]:
                    self._skipped["Files that are not in the results"][written] += 1
                else:
                    raise ValueError(
                        "The row has no date and time, and no recording. Add a date and a time, or"
                        " in Raven the measurements Begin File and File Offset (s)."
                    )
        if read_clock and not clock.met_clock:
            raise UsageError(
                f"{table.path} has dates but no hours. Add a column of times or hours."
            )

    def _sites_of(self, row: TableRow, allowed: list[str]) -> list[str]:
        if not row["site"]:
            raise ValueError(
                "The row names no site. Add a site column, or give the table as SITE=TABLE. The"
                f" sites are: {phrases.some(self._sites, 10)}."
            )
        named = sites_named(row["site"], allowed or self._sites)
        if not named:
            self._skipped["Sites that are not in the results"][row["site"]] += 1
        return named

    def _in_file(
        self, file: str, time_s: float | None, whole: bool = False
    ) -> Iterator[tuple[Timeline, range, bool]]:
        """The hours of a time in a file. A yes or no for the file counts at its middle."""
        site, duration_s, *_ = self._recordings.files[file]
        if time_s is None and not whole and duration_s > HOUR_S + _BOUT_S:
            raise ValueError(f"{file} lasts over an hour, so the row needs a time within it.")
        middle_s = duration_s / 2 if time_s is None else time_s
        if start := self._recordings.time_of(file, 0 if whole else middle_s):
            end = self._recordings.time_of(file, duration_s) if whole else None
            yield (site, start.is_utc), _hours(start, end), time_s is None
        else:
            self._skipped["Files without a start time"][file] += 1

    def _by_clock(
        self, site: str, start: Instant, end: Instant | None
    ) -> tuple[Timeline, range, bool]:
        """The hours between two clock times, which must be on the site's clock."""
        if (site, start.is_utc) not in self._timelines:
            raise ValueError(
                "The table's times have a zone, but the recorder's is not known. Run the analysis"
                " again with --timezone."
                if start.is_utc
                else "The results are in UTC, and the table does not give its zone. Give"
                " --compare-timezone, such as --compare-timezone UTC."
            )
        if len(hours := _hours(start, end)) > 24 * _LONGEST_DAYS:
            raise ValueError("The row lasts over ten years. Check its end.")
        return (site, start.is_utc), hours, not start.epoch_s % 300


def _hours(start: Instant, end: Instant | None) -> range:
    """The hours since 1970 that a row covers. A brief row counts only in the hour of its start."""
    first = int(start.epoch_s // HOUR_S)
    if not end or end.epoch_s - start.epoch_s < _BOUT_S:
        return range(first, first + 1)
    return range(first, ceil(end.epoch_s / HOUR_S))
