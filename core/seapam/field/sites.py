"""Which recordings share a timeline, when nobody has said.

Merging two places would give a wrong result and splitting one would not, so only files from one
folder and one recorder are taken together.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from seapam.analysis.planning import Recording
from seapam.audio.files import Input, name_inputs
from seapam.field.recorder_labels import NamedFile, recorder_labels
from seapam.instants import Instant
from seapam.recorders.names import Named

_NESTED_DATE = re.compile(r"(?<![^/])(\d{4})/(\d\d)(?:/(\d\d))?$")
_DATE = re.compile(r"\d{4}[-_.]?\d\d([-_.]?\d\d)?")
_COPY = re.compile(r"[-_ ]*(\(\d+\)|(?<![a-z])copy( \d+| \(\d+\))?)$", re.IGNORECASE)
SERIAL = re.compile(r"(\d[^\s\d]*){4}$")  # a model's name has fewer digits


class Origin(NamedTuple):
    recorder: str  # as its metadata or its name tells; empty if neither does
    site: str


def origins(
    recordings: Sequence[Recording],
    names: Sequence[Named],
    starts: Sequence[datetime | None],
    inputs: Sequence[Input],
) -> list[Origin]:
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
        Origin(recorder, "/".join(filter(None, (folder, recorder))) or places[parent][1])
        for parent, folder, recorder in zip(parents, folders, recorders, strict=True)
    ]


def _folder(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _without_dates(folder: str, days: set[datetime]) -> str:
    """Less the folders that only sort files by day or month. 201901 can also be a code."""

    def is_their_date(text: str) -> bool:
        digits, near = re.sub(r"\D", "", text), [timedelta(days=n) for n in (0, -1, 1)]
        fits = (any(f"{day + by:%Y%m%d}".startswith(digits) for by in near) for day in days)
        return bool(days) and all(fits)

    if (nested := _NESTED_DATE.search(folder)) and is_their_date(nested[0]):
        folder = folder[: nested.start()]
    parts = (part for part in folder.split("/") if part not in ("", "."))
    return "/".join(part for part in parts if not (_DATE.fullmatch(part) and is_their_date(part)))


def _labels(
    recordings: Sequence[Recording], names: Sequence[Named], folders: Sequence[str]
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
    """A serial number from the metadata, or else the make and the label."""
    told = [recording.header.recorder if recording.header else "" for recording in recordings]
    # A file that is damaged, or converted without its tags, belongs with those named like it.
    siblings = defaultdict(set)
    for recording, folder, label, recorder in zip(recordings, folders, labels, told, strict=True):
        if recorder:
            siblings[folder, label].add(recorder)
            siblings[folder, recording.path.stem].add(recorder)
    recorders = []
    for recording, folder, label, recorder in zip(recordings, folders, labels, told, strict=True):
        like = siblings[folder, label if label or not recording.header else recording.path.stem]
        if not recorder and len(like) == 1:
            [recorder] = like
        if not SERIAL.search(recorder) and label not in recorder:
            recorder = label if recorder in label else f"{recorder} {label}"
        recorders.append(recorder)
    return recorders
