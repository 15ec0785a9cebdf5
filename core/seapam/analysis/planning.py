"""What there is to listen to: every file's header, and the stretches that it is cut into."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from seapam.analysis.workers import in_order
from seapam.audio.files import open_recording
from seapam.audio.reader import Header, Reader
from seapam.errors import UnreadableAudio
from seapam.progress import Progress, Step

BLOCK_S = 60
"""Long enough that the context around it costs little, short enough to share one file out."""

_MIN_BLOCK_S = 10
_CHANNEL_SECONDS_PER_BLOCK = 480


@dataclass(frozen=True)
class Recording:
    name: str
    path: Path
    header: Header | None  # None if it cannot be opened
    problem: str  # why it cannot be opened, or what its header shows to be missing
    identity: tuple[str, int, int] | None = None  # changes when the file does

    def stretches(self) -> list[tuple[int, int]]:
        """Start and stop in whole seconds. They depend on the file alone, never on the workers."""
        if self.header is None:
            return []
        length_s = min(
            BLOCK_S, max(_MIN_BLOCK_S, _CHANNEL_SECONDS_PER_BLOCK // self.header.channels)
        )
        starts_s = range(0, ceil(self.header.duration_s), length_s)
        return [(start_s, start_s + length_s) for start_s in starts_s]


def survey(
    files: dict[str, Path], readers: Sequence[Reader], workers: int, progress: Progress
) -> list[Recording]:
    def describe(name: str) -> Recording:
        path = files[name]
        try:
            with closing(open_recording(path, readers)) as audio:
                status = path.stat()
                identity = (str(path), status.st_size, status.st_mtime_ns)
                return Recording(name, path, audio.header, audio.header.damage, identity)
        except (UnreadableAudio, OSError) as error:
            return Recording(name, path, None, str(error))

    recordings = []
    for recording in in_order(describe, files, workers):
        recordings.append(recording)
        progress(Step("Reading headers", len(recordings), len(files)))
    return recordings
