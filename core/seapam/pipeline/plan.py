"""From what a user asked for, and what the results folder holds, to the work of a run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from seapam.audio.files import FoundFiles
from seapam.audio.recording import Recording
from seapam.base.errors import PamError, UsageError
from seapam.base.phrases import some
from seapam.deployments.placing import DeploymentInfo, Drive
from seapam.models.folder import Model, models_for
from seapam.pipeline.drive import AudioComparer, arrange
from seapam.pipeline.options import OptionResolver, deployment_info, remembered, studies_of
from seapam.pipeline.rerun import EarlierRecordings
from seapam.pipeline.study_runs import OptionValues, StudyRun, check_channel
from seapam.pipeline.writers import AudioFaults
from seapam.plugins.custom import check_same_sounds
from seapam.plugins.registry import Registry
from seapam.results.publishing import earlier_run
from seapam.results.store import RunTables, read_run_file
from seapam.results.verdicts import Journal
from seapam.spec.study import Study

_STARTER = Path("starter")


@dataclass(frozen=True)
class RunRequest:
    """The options as given, checked as far as they can be before any recording is opened."""

    registry: Registry
    studies: list[Study]
    named: set[str]  # those that were asked for by name, and not only as one of all
    models: dict[str, Model]  # by study
    for_each_study: OptionValues
    drive: OptionValues
    known: DeploymentInfo
    forget: set[str]

    @classmethod
    def of(
        cls,
        registry: Registry,
        names: Sequence[str],
        folders: Sequence[Path],
        output: Path,
        for_each_study: OptionValues,
        drive: OptionValues,
        forget: set[str],
    ) -> "RunRequest":
        if _STARTER in folders and not _STARTER.exists():
            folders, forget = [path for path in folders if path != _STARTER], {*forget, "model"}
        earlier = {}
        with suppress(PamError):  # what is wrong with the folder is said when it is claimed
            earlier = studies_of(read_run_file(output))
        studies = registry.with_results(earlier).with_models(folders).studies(names)
        typed = {name.strip().lower() for name in names}
        named = {study.name for study in studies if study.name.lower() in typed}
        models = models_for(studies, folders, registry)
        given = {name: value for name, value in for_each_study.items() if value is not None}
        return cls(registry, studies, named, models, given, drive, deployment_info(drive), forget)


@dataclass
class RunPlan:
    """The recordings and the studies of a run, and what becomes of the folder's earlier run."""

    resolver: OptionResolver
    known: DeploymentInfo
    drive: Drive
    earlier: EarlierRecordings | None
    study_runs: list[StudyRun] = field(default_factory=list)
    leaving: dict[str, str] = field(default_factory=dict)  # earlier studies, each with the reason
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def studies(self) -> set[str]:
        """The names of the studies that the folder will hold."""
        before = self.earlier.run.settings["studies"] if self.earlier else {}
        return {study_run.study.name for study_run in self.study_runs} | (
            before.keys() - self.leaving.keys()
        )

    def check_may_replace(self, faults: AudioFaults) -> None:
        """Refuse to replace results with a run that has lost its drive, or has read nothing."""
        if not self.earlier:
            return
        self.earlier.check_drive_is_there(damaged := self._damaged(faults))
        if not faults.was_any_read and self.earlier.has_any:
            first = damaged[0]
            raise PamError(
                f"No recording could be read, so the results in {self.earlier.run.folder} are as"
                f" they were. {first.name}: {first.problem or faults.damage[first.name]}."
            )

    def archive(self, faults: AudioFaults) -> dict[str, str]:
        """The earlier studies that must be kept, each with the reason."""
        damaged = {each.name for each in self._damaged(faults)}
        if not (self.earlier and (lost := self.earlier.lost(damaged))):
            return self.leaving
        reason = f"they cover audio that this run lacks: {some(lost)}"
        redone = {study_run.study.name for study_run in self.study_runs}
        before = self.earlier.run.settings["studies"]
        return dict.fromkeys(redone.intersection(before), reason) | self.leaving

    def _damaged(self, faults: AudioFaults) -> list[Recording]:
        recordings = (each.recording for each in self.drive.placed)
        return [each for each in recordings if each.problem or each.name in faults.damage]


def plan_run(
    request: RunRequest,
    folder: Path,
    found: FoundFiles,
    recordings: Sequence[Recording],
    comparer: AudioComparer,
) -> RunPlan:
    """Settle the options, place the recordings, and find which studies have to be done."""
    registry, run = request.registry, earlier_run(folder)
    earlier = EarlierRecordings(run, recordings) if run else None
    resolver = OptionResolver(registry)
    if earlier:
        earlier.check_drive_is_there([each for each in recordings if not each.header])
        recordings = earlier.with_first_identities()
        if earlier.is_same_drive(found.inputs):
            before = remembered(folder, earlier.run.settings, registry.parts("studies"))
            left = before.without(request.forget, (study.name for study in request.studies))
            resolver = OptionResolver(registry, earlier.run.settings, before, left)
    known = resolver.deployment_info(request.drive, request.known)
    with resolver.blaming_kept():
        drive = arrange(recordings, found.inputs, known, comparer)
    plan = RunPlan(resolver, known, drive, earlier)
    _add_requested(plan, request)
    if run and not run.settings.get("is_lost"):
        _check_namesakes(plan.study_runs, run)
    with resolver.blaming_kept():
        for study_run in plan.study_runs:
            check_channel(study_run.channel, recordings)
    if earlier and resolver.earlier:
        _add_outdated(plan, earlier)
    elif earlier:
        _leave_all(plan, earlier)
    return plan


def _add_requested(plan: RunPlan, request: RunRequest) -> None:
    """A study without a model is left out of `all`, unless it is named too, or none has one."""

    def has_model(study: Study) -> bool:
        is_remembered = "model" in plan.resolver.remembered.studies.get(study.name, {})
        return study.has_starter or study.name in request.models or is_remembered

    is_any_ready = any(map(has_model, request.studies))
    for study in request.studies:
        if is_any_ready and not has_model(study) and study.name not in request.named:
            plan.notes.append(
                f"The {study.name} study was left out: it has no starter model. Give it one with"
                " --model."
            )
            continue
        model, given = request.models.get(study.name), dict(request.for_each_study)
        if model:
            given["model"] = str(model.folder.absolute())
        plan.study_runs.append(plan.resolver.resolve_study(study, given, model))


def _check_namesakes(study_runs: Sequence[StudyRun], run: RunTables) -> None:
    """Refuse a study that would take over the folder or the verdicts of another with its name."""
    before = studies_of(run.settings)
    for study in (study_run.study for study_run in study_runs):
        for name in before.keys() - {study.name}:
            if name.lower() == study.name.lower():  # some file systems take them for one
                raise UsageError(
                    f"{run.folder} has results of {name}, which differs from {study.name} only in"
                    " case. Give another --output."
                )
        if study.name in before and Journal(run.folder, study.name).active():
            check_same_sounds(study, before[study.name], run.folder, "Give another --output.")


def _add_outdated(plan: RunPlan, earlier: EarlierRecordings) -> None:
    """The folder's other studies stay as they are, unless the recordings are placed otherwise."""
    asked = {study_run.study.name for study_run in plan.study_runs}
    for name, settings in earlier.run.settings["studies"].items():
        if name in asked or earlier.still_holds(name, plan.drive.placed):
            continue
        why = "the recordings, or their sites, times, exclusions or calibration, have changed"
        try:
            study = plan.resolver.registry.with_results({name: settings}).study(name)
            study_run = plan.resolver.repeat_study(study, settings)
        except PamError as error:
            plan.leaving[name] = f"{why}, and they cannot be made again as they were. {error}"
        else:
            plan.study_runs.append(study_run)
            plan.leaving[name] = f"{why}. That study was done again too"


def _leave_all(plan: RunPlan, earlier: EarlierRecordings) -> None:
    settings = earlier.run.settings
    if settings.get("is_lost"):
        plan.leaving = dict.fromkeys(settings["studies"], "their run.json was missing or damaged")
        plan.doubts.append(
            "The folder's run.json was missing or damaged, so the earlier run's options are not"
            " known. Check that this run was given them all."
        )
    else:
        plan.leaving = dict.fromkeys(settings["studies"], "they cover other recordings")
        plan.notes.append("These are other recordings than last time, so no option was kept.")
