"""The options that decide a run's results. A folder keeps them for later runs of its drive."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seapam.base.errors import PamError, UsageError
from seapam.base.storage import as_path, file_hash
from seapam.deployments.calibrations import read_calibration
from seapam.deployments.placing import DeploymentInfo
from seapam.models.folder import Model, load_model
from seapam.pipeline.study_runs import OptionValues, StudyRun, make_study_run
from seapam.plugins.registry import Registry
from seapam.spec.study import Study

DRIVE_OPTIONS = ("timezone", "time_pattern", "calibration", "deployments", "exclude")
STUDY_OPTIONS = ("model", "threshold", "channel")

_TABLES = ("deployments", "exclude")
_FLAGS = {"gain_db": "--gain", "peak_v": "--peak-volts"}

# How results of version 1 name a calibration that was made from a curve.
_NEGATED_CURVE = re.compile(r"(.*) negated(?:, as a SoundTrap's curve| ([-+][\d.]+) dB)")


@dataclass(frozen=True)
class RunOptions:
    """The options that hold for a whole drive, and those of each study."""

    drive: OptionValues = field(default_factory=dict)
    studies: dict[str, OptionValues] = field(default_factory=dict)

    def without(self, names: Iterable[str], studies: Iterable[str]) -> "RunOptions":
        """A copy without the named options, for the drive and for these studies."""
        names, studies = set(names), set(studies)
        return RunOptions(
            {name: value for name, value in self.drive.items() if name not in names},
            {
                study: {n: v for n, v in values.items() if n not in names or study not in studies}
                for study, values in self.studies.items()
            },
        )


def drive_options(calibration: Mapping[str, object], **others: object) -> OptionValues:
    """The options as given, in a form that JSON holds and that means the same in any folder."""
    parts = {name: _as_stored(part) for name, part in calibration.items() if part is not None}
    values = {**others, "calibration": parts or None}
    for name in _TABLES:
        values[name] = str(as_path(str(others[name])).absolute()) if others[name] else None
    return {name: values[name] for name in DRIVE_OPTIONS if values[name] is not None}


def deployment_info(drive: OptionValues) -> DeploymentInfo:
    """Read the tables and the calibration that a drive's options name."""
    return DeploymentInfo.read(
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


def remembered(folder: Path, run: dict[str, Any], installed: Mapping[str, Study]) -> RunOptions:
    """The options of the run that `run`, the `run.json` in `folder`, describes."""

    def relocated(values: OptionValues) -> OptionValues:
        found = dict(values)
        for name, value in values.items():
            if isinstance(value, dict):
                found[name] = relocated(value)
            elif isinstance(value, str) and os.path.isabs(value):  # noqa: PTH117
                found[name] = _relocated(value, run["folder"], folder)
        return found

    studies = {
        name: relocated(settings["options"])
        if "options" in settings
        else _study_of_version_1(settings, installed.get(name))
        for name, settings in studies_of(run).items()
    }
    drive = relocated(run["options"]) if "options" in run else _drive_of_version_1(run)
    return RunOptions(drive, studies)


def studies_of(run: dict[str, Any]) -> dict[str, Any]:
    """A run's studies, with those whose results had to be archived but whose options hold."""
    return {**run.get("archived_studies", {}), **run["studies"]}


def file_hashes(drive: OptionValues) -> dict[str, str]:
    """By option, the hash of the table or curve that it names."""
    paths = {name: drive.get(name) for name in _TABLES} | drive.get("calibration", {})
    return {
        name: file_hash(Path(path))
        for name, path in paths.items()
        if isinstance(path, str) and os.path.isfile(path)  # noqa: PTH113
    }


def typed(values: OptionValues) -> Iterator[str]:
    """Each option as it would be typed."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield " ".join(typed(value))
        else:
            yield f"{_flag(name)} {value}"


def changes(before: OptionValues, now: OptionValues) -> Iterator[str]:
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


def _drive_of_version_1(run: dict[str, Any]) -> OptionValues:
    """Results of version 1 have a drive's options with each study, and a calibration in words."""
    drive: OptionValues = {}
    for settings in run["studies"].values():
        drive |= {option: settings[option] for option in DRIVE_OPTIONS if settings.get(option)}
    if text := drive.get("calibration"):
        curve = _NEGATED_CURVE.fullmatch(text)
        drive["calibration"] = {"calibration": _as_stored(curve[1] if curve else text)}
        if curve and curve[2]:
            gain_db = _as_stored(-float(curve[2]))
            drive["calibration"] = {"sensitivity": curve[1], "gain_db": gain_db, "peak_v": "1"}
    return drive


def _study_of_version_1(settings: dict[str, Any], study: Study | None) -> OptionValues:
    """Results of version 1 have the model and the threshold as used, whether given or not."""
    model = settings["model"]
    # The starter may have been installed elsewhere, or on another system.
    ending = tuple(re.split(r"[\\/]", model["folder"])[-2:])
    is_starter = study and study.starter and ending == study.starter.parts[-2:]
    values = {
        "model": None if is_starter else model["folder"],
        "threshold": None if settings["threshold"] == model["threshold"] else settings["threshold"],
        "channel": settings["channel"],
    }
    return {name: value for name, value in values.items() if value is not None}


@dataclass
class OptionResolver:
    """Settles the options one by one, and lists in words which were kept and which changed."""

    registry: Registry
    earlier: dict[str, Any] | None = None  # the `run.json` of the same drive's last run
    before: RunOptions = field(default_factory=RunOptions)  # that run's
    remembered: RunOptions = field(
        default_factory=RunOptions
    )  # the same, less what is to be forgotten
    drive: OptionValues = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)

    def deployment_info(self, given: OptionValues, as_given: DeploymentInfo) -> DeploymentInfo:
        """Settle the drive's options. `as_given` is what `given` alone comes to."""
        kept = {name: value for name, value in self.remembered.drive.items() if name not in given}
        self.drive = kept | given
        self.kept += typed(kept)
        with self.blaming_kept():
            known = deployment_info(self.drive) if kept else as_given
        if self.earlier:
            self.changed += changes(self.before.drive, self.drive)
            hashes, old = file_hashes(self.drive), self.earlier.get("options_sha256", {})
            edited = [name for name in hashes if old.get(name, hashes[name]) != hashes[name]]
            self.changed += [f"the content of the {name} table" for name in edited]
        return known

    def resolve_study(self, study: Study, given: OptionValues, model: Model | None) -> StudyRun:
        """Settle a study's options. `model` is the one that `given` names, if it names one."""
        kept = self.remembered.studies.get(study.name, {})
        kept = {name: value for name, value in kept.items() if name not in given}
        if not model:
            study, model = self._kept_model(study, kept.get("model"))
        earlier = self.earlier and studies_of(self.earlier).get(study.name)
        is_new_model = earlier and earlier["model"]["fingerprint"] != model.fingerprint
        if is_new_model:  # its scores mean something else
            kept.pop("threshold", None)
        options, before = kept | given, self.before.studies.get(study.name, {})
        study_run = make_study_run(study, model, options)
        self.kept += [f"{option} for {study.name}" for option in typed(kept)]
        if earlier:
            different = list(changes(before, options))
            if is_new_model and before.get("model") == options.get("model"):
                different.append("another model in the same place")
            self.changed += [f"{change} for {study.name}" for change in different]
        return study_run

    def repeat_study(self, study: Study, earlier: dict[str, Any]) -> StudyRun:
        """A study that was not asked for, just as `earlier`, its part of `run.json`, had it."""
        options = self.before.studies[study.name]
        model = load_model(options.get("model"), study, self.registry)
        if model.fingerprint != earlier["model"]["fingerprint"]:
            raise PamError(f"The model in {model.folder} is another one now.")
        return make_study_run(study, model, options)

    @contextmanager
    def blaming_kept(self) -> Iterator[None]:
        """An error in an option that the user did not just type must say where that came from."""
        try:
            yield
        except (UsageError, OSError) as error:
            if not self.kept:
                raise
            raise UsageError(
                f"{error} The results folder remembers {', '.join(self.kept)}. Give an option anew,"
                " or clear it with `pam run --forget` and its name."
            ) from error

    def record(self, present: Collection[str]) -> Mapping[str, Any]:
        """The options' entries in the `run.json` of a folder that will hold these studies."""
        known = studies_of(self.earlier) if self.earlier else {}
        archived = {
            name: {"options": self.before.studies[name]}
            | {key: settings[key] for key in ("model", "definition") if key in settings}
            for name, settings in known.items()
            if name not in present
        }
        return {
            "archived_studies": archived,
            "options": self.drive,
            "options_sha256": file_hashes(self.drive),
            "kept": self.kept,
            "changed": self.changed,
        }

    def _kept_model(self, study: Study, folder: str | None) -> tuple[Study, Model]:
        """The model that is in a folder now, or else the starter, with the study that it is for."""
        if folder is None:
            study = self.registry.parts("studies").get(study.name, study)
            return study, load_model(None, study, self.registry)
        try:
            study = self.registry.with_models(folder).study(study.name)
            return study, load_model(folder, study, self.registry)
        except PamError as error:
            way_back = ", or go back to the starter with --forget model" if study.starter else ""
            raise UsageError(
                f"{error} The results folder remembers that model for {study.name}. Give its new"
                f" place or another with --model{way_back}."
            ) from error
