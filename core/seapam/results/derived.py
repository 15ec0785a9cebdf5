"""Outputs derived from a run, such as a count: their folder, their stamp, and the run's audio.

An output's record holds `sources`, a stamp of all that it was made from, and `sha256`, its files'
hashes. File dates play no part, since copying a folder changes them.
"""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, TypeVar

from filelock import FileLock, Timeout

from seapam.audio.files import open_recording
from seapam.audio.recording import audio_checksum
from seapam.base.errors import PamError, UnreadableAudio
from seapam.base.outputs import contents, set_aside
from seapam.base.storage import file_hash, move, read_record, write_json
from seapam.plugins.registry import load_plugins
from seapam.results import tables
from seapam.results.folder import Results
from seapam.spec.reader import AudioFile

FORMAT_VERSION = 1
_RECORD = "settings.json"


@contextmanager
def derived_folder(
    results: Results, name: str, settings: dict[str, Any], notes: list[str]
) -> Iterator[Path]:
    """Yield a draft of the results' folder `name`. A file that a person changed is set aside.

    `settings` and `notes` are recorded as they stand at the end.
    """
    folder, draft = results.folder / name, results.folder / ".cache" / "derived" / name
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(draft.with_suffix(".lock"), timeout=0):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            yield draft
            hashes = {path.name: file_hash(path) for path in contents(draft)}
            record = {"format_version": FORMAT_VERSION, **settings, "notes": notes}
            write_json(draft / _RECORD, {**record, "sha256": hashes})
            _clear(results.folder, name, set(hashes), notes)
            folder.mkdir(exist_ok=True)
            for path in contents(draft):
                move(path, folder / path.name)
    except Timeout as error:
        raise PamError(f"Another command is writing to {folder}. Wait for it.") from error


def _clear(root: Path, name: str, coming: set[str], notes: list[str]) -> None:
    """Remove an output's earlier files, and set edited ones aside. Added files stay."""
    written = read_record(root / name / _RECORD).get("sha256", {})
    ours = [path for path in contents(root / name) if path.name in {*written, *coming}]
    if edited := [f"{name}/{p.name}" for p in ours if file_hash(p) != written.get(p.name)]:
        target = set_aside(root, edited)
        notes.append(f"{', '.join(edited)} had been edited. That is not read, and is in {target}.")
    for path in ours:
        if path.name not in coming:
            path.unlink(missing_ok=True)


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
    release recorded none: `tables_agree` then compares the result's own tables with the run's.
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
