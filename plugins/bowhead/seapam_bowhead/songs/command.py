"""`pam bowhead songs`: from a results folder and a person's sheets to counted songs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from seapam import Line, Location, Outcome, PamError, Progress, Results, silent
from seapam.tools.matching import RunRecordings
from seapam.tools.pages import phrases
from seapam.tools.results import derived_folder
from seapam.tools.tables import read_frame
from seapam_bowhead.seasons.hours import read_seasons
from seapam_bowhead.seasons.inputs import (
    ICE_HELP,
    RESULTS_HELP,
    STUDY,
    ice_lines,
    listed,
    open_results,
)
from seapam_bowhead.songs.counts import draw_songs, write_counts
from seapam_bowhead.songs.decisions import NO_SONG, UNCLEAR
from seapam_bowhead.songs.grouping import group
from seapam_bowhead.songs.naming import NamedSample, Song, letter_groups, name_samples, number_songs
from seapam_bowhead.songs.page import write_songs_page
from seapam_bowhead.songs.patterns import NO_AUDIO, NO_UNITS, find_patterns
from seapam_bowhead.songs.sheets import Sheets, Sources

if TYPE_CHECKING:
    import pandas as pd

_FOLDER, _PAGE = f"{STUDY}/songs", "songs.html"
_LISTED = 20


def song_types(
    results: Results | Location,
    *,
    ice: Location | Iterable[Location] = (),
    seed: int = 0,
    progress: Progress = silent,
) -> "Songs":
    """Sample, suggest and count songs, and write them into the results' `bowhead/songs`."""
    return analyse(open_results(results), listed(ice), seed, progress)


def songs_command(
    results: Annotated[Path, RESULTS_HELP],
    *,
    ice: Annotated[list[str] | None, ICE_HELP] = None,
    seed: Annotated[int, "Seeds the choice of a file in each hour."] = 0,
    progress: Progress = silent,
) -> Outcome:
    """Suggest song types for a person to name, and count their days.

    Example:
      pam bowhead songs pam-results --ice ice.csv
    """
    return song_types(results, ice=ice or (), seed=seed, progress=progress)


@dataclass(frozen=True, repr=False)
class Songs(Outcome):
    """Song types, as a person decided them or as they are only suggested."""

    folder: Path
    found: list[Song]
    named: list[NamedSample]
    notes: list[str]
    sheet: Path | None  # of the samples that are still undecided

    def songs(self) -> "pd.DataFrame":
        """Each song's span and days, by site."""
        return self._table("songs.csv")

    def samples(self) -> "pd.DataFrame":
        """Each sampled hour's songs, and whether they are decided."""
        return self._table("samples.csv")

    def days(self) -> "pd.DataFrame":
        """The number of songs, by site and day."""
        return self._table("days.csv")

    def months(self) -> "pd.DataFrame":
        """The number of songs, by site and month."""
        return self._table("months.csv")

    def _table(self, name: str) -> "pd.DataFrame":
        return read_frame(self.folder / name, text=("name", "numbers", "sheet", "month"))

    def lines(self) -> list[Line]:
        if not self.named:
            return ["Nothing was detected, so there is no song to look at."]
        sure, decided = (
            sum(s.is_decided for s in self.found),
            sum(bool(s.decision) for s in self.named),
        )
        names = Counter(name for each in self.named for name in each.names)
        lines: list[Line] = [
            f"{phrases.counted(len(self.named), 'sample')}, one for each hour with detections:"
            f" {decided:,} decided by a person, {len(self.named) - decided:,} only suggested.",
            f"{phrases.counted(sure, 'song')} decided, and {len(self.found) - sure:,} only"
            f" suggested. Samples with no song: {names[NO_SONG]:,}; unclear: {names[UNCLEAR]:,}.",
            *(
                f"  {song.title}: {phrases.counted(len(song.days(decided_only=True)), 'day')}"
                f" decided, {len(song.days()):,} with suggestions"
                for song in self.found[:_LISTED]
            ),
            *(["  songs.csv lists the rest."] if len(self.found) > _LISTED else []),
            *self.notes,
            f"Open {self.folder / _PAGE} to see them.",
        ]
        if self.sheet:
            lines.append(f"To decide, fill in the song column of {self.sheet}, and run this again.")
        return lines


def analyse(results: Results, ice: Sequence[Location], seed: int, progress: Progress) -> Songs:
    """Draw samples, group them into song types, apply a person's names, and write the counts."""
    recordings = RunRecordings(results, STUDY)
    if not any(
        each.status == "analysed" for intervals in recordings.effort.values() for each in intervals
    ):
        raise PamError(f"No audio in {results.folder} was analysed. {STUDY}/effort.csv says why.")
    years = read_seasons(results, STUDY, recordings)
    lines, notes = ice_lines(ice, years), list[str]()
    settings: dict[str, object] = {"seed": seed, "ice": [*map(str, ice)]}
    with derived_folder(results, _FOLDER, settings, notes) as draft:
        sheets, sources = (
            Sheets(results, recordings),
            Sources.read(results, recordings, years, seed),
        )
        samples, decisions = sources.samples, sources.decisions
        settings["sources"] = sources.stamp()
        patterns = find_patterns(results, recordings, samples, progress)
        fits = group(patterns)
        taken = {name for decision in decisions.by_piece.values() for name in decision.names}
        letters = letter_groups(fits, [sheets.earlier_letter(each) for each in samples], taken)
        fitted = list(zip(samples, patterns, fits, strict=True))
        named = name_samples(fitted, letters, decisions.by_piece)
        songs = number_songs(named)
        notes += sheets.notes() + decisions.notes + _notes(named)
        sample_letters = [letters[fit.groups[0]] if len(fit.groups) == 1 else "" for fit in fits]
        sheet = None if all(each.decision for each in named) else sheets.next_sheet()
        write_counts(draft, named, songs, years)
        figures = draw_songs(draft, songs, years, lines)
        facts = {"seed": seed, "notes": notes, "sheet": sheet and sheet.relative_to(results.folder)}
        write_songs_page(draft / _PAGE, results, recordings, named, songs, figures, **facts)
        sheets.write(named, sample_letters)  # last, so that a failure above leaves the old ones
    return Songs(results.folder / _FOLDER, songs, named, notes, sheet)


def _notes(named: Sequence[NamedSample]) -> list[str]:
    undated = [each.sample.file for each in named if not each.sample.time]
    notes = phrases.noted("Samples that count for no day, as they have no start time", undated)
    for finding in (NO_AUDIO, NO_UNITS):
        files = [e.sample.file for e in named if e.pattern.finding == finding and not e.decision]
        notes += phrases.noted(f"Samples without a suggestion, as {finding}", files)
    return notes
