"""Days per song and songs per day and month, as tables and as the paper's figure 6."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seapam.tools.tables import storage
from seapam_bowhead.seasons.calendar import Panel, SeasonLine, paper_figure
from seapam_bowhead.seasons.hours import Season, date_of
from seapam_bowhead.songs.naming import NamedSample, Song

_COUNTS = ("samples", "samples_decided", "songs_decided", "songs_with_suggestions")

_LAYERS = {False: ("#f2b65a", "Suggested, not checked"), True: ("#08306b", "Decided by a person")}
_LONGEST_TITLE = 30


def songs_by_day(songs: Sequence[Song], site: str, decided_only: bool) -> dict[int, set[int]]:
    """The numbers of the songs at a site on each day."""
    by_day = defaultdict(set)
    for song in songs:
        for day in song.days(site, decided_only):
            by_day[day].add(song.number)
    return by_day


def write_counts(
    folder: Path, named: Sequence[NamedSample], songs: Sequence[Song], years: Sequence[Season]
) -> None:
    """Write the tables of samples, songs, days and months."""
    numbers = {song.name: song.number for song in songs}
    storage.write_table(
        folder / "samples.csv",
        ("site", "time", "file", "channel", "start_s", "number", "name", "status", "sheet"),
        (
            (
                *(sample.site, sample.time and sample.time.text("seconds"), sample.file),
                *(sample.channel, sample.start_s, numbers.get(name), name),
                *(("decided", each.decision.sheet.name) if each.decision else ("suggested", "")),
            )
            for each in named
            for sample in [each.sample]
            for name in each.names
        ),
    )
    storage.write_table(
        folder / "songs.csv",
        (
            *("site", "number", "name", "first_date", "last_date", "samples", "samples_decided"),
            *("days_decided", "days_with_suggestions"),
        ),
        (row for song in songs for row in _song_rows(song)),
    )
    for name, unit, digits in (("days.csv", "date", 10), ("months.csv", "month", 7)):
        storage.write_table(
            folder / name,
            ("site", unit, "days_listened", *_COUNTS, "numbers"),
            _period_rows(named, songs, years, digits),
        )


def _song_rows(song: Song) -> Iterator[tuple[object, ...]]:
    for site in sorted({each.sample.site for each in song.samples}):
        days, at_site = song.days(site), [each for each in song.samples if each.sample.site == site]
        span = (date_of(pick(days)) if days else None for pick in (min, max))
        counts = len(at_site), sum(bool(each.decision) for each in at_site)
        yield site, song.number, song.name, *span, *counts, len(song.days(site, True)), len(days)


def _period_rows(
    named: Sequence[NamedSample], songs: Sequence[Song], years: Sequence[Season], digits: int
) -> Iterator[tuple[object, ...]]:
    """A row for each site and period, which is the first `digits` of a date.

    A period without effort has no counts.
    """
    numbers = {song.name: song.number for song in songs}
    days: dict[tuple[str, str], set[int]] = defaultdict(set)
    for season in years:
        for day, listened in zip(season.days, season.listened, strict=True):
            days[season.site, str(date_of(day))[:digits]].update([day] * int(listened.any()))
    samples = defaultdict(list)
    for each in named:
        if (day := each.sample.day) is not None:
            samples[each.sample.site, str(date_of(day))[:digits]].append(each)
    for key, listened in sorted(days.items()):
        decided = [each for each in samples[key] if each.decision]
        sure, every = (
            sorted({numbers[name] for each in subset for name in each.names if name in numbers})
            for subset in (decided, samples[key])
        )
        counts = len(samples[key]), len(decided), len(sure), len(every)
        listed = " ".join(f"{number}{'' if number in sure else '?'}" for number in every)
        yield *key, len(listened), *(counts if listened else [None] * len(counts)), listed


def draw_songs(
    folder: Path,
    songs: Sequence[Song],
    years: Sequence[Season],
    lines: Mapping[str, Sequence[SeasonLine]],
) -> list[tuple[str, Path]]:
    """A figure for each site and year with song. Returns their titles and PNG files."""
    drawn: list[tuple[str, Path]] = []
    for panel in (panel for season in years for panel in Panel.of(season)):
        site, days = panel.season.site, set(panel.days.tolist())
        if present := [song for song in songs if song.days(site) & days]:
            stem = folder / (f"songs-{len(drawn) + 1}" if drawn else "songs")
            heights_in = [0.45 + 0.17 * max(4, len(present)), 1.4]
            with paper_figure(stem, heights_in) as (_, (above, below)):
                _occurrence(above, panel, present)
                _per_day(below, panel, present)
                panel.draw_lines(below, lines.get(site, [])[:1], on_right=True)
                for axes in (above, below):
                    panel.shade(axes, 1.0 - panel.daily(panel.season.listened.any(axis=1)))
                    panel.frame(axes)
            drawn.append((panel.title, stem.with_suffix(".png")))
    return drawn


def _occurrence(axes: Any, panel: Panel, songs: Sequence[Song]) -> None:
    """Draw the days of each song."""
    for row, song in enumerate(songs):
        decided, every = (song.days(panel.season.site, only) for only in (True, False))
        for is_decided, days in ((False, every - decided), (True, decided)):
            if (shown := np.isin(panel.days, list(days))).any():
                colour, label = _LAYERS[is_decided]
                style = {"baseline": row - 0.35, "fill": True, "color": colour, "label": label}
                axes.stairs(row - 0.35 + 0.7 * shown, panel.edges, **style)
    titles = [s.title if len(s.title) <= _LONGEST_TITLE else f"Song {s.number}" for s in songs]
    axes.set_yticks(range(len(songs)), titles)
    axes.set(ylim=(max(4, len(songs)) - 0.4, -0.6), title=f"(a) {panel.title}")


def _per_day(axes: Any, panel: Panel, songs: Sequence[Song]) -> None:
    """Draw the number of songs on each day."""
    most = 1
    for is_decided, (colour, _) in _LAYERS.items():
        by_day = songs_by_day(songs, panel.season.site, is_decided)
        counts = [len(by_day.get(day, ())) for day in panel.days.tolist()]
        axes.stairs(counts, panel.edges, fill=True, color=colour)
        most = max(most, *counts)
    axes.set(ylim=(0, most + 0.3), ylabel="Songs a day", title="(b)")
    axes.locator_params(axis="y", integer=True)
