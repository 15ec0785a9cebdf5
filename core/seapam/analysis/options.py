"""The options that decide a run's results. A folder keeps them for later runs of its drive."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seapam.errors import UsageError
from seapam.field.calibrations import read_calibration
from seapam.field.placing import FieldNotes
from seapam.storage import as_path, file_hash
from seapam.study import Study

DRIVE_OPTIONS = ("timezone", "time_pattern", "calibration", "deployments", "exclude")
STUDY_OPTIONS = ("model", "threshold", "channel")

Values = dict[str, Any]
"""Options by name, without those that are not set. A calibration is `read_calibration`'s."""

_TABLES = ("deployments", "exclude")
_FLAGS = {"gain_db": "--gain", "peak_v": "--peak-volts"}
# How results of version 1 name a calibration that was made from a curve.
_NEGATED_CURVE = re.compile(r"(.*) negated(?:, as a SoundTrap's curve| ([-+][\d.]+) dB)")


@dataclass(frozen=True)
class Options:
    """The options that hold for a whole drive, and those of each study."""

    drive: Values = field(default_factory=dict)
    studies: dict[str, Values] = field(default_factory=dict)

    def without(self, names: Iterable[str], studies: Iterable[str]) -> "Options":
        """Less these options, for the drive and for these studies."""
        names, studies = set(names), set(studies)
        return Options(
            {name: value for name, value in self.drive.items() if name not in names},
            {
                study: {n: v for n, v in own.items() if n not in names or study not in studies}
                for study, own in self.studies.items()
            },
        )


def drive_options(calibration: Mapping[str, object], **others: object) -> Values:
    """The options as given, in a form that JSON holds and that means the same in any folder."""
    parts = {name: _as_stored(part) for name, part in calibration.items() if part is not None}
    values = {**others, "calibration": parts or None}
    for name in _TABLES:
        values[name] = str(as_path(str(others[name])).absolute()) if others[name] else None
    return {name: values[name] for name in DRIVE_OPTIONS if values[name] is not None}


def field_notes(drive: Values) -> FieldNotes:
    """Read the tables and the calibration that a drive's options name."""
    return FieldNotes.read(
        drive.get("timezone"),
        drive.get("time_pattern"),
        drive.get("deployments"),
        drive.get("exclude"),
        read_calibration(**drive.get("calibration", {})),
    )


def to_forget(names: str | Iterable[str]) -> set[str]:
    """Options' names from what a user typed, such as "time-pattern,model" or "all"."""
    words = ",".join([names] if isinstance(names, str) else names).split(",")
    wanted = {word.strip().strip("-").lower().replace("-", "_") for word in words} - {""}
    known = (*DRIVE_OPTIONS, *STUDY_OPTIONS)
    if unknown := wanted - {*known, "all"}:
        raise UsageError(
            f"No setting called {min(unknown)} is remembered. These are, or give all:"
            f" {', '.join(_flag(name)[2:] for name in known)}."
        )
    return set(known) if "all" in wanted else wanted


def remembered(folder: Path, run: dict[str, Any], installed: Mapping[str, Study]) -> Options:
    """The options of the run that `run`, the `run.json` in `folder`, describes."""

    def relocated(values: Values) -> Values:
        found = dict(values)
        for name, value in values.items():
            if isinstance(value, dict):
                found[name] = relocated(value)
            elif isinstance(value, str) and os.path.isabs(value):  # noqa: PTH117
                found[name] = _relocated(value, run["folder"], folder)
        return found

    studies = {
        name: relocated(own["options"])
        if "options" in own
        else _study_of_version_1(own, installed.get(name))
        for name, own in studies_of(run).items()
    }
    drive = relocated(run["options"]) if "options" in run else _drive_of_version_1(run)
    return Options(drive, studies)


def studies_of(run: dict[str, Any]) -> dict[str, Any]:
    """A run's studies, with those whose results had to be archived but whose options hold."""
    return {**run.get("archived_studies", {}), **run["studies"]}


def file_hashes(drive: Values) -> dict[str, str]:
    """By option, the hash of the table or curve that it names."""
    paths = {name: drive.get(name) for name in _TABLES} | drive.get("calibration", {})
    return {
        name: file_hash(Path(path))
        for name, path in paths.items()
        if isinstance(path, str) and os.path.isfile(path)  # noqa: PTH113
    }


def typed(values: Values) -> Iterator[str]:
    """Each option as it would be typed."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield " ".join(typed(value))
        else:
            yield f"{_flag(name)} {value}"


def changes(before: Values, now: Values) -> Iterator[str]:
    """Each option that differs, as it is and as it was."""
    for name in {**before, **now}:
        if before.get(name) != now.get(name):
            was, is_now = (next(typed({name: v[name]})) if name in v else "" for v in (before, now))
            yield f"{is_now or f'no {_flag(name)}'} (was {was.partition(' ')[2] or 'not given'})"


def _flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")


def _as_stored(part: object) -> str:
    """A number as text, so that 175 and "175" are one setting, or else a curve's whole path."""
    text = str(part)
    with suppress(ValueError):
        return f"{float(text):.12g}"
    path = os.path.abspath(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH100, PTH111
    return path if os.path.isfile(path) else text  # noqa: PTH113


def _relocated(path: str, old_folder: str, folder: Path) -> str:
    """If the results were moved together with a table or a model, that one's new path."""
    if os.path.exists(path):  # noqa: PTH110
        return path
    with suppress(ValueError):  # Windows has no relative path from one drive to another
        moved = os.path.normpath(folder.absolute() / os.path.relpath(path, old_folder))
        if os.path.exists(moved):  # noqa: PTH110
            return moved
    return path


def _drive_of_version_1(run: dict[str, Any]) -> Values:
    """Results of version 1 have a drive's options with each study, and a calibration in words."""
    drive: Values = {}
    for own in run["studies"].values():
        drive |= {option: own[option] for option in DRIVE_OPTIONS if own.get(option)}
    if text := drive.get("calibration"):
        curve = _NEGATED_CURVE.fullmatch(text)
        drive["calibration"] = {"calibration": _as_stored(curve[1] if curve else text)}
        if curve and curve[2]:
            gain_db = _as_stored(-float(curve[2]))
            drive["calibration"] = {"sensitivity": curve[1], "gain_db": gain_db, "peak_v": "1"}
    return drive


def _study_of_version_1(own: dict[str, Any], study: Study | None) -> Values:
    """Results of version 1 have the model and the threshold as used, whether given or not."""
    model = own["model"]
    # The starter may have been installed elsewhere, or on another system.
    ending = tuple(re.split(r"[\\/]", model["folder"])[-2:])
    values = {
        "model": None if study and ending == study.starter.parts[-2:] else model["folder"],
        "threshold": None if own["threshold"] == model["threshold"] else own["threshold"],
        "channel": own["channel"],
    }
    return {name: value for name, value in values.items() if value is not None}
