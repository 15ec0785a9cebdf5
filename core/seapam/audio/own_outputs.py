"""Telling pam's own outputs from the recordings that they lie among."""

import json
import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

CLIP_COLUMNS = (
    *("clip", "recording", "channel", "clip_start_s", "clip_end_s", "call_start_s", "call_end_s"),
    *("low_hz", "high_hz", "label", "score", "verdict", "call_start_time"),
)
"""The columns of `clips.csv`, which an export writes beside its folders of clips."""

_CLIP_NAME = re.compile(r"(?P<recording>.*)_ch\d+_\d+\.\d{3}s")
_RUN_FILE_KEYS = {"format_version", "complete", "studies", "sha256"}


def clip_suffix(channel: int, start_s: float) -> str:
    """How a clip's name ends, after that of its recording."""
    return f"_ch{channel}_{start_s:.3f}s.wav"


def in_results_folders(files: Collection[Path], inputs: Sequence[Path]) -> set[Path]:
    """The files that lie in a results folder, which in turn lies under an input."""
    given, is_results_folder = set(inputs), cache(_is_results_folder)

    @cache
    def is_in_results(folder: Path) -> bool:
        under_input = takewhile(lambda above: above not in given, _with_parents(folder))
        return any(map(is_results_folder, under_input))

    return {path for path in files if path not in given and is_in_results(path.parent)}


def exported_clips(files: Collection[Path], inputs: Sequence[Path]) -> list[Path]:
    """The clips that pam exported, less those whose folder the user gave as an input.

    A clip is known by its name, together with either its export's table or, once it has been
    moved, the recording that it was cut from.
    """
    sources = {path: match["recording"] for path in files if (match := _CLIP_NAME.match(path.name))}
    if not sources:
        return []
    exports = set(filter(_is_export, {path.parent.parent for path in sources}))
    recordings = [path for path in files if path not in sources]
    stems = {path.stem for path in recordings}
    given = set(inputs)
    # The user may have added clips of their own to an export's class folders.
    recording_folders = {path.parent for path in recordings if path.parent.parent not in exports}
    clip_inputs = given.difference(*map(_with_parents, recording_folders))

    def is_passed_over(clip: Path) -> bool:
        if (export := clip.parent.parent) in exports:
            named = {clip, clip.parent, export} & given or export.parent in clip_inputs
            return not named
        return clip_inputs.isdisjoint(_with_parents(clip)) and _ends_in(sources[clip], stems)

    return list(filter(is_passed_over, sources))


def _with_parents(path: Path) -> tuple[Path, ...]:
    return (path, *path.parents)


def _ends_in(name: str, stems: Collection[str]) -> bool:
    """Whether a name ends in one of these recordings' stems.

    A clip's name starts with its recording's folders, which are joined by underscores.
    """
    starts = [0, *(separator.end() for separator in re.finditer("[_ ]", name))]
    return any(name[start:] in stems for start in starts)


def _is_export(folder: Path) -> bool:
    """Whether a folder holds pam's `clips.csv`, even if a spreadsheet changed its separators."""
    headings = re.findall(r"\w+", _start_of(folder / "clips.csv", 200).decode("ascii", "ignore"))
    return tuple(headings[:5]) == CLIP_COLUMNS[:5]


def _is_results_folder(folder: Path) -> bool:
    """Whether a folder holds a `run.json` that pam wrote."""
    try:
        settings = json.loads(_start_of(folder / "run.json"))
    except ValueError:
        return False
    return isinstance(settings, dict) and settings.keys() >= _RUN_FILE_KEYS


def _start_of(path: Path, size: int = -1) -> bytes:
    """A file's first bytes, or none if it is not an ordinary file that can be read."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""
