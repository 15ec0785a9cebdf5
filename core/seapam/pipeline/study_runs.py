"""Each study's part in a run, from its model to its drafted tables."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from math import ceil
from pathlib import Path
from typing import Any

from seapam.audio.recording import Recording
from seapam.base.errors import UsageError
from seapam.base.progress import Progress
from seapam.base.storage import write_table
from seapam.deployments.placing import PlacedRecording
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE
from seapam.models.folder import Model
from seapam.pipeline.chunks import Chunk, ChunkDetector
from seapam.pipeline.executors import Executor
from seapam.pipeline.jobs import ChunkProcessor
from seapam.pipeline.scheduling import CacheKeys, analyse_recordings
from seapam.pipeline.writers import AudioFaults, TableWriter, recording_row, table_names
from seapam.results import tables
from seapam.results.presence_rule import PresenceRule
from seapam.spec.meter import ReadRequest
from seapam.spec.study import Study

_MAX_WORKERS = 256

OptionValues = dict[str, Any]
"""Options by name, without those that are not set. A calibration is `read_calibration`'s."""


@dataclass(frozen=True)
class StudyRun:
    """One study's part in a run."""

    study: Study
    model: Model
    detector: Detector
    presence_rule: PresenceRule
    options: OptionValues  # those of the model, the threshold and the channel that are set

    @property
    def channel(self) -> int | None:
        return self.options.get("channel")

    @property
    def chunk_detector(self) -> ChunkDetector:
        """The detector with a low threshold, so that cached results serve any higher one."""
        sensitive = replace(self.detector, threshold=min(LOWEST_SCORE, self.detector.threshold))
        return ChunkDetector(sensitive, self.study.min_rate_hz, self.study.band_hz)


def check_options(channel: int | None, workers: int | None) -> None:
    if channel is not None and channel < 1:
        raise UsageError(f"Channels count from 1, so there is no channel {channel}.")
    if workers is not None and not 1 <= workers <= _MAX_WORKERS:
        raise UsageError(f"The number of workers must be from 1 to {_MAX_WORKERS}, not {workers}.")


def check_channel(channel: int | None, recordings: Sequence[Recording]) -> None:
    most = max((r.header.channels for r in recordings if r.header), default=0)
    if channel and 0 < most < channel:
        raise UsageError(f"No recording has a channel {channel}: the most is {most}.")


def make_study_run(study: Study, model: Model, options: OptionValues) -> StudyRun:
    detector = model.detector(options.get("threshold"))
    rule = PresenceRule.fit(model.model_card.noise, detector.threshold, detector.labels, study.task)
    return StudyRun(study, model, detector, rule, options)


def draft_tables(
    stage: Path,
    study_runs: Sequence[StudyRun],
    placed: Sequence[PlacedRecording],
    executor: Executor,
    cache_keys: Callable[[Sequence[StudyRun]], CacheKeys | None],
    progress: Progress,
) -> tuple[dict[str, dict[str, str]], AudioFaults]:
    """Write all but presence into `stage`. Returns each study's meter's lines, and the damage.

    Studies share one pass over the audio, unless they are of different channels.
    """
    measured: dict[str, dict[str, str]] = {}
    faults = AudioFaults()
    for channel in dict.fromkeys(study_run.channel for study_run in study_runs):
        sharing = [study_run for study_run in study_runs if study_run.channel == channel]
        measured |= _draft_pass(
            stage, sharing, placed, executor, cache_keys(sharing), faults, progress
        )
    rows = (recording_row(each, faults) for each in placed)
    write_table(stage / tables.RECORDINGS_FILE, tables.RECORDING_COLUMNS, rows)
    return measured, faults


def _draft_pass(
    stage: Path,
    study_runs: Sequence[StudyRun],
    with_copies: Sequence[PlacedRecording],
    executor: Executor,
    cache_keys: CacheKeys | None,
    faults: AudioFaults,
    progress: Progress,
) -> dict[str, dict[str, str]]:
    """Read the audio once, write these studies' tables, and return their meters' lines."""
    paths = {
        name: stage / name for study_run in study_runs for name in table_names(study_run.study)
    }
    placed = [each for each in with_copies if not each.copy_of]
    by_name = {each.recording.name: each for each in placed}

    def meter_request(chunk: Chunk) -> ReadRequest | None:
        meter, span_s = study_runs[chunk.study_index].study.meter, (chunk.start_s, chunk.stop_s)
        return meter.order(by_name[chunk.recording.name], *map(ceil, span_s)) if meter else None

    with ExitStack() as stack:
        meter_writers, writers = [], []
        for study_run in study_runs:
            folder = stage / study_run.study.name
            folder.mkdir()
            meter = study_run.study.meter
            meter_writers.append(
                stack.enter_context(meter.ledger(folder, placed)) if meter else None
            )
            writers.append(
                TableWriter(
                    paths, study_run.study, study_run.detector, meter_writers[-1], faults, stack
                )
            )
        processor = ChunkProcessor(
            tuple(study_run.chunk_detector for study_run in study_runs), study_runs[0].channel
        )
        subject = f"{len(study_runs)} studies" if len(study_runs) > 1 else study_runs[0].study.name
        title = f"Listening for {subject}"
        recordings = [each.recording for each in placed]
        analysed = analyse_recordings(
            recordings, processor, executor, title, progress, cache_keys, meter_request
        )
        with closing(analysed):
            for name, parts in groupby(analysed, lambda part: part[0].recording.name):
                for chunk, result in parts:
                    writers[chunk.study_index].add(by_name[name], result, chunk.stop_s)
                for writer in writers:
                    writer.end_file(by_name[name])
        for copy in filter(lambda each: each.copy_of, with_copies):
            for writer in writers:
                writer.add_copy(copy)
        return {
            study_run.study.name: meter_writer.finish() if meter_writer else {}
            for study_run, meter_writer in zip(study_runs, meter_writers, strict=True)
        }


def describe_study_run(study_run: StudyRun) -> dict[str, Any]:
    """A study's entry in `run.json`."""
    model, task, definition = study_run.model, study_run.study.task, study_run.study.definition
    return {
        **({"definition": asdict(definition)} if definition else {}),
        "options": study_run.options,
        "threshold": study_run.detector.threshold,
        "channel": study_run.channel,
        "band_hz": study_run.study.band_hz,
        "concurrent_labels": task.concurrent_labels,
        "background_label": task.background,
        "min_rates_hz": dict(task.min_rates_hz),
        "call_tables": list(study_run.study.meter.call_tables) if study_run.study.meter else [],
        "presence_rule": asdict(study_run.presence_rule),
        "model": {
            "folder": str(model.folder.absolute()),
            "recipe": model.recipe.name,
            "labels": study_run.detector.labels,
            "fingerprint": model.fingerprint,
            "sample_rate": study_run.detector.rate_hz,
            "threshold": model.threshold,
            "summary": model.model_card.summary,
            "caveat": model.model_card.caveat,
            "never_tested": model.model_card.never_tested,
        },
    }
