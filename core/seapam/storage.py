"""Writing files so that a reader finds the old content or the new, never part of one."""

import csv
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from seapam.errors import PamError

Location = str | PathLike[str]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a cell that starts with one of these."""


def as_paths(locations: Location | Iterable[Location]) -> list[Path]:
    several = [locations] if isinstance(locations, str | PathLike) else locations
    return [Path(location).expanduser() for location in several]


def digest(content: object) -> str:
    """A short name for anything that JSON can hold, to store what depends on it under."""
    return hashlib.blake2b(json.dumps(content).encode(), digest_size=16).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path. The draft takes the place of `path` if all goes well."""
    draft = path.with_name(f".{path.name}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        try:
            draft.replace(path)
        except PermissionError as error:
            raise PamError(
                f"{path} cannot be replaced. If another program has it open, close it and run"
                " the command again."
            ) from error
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Iterable[Any]], None]]:
    """Yield a function that adds one row to a CSV table."""
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(columns)

        def add(row: Iterable[Any]) -> None:
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
                for cell in row
            )

        yield add


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with table_writer(path, columns) as add:
        for row in rows:
            add(row)


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    """The rows of a CSV table that a program wrote."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        yield from csv.DictReader(file)
