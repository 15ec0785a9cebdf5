"""Inputs for the benchmarks, and the time and memory of a command."""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
import venv
from pathlib import Path
from typing import NamedTuple

import psutil
import soundfile
import soxr

import seapam

PAM = [sys.executable, "-m", "seapam_cli"]


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def write_recording(
    work: Path, minutes: int, rate_hz: int = 96_000, study: str = "manatee"
) -> Path:
    """Simulated sea noise with a study's calls. Ten distinct minutes repeat."""
    path = work / f"{minutes}-minutes-{rate_hz}.wav"
    seapam.simulate(study, work / study, minutes=10, seed=7)
    parts = [
        soxr.resample(*soundfile.read(file, dtype="float32"), rate_hz)
        for file in sorted((work / study / "audio").glob("*.wav"))
    ]
    with soundfile.SoundFile(path, "w", rate_hz, 1, "PCM_16") as file:
        for minute in range(minutes):
            file.write(parts[minute % len(parts)])
    return path


def measure(command: list[object]) -> Cost:
    """Wall time, and the process's resident memory sampled every 20 ms."""
    peak = 0

    def watch() -> None:
        nonlocal peak
        try:
            while not finished.wait(0.02):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        except psutil.NoSuchProcess:
            pass

    with tempfile.TemporaryFile() as log:
        finished, start = threading.Event(), time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        threading.Thread(target=watch).start()
        status, seconds = process.wait(), time.perf_counter() - start
        finished.set()
        if status:
            log.seek(0)
            sys.exit(log.read().decode(errors="replace"))
    return Cost(seconds, peak / 1e6)


def peer_python(folder: Path, requirement: str) -> Path:
    """That of an environment which holds a peer, and nothing of pam."""
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    measure([python, "-m", "pip", "install", requirement])
    return python


def pam_run(audio: Path, work: Path, *options: object, study: str = "manatee") -> Cost:
    """A first run: nothing is kept from an earlier one."""
    results = work / "results"
    shutil.rmtree(results, ignore_errors=True)
    return measure([*PAM, "run", study, "--input", audio, "--output", results, *options])
