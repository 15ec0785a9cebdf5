"""What the songs are made from: the sampled calls, a person's decisions, and the days of effort."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seapam import Results
from seapam.tools.matching import Recordings
from seapam.tools.pages import stamps
from seapam.tools.tables import storage
from seapam_bowhead.seasons.hours import Season, date_of
from seapam_bowhead.songs.decisions import Decisions, read_decisions
from seapam_bowhead.songs.sampling import Sample, draw_samples
from seapam_bowhead.songs.sheets import Sheets

_PLACE_COLUMNS = ("site", "time", "file", "channel", "start_s")


@dataclass(frozen=True)
class Sources:
    samples: list[Sample]
    decisions: Decisions
    seasons: list[Season]

    @classmethod
    def read(
        cls, results: Results, recordings: Recordings, seasons: list[Season], seed: int
    ) -> "Sources":
        decisions = read_decisions(Sheets(results, recordings).edited(), results, recordings)
        decided_s = {piece: decision.time_s for piece, decision in decisions.by_piece.items()}
        return cls(draw_samples(results, recordings, decided_s, seed), decisions, seasons)

    def stamp(self) -> str:
        samples = (
            (_place(sample), sample.units_s.tolist(), self._names(sample))
            for sample in self.samples
        )
        return stamps.stamp([*samples, *self._days_listened()])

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
