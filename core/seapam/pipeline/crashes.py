"""Files that bring the whole process down, as a fault in a decoder's native code can.

Each thread writes down what it is reading. After a sudden end, the next run tries those
parts of files in a separate process, and leaves out the files that kill it too.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from io import FileIO
from pathlib import Path

from seapam.audio.files import open_recording
from seapam.audio.recording import audio_checksum
from seapam.base.errors import UnreadableAudio
from seapam.base.storage import digest, read_record, write_json
from seapam.plugins.registry import load_plugins

_BEGUN, _SURVIVED = "<begun>", "<survived>"
_PROBE = "from seapam.pipeline.crashes import probe; probe()"


class CrashWatch:
    """Notes on disk what each thread is reading. Without a folder, it notes nothing."""

    def __init__(self, folder: Path | None = None, crashing: dict[str, str] | None = None) -> None:
        self._folder, self._crashing = folder, crashing or {}
        self._notes: dict[int, FileIO] = {}

    @contextmanager
    def reading(self, path: Path, start_s: float = 0, stop_s: float = 0) -> Iterator[None]:
        if str(path) in self._crashing and self._crashing[str(path)] == _state(path):
            raise UnreadableAudio("reading it crashes the decoder; convert it with another tool")
        self._note(json.dumps([str(path), start_s, stop_s]))
        try:
            yield
        finally:
            self._note("")

    def close(self) -> None:
        for note in self._notes.values():
            note.close()

    def _note(self, line: str) -> None:
        if self._folder:
            thread = threading.get_ident()
            if thread not in self._notes:
                self._notes[thread] = FileIO(self._folder / f"{thread}.reading", "w")
            self._notes[thread].seek(0)
            self._notes[thread].write(f"{line}\n".encode())


@contextmanager
def watching(folder: Path, software: object) -> Iterator[CrashWatch]:
    """A watch that knows which files crashed earlier runs with the same `software`."""
    record = folder / f"crashes-{digest(software)}.json"
    crashing = read_record(record)
    for note in folder.glob("*.reading"):
        with suppress(ValueError, OSError):  # nothing was being read, or the file has gone
            line = note.read_text("ascii").partition("\n")[0]
            path = Path(json.loads(line)[0])
            if _crashes(line):
                crashing[str(path)] = _state(path)
                write_json(record, crashing)
        note.unlink()
    with closing(CrashWatch(folder, crashing)) as watch:
        yield watch


def probe() -> None:
    """Read the part of a file that standard input names."""
    path, start_s, stop_s = json.load(sys.stdin)
    readers = load_plugins().readers
    print(_BEGUN, flush=True)
    with suppress(Exception), ExitStack() as stack:
        audio = stack.enter_context(closing(open_recording(Path(path), readers)))
        audio_checksum(audio)
        rate_hz, samples = audio.header.rate_hz, audio.header.samples
        for start in range(int(start_s * rate_hz), min(int(stop_s * rate_hz), samples), rate_hz):
            audio.read(start, min(start + rate_hz, samples))
    print(_SURVIVED, flush=True)


def _crashes(note: str) -> bool:
    """Whether reading the part of a file that a note names kills a fresh process."""
    command = [sys.executable, "-P", "-c", _PROBE]
    said = subprocess.run(command, input=note.encode(), capture_output=True).stdout
    return _BEGUN.encode() in said and _SURVIVED.encode() not in said


def _state(path: Path) -> str:
    facts = path.stat()
    return f"{facts.st_size} {facts.st_mtime_ns}"
