"""`run`: from recordings to a results folder."""

import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

from seapam.analysis.listening import Findings, Listener, Stretch
from seapam.analysis.memo import Memo
from seapam.analysis.planning import Recording, survey
from seapam.analysis.workers import usable_cores
from seapam.audio.files import find_recordings
from seapam.calls import Detection
from seapam.errors import PamError, UsageError
from seapam.models.detector import Detector
from seapam.models.folder import Model, load_model
from seapam.outputs import claim
from seapam.plugins.registry import Registry, load_plugins
from seapam.progress import Progress, Step, silent
from seapam.results import tables, writing
from seapam.results.folder import Results
from seapam.results.tables import Effort
from seapam.storage import Location, as_paths, digest, table_writer, write_json, write_table

_LIBRARIES = ("numpy", "onnxruntime", "soundfile", "soxr")  # those that the numbers depend on
_MAX_WORKERS = 256


def run(
    studies: str | Sequence[str],
    inputs: Location | Iterable[Location],
    output: Location = "pam-results",
    *,
    model: Location | None = None,
    threshold: float | None = None,
    channel: int | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Results:
    """Find each study's calls in the recordings under `inputs`, and write a results folder.

    `model` defaults to the study's starter, `threshold` to the model's, `channel` to all of
    them and `workers` to the number of cores.
    """
    registry = load_plugins()
    names = studies.split(",") if isinstance(studies, str) else studies
    chosen = {study.name: study for study in map(registry.study, names)}
    _check(len(chosen), model, threshold, channel, workers)
    models = {
        name: load_model(study.starter if model is None else Path(model), study, registry)
        for name, study in chosen.items()
    }
    readers = list(registry.parts("readers").values())
    found = find_recordings(as_paths(inputs), readers)
    workers = workers or usable_cores()
    recordings = survey(found.files, readers, workers, progress)
    most_channels = max((r.header.channels for r in recordings if r.header), default=0)
    if channel and 0 < most_channels < channel:
        raise UsageError(f"No recording has a channel {channel}: the most is {most_channels}.")

    folder = Path(output)
    with (
        claim(folder, tables.RUN_FILE, writing.file_names(chosen)) as work,
        closing(Memo(work / "memo.sqlite")) as memo,
    ):
        writing.earlier_run(folder)  # refuses a newer format before any work is done
        software = _software(registry)
        damage: dict[str, str] = {}
        described = {}
        # Tables are drafted as the work goes, and take their places together at the end.
        with ExitStack() as drafts:
            for name, study in chosen.items():
                detector = models[name].detector(threshold)
                listener = Listener(detector, study.min_rate_hz, channel, readers)
                key = (models[name].fingerprint, detector.threshold, channel, software)
                heard = drafts.enter_context(
                    closing(listener.listen(recordings, workers, memo, key))
                )
                tracked = _tracked(heard, recordings, f"Listening for {name}", progress)
                damage |= _draft_tables(drafts, folder / name, tracked, detector)
                state = digest([key, [recording.identity for recording in recordings]])
                described[name] = _describe(models[name], detector.threshold, channel, state)
            settings = writing.make_way(folder, found, described, software)
        rows = (_recording_row(r, damage.get(r.name, "")) for r in recordings)
        write_table(folder / tables.RECORDINGS_FILE, tables.RECORDING_COLUMNS, rows)
        write_json(folder / tables.RUN_FILE, {**settings, "complete": True})
        results = Results(folder)
        _report(results, registry)
    return results


def _check(
    studies: int, model: object, threshold: float | None, channel: int | None, workers: int | None
) -> None:
    if studies == 0:
        raise UsageError("Name a study.")
    if model is not None and studies > 1:
        raise UsageError("A model belongs to one study. Run the studies one at a time.")
    if threshold is not None and not 0 < threshold <= 1:
        raise UsageError(f"The threshold must be above 0 and at most 1, not {threshold}.")
    if channel is not None and channel < 1:
        raise UsageError(f"Channels count from 1, so there is no channel {channel}.")
    if workers is not None and not 1 <= workers <= _MAX_WORKERS:
        raise UsageError(f"The number of workers must be from 1 to {_MAX_WORKERS}, not {workers}.")


def _tracked(
    heard: Iterable[tuple[Stretch, Findings]],
    recordings: Sequence[Recording],
    stage: str,
    progress: Progress,
) -> Iterator[tuple[Stretch, Findings]]:
    done_s, total_s = 0.0, sum(r.header.duration_s for r in recordings if r.header)
    progress(Step(stage, 0, total_s, is_audio=True))
    for stretch, findings in heard:
        done_s += stretch.stop_s - stretch.start_s
        progress(Step(stage, done_s, total_s, is_audio=True))
        yield stretch, findings


def _draft_tables(
    drafts: ExitStack, folder: Path, heard: Iterable[tuple[Stretch, Findings]], detector: Detector
) -> dict[str, str]:
    """Draft one study's tables. Returns the damage that only reading revealed, by file."""
    add_detection = drafts.enter_context(
        table_writer(folder / tables.DETECTIONS_FILE, tables.DETECTION_COLUMNS)
    )
    add_effort = drafts.enter_context(
        table_writer(folder / tables.EFFORT_FILE, tables.EFFORT_COLUMNS)
    )
    damage = {}
    for file, parts in groupby(heard, lambda part: part[0].recording.name):
        by_channel: dict[int, list[Detection]] = defaultdict(list)
        effort = []
        for _, findings in parts:
            for channel, call in findings.detections:
                by_channel[channel].append(call)
            effort += findings.effort
        detections = [(c, call) for c, calls in by_channel.items() for call in detector.join(calls)]
        for channel, call in sorted(detections, key=lambda d: (d[1].start_s, d[0])):
            times = round(call.start_s, 3), round(call.end_s, 3)
            band = round(call.low_hz), round(call.high_hz)
            add_detection((file, channel, *times, *band, call.label, round(call.score, 4), ""))
        for row in _joined(effort):
            add_effort((file, row.channel, round(row.start_s, 6), round(row.end_s, 6), *row[3:]))
            if row.status == tables.UNREADABLE and file not in damage:
                damage[file] = f"from {row.start_s:.2f} s to {row.end_s:.2f} s, {row.message}"
    return damage


def _joined(effort: Iterable[Effort]) -> Iterator[Effort]:
    """One row for each run of alike effort, across the edges of blocks."""
    for _, alike in groupby(sorted(effort), lambda row: (row.channel, row.status, row.message)):
        rows = list(alike)
        yield rows[0]._replace(end_s=rows[-1].end_s)


def _recording_row(recording: Recording, damage: str) -> tuple[object, ...]:
    header, message = recording.header, recording.problem or damage
    if header is None:
        return recording.name, "", "", "", "", "", "", tables.UNREADABLE, message
    facts = round(header.duration_s, 6), header.rate_hz, header.channels
    return recording.name, "", "", "", *facts, tables.TRUNCATED if message else tables.OK, message


def _describe(model: Model, threshold: float, channel: int | None, state: str) -> dict[str, Any]:
    featuriser = model.recipe.featuriser
    return {
        "threshold": threshold,
        "channel": channel,
        "state": state,  # changes whenever the tables may have
        "model": {
            "folder": str(model.folder.absolute()),
            "recipe": model.recipe.name,
            "fingerprint": model.fingerprint,
            "sample_rate": featuriser.rate_hz,
            "threshold": model.threshold,
            "summary": model.card.get("summary", ""),
            "never_tested": model.card.get("never_tested", []),
        },
    }


def _software(registry: Registry) -> dict[str, str]:
    plugins = {p.distribution: p.version for p in registry.plugins if not p.error}
    return {"python": platform.python_version(), **plugins, **{n: version(n) for n in _LIBRARIES}}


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
