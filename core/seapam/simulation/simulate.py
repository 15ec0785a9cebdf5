"""`simulate`: labelled audio to try the tool on."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from os import fspath
from pathlib import Path
from traceback import extract_tb
from typing import TYPE_CHECKING

import numpy as np
import soundfile
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.base.errors import UsageError
from seapam.base.frames import read_frame
from seapam.base.outcome import Line, Outcome
from seapam.base.outputs import replacing_files
from seapam.base.parallel import in_order, usable_cores
from seapam.base.phrases import counted
from seapam.base.progress import Progress, Step, silent
from seapam.base.storage import Location, as_path, read_record, write_bytes, write_json, write_table
from seapam.plugins.registry import load_plugins
from seapam.plugins.validation import BadDeclaration
from seapam.simulation.scenes import Scene
from seapam.simulation.sea_sounds import sea_noise
from seapam.spec.calls import Mark
from seapam.spec.study import Study, Synthesiser

if TYPE_CHECKING:
    import pandas as pd

_DRAWS, _FEWEST_DRAWS = 16, 4  # in all, and of each label
_LEAST_IN_BAND = 0.2  # of the energy of the median call: overtones may well lie above the band

_MIN_MINUTES, _MAX_MINUTES = 0.05, 7 * 24 * 60
_LOOKALIKES_PER_MINUTE = 6
_RECORD = "simulation.json"


def tried_calls(study: Study, label: str, rate_hz: int) -> list[Floats]:
    """Simulate a few calls, from seed 0 up, and refuse them if the study could not find them."""
    title, made_by = f"The simulated call {label!r}", study.required_simulator().calls
    draws = max(_DRAWS // len(made_by), _FEWEST_DRAWS)
    calls = [_checked_sound(title, made_by[label], rate_hz, seed) for seed in range(draws)]
    if (longest_s := max(map(len, calls)) / rate_hz) > study.longest_call_s:
        raise BadDeclaration(
            f"{title} lasts {longest_s:.3g} s at {rate_hz} Hz, but longest_call_s is"
            f" {study.longest_call_s}. Raise longest_call_s, or shorten the call. Its number of"
            " samples must follow rate_hz."
        )
    shares, (low_hz, high_hz) = [], study.band_hz
    for call in calls:
        power, hz = np.abs(np.fft.rfft(call)) ** 2, np.fft.rfftfreq(len(call), 1 / rate_hz)
        shares.append(power[(low_hz <= hz) & (hz <= high_hz)].sum() / power.sum())
    if (share := np.median(shares)) < _LEAST_IN_BAND:
        raise BadDeclaration(
            f"{title} has only {share:.0%} of its energy in the band {study.band_hz} Hz. Move the"
            " call or band_hz. Frequencies are in Hz, whatever rate_hz is."
        )
    return calls


def try_lookalikes(study: Study, rate_hz: int) -> None:
    """Simulate each look-alike once, and refuse any that fails."""
    for make in study.required_simulator().lookalikes:
        _checked_sound(f"The look-alike {getattr(make, '__name__', make)}", make, rate_hz, 0)


def _checked_sound(title: str, make: Synthesiser, rate_hz: int, seed: int) -> Floats:
    """Call a study's synthesiser, and raise BadDeclaration unless it returns usable audio."""
    try:
        sound: object = make(np.random.default_rng(seed), rate_hz)
    except Exception as error:
        step = "It is called with a NumPy Generator and a sample rate"
        if inside := extract_tb(error.__traceback__)[1:]:
            step = f"Correct line {inside[0].lineno} of {Path(inside[0].filename).name}"
        cause = f"{type(error).__name__}: {error}".rstrip(". ")
        raise BadDeclaration(f"{title} fails at {rate_hz} Hz: {cause}. {step}.") from error
    if not (isinstance(sound, np.ndarray) and sound.ndim == 1 and sound.dtype.kind == "f"):
        raise BadDeclaration(
            f"{title} is not a NumPy array of floats with one dimension, but {_kind(sound)}."
            " Return only one channel's samples, as floats."
        )
    if not (np.isfinite(sound).all() and sound.any()):
        raise BadDeclaration(
            f"{title} is empty, silent or not finite at {rate_hz} Hz. Check its envelope, and that"
            " its pitch is below half the sample rate."
        )
    return sound


def _kind(sound: object) -> str:
    """What a synthesiser returned, in words."""
    if isinstance(sound, np.ndarray):
        return f"{sound.dtype} of shape {sound.shape}"
    return "None" if sound is None else f"of type {type(sound).__name__}"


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
    if not (simulator := chosen.required_simulator()).scene:
        for label in simulator.calls:
            tried_calls(chosen, label, simulator.rate_hz)
        try_lookalikes(chosen, simulator.rate_hz)
    names = [f"simulated-{chosen.name}-{seed}-{n + 1:04}.wav" for n in range(ceil(minutes))]
    earlier = _earlier_audio(folder)

    def make(index: int) -> tuple[bytes, list[Mark]]:
        scene = simulated_scene(
            np.random.default_rng([seed, index]), chosen, 60 * minutes / len(names)
        )
        scaled = 0.7 * scene.samples / np.abs(scene.samples).max()
        wav = io.BytesIO()  # libsndfile's own error for a full disk does not give the cause
        soundfile.write(wav, scaled, scene.rate_hz, "PCM_16", format="WAV")
        marks = [replace(mark, label=chosen.simulated_label(mark.label)) for mark in scene.marks]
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
    """Whether a file has a name that `simulate` gives, which goes with it to any folder."""
    return bool(re.fullmatch(r"simulated-[\w-]+-\d+-\d{4,}", Path(file).stem))


def _earlier_audio(folder: Path) -> list[str]:
    """The recordings of an earlier simulation. A folder with anyone else's is refused."""
    record, audio, labels = folder / _RECORD, folder / "audio", folder / "labels.csv"
    simulated = set(read_record(record).get("simulated_files", []))
    present = [path for path in audio.glob("*") if not path.name.startswith(".")]
    has_other_audio = any(path.name not in simulated for path in present)
    if has_other_audio or (not simulated and (labels.exists() or record.exists())):
        raise UsageError(
            f"{folder} holds audio or labels that pam did not simulate. Give another folder."
        )
    return [f"audio/{path.name}" for path in present]


def simulated_scene(rng: Generator, study: Study, duration_s: float) -> Scene:
    """A scene of clear, separate calls among look-alikes. There is always a call, if one fits."""
    simulator = study.required_simulator()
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
