"""Which recordings share a timeline, when nobody has said.

Merging two places would give a wrong result and splitting one would not, so only files from one
folder and one recorder are taken together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from seapam.audio.files import Input, name_inputs
from seapam.audio.recorders.names import GAIN_IN_NAME, ParsedName
from seapam.audio.recording import Recording
from seapam.base.instants import Instant
from seapam.deployments.timing import AGREEMENT_S

COUNTER_MARK = "#"
"""Stands in a label for a number that was taken for a counter by the way in which it changes."""


_NUMBER = r"\d+(?:[.,p]\d+)?"
_SIGN = r"(?:(?<![A-Za-z\d])[-+])?"
_READINGS = (
    rf"{_SIGN}{_NUMBER} ?(?:mV|volts?|°[CF]|deg[CF]?|%|pct|k?Hz|kS/?s|bits?|ms|secs?|mins?)",
    rf"{_SIGN}\d+[.,p]\d+ ?[VCFs]|\d+V\d+|[VT]{_SIGN}\d+\.\d+",
    rf"(?:batt?(?:ery)?|vbatt?|volts?|temp(?:erature)?)[-_= ]?-?{_NUMBER}(?:mV|[VCF%])?",
    r"(?:ver(?:sion)?|fw)[-_ ]?\d+(?:\.\d+)*",
    r"(?:part|pt|piece|seg(?:ment)?|seq|chunk|split|file|clip|take)[-_ ]?\d+(?:[-_ ]?of[-_ ]?\d+)?",
    r"\d+of\d+|\d+(?=\.DSG)",
    r"^(?-i:T)",  # AudioMoth's mark of a triggered recording
)
_READING = re.compile(
    rf"{GAIN_IN_NAME.pattern}|(?<![A-Za-z\d])(?:{'|'.join(_READINGS)})(?![A-Za-z\d])", re.IGNORECASE
)
_HASH = r"(?<![A-Za-z\d])(?=[a-f]*\d)(?=\d*[a-f])[a-f\d]{8,}(?:-[a-f\d]{4,})*(?![A-Za-z\d])"
_NUMBERS = re.compile(rf"({_HASH}|(?:(?<![A-Za-z\d])-)?\d+(?:\.\d+)?)")
_PLACE_BEFORE = re.compile(
    r"(?<![a-z])(?:site|station|stn?|sta|loc(?:ation)?|point|wpt?|dip|transect|buoy|mooring|lat|lon"
    r"|ch(?:an(?:nel)?)?|hyd(?:rophone)?|unit|recorder|sn|serial|id|dep(?:loy(?:ment)?|th)?)"
    r"[-_ ]?$",
    re.IGNORECASE,
)
_PLACE_AFTER = re.compile(r"(?:k?m|ft|[NSEW])(?![a-z])", re.IGNORECASE)  # a depth or a position
_UNIT_AFTER = re.compile(r"[CFVs](?![A-Za-z\d])")  # 12C is a temperature, unless it is a station
_WORD_BEFORE = re.compile(r"(?<![a-z])(?!(?:rec|recording|n|no|nr)$)[a-z]+$", re.IGNORECASE)
_SEPARATORS = "-_. "
_MANY_VALUES, _LONG_DIGITS = 5, 3
_MOST_COUNTED = 999_999  # a higher number is a serial...
_MOST_SERIALS = 10  # ...unless more files than this each have their own

_NESTED_DATE = re.compile(r"(?<![^/])(\d{4})/(\d\d)(?:/(\d\d))?$")
_DATE = re.compile(r"\d{4}[-_.]?\d\d([-_.]?\d\d)?")
_COPY = re.compile(r"[-_ ]*(\(\d+\)|(?<![a-z])copy( \d+| \(\d+\))?)$", re.IGNORECASE)
SERIAL = re.compile(r"(\d[^\s\d]*){4}$")  # a model's name has fewer digits


class NamedFile(NamedTuple):
    """A file whose name holds a time."""

    label: str  # the name without the time
    stem: str
    start_s: float
    end_s: float


class _Number(NamedTuple):
    """One of the numbers in a file's label. They sort by time."""

    start_s: float
    end_s: float
    text: str


def recorder_labels(files: Sequence[NamedFile]) -> list[str]:
    """The labels of one folder's files, made equal for the files of each recorder."""
    labels = _without_readings([file.label for file in files])
    pieces = [_NUMBERS.split(label) for label in labels]  # text and numbers in turn
    alike = defaultdict(list)
    for file, label_pieces in zip(files, pieces, strict=True):
        alike[tuple(label_pieces[::2])].append((file, label_pieces))
    for members in alike.values():
        _mark_counters(members)
    return ["".join(label_pieces) for label_pieces in pieces]


def _without_readings(labels: Sequence[str]) -> list[str]:
    """The labels, less readings such as a voltage where labels differ in nothing else."""
    bare = {}
    for label in set(labels):
        parts = (part.strip(_SEPARATORS) for part in _READING.sub("/", label).split("/"))
        bare[label] = "_".join(filter(None, parts))
    variants = Counter(bare.values())
    return [bare[label] if variants[bare[label]] > 1 else label for label in labels]


def _mark_counters(members: Sequence[tuple[NamedFile, list[str]]]) -> None:
    """Put the counter's mark into the pieces of labels that differ only in their numbers.

    Numbers are judged one at a time, the most changeable first, among files that agree in the
    others. So in `7001_003`, the counter goes first and the serial number then stays.
    """
    positions = range(1, len(members[0][1]), 2)
    values = {position: len({pieces[position] for _, pieces in members}) for position in positions}
    # A second number that changes with nearly every file would leave each file on its own.
    steadier = [
        position
        for position in positions
        if values[position] <= len(members) / 2 or _is_place(members[0][1], position)
    ]
    for position in sorted(
        positions, key=lambda position: (values[position], position), reverse=True
    ):
        if _is_place(members[0][1], position):
            continue
        groups = defaultdict(list)
        for file, pieces in members:
            groups[tuple(pieces[other] for other in steadier if other != position)].append(
                (file, pieces)
            )
        for group in groups.values():
            numbers = sorted({_Number(f.start_s, f.end_s, pieces[position]) for f, pieces in group})
            file, pieces = group[0]
            before, after = pieces[position - 1 : position + 2 : 2]
            ends_name = position == positions[-1] and file.stem.endswith(pieces[position])
            if _varies_within_recorder(numbers, before, after, ends_name):
                for _, pieces in group:
                    pieces[position] = COUNTER_MARK


def _is_place(pieces: Sequence[str], at: int) -> bool:
    """Whether the text around a number shows it to name a place, a channel or an instrument."""
    return bool(_PLACE_BEFORE.search(pieces[at - 1]) or _PLACE_AFTER.match(pieces[at + 1]))


def _varies_within_recorder(
    numbers: Sequence[_Number], before: str, after: str, ends_name: bool
) -> bool:
    """Whether a number behaves as a counter or a reading does, and not as a place or a serial."""
    texts = [number.text for number in numbers]
    distinct, digits = len(set(texts)), min(len(text.lstrip("-")) for text in texts)
    if distinct < 2 or not _are_one_at_a_time(numbers):
        return False
    is_in_word = bool(_WORD_BEFORE.search(before))
    if _UNIT_AFTER.match(after) and not is_in_word:
        return True
    if any(re.fullmatch(_HASH, text) or abs(float(text)) > _MOST_COUNTED for text in texts):
        return distinct == len(texts) > _MOST_SERIALS
    if any("." in text for text in texts):  # more decimals than two make a position
        return distinct > 2 and not is_in_word and all(_decimals(text) <= 2 for text in texts)

    values = [abs(int(text)) for text in texts]
    has_many_values = distinct >= _MANY_VALUES and digits >= _LONG_DIGITS
    if has_many_values and (distinct >= len(values) / 2 or _counts_up(values, may_restart=True)):
        return True
    if is_in_word or not _counts_up(values, may_restart=False):
        return False
    is_padded = digits >= _LONG_DIGITS and texts[0].startswith("0")
    is_suffix = ends_name and digits <= _LONG_DIGITS
    return is_padded or is_suffix or (distinct > 2 and _keep_schedule(numbers))


def _are_one_at_a_time(numbers: Sequence[_Number]) -> bool:
    """Whether one recorder could have made all the files, allowing for a rare slip of its clock."""
    together = sum(
        earlier.text != later.text
        and (earlier.start_s == later.start_s or earlier.end_s > later.start_s + AGREEMENT_S)
        for earlier, later in pairwise(numbers)
    )
    return together <= len(numbers) // 20


def _counts_up(values: Sequence[int], may_restart: bool) -> bool:
    """Whether each value is above the last, or else starts the count again from 0 or 1."""
    return all(
        later > earlier or (may_restart and later <= 1 and later < earlier)
        for earlier, later in pairwise(values)
    )


def _keep_schedule(numbers: Sequence[_Number]) -> bool:
    """Whether the files start at equal steps or follow on, as visits to places would not."""
    steps_s = [later.start_s - earlier.start_s for earlier, later in pairwise(numbers)]
    pauses_s = [later.start_s - earlier.end_s for earlier, later in pairwise(numbers)]
    return min(max(steps_s) - min(steps_s), max(pauses_s)) <= AGREEMENT_S


def _decimals(number: str) -> int:
    return len(number.partition(".")[2])


class SiteAndRecorder(NamedTuple):
    """The recorder that made a file, and the site that it is taken to be from."""

    recorder: str  # as its metadata or its name tells; empty if neither does
    site: str


def sites_and_recorders(
    recordings: Sequence[Recording],
    names: Sequence[ParsedName],
    starts: Sequence[datetime | None],
    inputs: Sequence[Input],
) -> list[SiteAndRecorder]:
    """Each recording's recorder and default site, from its metadata, name and folder."""
    roots = {i.path: i for i in name_inputs([_folder(given.path) for given in inputs])}
    parents = [recording.path.parent for recording in recordings]
    days = defaultdict(set)
    for parent, start in zip(parents, starts, strict=True):
        if start:
            days[parent].add(datetime(start.year, start.month, start.day))

    def place(folder: Path) -> tuple[str, str]:
        """The folder's name among the inputs, and a name for it if that is empty."""
        root = next(roots[path] for path in (folder, *folder.parents) if path in roots)
        name = Path(root.prefix, folder.relative_to(root.path)).as_posix()
        return _without_dates(name, days[folder]), root.path.name or "site"

    places = {parent: place(parent) for parent in set(parents)}
    folders = [places[parent][0] for parent in parents]
    recorders = _recorders(recordings, _labels(recordings, names, folders), folders)
    return [
        SiteAndRecorder(recorder, "/".join(filter(None, (folder, recorder))) or places[parent][1])
        for parent, folder, recorder in zip(parents, folders, recorders, strict=True)
    ]


def _folder(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _without_dates(folder: str, days: set[datetime]) -> str:
    """A folder's path, less the parts that only sort files by day or month.

    A part such as 201901 can also be a code, so it goes only if the files' `days` match it.
    """

    def is_their_date(text: str) -> bool:
        digits, near = re.sub(r"\D", "", text), [timedelta(days=n) for n in (0, -1, 1)]
        fits = (any(f"{day + by:%Y%m%d}".startswith(digits) for by in near) for day in days)
        return bool(days) and all(fits)

    if (nested := _NESTED_DATE.search(folder)) and is_their_date(nested[0]):
        folder = folder[: nested.start()]
    parts = (part for part in folder.split("/") if part not in ("", "."))
    return "/".join(part for part in parts if not (_DATE.fullmatch(part) and is_their_date(part)))


def _labels(
    recordings: Sequence[Recording], names: Sequence[ParsedName], folders: Sequence[str]
) -> list[str]:
    """What each name has beside its time, less readings, counters and the mark of a copy."""
    by_folder: dict[str, dict[int, NamedFile]] = defaultdict(dict)
    for index, (recording, name) in enumerate(zip(recordings, names, strict=True)):
        if name.time:
            start_s = Instant.of(name.time).epoch_s
            by_folder[folders[index]][index] = NamedFile(
                _COPY.sub("", name.rest),
                recording.path.stem,
                start_s,
                start_s + recording.duration_s,
            )
    labels = [""] * len(recordings)
    for files in by_folder.values():
        for index, label in zip(files, recorder_labels(list(files.values())), strict=True):
            labels[index] = label
    return labels


def _recorders(
    recordings: Sequence[Recording], labels: Sequence[str], folders: Sequence[str]
) -> list[str]:
    """Each file's recorder: a serial number from the metadata, or else the make and the label."""
    stated = [recording.header.recorder if recording.header else "" for recording in recordings]
    # A file that is damaged, or converted without its tags, belongs with those named like it.
    siblings = defaultdict(set)
    for recording, folder, label, recorder in zip(recordings, folders, labels, stated, strict=True):
        if recorder:
            siblings[folder, label].add(recorder)
            siblings[folder, recording.path.stem].add(recorder)
    recorders = []
    for recording, folder, label, recorder in zip(recordings, folders, labels, stated, strict=True):
        like = siblings[folder, label if label or not recording.header else recording.path.stem]
        if not recorder and len(like) == 1:
            [recorder] = like
        if not SERIAL.search(recorder) and label not in recorder:
            recorder = label if recorder in label else f"{recorder} {label}"
        recorders.append(recorder)
    return recorders
