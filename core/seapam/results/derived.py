"""Outputs derived from a run, such as a count: their folder, their stamp, and the run's audio.

An output's record holds `sources`, a stamp of all that it was made from, and `sha256`, its files'
hashes. File dates play no part, since copying a folder changes them.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, TypeVar

from seapam.audio.files import open_recording
from seapam.audio.recording import audio_checksum
from seapam.base.errors import UnreadableAudio
from seapam.base.outputs import (
    WORK_FOLDER,
    contents,
    drafting,
    edited_files,
    file_hashes,
    locked,
    replace_together,
    set_aside,
)
from seapam.base.storage import file_hash, read_record, write_json
from seapam.plugins.registry import load_plugins
from seapam.results import tables
from seapam.results.folder import Results
from seapam.spec.reader import AudioFile

FORMAT_VERSION = 1
RECORD = "settings.json"


@contextmanager
def derived_folder(
    results: Results, name: str, settings: dict[str, Any], notes: list[str], record: str = RECORD
) -> Iterator[Path]:
    """Yield a folder for drafts, which replace this output's files in the results' folder `name`.

    A file that a person changed is set aside, with a note. Other files in the folder stay.
    `settings` and `notes` are written to the file `record` as they stand at the end.
    """
    folder, work = results.folder / name, results.folder / WORK_FOLDER / "derived" / name
    busy = f"Another command is writing to {folder}. Wait for it."
    with (
        locked(work / f"{record}.lock", busy),
        drafting(work / f"{record}.drafts", folder) as drafts,
    ):
        yield drafts
        hashes, written = file_hashes(drafts), read_record(folder / record).get("sha256", {})
        content = {"format_version": FORMAT_VERSION, **settings, "notes": notes, "sha256": hashes}
        write_json(drafts / record, content)
        earlier = [path.name for path in contents(folder) if path.name in written]
        names = sorted({*earlier, *hashes})
        if edited := [f"{name}/{each}" for each in edited_files(folder, names, written)]:
            target = set_aside(results.folder, edited)
            # The first release recorded no hashes for some outputs.
            doubt = "had been edited" if written else "may have been edited"
            notes.append(f"{', '.join(edited)} {doubt}. That is not read, and is in {target}.")
        replace_together(folder, drafts, [*names, record])


def stamp(items: Iterable[object]) -> str:
    """A short name for these items in this order. Each is anything that JSON can hold."""
    summary = hashlib.blake2b(digest_size=16)
    for item in items:
        summary.update(f"{json.dumps(item)}\n".encode())
    return summary.hexdigest()


def why_outdated(
    record: Mapping[str, Any],
    command: str,
    sources: str,
    tables_agree: Callable[[], bool],
    shown: Iterable[Path] = (),
) -> str:
    """What the report says in place of a result that is no longer true, or nothing if it is.

    `command` makes the result, and `sources` is the stamp that it would record now. The first
    release recorded none: `tables_agree` then compares the result's tables with the run's.
    `shown` are the files that the report would take from it.
    """
    advice = f"so it is left out. Run `{command}` again."
    hashes = record.get("sha256", {})
    for path in shown:
        if path.name in hashes and not (path.is_file() and file_hash(path) == hashes[path.name]):
            return f"{path.name} has been edited or removed, {advice}"
    if "sources" in record:
        is_current = record["sources"] == sources
    else:
        try:
            is_current = tables_agree()
        except (OSError, LookupError, TypeError, ValueError):
            return f"Its tables have been edited or removed, {advice}"
    return "" if is_current else f"What this was made from has changed since, {advice}"


class InFile(Protocol):
    """Anything that names one of the run's recordings."""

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
