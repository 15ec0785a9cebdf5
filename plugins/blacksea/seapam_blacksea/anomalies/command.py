"""`pam blacksea anomalies`, and the Python call behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from seapam import (
    AudioFile,
    Line,
    Location,
    Outcome,
    Progress,
    Results,
    UsageError,
    silent,
)
from seapam.tools.pages import clips, phrases, write_page
from seapam.tools.results import derived_folder, with_audio
from seapam.tools.tables import read_frame, storage
from seapam_blacksea.anomalies.exhibit import PAGE, RECORD, TABLE, sites_of, sources_stamp
from seapam_blacksea.anomalies.ranking import FEWEST_MOMENTS, Anomaly, Ranking, rankings
from seapam_blacksea.labels import STUDY
from seapam_blacksea.levels import moments

if TYPE_CHECKING:
    import pandas as pd

_FORMAT_VERSION = 1
_COLUMNS = ("site", *Anomaly._fields, "reference", "start_time")
_PICTURES, _MOST_PICTURES = 24, 600
_LOWEST_RATE_HZ = 1000


@dataclass(frozen=True, repr=False)
class Anomalies(Outcome):
    """The moments that are least like their site's background."""

    folder: Path
    rankings: list[Ranking]
    notes: list[str]  # on earlier files that were archived

    def moments(self) -> "pd.DataFrame":
        """By site, from the most unusual."""
        return read_frame(self.folder / TABLE)

    def lines(self) -> Iterator[Line]:
        for each in self.rankings:
            listed = f"of which the {len(each.anomalies):,} most unusual are listed"
            yield (
                f"{each.group.title}:"
                f" {phrases.counted(each.moments, 'moment')},"
                f" {listed if each.anomalies else 'too few to rank'}"
            )
        yield from self.notes
        yield f"Open {self.folder / PAGE}. The table is {TABLE}, beside it."


def find_anomalies(
    results: Results | Location, *, seed: int = 0, progress: Progress = silent
) -> Anomalies:
    """Rank each site's five-second moments, and write the most unusual into the results."""
    results = results if isinstance(results, Results) else Results(results)
    return _write(results, seed, progress)


def anomalies_command(
    results: Annotated[Path, "A results folder from `pam run blacksea`."],
    *,
    seed: Annotated[int, "Seeds the sampling and the mixture."] = 0,
    progress: Progress = silent,
) -> Anomalies:
    """Rank the moments that are least like each site's background, with their spectrograms.

    Example:
      pam blacksea anomalies pam-results
    """
    return find_anomalies(results, seed=seed, progress=progress)


def _write(results: Results, seed: int, progress: Progress) -> Anomalies:
    """Rank the moments, and write their table, page and record."""
    if STUDY not in results.studies:
        raise UsageError(
            f"{results.folder} has no sound levels. First: pam run {STUDY} --input ..."
        )
    if not 0 <= seed < 2**32:
        raise UsageError(f"The seed must be from 0 to {2**32 - 1}.")
    sites, sources = sites_of(results), sources_stamp(results)
    ranked = list(rankings(results.table_path(STUDY, moments.FILE), sites, seed, progress))
    if not any(each.anomalies for each in ranked):
        raise UsageError(
            f"No site has the {FEWEST_MOMENTS} moments of five seconds that a background needs."
            " Run it on more audio, or join the files into one site with --deployments."
        )
    each_site = max(1, min(_PICTURES, _MOST_PICTURES // len(ranked)))
    sections = [(each, _pictures(results, each.anomalies, each_site)) for each in ranked]
    settings = {"format_version": _FORMAT_VERSION, "seed": seed, "sources": sources}
    notes: list[str] = []
    with derived_folder(results, STUDY, settings, notes, RECORD) as drafts:
        storage.write_table(drafts / TABLE, _COLUMNS, _rows(results, ranked))
        write_page(drafts / PAGE, Path(__file__).with_name(PAGE), sections=sections)
    return Anomalies(results.folder / STUDY, ranked, notes)


def _rows(results: Results, ranked: Sequence[Ranking]) -> Iterator[tuple[object, ...]]:
    timelines = results.timelines(STUDY)
    for group, _, listed in ranked:
        for anomaly in listed:
            time = timelines.time_text(anomaly.file, anomaly.start_s)
            yield group.site, *anomaly, group.reference, time


def _pictures(
    results: Results, listed: Sequence[Anomaly], most: int
) -> list[tuple[Anomaly, clips.Clip | None]]:
    """The moments to show, each with its spectrogram.

    A moment next to a more unusual one is in that one's picture.
    """
    shown: list[Anomaly] = []
    for anomaly in listed:
        beside = (a for a in shown if a.file == anomaly.file)
        is_apart = all(a.end_s < anomaly.start_s or anomaly.end_s < a.start_s for a in beside)
        if is_apart and len(shown) < most:
            shown.append(anomaly)
    return [
        (anomaly, _clip(audio, anomaly) if audio else None)
        for anomaly, audio in with_audio(results, shown)
    ]


def _clip(audio: AudioFile, anomaly: Anomaly) -> clips.Clip:
    rate_hz = max(_LOWEST_RATE_HZ, 2000 * (anomaly.frequency_hz // 250))
    return clips.draw_clip(audio, anomaly.channel, anomaly.start_s, anomaly.end_s, rate_hz)
