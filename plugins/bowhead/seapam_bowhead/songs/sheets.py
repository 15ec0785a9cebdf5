"""The sheets on which a person names songs. One that has been changed is never written again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from seapam import PamError, Results
from seapam.tools.matching import RunRecordings
from seapam.tools.pages import phrases
from seapam.tools.results import stamp
from seapam.tools.tables import edited_files, file_hashes, replacing_files, storage
from seapam_bowhead.seasons.hours import Season, date_of
from seapam_bowhead.songs.decisions import (
    FOLDER,
    NO_SONG,
    UNCLEAR,
    Decisions,
    read_decisions,
    recording_code,
    sheets_in,
)
from seapam_bowhead.songs.naming import NamedSample
from seapam_bowhead.songs.sampling import Sample, draw_samples

FORMAT_VERSION = 1
_RECORD = "sheets.json"
_COLUMNS = (
    *("file", "start_s", "suggestion", "song", "note", "similarity", "finding", "sequence"),
    *("site", "start_time", "channel", "end_s", "detections", "recording"),
)
_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"),
    *("High Freq (Hz)", "Begin Path", "Begin File", "File Offset (s)"),
    *("Suggestion", "Song", "Recording"),
)

_PLACE_COLUMNS = ("site", "time", "file", "channel", "start_s")


class Sheets:
    """The folder of sheets, with a record of which ones a person has edited."""

    def __init__(self, results: Results, recordings: RunRecordings) -> None:
        self._results, self._recordings = results, recordings
        self.folder = results.folder / FOLDER
        record = storage.read_record(self.folder / _RECORD)
        if record.get("format_version", 0) > FORMAT_VERSION:
            raise PamError(f"{self.folder} was written by a newer pam. Upgrade to use it.")
        self._hashes: dict[str, str] = record.get("sha256", {})
        self._letters: dict[str, str] = record.get("letters", {})

    def edited(self) -> list[Path]:
        """The sheets that a person has changed or added."""
        names = (path.relative_to(self.folder).as_posix() for path in sheets_in(self.folder))
        return [self.folder / name for name in edited_files(self.folder, names, self._hashes)]

    def notes(self) -> list[str]:
        read = {*sheets_in(self.folder), self.folder / _RECORD}
        others = [path.name for path in self.folder.glob("sheet*") if path not in read]
        return phrases.noted("Sheets not read; save them as CSV or .xlsx", others)

    def earlier_letter(self, sample: Sample) -> str:
        return self._letters.get(self._key(sample), "")

    def next_sheet(self) -> Path:
        """Where `write` puts the spreadsheet: under the first name that no edited sheet has."""
        taken = {path.name.partition(".")[0].casefold() for path in self.edited()}
        stem = next(name for n in count(1) if (name := f"sheet-{n}") not in taken)
        return self.folder / f"{stem}.csv"

    def write(self, named: Sequence[NamedSample], letters: Sequence[str]) -> None:
        """Write the undecided samples, by suggestion, for a spreadsheet and for Raven."""
        stem = self.next_sheet().stem
        undecided = [each for each in named if not each.decision]
        by_rate = defaultdict(list)  # Raven opens files together only if they have one rate
        for each in undecided:
            by_rate[self._recordings.files[each.sample.file].sample_rate].append(each)
        keys = (self._key(each.sample) for each in named)
        self._letters |= {key: letter for key, letter in zip(keys, letters, strict=True) if letter}
        untouched = [path.name for path in {*sheets_in(self.folder)} - {*self.edited()}]
        with replacing_files(self.folder, [*untouched, _RECORD]) as drafts:
            if undecided:
                rows = map(self._row, sorted(undecided, key=_by_suggestion))
                storage.write_table(drafts / f"{stem}.csv", _COLUMNS, rows)
            for rate_hz, at_rate in by_rate.items():
                table = _RAVEN_COLUMNS, *self._selections(at_rate)
                text = "".join("\t".join(map(str, row)) + "\n" for row in table)
                storage.write_text(drafts / f"{stem}.{rate_hz}Hz.selections.txt", text)
            self._hashes = file_hashes(drafts)
            record = {"sha256": self._hashes, "letters": self._letters}
            storage.write_json(drafts / _RECORD, {"format_version": FORMAT_VERSION, **record})

    def _code(self, sample: Sample) -> str:
        return recording_code(self._recordings.files[sample.file].checksum)

    def _key(self, sample: Sample) -> str:
        return f"{self._code(sample)}/{sample.piece.number}"

    def _row(self, named: NamedSample) -> tuple[object, ...]:
        sample, pattern = named.sample, named.pattern
        start = self._recordings.time_of(sample.file, sample.start_s)
        return (
            *(sample.file, sample.start_s, named.suggestion, "", "", round(named.similarity, 2)),
            *(pattern.finding, pattern.sequence, sample.site, start and start.text("seconds")),
            *(sample.channel, sample.end_s, len(sample.units_s), self._code(sample)),
        )

    def _selections(self, named: Sequence[NamedSample]) -> Iterator[tuple[object, ...]]:
        """A Raven table's rows. Its times run on through the files, in order of appearance."""
        starts_s: dict[str, float] = {}
        total_s = 0.0
        for number, each in enumerate(named, 1):
            sample, recording = each.sample, self._recordings.files[each.sample.file]
            if sample.file not in starts_s:
                starts_s[sample.file], total_s = total_s, total_s + recording.duration_s
            span_s = (round(starts_s[sample.file] + s, 3) for s in (sample.start_s, sample.end_s))
            path = self._results.path_of(sample.file)
            yield (
                *(number, "Spectrogram 1", sample.channel, *span_s),
                *(50, min(2500, recording.sample_rate // 2), path, path.name, sample.start_s),
                *(each.suggestion, "", self._code(sample)),
            )


def _by_suggestion(named: NamedSample) -> tuple[bool, str, float]:
    """A sort key: songs first, each from its most typical sample, so a name fills down."""
    return named.suggested[0] in (NO_SONG, UNCLEAR), named.suggestion, -named.similarity


@dataclass(frozen=True)
class Sources:
    """All that the counts of songs depend on, to tell when they are out of date."""

    samples: list[Sample]
    decisions: Decisions
    seasons: list[Season]

    @classmethod
    def read(
        cls, results: Results, recordings: RunRecordings, seasons: list[Season], seed: int
    ) -> "Sources":
        decisions = read_decisions(Sheets(results, recordings).edited(), results, recordings)
        decided_s = {piece: decision.time_s for piece, decision in decisions.by_piece.items()}
        return cls(draw_samples(results, recordings, decided_s, seed), decisions, seasons)

    def stamp(self) -> str:
        samples = (
            (_place(sample), sample.units_s.tolist(), self._names(sample))
            for sample in self.samples
        )
        return stamp([*samples, *self._days_listened()])

    def agree_with(self, folder: Path) -> bool:
        """Whether the tables in the songs' folder have these samples, decisions and days."""
        listed: dict[tuple[str, ...], set[str]] = {}
        for row in storage.read_rows(folder / "samples.csv"):
            place = tuple(storage.unescaped(row[column]) for column in _PLACE_COLUMNS)
            names = listed.setdefault(place, set())
            if row["status"] == "decided":
                names.add(storage.unescaped(row["name"]))
        listened = {
            (storage.unescaped(row["site"]), row["date"])
            for row in storage.read_rows(folder / "days.csv")
            if row["days_listened"] != "0"
        }
        sampled = {_place(sample): set(self._names(sample)) for sample in self.samples}
        return listed == sampled and listened == set(self._days_listened())

    def _names(self, sample: Sample) -> list[str]:
        decision = self.decisions.by_piece.get(sample.piece)
        return sorted(decision.names) if decision else []

    def _days_listened(self) -> Iterator[tuple[str, str]]:
        for season in self.seasons:
            for day in season.days[season.listened.any(axis=1)]:
                yield season.site, str(date_of(day))


def _place(sample: Sample) -> tuple[str, ...]:
    time = sample.time.text("seconds") if sample.time else ""
    return sample.site, time, sample.file, str(sample.channel), str(sample.start_s)
