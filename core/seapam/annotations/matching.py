"""Matching the rows of label tables to the recordings that they are about."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from filecmp import cmp
from pathlib import Path, PureWindowsPath

from seapam.annotations.catalogue import Catalogue, Match
from seapam.annotations.finding import TableOrigin
from seapam.annotations.raven import Position, SelectionPlacer, any_in_later_file
from seapam.annotations.tables import LabelRow, LabelTable
from seapam.base.errors import UsageError
from seapam.base.phrases import noted, some


def match_tables(
    tables: list[LabelTable],
    origins: Mapping[Path, TableOrigin],
    catalogue: Catalogue,
    placer: SelectionPlacer,
    notes: list[str],
    doubts: list[str],
) -> dict[str, list[LabelRow]]:
    """The rows of each recording that a table covers. An empty list is reviewed and empty."""
    rows: dict[str, list[LabelRow]] = defaultdict(list)
    outside: dict[str, None] = {}
    missing: dict[str, str] = {}
    inferred, by_lengths, matched, unmatched = [], [], [], []
    is_only_table = list(origins.values()) == [TableOrigin.NAMED]
    name_of = {path: name for name, path in catalogue.files.items()}
    for table in tables:
        names = _by_file_column(table, catalogue)
        if not names and (name := _by_table_name(table, catalogue, is_only_table)):
            names = dict.fromkeys(table.rows, name)
            owner = catalogue.owner(table.path)
            if "" not in table.rows or not owner or (owner.addition and not owner.says_labels):
                inferred.append(f"{table.path.name} to {name}")
        if not names and origins[table.path] is TableOrigin.NEIGHBOUR:
            continue
        placed, is_inferred = _placed_rows(table, names, catalogue, placer)
        if is_inferred:
            by_lengths.append(table.path.name)
        for path, file_rows in placed.items():
            if path in name_of:
                rows[name_of[path]] += file_rows
        if placed:
            matched.append(table.path)
        if not placed or "" not in table.rows:
            unmatched += [(table, written) for written in table.rows if written not in names]
    for table, written in unmatched:
        if _is_outside(written, table, catalogue):
            outside[written or table.path.name] = None
        elif written:
            missing.setdefault(written, f"{written} ({table.rows[written][0].place})")
        elif not (table.rows[""] and any(cmp(table.path, other, False) for other in matched)):
            missing[str(table.path)] = f"the recording of {table.path}"  # and it is no spare copy
    # A few absent files are typing errors or losses, and their calls may be in files that are here.
    is_for_larger_set = 0 < len(rows) <= len(missing) and len(missing) > 1
    if missing and not is_for_larger_set:
        raise UsageError(
            f"Labelled audio is missing from the inputs: {some(missing.values())}. Add it to"
            " --input, correct the name, or remove its labels. A table without a file column must"
            " be named after its recording."
        )
    notes += noted("Tables matched to recordings whose names differ", inferred)
    notes += noted("Labels not used, as their audio is outside the inputs", outside)
    notes += noted(
        "Labels not used, as their audio is missing and they seem to be for a larger data set",
        missing.values(),
    )
    doubts += noted(
        "Raven tables without File Offset (s), whose selections were placed by the lengths of the"
        " files in their folder, which is wrong if Raven had other files open",
        by_lengths,
    )
    return dict(rows)


def _placed_rows(
    table: LabelTable, names: Mapping[str, str], catalogue: Catalogue, placer: SelectionPlacer
) -> tuple[dict[Path, list[LabelRow]], bool]:
    """Each file's rows, with times from its own start, and whether those had to be inferred."""
    paths = {written: catalogue.files[name] for written, name in names.items()}
    rows: dict[Path, list[LabelRow]] = defaultdict(list)
    for written, path in paths.items():
        rows[path] += [row for row in table.rows[written] if not row.position]
    selections = [row for file_rows in table.rows.values() for row in file_rows if row.position]
    if not selections or (not paths and _is_outside("", table, catalogue)):
        return rows, False
    first = None
    with suppress(UsageError):  # the table's own name is only a hint here
        if (owner := catalogue.owner(table.path)) and (name := catalogue.owned(owner, table.path)):
            first = catalogue.files[name]
    placed = placer.place(table.path, _positions(selections), paths, paths.get("", first))
    for row, parts in zip(selections, placed.parts, strict=True):
        longest = max(parts, key=lambda part: part.span[1] - part.span[0], default=None)
        for part in parts:
            runs_on, is_fragment = placed.is_sequence, part is not longest
            rows[part.path].append(
                row._replace(span=part.span, may_run_on=runs_on, is_fragment=is_fragment)
            )
    return rows, placed.is_inferred


def _positions(rows: Iterable[LabelRow]) -> list[Position]:
    return [row.position for row in rows if row.position]


def _by_file_column(table: LabelTable, catalogue: Catalogue) -> dict[str, str]:
    """The recording for each name in a table's file column.

    Folders go stale, so a file's name alone can match, unless the folders evidently matter.
    """
    found = {written: catalogue.named(written, table.path) for written in table.rows if written}
    matches = {written: match for written, match in found.items() if match}
    folders_hold = any(1 < match.depth == len(match.parts) for match in matches.values())
    claims: dict[str, dict[str, Match]] = defaultdict(dict)
    for written, match in matches.items():
        is_partial = match.depth < len(match.parts)
        is_relative = not PureWindowsPath(written).anchor
        if is_partial and is_relative and folders_hold:
            continue
        if not _means_other_file(catalogue.files[match.name], written, table):
            claims[match.name][written] = match
    names = {}
    for name, claimants in claims.items():
        depth = max(match.depth for match in claimants.values())
        best = {w: m for w, m in claimants.items() if m.depth in (depth, len(m.parts))}
        if len({match.parts for match in best.values() if match.depth < len(match.parts)}) > 1:
            raise UsageError(
                f"{table.path}: {name} could be any of {some(best)}. Give the paths from the"
                " input folder."
            )
        names.update(dict.fromkeys(best, name))
    return names


def _by_table_name(table: LabelTable, catalogue: Catalogue, is_only_table: bool) -> str | None:
    """The recording of a table that names none, or only one that has since been renamed."""
    if len(table.rows) != 1:
        return None
    ((written, rows),) = table.rows.items()
    if written and (not table.is_raven or catalogue.is_nearby(written)):
        return None
    if written and any_in_later_file(_positions(rows)):
        return None
    if owner := catalogue.owner(table.path):
        name = catalogue.owned(owner, table.path)
        path = catalogue.files[name] if name else None
        return name if path and not _means_other_file(path, path.name, table) else None
    if written:
        return catalogue.without_prefix(written, table.path)
    return next(iter(catalogue.files)) if is_only_table and len(catalogue.files) == 1 else None


def _is_outside(written: str, table: LabelTable, catalogue: Catalogue) -> bool:
    """Whether the audio that a table means exists, but is not among the inputs."""
    if written:
        return bool(_on_disk(written, table)) or catalogue.is_nearby(written)
    owner = catalogue.owner(table.path)
    return owner is not None and catalogue.is_nearby(owner.stem)


def _means_other_file(recording: Path, written: str, table: LabelTable) -> bool:
    """Whether the table points to a file that is there, and is neither this one nor a copy."""
    if recording.parent == table.path.parent:
        return False
    meant = _on_disk(written, table)
    try:
        return bool(meant and not meant.samefile(recording) and not cmp(meant, recording, False))
    except OSError:
        return False


def _on_disk(written: str, table: LabelTable) -> Path | None:
    """The file at a path from a table's folder or its audio subfolder, if there is one."""
    folder = table.path.parent
    places = (base / written.replace("\\", "/") for base in (folder, folder / "audio"))
    # Unlike Path.is_file, this does not raise for a name that the system cannot hold.
    return next(filter(os.path.isfile, places), None)
