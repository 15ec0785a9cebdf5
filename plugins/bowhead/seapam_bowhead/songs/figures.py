"""The paper's figure 6: each song's days, and the songs per day against the ice edge."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seapam_bowhead.seasons.calendar import Line, Panel, paper_figure
from seapam_bowhead.seasons.hours import Season
from seapam_bowhead.songs.counts import songs_by_day
from seapam_bowhead.songs.naming import Song

_LAYERS = {False: ("#f2b65a", "Suggested, not checked"), True: ("#08306b", "Decided by a person")}
_LONGEST_TITLE = 30


def draw_songs(
    folder: Path,
    songs: Sequence[Song],
    years: Sequence[Season],
    lines: Mapping[str, Sequence[Line]],
) -> list[tuple[str, Path]]:
    """A figure for each site and year with song. Returns their titles and PNG files."""
    drawn: list[tuple[str, Path]] = []
    for panel in (panel for season in years for panel in Panel.of(season)):
        site, days = panel.season.site, set(panel.days.tolist())
        if heard := [song for song in songs if song.days(site) & days]:
            stem = folder / (f"songs-{len(drawn) + 1}" if drawn else "songs")
            heights_in = [0.45 + 0.17 * max(4, len(heard)), 1.4]
            with paper_figure(stem, heights_in) as (_, (above, below)):
                _occurrence(above, panel, heard)
                _per_day(below, panel, heard)
                panel.draw_lines(below, lines.get(site, [])[:1], on_right=True)
                for axes in (above, below):
                    panel.shade(axes, 1.0 - panel.daily(panel.season.listened.any(axis=1)))
                    panel.frame(axes)
            drawn.append((panel.title, stem.with_suffix(".png")))
    return drawn


def _occurrence(axes: Any, panel: Panel, songs: Sequence[Song]) -> None:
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
    most = 1
    for is_decided, (colour, _) in _LAYERS.items():
        by_day = songs_by_day(songs, panel.season.site, is_decided)
        counts = [len(by_day.get(day, ())) for day in panel.days.tolist()]
        axes.stairs(counts, panel.edges, fill=True, color=colour)
        most = max(most, *counts)
    axes.set(ylim=(0, most + 0.3), ylabel="Songs a day", title="(b)")
    axes.locator_params(axis="y", integer=True)
