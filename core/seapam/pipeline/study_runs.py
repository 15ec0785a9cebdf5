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
from seapam.models.false_alarms import LOWEST_SCORE, FalseAlarms
from seapam.models.folder import Model
from seapam.pipeline.chunks import Chunk, ChunkDetector
from seapam.pipeline.executors import Executor
from seapam.pipeline.jobs import ChunkProcessor
from seapam.pipeline.scheduling import CacheKeys, analyse_recordings
from seapam.pipeline.writers import AudioFaults, TableWriter, recording_row, table_names
from seapam.results import tables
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
    chance: FalseAlarms | None
    options: OptionValues  # those of the model, the threshold and the channel that are set

    @property
    def channel(self) -> int | None:
        return self.options.get("channel")

    @property
    def listener(self) -> ChunkDetector:
        keen = replace(self.detector, threshold=min(LOWEST_SCORE, self.detector.threshold))
        return ChunkDetector(keen, self.study.min_rate_hz, self.study.band_hz)


def check_options(channel: int | None, workers: int | None) -> None:
    if channel is not None and channel < 1:
        raise UsageError(f"Channels count from 1, so there is no channel {channel}.")
    if workers is not None and not 1 <= workers <= _MAX_WORKERS:
        raise UsageError(f"The number of workers must be from 1 to {_MAX_WORKERS}, not {workers}.")


def check_channel(channel: int | None, recordings: Sequence[Recording]) -> None:
    most = max((r.header.channels for r in recordings if r.header), default=0)
    if channel and 0 < most < channel:
        raise UsageError(f"No recording has a channel {channel}: the most is {most}.")


def study_run(study: Study, model: Model, options: OptionValues) -> StudyRun:
    detector = model.detector(options.get("threshold"))
    chance = FalseAlarms.fit(model.card.get("noise", []), detector.threshold)
    return StudyRun(study, model, detector, chance, options)


def draft_tables(
    stage: Path,
    tasks: Sequence[StudyRun],
    placed: Sequence[PlacedRecording],
    crew: Executor,
    keeping: Callable[[Sequence[StudyRun]], CacheKeys | None],
    progress: Progress,
) -> tuple[dict[str, dict[str, str]], AudioFaults]:
    """Write all but presence into `stage`. Returns each study's meter's lines, and the damage.

    Studies share one pass over the audio, unless they are of different channels.
    """
    measured: dict[str, dict[str, str]] = {}
    flaws = AudioFaults()
    for channel in dict.fromkeys(task.channel for task in tasks):
        own = [task for task in tasks if task.channel == channel]
        measured |= _draft_pass(stage, own, placed, crew, keeping(own), flaws, progress)
    rows = (recording_row(each, flaws) for each in placed)
    write_table(stage / tables.RECORDINGS_FILE, tables.RECORDING_COLUMNS, rows)
    return measured, flaws


def _draft_pass(
    stage: Path,
    tasks: Sequence[StudyRun],
    with_copies: Sequence[PlacedRecording],
    crew: Executor,
    keeping: CacheKeys | None,
    flaws: AudioFaults,
    progress: Progress,
) -> dict[str, dict[str, str]]:
    paths = {name: stage / name for task in tasks for name in table_names(task.study)}
    placed = [each for each in with_copies if not each.copy_of]
    by_name = {each.recording.name: each for each in placed}

    def measuring(stretch: Chunk) -> ReadRequest | None:
        meter, span_s = tasks[stretch.listener].study.meter, (stretch.start_s, stretch.stop_s)
        return meter.order(by_name[stretch.recording.name], *map(ceil, span_s)) if meter else None

    with ExitStack() as stack:
        ledgers, drafts = [], []
        for task in tasks:
            (own := stage / task.study.name).mkdir()
            meter = task.study.meter
            ledgers.append(stack.enter_context(meter.ledger(own, placed)) if meter else None)
            drafts.append(TableWriter(paths, task.study, task.detector, ledgers[-1], flaws, stack))
        party = ChunkProcessor(tuple(task.listener for task in tasks), tasks[0].channel)
        title = f"Listening for {f'{len(tasks)} studies' if tasks[1:] else tasks[0].study.name}"
        recordings = [each.recording for each in placed]
        heard = analyse_recordings(recordings, party, crew, title, progress, keeping, measuring)
        with closing(heard):
            for name, parts in groupby(heard, lambda part: part[0].recording.name):
                for stretch, findings in parts:
                    drafts[stretch.listener].add(by_name[name], findings, stretch.stop_s)
                for draft in drafts:
                    draft.end_file(by_name[name])
        for copy in filter(lambda each: each.copy_of, with_copies):
            for draft in drafts:
                draft.add_copy(copy)
        return {
            task.study.name: ledger.finish() if ledger else {}
            for task, ledger in zip(tasks, ledgers, strict=True)
        }


def describe_study_run(task: StudyRun) -> dict[str, Any]:
    model, soundscape = task.model, task.study.soundscape
    return {
        "options": task.options,
        "threshold": task.detector.threshold,
        "channel": task.channel,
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
