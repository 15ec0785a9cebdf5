"""`simulate`: labelled audio to try the tool on."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile
from numpy.random import Generator

from seapam.analysis.workers import in_order, usable_cores
from seapam.calls import Mark
from seapam.errors import UsageError
from seapam.frames import read_frame
from seapam.outcome import Line, Outcome
from seapam.outputs import replacing_files
from seapam.phrases import counted
from seapam.plugins.registry import load_plugins
from seapam.progress import Progress, Step, silent
from seapam.sounds.scenes import Scene
from seapam.sounds.sea_sounds import sea_noise
from seapam.storage import Location, as_path, read_record, write_bytes, write_json, write_table
from seapam.study import Study
from seapam.training.synthesisers import tried_calls, try_lookalikes

if TYPE_CHECKING:
    import pandas as pd

_MIN_MINUTES, _MAX_MINUTES = 0.05, 7 * 24 * 60
_LOOKALIKES_PER_MINUTE = 6
_RECORD = "simulation.json"


@dataclass(frozen=True, repr=False)
class Simulation(Outcome):
    """What `simulate` wrote. It can be given as the `inputs` of another call."""

    folder: Path
    marks: dict[str, list[Mark]]  # by file

    def __fspath__(self) -> str:
        return str(self.folder / "audio")

    def labels(self) -> "pd.DataFrame":
        """Every simulated call."""
        return read_frame(self.folder / "labels.csv")

    def lines(self) -> Iterator[Line]:
        calls = counted(sum(map(len, self.marks.values())), "call")
        yield "Simulated", f"{calls} in {counted(len(self.marks), 'file')}"
        yield "Audio", fspath(self)
        yield "Labels", str(self.folder / "labels.csv")


def simulate(
    study: str,
    output: Location,
    *,
    minutes: float = 5,
    seed: int = 0,
    progress: Progress = silent,
) -> Simulation:
    """Write simulated recordings into `audio/` under `output`, and their calls in `labels.csv`."""
    chosen, folder = load_plugins().study(study), as_path(output)
    if not _MIN_MINUTES <= minutes <= _MAX_MINUTES:
        raise UsageError(f"Minutes must be from {_MIN_MINUTES} to {_MAX_MINUTES}, not {minutes}.")
    if seed < 0:
        raise UsageError(f"The seed cannot be negative, as {seed} is.")
    if not chosen.simulator.scene:
        for label in chosen.simulator.calls:
            tried_calls(chosen, label, chosen.simulator.rate_hz)
        try_lookalikes(chosen, chosen.simulator.rate_hz)
    names = [f"simulated-{chosen.name}-{seed}-{n + 1:04}.wav" for n in range(ceil(minutes))]
    earlier = _earlier_audio(folder)

    def make(index: int) -> tuple[bytes, list[Mark]]:
        scene = simulated_scene(
            np.random.default_rng([seed, index]), chosen, 60 * minutes / len(names)
        )
        scaled = 0.7 * scene.samples / np.abs(scene.samples).max()
        wav = io.BytesIO()  # libsndfile's own error for a full disk does not give the cause
        soundfile.write(wav, scaled, scene.rate_hz, "PCM_16", format="WAV")
        marks = scene.marks
        if chosen.unproven:
            marks = [replace(mark, label=chosen.unproven.label) for mark in marks]
        return wav.getvalue(), marks

    calls = {}
    with replacing_files(folder, [*earlier, "labels.csv", _RECORD]) as drafts:
        made = in_order(make, range(len(names)), usable_cores())
        for name, (wav, marks) in zip(names, made, strict=True):
            write_bytes(drafts / "audio" / name, wav)
            calls[name] = marks
            progress(Step("Simulating", len(calls), len(names)))
        rows = (
            (name, round(mark.start_s, 3), round(mark.end_s, 3), mark.label)
            for name, marks in calls.items()
            for mark in marks
        )
        write_table(drafts / "labels.csv", ("file", "start_s", "end_s", "label"), rows)
        write_json(drafts / _RECORD, {"study": chosen.name, "seed": seed, "simulated_files": names})
    return Simulation(folder, calls)


def is_simulated(file: str) -> bool:
    """By the name that `simulate` gave it, which goes with it to any folder."""
    return bool(re.fullmatch(r"simulated-[\w-]+-\d+-\d{4,}", Path(file).stem))


def _earlier_audio(folder: Path) -> list[str]:
    """The recordings of an earlier simulation. A folder with anyone else's is refused."""
    record, audio, labels = folder / _RECORD, folder / "audio", folder / "labels.csv"
    own = set(read_record(record).get("simulated_files", []))
    present = [path for path in audio.glob("*") if not path.name.startswith(".")]
    if any(path.name not in own for path in present) or (
        not own and (labels.exists() or record.exists())
    ):
        raise UsageError(
            f"{folder} holds audio or labels that pam did not simulate. Give another folder."
        )
    return [f"audio/{path.name}" for path in present]


def simulated_scene(rng: Generator, study: Study, duration_s: float) -> Scene:
    """Clear calls that do not overlap, among look-alikes. There is always a call, if one fits."""
    simulator = study.simulator
    if simulator.scene:
        return simulator.scene(rng, duration_s)
    rate_hz = simulator.rate_hz
    scene = Scene(sea_noise(rng, round(duration_s * rate_hz), rate_hz), rate_hz, study.band_hz)
    for _ in range(rng.poisson(_LOOKALIKES_PER_MINUTE * duration_s / 60)):
        sound = simulator.some_lookalike(rng)(rng, rate_hz)
        scene.add_other(rng, sound, rng.uniform(0, duration_s), rng.uniform(10, 25))
    spacing_s = 60 / simulator.calls_per_minute
    start_s = rng.uniform(0.1, 0.5) * min(spacing_s, duration_s)
    while True:
        label, call = simulator.some_call(rng, rate_hz)
        length_s = len(call) / rate_hz
        if start_s + length_s > duration_s:
            return scene
        end_s = scene.add_call(rng, call, label, start_s, rng.uniform(18, 32))
        start_s = end_s + length_s + rng.exponential(max(spacing_s - 2 * length_s, 0))
