"""The time and memory of a command, and an environment for a peer."""

import os
import subprocess
import sys
import tempfile
import threading
import time
import venv
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

PAM = [sys.executable, "-m", "seapam_cli"]
_SAMPLE_S = 0.02
_SAMPLES_PER_SEARCH = 25  # looking for new processes is slow enough to disturb the timing

Talk = Callable[["subprocess.Popen[bytes]", Path], None]
"""Plays the user's part while a command runs. The path holds what the command has printed."""


class Failed(Exception):
    """A command that did not do its work."""


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    cpu_s: float  # 0 on Windows, which does not report it
    printed: str


def measure(command: Sequence[object], talk: Talk | None = None) -> Cost:
    """Wall time, and the resident memory of the process and its children, sampled every 20 ms."""
    words, peaks, finished = list(map(str, command)), [0], threading.Event()
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as file:
        start_s, before_s = time.perf_counter(), _children_cpu_s()
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=file, stderr=file) as process:
            threading.Thread(target=_watch, args=(process.pid, finished, peaks)).start()
            try:
                if talk:
                    talk(process, log)
                process.communicate()
            finally:
                finished.set()
                process.kill()
        seconds, printed = time.perf_counter() - start_s, log.read_text("utf-8", "replace")
    if process.returncode:
        raise Failed(f"{' '.join(words)} ended with status {process.returncode}:\n{printed}")
    return Cost(seconds, max(peaks) / 1e6, _children_cpu_s() - before_s, printed)


@cache
def peer_python(folder: Path, *requirements: str) -> Path:
    """That of an environment which holds a peer, and nothing of pam."""
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    measure([python, "-m", "pip", "install", *requirements])
    return python


def _children_cpu_s() -> float:
    return sum(os.times()[2:4])


def _watch(pid: int, finished: threading.Event, peaks: list[int]) -> None:
    family: list[psutil.Process] = []
    for sample in count():
        if finished.wait(_SAMPLE_S):
            return
        with suppress(psutil.Error):  # one has just ended
            if sample % _SAMPLES_PER_SEARCH == 0:
                family = [psutil.Process(pid)]
                family += family[0].children(recursive=True) if sample else []
            peaks.append(sum(process.memory_info().rss for process in family))
