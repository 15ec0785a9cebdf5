"""`run`: from recordings to a results folder."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from math import ceil
from operator import index
from pathlib import Path
from typing import Any

from seapam.analysis import cluster, processes
from seapam.analysis.crashes import watching
from seapam.analysis.crews import Crew, Threads
from seapam.analysis.drafting import Draft, Flaws, recording_row
from seapam.analysis.listening import Keeping, listen_to
from seapam.analysis.memo import open_memo
from seapam.analysis.party import Party
from seapam.analysis.planning import Recording, survey
from seapam.analysis.stretches import Listener, Stretch
from seapam.analysis.workers import usable_cores
from seapam.audio.files import find_recordings
from seapam.audio.taps import Order
from seapam.errors import PamError, UsageError
from seapam.field.calibrations import Given, read_calibration
from seapam.field.placing import FieldNotes, Placed, place
from seapam.models.choosing import models_for
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE, FalseAlarms
from seapam.models.folder import Model
from seapam.plugins.registry import Registry, load_plugins
from seapam.progress import Progress, silent
from seapam.results import tables, writing
from seapam.results.detections import table_names
from seapam.results.folder import Results
from seapam.results.journal import Journal
from seapam.results.refreshing import draft_reviewed, tables_lock
from seapam.storage import Location, as_path, as_paths, table_writer, write_json
from seapam.study import Study

_MAX_WORKERS = 256


@dataclass(frozen=True)
class _Task:
    """One study's part in a run."""

    study: Study
    model: Model
    detector: Detector
    chance: FalseAlarms | None

    @property
    def listener(self) -> Listener:
        keen = replace(self.detector, threshold=min(LOWEST_SCORE, self.detector.threshold))
        return Listener(keen, self.study.min_rate_hz, self.study.band_hz)


def run(
    studies: str | Sequence[str],
    inputs: Location | Iterable[Location],
    output: Location = "pam-results",
    *,
    model: Location | Iterable[Location] | None = None,
    threshold: float | None = None,
    channel: int | None = None,
    timezone: str | None = None,
    time_pattern: str | None = None,
    calibration: Given = None,
    sensitivity: Given = None,
    gain_db: float | None = None,
    peak_v: float | None = None,
    deployments: Location | None = None,
    exclude: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Results:
    """Find each study's calls in the recordings under `inputs`, and write a results folder.

    `studies` may be "all". Each file is read once, however many there are. `model` is a folder,
    or one for each of several studies; the others use their starters. `threshold` defaults to
    the model's, `channel` to all of them and `workers` to the number of cores. `timezone` is that
    of clocks that name none, and `time_pattern` says how to read file names. `calibration` is
    the end-to-end figure in dB or a curve's path; `sensitivity`, `gain_db` and `peak_v` together
    stand for it. `deployments` and `exclude` are tables. `scheduler` is the address of a Dask
    scheduler, whose workers then do the analysis.
    """
    registry = load_plugins()
    names = studies.split(",") if isinstance(studies, str) else studies
    check_options(channel, workers)
    channel = channel and index(channel)  # one from a table is NumPy's, which JSON does not take
    models, notes = models_for(names, () if model is None else as_paths(model), registry)
    tasks = [task_for(registry.study(name), own, threshold) for name, own in models.items()]
    calibrated = read_calibration(calibration, sensitivity, gain_db, peak_v)
    known = FieldNotes.read(timezone, time_pattern, deployments, exclude, calibrated)
    found = find_recordings(as_paths(inputs), registry.readers)

    folder, software = as_path(output), registry.software()
    with (
        writing.claim_results(folder, models) as work,
        watching(work, software) as watch,
        ExitStack() as hired,
    ):
        threads = Threads(workers or usable_cores(), registry.readers, watch)
        crew: Crew = threads
        is_much = threads.count > 1 and len(found.files) >= processes.WORTHWHILE_FILES
        # Other processes would be sent the graph, and run it on the CPU.
        if is_much and not scheduler and not any(task.model.takes_gpu for task in tasks):
            crew = hired.enter_context(processes.started(threads.count))
        recordings = survey(found.files, threads.readers, threads.count, progress, watch)
        check_channel(channel, recordings)
        drive = place(recordings, found.inputs, known)
        if scheduler:
            crew = hired.enter_context(cluster.connect(scheduler, software, progress))
        # Files are drafted as the work goes, and take their places together at the end.
        with writing.staging(work) as stage:
            with hired, open_memo(work / "memo.sqlite") as memo:
                keys = [(t.model.fingerprint, t.listener.detector.threshold) for t in tasks]
                keeping = Keeping(memo, [(*key, channel, software) for key in keys])
                measured = draft_tables(
                    stage, tasks, channel, drive.placed, crew, keeping, progress
                )
            used = sorted({each.calibration.text for each in drive.placed} - {""})
            shared = {"channel": channel, **known.given, "calibrations": used, "software": software}
            described = {
                task.study.name: describe_task(task) | shared | {"measured": lines}
                for task, lines in zip(tasks, measured, strict=True)
            }
            for name, own in described.items():
                draft_reviewed(stage, name, own, Journal(folder, name).standing())
            notes += drive.notes
            with tables_lock(folder):
                settings = writing.publish(
                    folder, stage, found, notes, drive.doubts, described, software
                )
        write_json(folder / tables.RUN_FILE, {**settings, "complete": True})
        results = Results(folder)
        _report(results, registry)
    return results


def check_options(channel: int | None, workers: int | None) -> None:
    if channel is not None and channel < 1:
        raise UsageError(f"Channels count from 1, so there is no channel {channel}.")
    if workers is not None and not 1 <= workers <= _MAX_WORKERS:
        raise UsageError(f"The number of workers must be from 1 to {_MAX_WORKERS}, not {workers}.")


def check_channel(channel: int | None, recordings: Sequence[Recording]) -> None:
    most = max((r.header.channels for r in recordings if r.header), default=0)
    if channel and 0 < most < channel:
        raise UsageError(f"No recording has a channel {channel}: the most is {most}.")


def task_for(study: Study, model: Model, threshold: float | None) -> _Task:
    detector = model.detector(threshold)
    chance = FalseAlarms.fit(model.card.get("noise", []), detector.threshold)
    return _Task(study, model, detector, chance)


def draft_tables(
    stage: Path,
    tasks: Sequence[_Task],
    channel: int | None,
    placed: Sequence[Placed],
    crew: Crew,
    keeping: Keeping | None,
    progress: Progress,
) -> list[dict[str, str]]:
    """Write all but presence into `stage`. Returns what each study's meter has to say."""
    names = [tables.RECORDINGS_FILE, *(name for task in tasks for name in table_names(task.study))]
    paths, flaws = {name: stage / name for name in names}, Flaws()
    by_name = {each.recording.name: each for each in placed}

    def measuring(stretch: Stretch) -> Order | None:
        meter, span_s = tasks[stretch.listener].study.meter, (stretch.start_s, stretch.stop_s)
        return meter.order(by_name[stretch.recording.name], *map(ceil, span_s)) if meter else None

    with ExitStack() as stack:
        ledgers, drafts = [], []
        for task in tasks:
            (own := stage / task.study.name).mkdir()
            meter = task.study.meter
            ledgers.append(stack.enter_context(meter.ledger(own, placed)) if meter else None)
            drafts.append(Draft(paths, task.study, task.detector, ledgers[-1], flaws, stack))
        party = Party(tuple(task.listener for task in tasks), channel)
        title = f"Listening for {f'{len(tasks)} studies' if tasks[1:] else tasks[0].study.name}"
        recordings = [each.recording for each in placed]
        heard = listen_to(recordings, party, crew, title, progress, keeping, measuring)
        with closing(heard):
            for name, parts in groupby(heard, lambda part: part[0].recording.name):
                for stretch, findings in parts:
                    drafts[stretch.listener].add(by_name[name], findings, stretch.stop_s)
                for draft in drafts:
                    draft.end_file(by_name[name])
        measured = [ledger.finish() if ledger else {} for ledger in ledgers]
    with table_writer(paths[tables.RECORDINGS_FILE], tables.RECORDING_COLUMNS) as add:
        for each in placed:
            add(recording_row(each, flaws))
    return measured


def describe_task(task: _Task) -> dict[str, Any]:
    model, soundscape = task.model, task.study.soundscape
    return {
        "threshold": task.detector.threshold,
        "band_hz": task.study.band_hz,
        "concurrent_labels": bool(soundscape),
        "background_label": soundscape and soundscape.background,
        "min_rates_hz": dict(soundscape.min_rates_hz) if soundscape else {},
        "call_tables": list(task.study.meter.call_tables) if task.study.meter else [],
        "false_alarms": task.chance and asdict(task.chance),
        "model": {
            "folder": str(model.folder.absolute()),
            "recipe": model.recipe.name,
            "labels": task.detector.labels,
            "fingerprint": model.fingerprint,
            "sample_rate": task.detector.rate_hz,
            "threshold": model.threshold,
            "summary": model.card.get("summary", ""),
            "caveat": model.card.get("caveat", ""),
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
