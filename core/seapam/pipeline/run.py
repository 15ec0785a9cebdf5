"""`run`: from recordings to a results folder."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from operator import index
from pathlib import Path
from typing import Any

from seapam.audio.files import FoundFiles, find_recordings, open_recording
from seapam.audio.recording import fingerprint, survey
from seapam.base.errors import PamError
from seapam.base.parallel import usable_cores
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, as_path, as_paths
from seapam.deployments.calibrations import Given
from seapam.deployments.placing import Drive
from seapam.pipeline import processes
from seapam.pipeline.crashes import watching
from seapam.pipeline.drive import AudioComparer
from seapam.pipeline.executors import Executor, ThreadExecutor, connect
from seapam.pipeline.options import drive_options, to_forget
from seapam.pipeline.plan import RunPlan, RunRequest, plan_run
from seapam.pipeline.rerun import curve_digests
from seapam.pipeline.scheduling import CacheKeys, open_cache
from seapam.pipeline.study_runs import StudyRun, check_options, describe_study_run, draft_tables
from seapam.plugins.registry import Registry, load_plugins
from seapam.results import tables
from seapam.results.folder import Results
from seapam.results.publishing import claim_results, publish, staging
from seapam.results.refreshing import draft_reviewed, tables_lock
from seapam.results.verdicts import Journal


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
    forget: str | Iterable[str] = (),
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

    If `output` holds a run of the same drive, that run's options hold unless they are given anew.
    `forget` names any to clear, such as "threshold", or is "all".
    """
    registry, folder = load_plugins(), as_path(output)
    check_options(channel, workers)
    calibrated = {"sensitivity": sensitivity, "gain_db": gain_db, "peak_v": peak_v}
    request = RunRequest.of(
        registry,
        studies.split(",") if isinstance(studies, str) else studies,
        as_paths(model or ()),
        folder,
        # Numbers from a table are NumPy's, which JSON does not take.
        {"threshold": threshold and float(threshold), "channel": channel and index(channel)},
        drive_options(
            {"calibration": calibration, **calibrated},
            timezone=timezone,
            time_pattern=time_pattern,
            deployments=deployments,
            exclude=exclude,
        ),
        to_forget(forget),
    )
    found = find_recordings(as_paths(inputs), registry.readers)

    software = registry.software()
    with (
        claim_results(folder, [study.name for study in request.studies]) as work,
        watching(work, software) as watch,
        staging(work) as stage,  # the files take their places together, at the end
    ):
        with ExitStack() as stack:
            threads = ThreadExecutor(workers or usable_cores(), registry.readers, watch)
            executor: Executor = threads
            has_many_files = threads.count > 1 and len(found.files) >= processes.WORTHWHILE_FILES
            if has_many_files and not scheduler:  # they start up while the headers are read
                executor = stack.enter_context(processes.start_processes(threads.count))
            cache = stack.enter_context(open_cache(work / "memo.sqlite"))
            recordings = survey(
                found.files, threads.readers, threads.count, progress, watch.reading
            )
            comparer = AudioComparer(registry.readers, watch, threads.count, progress, cache)
            plan = plan_run(request, folder, found, recordings, comparer)
            if scheduler:
                executor = stack.enter_context(connect(scheduler, software, progress))
            elif any(study_run.model.takes_gpu for study_run in plan.study_runs):
                executor = threads  # other processes would be sent the graph, and run it on the CPU

            def cache_keys(study_runs: Sequence[StudyRun]) -> CacheKeys:
                keys = [
                    (
                        study_run.model.fingerprint,
                        study_run.chunk_detector.detector.threshold,
                        study_run.channel,
                    )
                    for study_run in study_runs
                ]
                return CacheKeys(cache, [(*key, software) for key in keys])

            measured, faults = draft_tables(
                stage, plan.study_runs, plan.drive.placed, executor, cache_keys, progress
            )
        plan.check_may_replace(faults)
        record = _record(folder, found, plan, measured, registry, software)
        for name, settings in record["studies"].items():
            draft_reviewed(stage, name, settings, Journal(folder, name).active())
        with tables_lock(folder):
            publish(folder, stage, record, plan.archive(faults))
        results = Results(folder)
        _report(results, registry)
    return results


def _record(
    folder: Path,
    found: FoundFiles,
    plan: RunPlan,
    measured: dict[str, dict[str, str]],
    registry: Registry,
    software: dict[str, str],
) -> dict[str, Any]:
    """The content of `run.json`, but for what publishing adds."""
    placed = plan.drive.placed
    shared = {
        **plan.known.given,
        "calibrations": sorted({each.calibration.text for each in placed} - {""}),
        "curves": curve_digests(placed),
        "software": software,
    }
    studies = {}
    for study_run in plan.study_runs:
        name = study_run.study.name
        studies[name] = describe_study_run(study_run) | shared | {"measured": measured[name]}
        studies[name]["learned_from_reviewed"] = _learned_from_reviewed(
            folder, study_run, plan.drive, registry
        )
    return {
        "format_version": tables.FORMAT_VERSION,
        "finished": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "folder": str(folder.absolute()),
        "inputs": [{"path": str(given.path), "prefix": given.prefix} for given in found.inputs],
        "passed_over": dict(found.passed_over),
        "notes": [*plan.notes, *plan.drive.notes],
        "doubts": [*plan.doubts, *plan.drive.doubts],
        **plan.resolver.record(plan.studies),
        "studies": studies,
        "software": software,
    }


def _learned_from_reviewed(
    folder: Path, study_run: StudyRun, drive: Drive, registry: Registry
) -> bool:
    """Whether the model was trained on any recording that has verdicts here."""
    if "model" not in study_run.options:
        return False
    verdicts = Journal(folder, study_run.study.name).active()
    checksums = {checksum for v in verdicts for checksum in (v.checksum, v.audio_checksum)} - {""}
    readers = registry.readers
    for recording in (each.recording for each in drive.placed):
        if checksums & {recording.checksum, recording.audio_checksum}:
            with suppress(PamError), closing(open_recording(recording.path, readers)) as audio:
                if fingerprint(audio) in study_run.model.training_recordings:
                    return True
    return False


def _report(results: Results, registry: Registry) -> None:
    """Run every reporter, even if an earlier one fails."""
    failures = []
    for name, reporter in registry.parts("reporters").items():
        try:
            reporter.write(results)
        except Exception as error:
            failures.append(f"the {name} reporter failed: {type(error).__name__}: {error}")
    if failures:
        raise PamError(f"The tables in {results.folder} are complete, but {'; '.join(failures)}")
