"""Writing files atomically, reading pam's own tables, and cached values with checksums."""

import csv
import errno
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice, pairwise, repeat, zip_longest
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from seapam.base.errors import DiskFull, PamError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a cell that starts with one of these."""


_CHECKSUM_BYTES = 8

Location = str | PathLike[str]


def as_path(location: Location) -> Path:
    """The location as a Path, with `~` expanded."""
    return Path(location).expanduser()


def as_paths(locations: Location | Iterable[Location]) -> list[Path]:
    """One location or several, as a list of Paths."""
    return list(map(as_path, [locations] if isinstance(locations, str | PathLike) else locations))


def read_record(path: Path) -> dict[str, Any]:
    """A JSON object that pam wrote, or an empty one if it is not there or is damaged."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def move(source: Path, target: Path) -> None:
    """Move a file over `target`, with a clear error if another program has either open."""
    try:
        source.replace(target)
    except PermissionError as error:
        held = target if target.exists() else source
        raise PamError(
            f"{held} cannot be replaced. If another program has it open, close it and run the"
            " command again."
        ) from error


def digest(content: object) -> str:
    """A short hash of anything that JSON can hold, for use as a cache key."""
    return hashlib.blake2b(json.dumps(content).encode(), digest_size=16).hexdigest()


def file_hash(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def disk_full(place: Location) -> DiskFull:
    """The error to raise when the disk that holds `place` is full."""
    return DiskFull(
        f"The disk that holds {place} is full. Make room, and run the command again to carry on."
    )


@contextmanager
def writing_to(place: Location) -> Iterator[None]:
    """Turn the system's errors for a full disk, which name no file, into one that names `place`."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(place) from error
        if error.errno == errno.EFBIG:
            raise DiskFull(
                f"A file in {place} is too large: its disk is full, or a quota or a format such as"
                " FAT32 limits the size of files. Make room, or use another disk."
            ) from error
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path. The draft takes the place of `path` if all goes well."""
    draft = path.with_name(f".{path.name}.draft")
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            move(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically, creating its folder if needed."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically."""
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_json(path: Path, content: Any) -> None:
    """Write an indented JSON file atomically. NaN and infinity are refused."""
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


class RowWriter:
    """A writer of CSV rows that escapes formulas. Call it with a row's cells."""

    def __init__(self, file: TextIO) -> None:
        self._writer = csv.writer(file)

    def __call__(self, row: Iterable[Any]) -> None:
        self._writer.writerow(as_text(row))

    def series(self, first: Iterable[Any], *numbers: Iterable[float]) -> None:
        """Write many rows that start with the cells `first`, and go on with these columns."""
        self._writer.writerows(zip(*map(repeat, as_text(first)), *numbers, strict=False))


def as_text(row: Iterable[Any]) -> list[Any]:
    """The row, with a quote before each cell that a spreadsheet would run as a formula."""
    return [
        f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
        for cell in row
    ]


def unescaped(cell: str) -> str:
    """A cell's text, without the quote that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[RowWriter]:
    """Write a CSV header, and yield a row writer. It is not atomic: `path` should be a draft."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerow(columns)
        yield RowWriter(file)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a CSV table atomically."""
    with replacing(path) as draft, table_writer(draft, columns) as add:
        for row in rows:
            add(row)


def read_rows(path: Path, only: Iterable[int] | None = None) -> Iterator[dict[str, str]]:
    """The rows of a CSV table that a program wrote. `only` picks rows by rising index from 0."""
    with open_table(path) as (header, file):
        rows = _rows(file)
        if only is not None:
            skips = (place - before - 1 for before, place in pairwise(chain([-1], only)))
            rows = chain.from_iterable(map(partial(_row_after, rows), skips))
        yield from map(dict, map(zip_longest, repeat(header), rows))


def read_cells(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Two or more columns of each row of such a table, in 60% of the time of `read_rows`."""
    with open_table(path) as (header, file):
        yield from map(itemgetter(*map(header.index, columns)), _rows(file))


@contextmanager
def open_table(path: Path) -> Iterator[tuple[list[str], TextIO]]:
    """Open a CSV table that pam or a plugin wrote. Yields its header, and the file after that.

    Every reader of such tables starts here, and each is kept for a reason:

    - `read_rows` and `read_cells` give text a row at a time, so memory does not grow with a table.
    - `frames.read_columns` gives arrays, for the detections that every run counts.
    - `frames.read_frame` gives the DataFrames of the Python API.
    """
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        yield next(_rows(file), []), file


def _rows(file: TextIO) -> Iterator[list[str]]:
    """The rows of a CSV file that are not blank."""
    return filter(None, csv.reader(file))


def _row_after(rows: Iterator[list[str]], skipped: int) -> Iterator[list[str]]:
    """The one row that follows the next `skipped` rows, if there is one."""
    return islice(rows, skipped, skipped + 1)


def with_checksum(name: str, content: bytes) -> bytes:
    """The content, after a checksum of it and of the name that it is stored under."""
    checksum = zlib.crc32(content, zlib.crc32(name.encode()))
    return f"{checksum:08x}".encode() + content


def verified(name: str, stored: bytes) -> bytes | None:
    """The content that `with_checksum` was given, or None if it is damaged."""
    content = stored[_CHECKSUM_BYTES:]
    return content if with_checksum(name, content) == stored else None


def save_bytes(path: Path, content: bytes) -> None:
    """Cache bytes in a file, with a checksum."""
    write_bytes(path, with_checksum(path.name, content))


def load_bytes(path: Path) -> bytes | None:
    """What `save_bytes` wrote, or None if it is missing or damaged."""
    try:
        return verified(path.name, path.read_bytes())
    except OSError:
        return None


def save(path: Path, value: Any) -> None:
    """Cache anything that JSON can hold."""
    save_bytes(path, json.dumps(value).encode())


def load(path: Path) -> Any:
    """What `save` wrote, or None if it is missing or damaged."""
    content = load_bytes(path)
    return None if content is None else json.loads(content)
