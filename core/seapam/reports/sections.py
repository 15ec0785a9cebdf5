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
from seapam.results.study_results import StudyResults
from seapam.results.summary import label_times, not_analysed
from seapam.results.tables import Row
from seapam.spec.study import Exhibit

TABLE_ROWS = 200
_MOST_CHARTS, _MOST_COLUMNS, _MOST_GAPS = 12, 5000, 10  # to keep the page small enough to send
_MOST_BYTES = 2_500_000  # of a study's own pictures
_SHOWN = (CONFIRMED, DETECTED, POSSIBLY, NOT_DETECTED)


@dataclass(frozen=True)
class Section:
    subject: StudyResults
    recordings: list[Row]

    @cached_property
    def totals(self) -> Totals:
        return self.subject.results.totals(self.subject.name)

    @cached_property
    def timelines(self) -> list[SiteSeries]:
        return read_site_series(self.subject, self.recordings)

    @cached_property
    def charts(self) -> list[SiteChart]:
        """For every site with effort that is spread over more than a minute or two."""
        charts = (SiteChart(line, self.subject.ambient) for line in self.timelines)
        return [chart for chart in charts if chart.timeline.analysed_s and len(chart.edges_s) > 3]

    @cached_property
    def shown_charts(self) -> list[SiteChart]:
        ranked = sorted(self.charts, key=lambda chart: -chart.timeline.analysed_s)[:_MOST_CHARTS]
        fits = np.cumsum([len(chart.edges_s) for chart in ranked]) <= _MOST_COLUMNS
        return sorted(ranked[: max(1, fits.sum())], key=lambda chart: chart.timeline.name)

    @cached_property
    def examples(self) -> tuple[list[Example], int]:
        return examples(self.subject)

    @cached_property
    def exhibits(self) -> list[tuple[Exhibit, str]]:
        """Each with its picture's URL, if that fits. A plugin's failure costs only its own part."""
        declared = self.subject.declared
        if declared is None:
            cause = "The study's plugin is not installed, so any figures of its own are left out."
            return [(Exhibit("Plugin", cause), "")]
        try:
            found = declared.exhibits(self.subject.results) if declared.exhibits else ()
            pictured = [(exhibit, _picture_url(exhibit)) for exhibit in found]
        except Exception as error:
            cause = f"They could not be made: {type(error).__name__}: {error}"
            return [(Exhibit("The study's own figures", cause), "")]
        sizes = accumulate(len(url) for _, url in pictured)
        fitting = zip(pictured, sizes, strict=True)
        return [(each, url if size <= _MOST_BYTES else "") for (each, url), size in fitting]

    def summary(self) -> str:
        return " ".join(prose.summary(self.subject, self.timelines))

    def methods(self) -> str:
        return " ".join(prose.methods(self.subject, self.timelines, self.recordings))

    def not_analysed(self) -> list[str]:
        return not_analysed(self.totals)

    def sites(self) -> list[tuple[SiteSeries, str, list[int]]]:
        """Each with a strip of its presence, and its number of days in each state."""
        rows = []
        for line in self.timelines[:TABLE_ROWS]:
            periods = line.hours if len(line.days.states) <= 7 else line.days
            rows.append((line, strip_url(periods.states), line.days.counts[[*_SHOWN]].tolist()))
        return rows

    def labels(self) -> list[tuple[str, str, list[int]]]:
        """Each with its detections or its time, and its number of hours in each state."""
        subject, hours = self.subject, defaultdict[str, Counter[int]](Counter)
        for row in subject.results.rows(subject.name, tables.PRESENCE_FILE):
            if row["period"] == "hour":
                hours[row["label"]][state_of(row)] += 1
        calls: Counter[str] = Counter()
        for track in subject.timelines.sites:
            counts = np.bincount(track.calls.label).tolist()
            calls.update(dict(zip(subject.timelines.labels, counts, strict=False)))
        amounts = {label: f"{calls[label]:,}" for label in subject.labels}
        if subject.ambient:
            for label, (held_s, of_s) in label_times(subject).items():
                amounts[label] = f"{duration(held_s)} of {duration(of_s)}" if of_s else "no effort"
        return [
            (label, amount, [hours[label][state] for state in _SHOWN] if hours.get(label) else [])
            for label, amount in amounts.items()
        ]

    def gaps(self) -> tuple[list[tuple[str, str, str, float]], int]:
        """The longest, by site and time, and the number of all."""
        gaps = [(line, *gap) for line in self.timelines for gap in line.gaps]
        rows = [
            (line.name, _minute(start_s, line), _minute(end_s, line), end_s - start_s)
            for line, start_s, end_s in sorted(gaps, key=lambda gap: gap[1] - gap[2])[:_MOST_GAPS]
        ]
        return sorted(rows), len(gaps)

    def files(self) -> list[tuple[str, float, int]]:
        """Those with most detections."""
        totals = self.totals
        busiest = sorted(totals.analysed_s, key=lambda file: -totals.calls[file])[:TABLE_ROWS]
        return [(file, totals.analysed_s[file], totals.calls[file]) for file in busiest]


def _minute(time_s: float, line: SiteSeries) -> str:
    return Instant(time_s, False).text()[:16].replace("T", " ") + " UTC" * bool(line.track.is_utc)


def _picture_url(exhibit: Exhibit) -> str:
    """An exhibit's picture as a data URL, or an empty text if it has none."""
    if not exhibit.picture:
        return ""
    image_type = "svg+xml" if exhibit.picture.suffix == ".svg" else "png"
    return data_url(exhibit.picture.read_bytes(), image_type)
