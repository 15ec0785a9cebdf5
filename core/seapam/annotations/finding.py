"""Finding label tables, and telling them from the other files that lie beside audio."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from seapam.annotations.catalogue import Catalogue
from seapam.annotations.recognition import (
    LabelSheet,
    find_sheet,
    is_detections,
    never_labels,
    starts_with_numbers,
)
from seapam.annotations.tables import LabelTable, read_label_table
from seapam.base.errors import UsageError
from seapam.results.tables import RUN_FILE
from seapam.tables.grids import one_sheet
from seapam.tables.label_columns import columns_of
from seapam.tables.pages import WORKBOOK_SUFFIXES, is_workbook, read_pages
from seapam.tables.values import seconds

_SUFFIXES = (".txt", ".csv", ".tsv", *WORKBOOK_SUFFIXES)

# A model's own findings must never come back as the truth unless somebody asks for that.
_OUTPUT_RECORDS = {RUN_FILE, "metrics.json", "model.json", ".cache"}
_TABLE_NAME = re.compile(r"\.selections\.txt$|^(labels|annotations)\.([ct]sv|xls[xm]?|ods)$", re.I)


class TableOrigin(Enum):
    """How a table was found, which decides how strictly it is treated."""

    NAMED = auto()
    SEARCHED = auto()  # in a folder that was given
    NEIGHBOUR = auto()  # near an input, so perhaps about other recordings altogether


class EmptyTable(UsageError):
    """A table of 0 bytes, as a failed copy leaves. It is no evidence that anyone listened."""


def given_tables(labels: Sequence[Path], audio_folders: set[Path]) -> dict[Path, TableOrigin]:
    """The possible tables among the files and folders that were given with --labels."""
    found: dict[Path, TableOrigin] = {}
    for given in labels:
        path = Path(os.path.normpath(given.absolute()))
        if not path.exists():
            raise UsageError(f"The labels {given} do not exist.")
        if path.is_dir():
            for table in _search(path, audio_folders):
                found.setdefault(table, TableOrigin.SEARCHED)
        else:
            found[path] = TableOrigin.NAMED
    return found


def tables_beside(inputs: Sequence[Path], audio_folders: set[Path]) -> dict[Path, TableOrigin]:
    """The possible tables in and beside the inputs, for when no labels were given."""
    folders = [path for path in inputs if path.is_dir()]
    parents = dict.fromkeys(path.parent for path in inputs if not path.is_dir())
    near = [path for parent in parents for path in _table_files(parent, _listing(parent))]
    near += [
        folder.parent / "labels.csv"
        for folder in (*folders, *parents)
        if folder.name == "audio" and (folder.parent / "labels.csv").is_file()
    ]
    inside = (path for folder in folders for path in _search(folder, audio_folders))
    return dict.fromkeys(near, TableOrigin.NEIGHBOUR) | dict.fromkeys(inside, TableOrigin.SEARCHED)


def folders_near(inputs: Sequence[Path], tables: Sequence[Path]) -> set[Path]:
    """The folders that would hold the rest of a data set, if the inputs are only a part."""
    holders = {table.parent for table in tables}
    above = {folder for holder in holders for folder in (holder, holder.parent)}
    parents = {path.parent for path in inputs}
    shared = parents & above
    siblings = {parent / name for parent in shared for name in _listing(parent)}
    files_in = {path.parent for path in inputs if not path.is_dir()}
    return {*holders, *(holder / "audio" for holder in holders), *files_in, *siblings}


def open_table(
    path: Path, origin: TableOrigin, catalogue: Catalogue, label_column: str | None
) -> LabelTable | None:
    """Read a label table, or return None for another kind of file.

    A file that is a label table and cannot be read is an error.
    """
    owner = catalogue.owner(path)
    is_given = origin is TableOrigin.NAMED
    says_labels = bool(_TABLE_NAME.search(path.name) or (owner and owner.says_labels))
    shares_name = owner is not None and not owner.addition
    try:
        return _open_table(path, is_given, says_labels, shares_name, label_column)
    except UsageError:
        if origin is TableOrigin.NEIGHBOUR and owner and not catalogue.owned(owner, path):
            return None
        raise


def _open_table(
    path: Path, is_given: bool, says_labels: bool, shares_name: bool, label_column: str | None
) -> LabelTable | None:
    """Judge a file by its first lines, and read it in full if it is a label table.

    The flags say that the user named the file, that its name says it holds labels, and that it
    has exactly a recording's stem.
    """
    is_expected = is_given or says_labels or shares_name
    try:
        heads = [page for page in read_pages(path, head_only=True) if page.opening]
    except UsageError:
        if is_workbook(path) and not is_expected:
            return None
        raise
    if not heads and is_expected and not path.stat().st_size:
        raise EmptyTable(f"{path} has 0 bytes.")
    if not heads:
        return LabelTable(path, {"": []}) if is_expected else None
    if sheets := [sheet for page in heads if (sheet := find_sheet(page, label_column))]:
        if not is_given:
            sheets = [s for s in sheets if not is_detections(s) and not never_labels(s)]
        elif all(map(never_labels, sheets)):
            raise UsageError(
                f"{path} is pam's list of {never_labels(sheets[0])}, not a table of labels. Add"
                " any calls that it shows you to your own tables, and give those."
            )
        sheets = list(filter(_is_evident, sheets)) or (sheets if is_expected else [])
        return _read(sheets, label_column) if sheets else None
    if is_expected:
        heads[0].check_text()
    # Some recorders write their settings to a text file with the recording's name.
    has_numbers = any(map(starts_with_numbers, heads[0].lines[:5]))
    if is_given or says_labels or (shares_name and has_numbers):
        raise UsageError(
            f"{path} is not a Raven table, Audacity labels or a table of labels. It starts"
            f' "{heads[0].opening}". A table needs a header such as file,start_s,end_s,label.'
            " If it holds no labels, name the tables that do with --labels."
        )
    return None


def _read(heads: list[LabelSheet], label_column: str | None) -> LabelTable | None:
    """Read in full the one sheet that holds the labels."""
    head = one_sheet([sheet.grid for sheet in heads], "labels").page
    page = next(page for page in read_pages(head.path) if page.sheet == head.sheet)
    sheet = find_sheet(page, label_column)
    return read_label_table(sheet, label_column) if sheet else None


def _is_evident(sheet: LabelSheet) -> bool:
    """Whether the content alone shows labels, and not a log or a list of deployments."""
    if sheet.is_audacity:
        return len(sheet.first_cells) == 3 and seconds(sheet.first_cells[2]) is None
    columns = sheet.columns
    has_label = columns.has_label or columns_of(columns.names, None).has_label
    return columns.is_raven or (has_label and (columns.has_times or columns.has_files))


def _search(top: Path, audio_folders: set[Path]) -> Iterator[Path]:
    """The possible tables under a folder, outside hidden folders and pam's outputs."""
    seen = set()
    for name, folders, files in os.walk(top, followlinks=True):
        folder, real = Path(name), os.path.realpath(name)
        is_output = not _OUTPUT_RECORDS.isdisjoint(folders + files) and folder not in audio_folders
        if is_output or real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(inner for inner in folders if not inner.startswith((".", "$")))
        yield from _table_files(folder, files)


def _table_files(folder: Path, names: list[str]) -> list[Path]:
    """The files of a folder that have a table's suffix, without hidden and lock files."""
    wanted = (n for n in names if n.lower().endswith(_SUFFIXES) and not n.startswith((".", "~$")))
    paths = [path for name in sorted(wanted) if not (path := folder / name).is_dir()]
    # A workbook and the text that was saved from it are one table, perhaps in two versions.
    saved = {path.stem for path in paths if path.suffix.lower() in (".csv", ".tsv")}
    return [path for path in paths if not (is_workbook(path) and path.stem in saved)]


def _listing(folder: Path) -> list[str]:
    """The names in a folder, or none if it cannot be listed."""
    with suppress(OSError):
        return [path.name for path in folder.iterdir()]
    return []
