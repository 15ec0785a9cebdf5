"""Which file a Raven selection lies in, and where.

Raven opens several files as one sound, a sequence, and counts Begin Time from the start of the
first. The place within a file is given only by measurements that the user may have added.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import cache
from itertools import accumulate
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from seapam.audio.recorders.names import read_name
from seapam.base.errors import UsageError
from seapam.base.intervals import Interval
from seapam.base.paths import fold, path_parts

ADD_MEASUREMENTS = (
    "Add the measurements Begin File and File Offset (s) in Raven, and save the table again."
)
_ROUNDING_S = 0.001
_AGREEMENT_S = 0.01
_DAY_S = 86_400
_COMMON_RATES_HZ = (
    *(250, 500, 1000, 2000, 4000, 5000, 6000, 8000, 10_000, 11_025, 12_000, 16_000, 22_050),
    *(24_000, 32_000, 44_100, 48_000, 50_000, 64_000, 88_200, 96_000, 100_000, 128_000, 144_000),
    *(192_000, 200_000, 250_000, 256_000, 288_000, 320_000, 384_000, 500_000, 512_000, 576_000),
)

# Only as Raven writes them. A spreadsheet may drop the fraction, or swap the day and the month.
_CLOCK = re.compile(r"(?<![\d:])([01]?\d|2[0-3]):([0-5]\d):([0-5]\d[.,]\d+)$")
_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)")


class Position(NamedTuple):
    """All that a table says about where one selection is."""

    file: str  # as written, or empty
    begin_s: float  # from the start of the sequence
    end_s: float
    end_file: str = ""
    offset_s: float | None = None  # from the start of its file
    file_sample: int | None = None
    end_file_sample: int | None = None
    sequence_sample: int | None = None
    clock_s: float | None = None  # since midnight
    day: datetime | None = None


class Length(NamedTuple):
    """A recording's duration and sample rate."""

    duration_s: float
    rate_hz: int


class SelectionPart(NamedTuple):
    """The part of a selection that lies in one file."""

    path: Path
    span: Interval


class PlacedSelections(NamedTuple):
    """Where the selections of one table lie."""

    parts: list[list[SelectionPart]]  # for each selection; none if its file is not at hand
    is_sequence: bool
    is_inferred: bool  # from the lengths of the files alone


def read_position(
    file: str, span: Interval, cell: Callable[[str], str], seconds: Callable[[str], float]
) -> Position:
    """A selection's position, from the cells of its row.

    `cell` gives the text under each role of `SEQUENCE_SPELLINGS`, and `seconds` parses a time.
    """
    clock_s = day = None
    if clock := _CLOCK.search(cell("begin_clock") or cell("begin_date_time")):
        clock_s = 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if date := _DATE.match(cell("begin_date") or cell("begin_date_time")):
        with suppress(ValueError):
            day = datetime(int(date[1]), int(date[2]), int(date[3]))
    return Position(
        file,
        *span,
        end_file=cell("end_file"),
        offset_s=seconds(cell("offset_s")) if cell("offset_s") else None,
        file_sample=_count(cell("file_sample")),
        end_file_sample=_count(cell("end_file_sample")),
        sequence_sample=_count(cell("sequence_sample")),
        clock_s=clock_s,
        day=day,
    )


def any_in_later_file(positions: Sequence[Position], rate_hz: int | None = None) -> bool:
    """Whether the table shows that a selection is not in the first file of its sequence."""
    offsets_s = _stated_offsets_s(positions, rate_hz)
    return any(
        offset_s is not None and abs(position.begin_s - offset_s) > _AGREEMENT_S
        for position, offset_s in zip(positions, offsets_s, strict=True)
    )


class SelectionPlacer:
    """Places Raven selections in their files.

    `length_of` gives a file's length, or None if it is unreadable. `audio_in` lists a folder.
    """

    def __init__(
        self,
        length_of: Callable[[Path], Length | None],
        audio_in: Callable[[Path], Iterable[Path]],
    ) -> None:
        self._length_of = cache(length_of)
        self._audio_in = cache(lambda folder: sorted(audio_in(folder), key=lambda p: fold(p.name)))

    def place(
        self,
        table: Path,
        positions: Sequence[Position],
        paths: Mapping[str, Path],
        first: Path | None,
    ) -> PlacedSelections:
        """The file and the span of each of a table's selections.

        `paths` are by the names as written. The table is named after the file `first`.
        """
        files = [paths.get(position.file) for position in positions]
        if positions and not any(position.file for position in positions):
            files = self._unnamed_files(table, positions, paths.get(""))
        by_file: dict[Path, list[Position]] = defaultdict(list)
        for file, position in zip(files, positions, strict=True):
            if file:
                by_file[file].append(position)

        offsets_s: dict[Position, float] = {}
        starts_s: dict[Path, float] = {}  # of each file in the sequence
        for file, in_file in by_file.items():
            stated = _stated_offsets_s(in_file, self._rate_hz(file, in_file))
            for position, offset_s in zip(in_file, stated, strict=True):
                if offset_s is not None:
                    offsets_s[position] = offset_s
                    starts_s[file] = position.begin_s - offset_s
        is_inferred = False
        if by_file.keys() - starts_s.keys():
            inferred_s, is_inferred = self._inferred_starts_s(table, by_file, first, all(files))
            starts_s = inferred_s | starts_s

        is_sequence = len(set(files)) > 1 or any(starts_s.values())
        parts: list[list[SelectionPart]] = []
        for file, position in zip(files, positions, strict=True):
            if file is None:
                parts.append([])
                continue
            span = (position.begin_s, position.end_s)
            offset_s = offsets_s.get(position, position.begin_s - starts_s[file])
            if offset_s != position.begin_s:
                end_s = offset_s + position.end_s - position.begin_s
                span = (max(0.0, round(offset_s, 9)), round(end_s, 9))
            may_cross = is_sequence or _ends_elsewhere(position)
            whole = SelectionPart(file, span)
            parts.append(self._cut(whole, position, starts_s) if may_cross else [whole])
        return PlacedSelections(
            parts, is_sequence or any(map(_ends_elsewhere, positions)), is_inferred
        )

    def _unnamed_files(
        self, table: Path, positions: Sequence[Position], named_after: Path | None
    ) -> list[Path | None]:
        """The file of each selection, in a table without a Begin File column.

        It is the recording that the table is named after, unless the times run on beyond that.
        """
        is_later = any_in_later_file(positions, self._rate_hz(named_after, positions))
        if all(position.clock_s is not None for position in positions):
            length = self._length_of(named_after) if named_after else None
            latest_s = max(position.begin_s for position in positions)
            is_beyond = is_later or not named_after or (length and latest_s >= length.duration_s)
            if is_beyond and (
                found := self._files_by_clock(positions, (named_after or table).parent)
            ):
                return found
        if is_later:
            raise UsageError(
                f"{table} has selections in a later file of a sequence, which is not named."
                f" {ADD_MEASUREMENTS}"
            )
        return [named_after] * len(positions)

    def _files_by_clock(self, positions: Sequence[Position], folder: Path) -> list[Path | None]:
        """The file that was being recorded at each selection's time. Empty if any is unclear."""
        by_day: dict[datetime | None, list[Path]] = defaultdict(list)
        for path in self._audio_in(folder):
            if start := _named_start(path.stem):
                day = datetime.combine(start.date(), time())
                for reached in (None, day, day + timedelta(days=1)):
                    by_day[reached].append(path)
        files: list[Path | None] = []
        for position in positions:
            holding = [path for path in by_day[position.day] if self._holds_clock(path, position)]
            if len(holding) != 1:
                return []
            files += holding
        return files

    def _holds_clock(self, file: Path, position: Position) -> bool:
        """Whether a file was being recorded at a selection's clock time."""
        offset_s, length = _clock_offset_s(position, file), self._length_of(file)
        return offset_s is not None and length is not None and 0 <= offset_s < length.duration_s

    def _rate_hz(self, file: Path | None, positions: Sequence[Position]) -> int | None:
        """A file's sample rate. The file is opened only for a table that counts samples."""
        has_samples = any(position.file_sample is not None for position in positions)
        length = self._length_of(file) if file and has_samples else None
        return length.rate_hz if length else None

    def _inferred_starts_s(
        self,
        table: Path,
        by_file: Mapping[Path, list[Position]],
        first: Path | None,
        has_all_files: bool,
    ) -> tuple[dict[Path, float], bool]:
        """Where each file starts in the sequence, and whether only the files' lengths say so.

        Every likely sequence is tried, and exactly one must put each selection inside its file.
        """
        alone = dict.fromkeys(by_file, 0.0)
        if has_all_files and list(by_file) == [first]:
            return alone, False
        fitting: list[dict[Path, float]] = []
        for starts_s in (*self._sequences(by_file, first), alone) if has_all_files else ():
            # A table that is named after a file is Raven's own, and not several joined into one.
            if starts_s is alone and first and fitting:
                break
            if self._fits(starts_s, by_file) and not any(_agree(starts_s, f) for f in fitting):
                fitting.append(starts_s)
        by_clock = _starts_by_clock_s(by_file)
        if by_clock and self._fits(by_clock, by_file):
            agreeing = [starts_s for starts_s in fitting if _agree(starts_s, by_clock)]
            if agreeing or not fitting:
                return (agreeing or [by_clock])[0], False
        elif len(fitting) == 1:
            return fitting[0], fitting[0] != alone
        elif not fitting and has_all_files and len(by_file) == 1:
            return alone, False  # the caller will name the times that lie outside the file
        raise UsageError(
            f"{table} does not say where its selections lie within their files, and in a sequence"
            f" of files the times run on from one to the next. {ADD_MEASUREMENTS}"
        )

    def _sequences(
        self, by_file: Mapping[Path, list[Position]], first: Path | None
    ) -> Iterator[dict[Path, float]]:
        """The files' starts in each likely sequence: these alone, or a run of their folder."""
        named = sorted(by_file, key=lambda file: min(p.begin_s for p in by_file[file]))
        yield self._end_to_end(list(dict.fromkeys([first or named[0], *named])), named)
        audio = self._audio_in(named[0].parent)
        if not set(named) <= set(audio):
            return
        places = sorted(map(audio.index, named))
        latest_s = min(position.begin_s for position in by_file[named[0]])
        for place in range(places[0], -1, -1):
            starts_s = self._end_to_end(audio[place : places[-1] + 1], named)
            if not starts_s or starts_s[named[0]] > latest_s + _ROUNDING_S:
                return
            if first is None or first == audio[place]:
                yield starts_s

    def _end_to_end(self, files: Sequence[Path], wanted: Sequence[Path]) -> dict[Path, float]:
        """Where the wanted files start, if all are played in order. Empty if one is unreadable."""
        durations_s = [length.duration_s for length in map(self._length_of, files) if length]
        if len(durations_s) < len(files):
            return {}
        starts_s = dict(zip(files, accumulate(durations_s, initial=0.0), strict=False))
        return {file: starts_s[file] for file in wanted}

    def _fits(self, starts_s: Mapping[Path, float], by_file: Mapping[Path, list[Position]]) -> bool:
        """Whether, with these starts, every selection begins inside its file."""
        for file, in_file in by_file.items():
            length = self._length_of(file)
            if not length or file not in starts_s:
                return False
            offsets_s = (position.begin_s - starts_s[file] + _ROUNDING_S for position in in_file)
            if not all(0 <= offset_s < length.duration_s for offset_s in offsets_s):
                return False
        return True

    def _cut(
        self, whole: SelectionPart, position: Position, starts_s: Mapping[Path, float]
    ) -> list[SelectionPart]:
        """Cut a selection at the end of each file. Where the next is not known, it overruns."""
        parts, (file, (start_s, end_s)) = [], whole
        while (length := self._length_of(file)) and start_s < length.duration_s < end_s:
            rest_s = round(end_s - length.duration_s, 9)
            following = self._following(file, length, rest_s, position, starts_s)
            if rest_s <= _ROUNDING_S or following is None:
                break
            parts.append(SelectionPart(file, (start_s, length.duration_s)))
            file, start_s, end_s = following, 0.0, rest_s
        return [*parts, SelectionPart(file, (start_s, end_s))]

    def _following(
        self,
        file: Path,
        length: Length,
        rest_s: float,
        position: Position,
        starts_s: Mapping[Path, float],
    ) -> Path | None:
        """The file in which a selection goes on, with `rest_s` of it still to come."""
        if not position.end_file:
            ends_s = starts_s[file] + length.duration_s
            return next((f for f, s in starts_s.items() if abs(s - ends_s) < _AGREEMENT_S), None)
        audio = self._audio_in(file.parent)
        last = next((path for path in audio if _stem(path) == _stem(position.end_file)), None)
        if last is None or last == file or file not in audio:
            return None
        between = audio[audio.index(file) + 1 : audio.index(last)]
        skipped_s = self._end_to_end([*between, last], [last]).get(last, rest_s)
        return between[0] if between and skipped_s < rest_s else last


def _stated_offsets_s(positions: Sequence[Position], rate_hz: int | None) -> list[float | None]:
    """Each selection's offset in its file, where the table gives one.

    The selections are of one file, whose present sample rate is `rate_hz`.
    """
    labelled_hz = _labelled_rate_hz(positions, rate_hz)
    offsets_s = []
    for position in positions:
        offset_s, rounding_s = position.offset_s, _ROUNDING_S
        if offset_s is None and position.file_sample is not None and labelled_hz:
            offset_s, rounding_s = position.file_sample / labelled_hz, _ROUNDING_S + 2 / labelled_hz
            if offset_s > position.begin_s + rounding_s:  # so the rate is wrong
                offset_s = None
        if offset_s is not None and abs(offset_s - position.begin_s) <= rounding_s:
            offset_s = position.begin_s
        offsets_s.append(offset_s)
    return offsets_s


def _labelled_rate_hz(positions: Sequence[Position], present_hz: int | None) -> int | None:
    """The rate of the samples that a table counts. The audio may have been resampled since."""
    spans = []  # each in seconds and in samples
    for position in positions:
        if position.sequence_sample is not None:
            spans.append((position.begin_s, position.sequence_sample))
        if position.file_sample is not None and position.end_file_sample is not None:
            samples = position.end_file_sample - position.file_sample
            if not _ends_elsewhere(position):
                spans.append((position.end_s - position.begin_s, samples))
    counted = sorted((p.begin_s, p.file_sample) for p in positions if p.file_sample is not None)
    if counted and positions[0].file:  # or else they may be in different files
        spans.append((counted[-1][0] - counted[0][0], counted[-1][1] - counted[0][1]))
    rates_hz = {(s, count): count / s for s, count in spans if s > 0 and count > 0}
    if not rates_hz:
        return present_hz
    # The longest span is the most exact, unless it runs into another file and so counts too few.
    usual_hz = median_high(rates_hz.values())
    duration_s, samples = max(s for s, hz in rates_hz.items() if abs(hz / usual_hz - 1) < 0.05)

    def error_samples(rate_hz: int) -> float:
        return abs(rate_hz * duration_s - samples)

    for rate_hz in (present_hz, min(_COMMON_RATES_HZ, key=error_samples)):
        if rate_hz and error_samples(rate_hz) <= 2 + rate_hz * _ROUNDING_S:
            return rate_hz
    return round(samples / duration_s)


def _starts_by_clock_s(by_file: Mapping[Path, list[Position]]) -> dict[Path, float]:
    """Each file's start in the sequence, from the selections' clock times.

    It is empty unless every selection has a clock time, and every file's name a start.
    """
    starts_s: dict[Path, float] = {}
    for file, in_file in by_file.items():
        for position in in_file:
            if (offset_s := _clock_offset_s(position, file)) is None:
                return {}
            start_s = position.begin_s - offset_s
            if abs(starts_s.setdefault(file, start_s) - start_s) > _AGREEMENT_S:
                return {}
    return starts_s if min(starts_s.values()) > -_AGREEMENT_S else {}


def _clock_offset_s(position: Position, file: Path) -> float | None:
    """A selection's offset in a file, from its clock time.

    Raven takes a file's start from its name, and knows no time zones.
    """
    start = _named_start(file.stem)
    if start is None or position.clock_s is None:
        return None
    midnight = position.day or datetime.combine(start.date(), time())
    offset_s = (midnight - start).total_seconds() + position.clock_s
    return offset_s if position.day else offset_s % _DAY_S


@cache
def _named_start(stem: str) -> datetime | None:
    """The start time in a file's name, without a zone."""
    start = read_name(stem).time
    return start and start.replace(tzinfo=None)


def _agree(first: Mapping[Path, float], second: Mapping[Path, float]) -> bool:
    """Whether two sequences give their files the same starts."""
    return all(abs(start_s - second[file]) <= _AGREEMENT_S for file, start_s in first.items())


def _ends_elsewhere(position: Position) -> bool:
    """Whether the table says that a selection ends in another file than it begins in."""
    both = position.file and position.end_file
    return bool(both) and _stem(position.file) != _stem(position.end_file)


def _stem(file: object) -> str:
    """A file's name without its folder and suffix, as it may have been moved or converted."""
    return "".join(path_parts(file)[-1:]).rsplit(".", 1)[0]


def _count(text: str) -> int | None:
    """A count of samples, or None. One that a spreadsheet has rounded, as 1.44E+08, is None."""
    whole = text.removesuffix(".0")
    return int(whole) if whole.isdecimal() else None
