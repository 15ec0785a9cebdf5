"""`detect`: a study on an array. The array is analysed just as `run` analyses a file."""

import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from seapam.audio.files import Input
from seapam.audio.memory import InMemory
from seapam.audio.recording import Recording
from seapam.base.errors import PamError, UsageError
from seapam.base.frames import read_frame
from seapam.base.parallel import usable_cores
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, read_rows
from seapam.deployments.placing import DeploymentInfo, place
from seapam.models.folder import load_model
from seapam.pipeline.executors import ThreadExecutor
from seapam.pipeline.study_runs import (
    check_channel,
    check_options,
    describe_study_run,
    draft_tables,
    make_study_run,
)
from seapam.plugins.registry import load_plugins
from seapam.results import tables
from seapam.results.refreshing import draft_reviewed
from seapam.spec.calibration import Calibration
from seapam.spec.reader import Reader
from seapam.spec.study import Study

if TYPE_CHECKING:
    import pandas as pd

_NAME = "array"


def detect(
    study: str,
    samples: ArrayLike,
    rate_hz: float,
    *,
    model: Location | None = None,
    threshold: float | None = None,
    channel: int | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> "pd.DataFrame":
    """The detections that `run` would give for this audio as a file. See it for the options.

    `samples` is (samples,) or (samples, channels), of floats or integer PCM. The columns are
    `channel`, `start_s`, `end_s`, `low_hz`, `high_hz`, `label`, `score` and the study's own.
    What cannot be listened to, such as digital silence or NaN, gives a warning, and is an error
    if it is all there is.
    """
    chosen = replace(load_plugins().with_models(model).study(study), meter=None)
    with TemporaryDirectory() as scratch:
        folder = analyse_samples(
            *(chosen, samples, rate_hz, Path(scratch)),
            model=model,
            threshold=threshold,
            channel=channel,
            workers=workers,
            progress=progress,
        )
        found = read_frame(folder / tables.DETECTIONS_FILE)
    return found.drop(columns=["file", "start_time", "time_uncertainty_s"])


def analyse_samples(
    study: Study,
    samples: ArrayLike,
    rate_hz: float,
    folder: Path,
    *,
    model: Location | None = None,
    threshold: float | None = None,
    channel: int | None = None,
    calibration: Calibration | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Path:
    """Write an array's tables, and its meter's files, under an empty folder. Returns theirs."""
    check_options(channel, workers)
    audio = InMemory(samples, rate_hz)
    recording = Recording(_NAME, folder / _NAME / _NAME, audio.header, "")
    check_channel(channel, [recording])
    is_too_slow = audio.header.rate_hz < study.min_rate_hz
    if is_too_slow and not study.meter:  # a meter works at any rate
        raise UsageError(study.too_slow(audio.header.rate_hz))
    options = {"threshold": threshold, "channel": channel}
    study_run = make_study_run(study, load_model(model, study, load_plugins()), options)
    drive = place([recording], [Input(folder / _NAME, "")], DeploymentInfo(calibration=calibration))
    executor = ThreadExecutor(workers or usable_cores(), [Reader(_NAME, open=lambda _: audio)])
    draft_tables(folder, [study_run], drive.placed, executor, lambda _: None, progress)
    if lost := _lost_effort(folder / study.name / tables.EFFORT_FILE, may_be_all=is_too_slow):
        _warn(f"Not listened to: {lost}.")
    if study.meter and study.meter.call_tables:
        draft_reviewed(folder, study.name, describe_study_run(study_run))
    unheard = [each for each in study_run.detector.labels if not study.task.can_hear(each, rate_hz)]
    if unheard and not is_too_slow:
        _warn(f"Audio at {audio.header.rate_hz} Hz cannot show: {', '.join(unheard)}.")
    return folder / study.name


def _lost_effort(effort: Path, may_be_all: bool) -> str:
    """In words, the audio that was not analysed, as `detect` returns no table of effort."""
    lost_s: dict[tuple[str, str], float] = defaultdict(float)
    rows = list(read_rows(effort))
    for row in rows:
        if row["status"] == tables.FAILED:
            raise PamError(f"From {row['start_s']} s, {row['message']}")
        if row["status"] != tables.ANALYSED:
            lost_s[row["channel"], row["message"]] += float(row["end_s"]) - float(row["start_s"])
    lost = "; ".join(f"{s:.3g} s of channel {n}: {why}" for (n, why), s in lost_s.items())
    if not may_be_all and all(row["status"] != tables.ANALYSED for row in rows):
        raise UsageError(f"None of the audio can be listened to ({lost}).")
    return lost


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)  # the line that called `detect` or its like
