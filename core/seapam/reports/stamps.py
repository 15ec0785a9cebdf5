"""Telling by content whether something made from a run, such as a count, is still true.

Its record holds `sources`, a stamp of all that it was made from, and `sha256`, its files' hashes.
File dates play no part, since copying a folder changes them.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from seapam.storage import file_hash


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
