"""Going back from a results folder to the audio that it was made from."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby
from typing import Protocol, TypeVar

from seapam.audio.files import open_recording
from seapam.audio.fingerprint import audio_checksum
from seapam.audio.reader import AudioFile
from seapam.errors import UnreadableAudio
from seapam.plugins.registry import load_plugins
from seapam.results import tables
from seapam.results.folder import Results


class InFile(Protocol):
    @property
    def file(self) -> str: ...


Item = TypeVar("Item", bound=InFile)


def with_audio(results: Results, items: Sequence[Item]) -> Iterator[tuple[Item, AudioFile | None]]:
    """Each item with its open recording, or None if that is gone or is not the one analysed."""
    readers, files = load_plugins().readers, {item.file for item in items}
    recordings = results.rows(tables.RECORDINGS_FILE) if items else ()
    analysed = {row["file"]: row for row in recordings if row["file"] in files}
    for file, in_file in groupby(items, lambda item: item.file):
        try:
            audio = open_recording(results.path_of(file), readers)
        except UnreadableAudio:
            yield from ((item, None) for item in in_file)
            continue
        with closing(audio):
            row, header = analysed[file], audio.header
            is_same = (
                abs(header.duration_s - float(row["duration_s"])) < 1e-3
                and header.rate_hz == int(row["sample_rate"])
                and header.channels == int(row["channels"])
                and row.get("audio_checksum") in (None, audio_checksum(audio))
            )
            yield from ((item, audio if is_same else None) for item in in_file)
