"""From a results folder and a person's sheets to counted songs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seapam import Location, PamError, Progress, Results
from seapam.tools.pages import derived_folder, seasons, wording
from seapam_bowhead.seasons.inputs import STUDY, ice_lines
from seapam_bowhead.songs import phrases
from seapam_bowhead.songs.counts import write_counts
from seapam_bowhead.songs.decisions import NO_SONG, UNCLEAR, read_decisions
from seapam_bowhead.songs.figures import draw_songs
from seapam_bowhead.songs.grouping import group
from seapam_bowhead.songs.hearing import hear
from seapam_bowhead.songs.naming import Named, Song, letter_groups, name_samples, number_songs
from seapam_bowhead.songs.page import write_songs_page
from seapam_bowhead.songs.sampling import draw_samples
from seapam_bowhead.songs.sheets import Sheets

_FOLDER, _PAGE = f"{STUDY}/songs", "songs.html"
_LISTED = 20


@dataclass(frozen=True)
class Songs:
    songs: list[Song] = field(repr=False)
    samples: list[Named] = field(repr=False)
    notes: list[str]
    page: Path
    sheet: Path | None  # of the samples that are still undecided

    def summary(self) -> str:
        if not self.samples:
            return "Nothing was detected, so there is no song to look at."
        sure, decided = (
            sum(s.is_decided for s in self.songs),
            sum(bool(s.decision) for s in self.samples),
        )
        names = Counter(name for each in self.samples for name in each.names)
        lines = [
            f"{wording.counted(len(self.samples), 'sample')}, one for each hour with detections:"
            f" {decided:,} decided by a person, {len(self.samples) - decided:,} only suggested.",
            f"{wording.counted(sure, 'song')} decided, and {len(self.songs) - sure:,} only"
            f" suggested. Samples with no song: {names[NO_SONG]:,}; unclear: {names[UNCLEAR]:,}.",
            *(
                f"  {song.title}: {wording.counted(len(song.days(decided_only=True)), 'day')}"
                f" decided, {len(song.days()):,} with suggestions"
                for song in self.songs[:_LISTED]
            ),
            *["  songs.csv lists the rest."] * (len(self.songs) > _LISTED),
            *self.notes,
            f"Open {self.page} to see them.",
        ]
        if self.sheet:
            lines.append(f"To decide, fill in the song column of {self.sheet}, and run this again.")
        return "\n".join(lines)


def analyse(results: Results, ice: Sequence[Location], seed: int, progress: Progress) -> Songs:
    recordings = seasons.Recordings(results, STUDY)
    if not any(each.status == "analysed" for own in recordings.effort.values() for each in own):
        raise PamError(f"No audio in {results.folder} was analysed. {STUDY}/effort.csv says why.")
    years = seasons.read_seasons(results, STUDY, recordings)
    lines, notes = ice_lines(ice, years), list[str]()
    with derived_folder(results, _FOLDER, {"seed": seed, "ice": [*map(str, ice)]}, notes) as draft:
        sheets = Sheets(results, recordings)
        decisions = read_decisions(sheets.edited(), recordings)
        decided_s = {piece: decision.time_s for piece, decision in decisions.by_piece.items()}
        samples = draw_samples(results, recordings, decided_s, seed)
        patterns = hear(results, recordings, samples, progress)
        fits = group(patterns)
        taken = {name for decision in decisions.by_piece.values() for name in decision.names}
        letters = letter_groups(fits, [sheets.earlier_letter(each) for each in samples], taken)
        heard = list(zip(samples, patterns, fits, strict=True))
        named = name_samples(heard, letters, decisions.by_piece)
        songs = number_songs(named)
        notes += sheets.notes() + decisions.notes + _notes(named)
        own_letters = [letters[fit.groups[0]] if len(fit.groups) == 1 else "" for fit in fits]
        sheet = sheets.write(named, own_letters)
        write_counts(draft, named, songs, years)
        figures = draw_songs(draft, songs, years, lines)
        facts = {"seed": seed, "notes": notes, "sheet": sheet and sheet.relative_to(results.folder)}
        write_songs_page(draft / _PAGE, results, recordings, named, songs, figures, **facts)
    return Songs(songs, named, notes, results.folder / _FOLDER / _PAGE, sheet)


def _notes(named: Sequence[Named]) -> list[str]:
    undated = [each.sample.file for each in named if not each.sample.time]
    notes = wording.noted("Samples that count for no day, as they have no start time", undated)
    for finding in (phrases.NO_AUDIO, phrases.NO_UNITS):
        files = [e.sample.file for e in named if e.pattern.finding == finding and not e.decision]
        notes += wording.noted(f"Samples without a suggestion, as {finding}", files)
    return notes
