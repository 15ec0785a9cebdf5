"""`pam run` beside the limit: at length, on short files, on other audio and with paper recipes."""

import csv
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from measuring import PAM

import seapam
from timing.audio import Audio
from timing.bench import Bench, Cell, Job, TimingTable, about, lines_in
from timing.untrained import untrained

STUDIES = ("manatee", "humpback", "bowhead", "dolphin", "blacksea")
CALIBRATION_DB = 175
LONG, SHORT, TENFOLD, LIMIT = "One file", "3 s files", "Ten such files", "The limit"

_SHAPES: dict[str, dict[str, Any]] = {
    **{f"{khz} kHz": {"rate_hz": 1000 * khz} for khz in (2, 48, 96, 192, 384)},
    "FLAC": {"suffix": "flac"},
    "MP3, 48 kHz": {"suffix": "mp3", "rate_hz": 48_000},
    "4 channels": {"channels": 4, "copies": 1},
    "Quiet": {"calls": "quiet"},
    "Dense with calls": {"calls": "dense"},
}
_PAPER_RECIPES = (
    ("manatee", "paper-cnn"),
    ("humpback", "paper-cnn"),
    ("humpback", "paper-mobilenet"),
    ("bowhead", "paper-cnn"),
    ("dolphin", "paper-mobilenet"),
    ("blacksea", "paper-cnn"),
)


def usual_audio(bench: Bench, study: str) -> Audio:
    return Audio("manatee" if study == "all" else study, bench.scaled(120))


def analysed(results: Path, studies: str, seconds: float) -> str:
    """Every study must have analysed all the audio."""
    detections = 0
    for study in _each(studies):
        with (results / study / "effort.csv").open(encoding="utf-8") as table:
            rows = [row for row in csv.DictReader(table) if row["status"] == "analysed"]
        found_s = sum(float(row["end_s"]) - float(row["start_s"]) for row in rows)
        effort = about("seconds analysed", found_s, seconds)
        detections += lines_in(results / study / "detections.csv") - 1
    return f"{effort}, {detections:,} detections"


def _each(studies: str) -> tuple[str, ...]:
    return STUDIES if studies == "all" else (studies,)


def _run(bench: Bench, studies: str, audio: Audio, repeats: int = 1, recipe: str = "") -> Job:
    folder = audio.folder(bench.work)
    command = [*PAM, "run", studies, "--input", folder, "--output", bench.output]
    command += ["--calibration", CALIBRATION_DB] * ("blacksea" in _each(studies))
    command += ["--model", untrained(bench.work, studies, recipe)] if recipe else []
    return Job(command, lambda _: analysed(bench.output, studies, audio.seconds), folder, repeats)


def _limit(bench: Bench, studies: str, audio: Audio, repeats: int = 1) -> Job:
    chosen, folder = seapam.load_plugins().studies(_each(studies)), audio.folder(bench.work)
    rates_hz = {study.recipe(None).featuriser.rate_hz for study in chosen}
    command = [sys.executable, Path(__file__).with_name("limit.py"), folder, *rates_hz]
    return Job(command, lambda s: about("seconds read", float(s), audio.seconds), folder, repeats)


def _headline(bench: Bench) -> Iterator[Cell]:
    for name in (*STUDIES, "all"):
        audio, repeats = usual_audio(bench, name), 1 if name == "all" else bench.repeats
        yield Cell(name, LONG, partial(_run, bench, name, audio, repeats))
        yield Cell(name, LIMIT, partial(_limit, bench, name, audio, repeats))
        if name != "all":
            yield Cell(name, SHORT, partial(_run, bench, name, replace(audio, file_s=3), repeats))
            yield Cell(name, TENFOLD, partial(_run, bench, name, replace(audio, copies=10)))


def _shapes(bench: Bench) -> Iterator[Cell]:
    for name, changes in _SHAPES.items():
        shaped = replace(Audio("manatee", bench.scaled(5), copies=4), **changes)
        for study in seapam.load_plugins().studies(STUDIES):
            audio = replace(shaped, study=study.name)
            # A soundscape has no calls to crowd together.
            if audio.rate_hz >= study.min_rate_hz and (audio.calls != "dense" or not study.meter):
                yield Cell(name, study.name, partial(_run, bench, study.name, audio))
        if shaped.calls == "usual" and shaped.rate_hz > 2000:
            yield Cell(name, f"{LIMIT}, manatee", partial(_limit, bench, "manatee", shaped))


def _recipes(bench: Bench) -> Iterator[Cell]:
    for study, recipe in _PAPER_RECIPES:
        audio = Audio(study, bench.scaled(10))
        yield Cell(f"{study} `{recipe}`", "Paper", partial(_run, bench, study, audio, 1, recipe))
        yield Cell(f"{study} `{recipe}`", "`default`", partial(_run, bench, study, audio))


RUN = TimingTable(
    "run",
    "`pam run` on two hours of 96 kHz 16-bit mono WAV with the study's own sounds: as one file, as"
    " 2,400 files, and as ten hard links to the one file under later times. `all` is every study in"
    " one pass, on the manatee's audio. That and the ten links are timed once, and the rest are"
    " medians of `--repeats` runs, three by default."
    " The limit is a process that only reads the one file with soundfile and resamples it with"
    " soxr HQ to the study's rate, on every core.",
    _headline,
    {"One file ÷ limit": (LONG, LIMIT)},
)
SHAPES = TimingTable(
    "shapes",
    "`pam run` on four hard links to a file of five minutes, or on one file of four channels. It is"
    " 96 kHz 16-bit mono WAV but for what the row names. A study is left out where the rate is too"
    " low for it.",
    _shapes,
)
RECIPES = TimingTable(
    "recipes",
    "`pam run` on ten minutes of 96 kHz WAV. The papers' networks have untrained weights, which"
    " take as long as trained ones. The dolphin's types each whistle that the starter finds.",
    _recipes,
    {"Ratio": ("Paper", "`default`")},
)
