"""What a run goes by: the options given now, and for the rest those of the drive's last run."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from seapam.analysis.options import (
    Options,
    Values,
    changes,
    field_notes,
    file_hashes,
    studies_of,
    typed,
)
from seapam.analysis.tasks import Task, task_for
from seapam.errors import PamError, UsageError
from seapam.field.placing import FieldNotes
from seapam.models.folder import Model, load_model
from seapam.plugins.registry import Registry
from seapam.study import Study


@dataclass
class Choices:
    """Settles the options one by one, and lists in words which were kept and which changed."""

    registry: Registry
    earlier: dict[str, Any] | None = None  # the `run.json` of the same drive's last run
    before: Options = field(default_factory=Options)  # that run's
    remembered: Options = field(default_factory=Options)  # the same, less what is to be forgotten
    drive: Values = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)

    def field_notes(self, given: Values, as_given: FieldNotes) -> FieldNotes:
        """Settle the drive's options. `as_given` is what `given` alone comes to."""
        kept = {name: value for name, value in self.remembered.drive.items() if name not in given}
        self.drive = kept | given
        self.kept += typed(kept)
        with self.blaming_kept():
            known = field_notes(self.drive) if kept else as_given
        if self.earlier:
            self.changed += changes(self.before.drive, self.drive)
            hashes, old = file_hashes(self.drive), self.earlier.get("options_sha256", {})
            edited = [name for name in hashes if old.get(name, hashes[name]) != hashes[name]]
            self.changed += [f"the content of the {name} table" for name in edited]
        return known

    def task(self, study: Study, given: Values, model: Model | None) -> Task:
        """Settle a study's options. `model` is the one that `given` names, if it names one."""
        kept = self.remembered.studies.get(study.name, {})
        kept = {name: value for name, value in kept.items() if name not in given}
        model = model or self._kept_model(study, kept.get("model"))
        earlier = self.earlier and studies_of(self.earlier).get(study.name)
        is_new_model = earlier and earlier["model"]["fingerprint"] != model.fingerprint
        if is_new_model:  # its scores mean something else
            kept.pop("threshold", None)
        options, before = kept | given, self.before.studies.get(study.name, {})
        task = task_for(study, model, options)
        self.kept += [f"{option} for {study.name}" for option in typed(kept)]
        if earlier:
            different = list(changes(before, options))
            if is_new_model and before.get("model") == options.get("model"):
                different.append("another model in the same place")
            self.changed += [f"{change} for {study.name}" for change in different]
        return task

    def same_task(self, study: Study, earlier: dict[str, Any]) -> Task:
        """For a study that was not asked for: just as `earlier`, its part of `run.json`, had it."""
        options = self.before.studies[study.name]
        model = load_model(options.get("model"), study, self.registry)
        if model.fingerprint != earlier["model"]["fingerprint"]:
            raise PamError(f"The model in {model.folder} is another one now.")
        return task_for(study, model, options)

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
        """For the `run.json` of a folder that will hold these studies."""
        known = studies_of(self.earlier) if self.earlier else {}
        archived = {
            name: {"options": self.before.studies[name], "model": own["model"]}
            for name, own in known.items()
            if name not in present
        }
        return {
            "archived_studies": archived,
            "options": self.drive,
            "options_sha256": file_hashes(self.drive),
            "kept": self.kept,
            "changed": self.changed,
        }

    def _kept_model(self, study: Study, folder: str | None) -> Model:
        try:
            return load_model(folder, study, self.registry)
        except PamError as error:
            if folder is None:
                raise
            raise UsageError(
                f"{error} The results folder remembers that model for {study.name}. Give its new"
                " place or another with --model, or go back to the starter with --forget model."
            ) from error
