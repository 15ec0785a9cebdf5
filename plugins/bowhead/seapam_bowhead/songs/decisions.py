"""What a person has decided, from every table in the folder of sheets."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath

from seapam import Results, UsageError
from seapam.tools.matching import FILE_SPELLINGS, RunRecordings
from seapam.tools.pages import phrases
from seapam.tools.tables import Schema, Table, TableRow, read_table
from seapam_bowhead.seasons.inputs import STUDY
from seapam_bowhead.songs.sampling import SampleSpan

FOLDER = "bowhead-song-names"  # beside the study's folder, which a new run may set aside
NO_SONG, UNCLEAR = "no song", "unclear"

_SPELLINGS = {
    **FILE_SPELLINGS,
    "song": ("songs?(type|name)?", "annotations?|labels?|name"),
    "suggestion": ("suggestion",),
    "recording": ("recording",),
}
_SCHEMA = Schema("songs", _SPELLINGS, needed=[("file", "song"), ("start_s", "song")])
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_WORDS = {
    NO_SONG: "no|none|no ?song|not (a )?song|non-?song|noise|calls?|-",
    UNCLEAR: r"unclear|unsure|\?",
}


@dataclass
class Decision:
    """A person's names for one sample, and where they are written."""

    names: set[str]  # songs, or else NO_SONG or UNCLEAR
    time_s: float
    sheet: Path
    line: int


@dataclass
class Decisions:
    """All the decisions, and notes on the rows that were not used."""

    by_piece: dict[SampleSpan, Decision] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def recording_code(recording_checksum: str) -> str:
    """A recording's short code. It starts with a letter, so no spreadsheet makes it a number."""
    return f"r{recording_checksum[:10]}"


def sheets_in(folder: Path) -> list[Path]:
    """The tables in a folder, less hidden files and folders and spreadsheets' lock files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES
        and not any(part.startswith((".", "~")) for part in path.relative_to(folder).parts)
    )


def read_decisions(sheets: list[Path], results: Results, recordings: RunRecordings) -> Decisions:
    reader = _SheetReader(results, recordings)
    for path in sheets:
        reader.read(read_table(path, _SCHEMA))
    notes = [note for what, places in reader.unused.items() for note in phrases.noted(what, places)]
    return Decisions(reader.by_piece, notes)


class _SheetReader:
    """Gathers decisions from one sheet after another."""

    def __init__(self, results: Results, recordings: RunRecordings) -> None:
        self._results, self._recordings = results, recordings
        rows = results.rows("recordings.csv")
        self._originals = {row["file"]: row["copy_of"] for row in rows if row.get("copy_of")}
        self._spellings: dict[str, str] = {}
        self._by_code: dict[str, list[str]] = defaultdict(list)
        for file, recording in recordings.files.items():
            self._by_code[recording_code(recording.checksum)].append(file)
        self.by_piece: dict[SampleSpan, Decision] = {}
        self.unused: dict[str, Counter[str]] = defaultdict(Counter)

    def read(self, table: Table) -> None:
        """Add a table's decisions. Its rows add up, as for two singers. Two tables must agree."""
        in_table: dict[SampleSpan, Decision] = {}
        for row, named, time_s in self._recordings.locate(table):
            with table.blaming(row):
                names = self._names(table, row)
                if names and (piece := self._piece(table, row, named, time_s)):
                    new = Decision(set(), time_s or 0, table.path, row.line)
                    in_table.setdefault(piece, new).names |= names
        for piece, decision in in_table.items():
            decision.names = decision.names - {NO_SONG, UNCLEAR} or {max(decision.names)}
            if (earlier := self.by_piece.setdefault(piece, decision)).names != decision.names:
                first, second = (
                    f'"{" + ".join(sorted(each.names))}" in {each.sheet}, line {each.line}'
                    for each in (earlier, decision)
                )
                raise UsageError(f"{piece.file} is {first}, but {second}. Empty one of the two.")

    def _names(self, table: Table, row: TableRow) -> set[str]:
        """A row's decided names. A suggestion counts once its question mark is gone."""
        text = row["song"] or ("" if "?" in row["suggestion"] else row["suggestion"])
        names = {" ".join(name.split()) for name in re.split("[+;]", text.lstrip("'"))} - {""}
        if text != "?" and any(name.endswith("?") for name in names):
            what = "Names not taken as decided, as they end in ?"
            self.unused[what][self._place(table, row)] += 1
            return set()
        return {self._spelt(name) for name in names}

    def _spelt(self, name: str) -> str:
        """A name's first spelling. Letter case, or a spreadsheet's 3.0, makes no new song."""
        key = re.sub(r"^(\d+)[.,]0+$", r"\1", name.casefold().replace("_", " "))
        word = next((word for word, form in _WORDS.items() if re.fullmatch(form, key)), None)
        return word or self._spellings.setdefault(key, key.upper() if len(key) < 3 else name)

    def _piece(
        self, table: Table, row: TableRow, file: str | None, time_s: float | None
    ) -> SampleSpan | None:
        """The span that a row is about, or None, with a note, if it was not analysed."""
        file = self._recording(row, file, time_s)
        if not file:
            what = "Decisions kept but not counted, as their recordings are not in these results"
            self.unused[what][self._place(table, row)] += 1
            return None
        if time_s is None and not SampleSpan.is_whole(self._recordings, file):
            raise ValueError(f"{file} lasts over ten minutes, so the row needs a start_s.")
        intervals = self._recordings.effort.get(file, [])
        if not any(
            each.status == "analysed"
            and (time_s is None or each.start_s - 5 <= time_s <= each.end_s)
            for each in intervals
        ):
            what = "Decisions kept but not counted, as their time was excluded or not analysed"
            self.unused[what][self._place(table, row)] += 1
            return None
        return SampleSpan.at(self._recordings, file, time_s or 0)

    def _recording(self, row: TableRow, named: str | None, time_s: float | None) -> str | None:
        """The recording with the row's audio, even if moved, copied or converted since."""
        same = self._by_code.get(row["recording"].lower(), [])
        if named is None:
            originals = {self._originals.get(file, file) for file in same}
            return originals.pop() if len(originals) == 1 else None
        original = self._originals.get(named, named)
        if not row["recording"] or named in same:
            return original
        # Results of version 1 cannot follow a conversion. The very same detection shows it.
        is_converted = not same and PurePath(row["file"]).suffix != PurePath(named).suffix
        return original if is_converted and (original, time_s) in self._detections else None

    @cached_property
    def _detections(self) -> set[tuple[str, float]]:
        """Each detection's file and start."""
        rows = self._results.rows(STUDY, "detections.csv")
        return {(row["file"], float(row["start_s"])) for row in rows}

    @staticmethod
    def _place(table: Table, row: TableRow) -> str:
        return f"{table.path.name} line {row.line}"
