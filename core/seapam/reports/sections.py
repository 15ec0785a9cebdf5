"""One study's part of the report."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from seapam.base.instants import Instant
from seapam.base.phrases import duration
from seapam.media.drawing import data_url
from seapam.reports import prose
from seapam.reports.examples import Example, examples
from seapam.reports.site_chart import SiteChart, strip_url
from seapam.reports.site_series import (
    CONFIRMED,
    DETECTED,
    NOT_DETECTED,
    POSSIBLY,
    SiteSeries,
    read_site_series,
    state_of,
)
from seapam.results import tables
from seapam.results.folder import Totals
from seapam.results.presence_rule import PresenceRule
from seapam.results.study_results import StudyResults
from seapam.results.summary import label_times, not_analysed
from seapam.results.tables import Row
from seapam.spec.study import Exhibit

TABLE_ROWS = 200
_MOST_CHARTS, _MOST_COLUMNS, _MOST_GAPS = 12, 5000, 10  # to keep the page small enough to send
_MOST_BYTES = 2_500_000  # of a plugin's pictures
_SHOWN = (CONFIRMED, DETECTED, POSSIBLY, NOT_DETECTED)


@dataclass(frozen=True)
class Section:
    """The charts, tables and text that `run.html` shows for one study."""

    study: StudyResults
    recordings: list[Row]

    @cached_property
    def totals(self) -> Totals:
        return self.study.results.totals(self.study.name)

    @cached_property
    def site_series(self) -> list[SiteSeries]:
        return read_site_series(self.study, self.recordings)

    @cached_property
    def charts(self) -> list[SiteChart]:
        """A chart for each site whose effort is spread over more than a minute or two."""
        charts = (SiteChart(series, self.study.ambient) for series in self.site_series)
        return [chart for chart in charts if chart.series.analysed_s and len(chart.edges_s) > 3]

    @cached_property
    def shown_charts(self) -> list[SiteChart]:
        """The charts of the sites with most audio, as many as fit on the page, by name."""
        ranked = sorted(self.charts, key=lambda chart: -chart.series.analysed_s)[:_MOST_CHARTS]
        fits = np.cumsum([len(chart.edges_s) for chart in ranked]) <= _MOST_COLUMNS
        return sorted(ranked[: max(1, fits.sum())], key=lambda chart: chart.series.name)

    @cached_property
    def examples(self) -> tuple[list[Example], int]:
        return examples(self.study)

    @cached_property
    def exhibits(self) -> list[tuple[Exhibit, str]]:
        """The plugin's exhibits, each with its picture's URL if that fits on the page.

        If the plugin fails, the rest of the report is still made.
        """
        declared = self.study.declared
        if declared is None:
            cause = "The study's plugin is not installed, so any figures of its own are left out."
            return [(Exhibit("Plugin", cause), "")]
        try:
            found = declared.exhibits(self.study.results) if declared.exhibits else ()
            pictured = [(exhibit, _picture_url(exhibit)) for exhibit in found]
        except Exception as error:
            cause = f"They could not be made: {type(error).__name__}: {error}"
            return [(Exhibit("The study's own figures", cause), "")]
        sizes = accumulate(len(url) for _, url in pictured)
        fitting = zip(pictured, sizes, strict=True)
        return [(each, url if size <= _MOST_BYTES else "") for (each, url), size in fitting]

    def summary(self) -> str:
        return " ".join(prose.summary(self.study, self.site_series))

    def methods(self) -> str:
        return " ".join(prose.methods(self.study, self.site_series, self.recordings))

    def not_analysed(self) -> list[str]:
        return not_analysed(self.totals)

    def sites(self) -> list[tuple[SiteSeries, str, list[int]]]:
        """Each site, with a strip that shows its presence, and its number of days in each state."""
        rows = []
        for series in self.site_series[:TABLE_ROWS]:
            periods = series.hours if len(series.days.states) <= 7 else series.days
            rows.append((series, strip_url(periods.states), series.days.counts[[*_SHOWN]].tolist()))
        return rows

    def labels(self) -> list[tuple[str, str, list[int]]]:
        """Each label, with its detections or its time, and its number of hours in each state."""
        study, hours = self.study, defaultdict[str, Counter[int]](Counter)
        for row in study.results.rows(study.name, tables.PRESENCE_FILE):
            if row["period"] == "hour":
                hours[row["label"]][state_of(row)] += 1
        calls: Counter[str] = Counter()
        for timeline in study.timelines.sites:
            counts = np.bincount(timeline.calls.label).tolist()
            calls.update(dict(zip(study.timelines.labels, counts, strict=False)))
        amounts = {label: f"{calls[label]:,}" for label in study.labels}
        if study.ambient:
            for label, (held_s, of_s) in label_times(study).items():
                amounts[label] = f"{duration(held_s)} of {duration(of_s)}" if of_s else "no effort"
        return [
            (label, amount, [hours[label][state] for state in _SHOWN] if hours.get(label) else [])
            for label, amount in amounts.items()
        ]

    def has_presence(self, label: str) -> bool:
        """Whether `presence.csv` has rows for a label."""
        return label in PresenceRule.saved_in(self.study.settings).false_alarms

    def gaps(self) -> tuple[list[tuple[str, str, str, float]], int]:
        """The longest gaps in effort as (site, start, end, seconds), and the number of all gaps."""
        gaps = [(series, *gap) for series in self.site_series for gap in series.gaps]
        rows = [
            (
                series.name,
                _minute_text(start_s, series),
                _minute_text(end_s, series),
                end_s - start_s,
            )
            for series, start_s, end_s in sorted(gaps, key=lambda gap: gap[1] - gap[2])[:_MOST_GAPS]
        ]
        return sorted(rows), len(gaps)

    def files(self) -> list[tuple[str, float, int]]:
        """The recordings with most detections, as (file, seconds analysed, detections)."""
        totals = self.totals
        busiest = sorted(totals.analysed_s, key=lambda file: -totals.calls[file])[:TABLE_ROWS]
        return [(file, totals.analysed_s[file], totals.calls[file]) for file in busiest]


def _minute_text(time_s: float, series: SiteSeries) -> str:
    text = Instant(time_s, False).text()[:16].replace("T", " ")
    return f"{text} UTC" if series.timeline.is_utc else text


def _picture_url(exhibit: Exhibit) -> str:
    """An exhibit's picture as a data URL, or an empty text if it has none."""
    if not exhibit.picture:
        return ""
    image_type = "svg+xml" if exhibit.picture.suffix == ".svg" else "png"
    return data_url(exhibit.picture.read_bytes(), image_type)
