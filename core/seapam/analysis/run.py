"""`run`: from recordings to a results folder."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from seapam.analysis import cluster
from seapam.analysis.crashes import watching
from seapam.analysis.crews import Crew, Threads
from seapam.analysis.drafting import Flaws, draft_findings, draft_presence, recording_row
from seapam.analysis.listening import listen_to
from seapam.analysis.memo import Memo, open_memo
from seapam.analysis.planning import Recording, survey
from seapam.analysis.stretches import Listener
from seapam.analysis.workers import usable_cores
from seapam.audio.files import find_recordings
from seapam.errors import PamError, UsageError
from seapam.field.placing import FieldNotes, Placed, place
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE, FalseAlarms
from seapam.models.folder import Model, load_model
from seapam.plugins.registry import Registry, load_plugins
from seapam.progress import Progress, silent
from seapam.results import tables, writing
from seapam.results.detections import table_names
from seapam.results.folder import Results
from seapam.storage import Location, as_path, as_paths, replacing, table_writer, write_json
from seapam.study import Study

_MAX_WORKERS = 256


@dataclass(frozen=True)
class _Task:
    """One study's part in a run."""

    study: Study
    model: Model
    detector: Detector
    channel: int | None
    chance: FalseAlarms | None


def run(
    studies: str | Sequence[str],
    inputs: Location | Iterable[Location],
    output: Location = "pam-results",
    *,
    model: Location | None = None,
    threshold: float | None = None,
    channel: int | None = None,
    timezone: str | None = None,
    time_pattern: str | None = None,
    deployments: Location | None = None,
    exclude: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Results:
    """Find each study's calls in the recordings under `inputs`, and write a results folder.

    `model` defaults to the study's starter, `threshold` to the model's, `channel` to all of
    them and `workers` to the number of cores. `timezone` is that of clocks that name none, and
    `time_pattern` says how to read file names. `deployments` and `exclude` are tables.
    `scheduler` is the address of a Dask scheduler, whose workers then do the analysis.
    """
    registry = load_plugins()
    names = studies.split(",") if isinstance(studies, str) else studies
    chosen = {study.name: study for study in map(registry.study, names)}
    _check(len(chosen), model, channel, workers)
    tasks = [_task(study, model, threshold, channel, registry) for study in chosen.values()]
    known = FieldNotes.read(timezone, time_pattern, deployments, exclude)
    found = find_recordings(as_paths(inputs), registry.readers)

    folder, software = as_path(output), registry.software()
    with writing.claim_results(folder, chosen) as work, watching(work, software) as watch:
        threads = Threads(workers or usable_cores(), registry.readers, watch)
        recordings = survey(found.files, threads.readers, threads.count, progress, watch)
        _check_channel(channel, recordings)
        drive = place(recordings, found.inputs, known)
        crew: AbstractContextManager[Crew] = (
            cluster.connect(scheduler, software, progress) if scheduler else nullcontext(threads)
        )
        # Tables are drafted as the work goes, and take their places together at the end.
        with ExitStack() as stack:
            csvs = [name for study in chosen.values() for name in table_names(study)]
            csvs.append(tables.RECORDINGS_FILE)
            drafts = {name: stack.enter_context(replacing(folder / name)) for name in csvs}
            with crew as working, open_memo(work / "memo.sqlite") as memo:
                _draft(drafts, tasks, drive.placed, working, memo, software, progress)
            described = {task.study.name: _describe(task) | known.given for task in tasks}
            settings = writing.make_way(folder, found, drive.notes, drafts, described, software)
        write_json(folder / tables.RUN_FILE, {**settings, "complete": True})
        results = Results(folder)
        _report(results, registry)
    return results


def _check(studies: int, model: object, channel: int | None, workers: int | None) -> None:
    if studies == 0:
        raise UsageError("Name a study.")
    if model is not None and studies > 1:
        raise UsageError("A model belongs to one study. Run the studies one at a time.")
    if channel is not None and channel < 1:
        raise UsageError(f"Channels count from 1, so there is no channel {channel}.")
    if workers is not None and not 1 <= workers <= _MAX_WORKERS:
        raise UsageError(f"The number of workers must be from 1 to {_MAX_WORKERS}, not {workers}.")


def _check_channel(channel: int | None, recordings: Sequence[Recording]) -> None:
    most = max((r.header.channels for r in recordings if r.header), default=0)
    if channel and 0 < most < channel:
        raise UsageError(f"No recording has a channel {channel}: the most is {most}.")


def _task(
    study: Study,
    folder: Location | None,
    threshold: float | None,
    channel: int | None,
    registry: Registry,
) -> _Task:
    model = load_model(folder, study, registry)
    detector = model.detector(threshold)
    chance = FalseAlarms.fit(model.card.get("noise", []), detector.threshold)
    return _Task(study, model, detector, channel, chance)


def _draft(
    drafts: Mapping[str, Path],
    tasks: Sequence[_Task],
    placed: Sequence[Placed],
    crew: Crew,
    memo: Memo,
    software: object,
    progress: Progress,
) -> None:
    recordings, flaws = [each.recording for each in placed], Flaws()
    for task in tasks:
        keen = replace(task.detector, threshold=min(LOWEST_SCORE, task.detector.threshold))
        listener = Listener(keen, task.study.min_rate_hz, task.channel)
        key = task.model.fingerprint, keen.threshold, task.channel, software
        stage = f"Listening for {task.study.name}"
        with closing(listen_to(recordings, listener, crew, stage, progress, memo, key)) as heard:
            draft_findings(drafts, task.study, placed, heard, task.detector, flaws)
    with table_writer(drafts[tables.RECORDINGS_FILE], tables.RECORDING_COLUMNS) as add:
        for each in placed:
            add(recording_row(each, flaws))
    for task in tasks:
        draft_presence(drafts, task.study.name, task.detector.labels, task.chance)


def _describe(task: _Task) -> dict[str, Any]:
    model = task.model
    return {
        "threshold": task.detector.threshold,
        "channel": task.channel,
        "false_alarms": task.chance and asdict(task.chance),
        "model": {
            "folder": str(model.folder.absolute()),
            "recipe": model.recipe.name,
            "labels": model.labels,
            "fingerprint": model.fingerprint,
            "sample_rate": task.detector.rate_hz,
            "threshold": model.threshold,
            "summary": model.card.get("summary", ""),
            "never_tested": model.card.get("never_tested", []),
        },
    }


def _report(results: Results, registry: Registry) -> None:
    """Every reporter gets its turn, whichever fails."""
    failures = []
    for name, reporter in registry.parts("reporters").items():
        try:
            reporter.write(results)
        except Exception as error:
            failures.append(f"the {name} reporter failed: {type(error).__name__}: {error}")
    if failures:
        raise PamError(f"The tables in {results.folder} are complete, but {'; '.join(failures)}")
