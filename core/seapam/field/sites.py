"""Which recordings share a timeline, when nobody has said.

Merging two places would give a wrong result and splitting one would not, so only files from one
folder and one recorder are taken together.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from seapam.analysis.planning import Recording
from seapam.audio.files import Input, name_inputs
from seapam.field.timing import AGREEMENT_S
from seapam.instants import Instant
from seapam.recorders.names import Named

_YEAR = r"(19[5-9]\d|20[0-4]\d)"
_MONTH, _DAY = r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_DATE = re.compile(rf"{_YEAR}[-_.]?{_MONTH}([-_.]?{_DAY})?")
_NESTED_DATE = re.compile(rf"(^|/){_YEAR}/{_MONTH}(/{_DAY})?$")
_FEWEST_NUMBERED = 5


class Origin(NamedTuple):
    recorder: str  # as its metadata or its name tells; empty if neither does
    site: str


def origins(
    recordings: Sequence[Recording], names: Sequence[Named], inputs: Sequence[Input]
) -> list[Origin]:
    roots = {i.path: i for i in name_inputs([_folder(given.path) for given in inputs])}

    @cache
    def place(folder: Path) -> tuple[str, str]:
        """The folder's name among the inputs, and a name for it if that is empty."""
        root = next(roots[path] for path in (folder, *folder.parents) if path in roots)
        name = Path(root.prefix, folder.relative_to(root.path)).as_posix()
        parts = _NESTED_DATE.sub("", name).split("/")
        kept = [part for part in parts if part not in ("", ".") and not _DATE.fullmatch(part)]
        return "/".join(kept), root.path.name or "site"

    places = [place(recording.path.parent) for recording in recordings]
    recorders = _recorders(recordings, names, [folder for folder, _ in places])
    return [
        Origin(recorder, "/".join(filter(None, (folder, recorder))) or fallback)
        for (folder, fallback), recorder in zip(places, recorders, strict=True)
    ]


def _folder(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _recorders(
    recordings: Sequence[Recording], names: Sequence[Named], folders: Sequence[str]
) -> list[str]:
    """A serial number from the metadata, or else whatever a name has beside its time."""
    labels = [name.rest if name.time else "" for name in names]
    alike = defaultdict(list)
    for index, label in enumerate(labels):
        alike[folders[index], re.sub(r"\d+", "#", label)].append(index)
    for (_, pattern), members in alike.items():
        if _are_numbered([recordings[i] for i in members], [names[i] for i in members]):
            for index in members:
                labels[index] = pattern
    told = [recording.header.recorder if recording.header else "" for recording in recordings]
    # A file too damaged to tell belongs with those that are named like it.
    siblings = defaultdict(set)
    for folder, label, recorder in zip(folders, labels, told, strict=True):
        if recorder:
            siblings[folder, label].add(recorder)
    recorders = []
    for recording, folder, label, recorder in zip(recordings, folders, labels, told, strict=True):
        if not recording.header and len(siblings[folder, label]) == 1:
            [recorder] = siblings[folder, label]
        has_serial = any(map(str.isdigit, recorder))
        recorders.append(recorder if has_serial else f"{recorder} {label}".strip())
    return recorders


def _are_numbered(recordings: Sequence[Recording], names: Sequence[Named]) -> bool:
    """Whether the names differ by a counter: no two are alike, and each file follows the last."""
    if len(names) < _FEWEST_NUMBERED or len({name.rest for name in names}) < len(names):
        return False
    spans = sorted(
        (Instant.of(name.time).epoch_s, recording.duration_s)
        for name, recording in zip(names, recordings, strict=True)
        if name.time
    )
    return len(spans) == len(names) and all(
        start_s < next_s and start_s + duration_s <= next_s + AGREEMENT_S
        for (start_s, duration_s), (next_s, _) in pairwise(spans)
    )
