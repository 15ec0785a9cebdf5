"""One study of a results folder, as a report or an export sees it."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seapam.base.arrays import Ints, Mask
from seapam.base.intervals import Interval, covered, intersection, union
from seapam.plugins.registry import load_plugins
from seapam.results.detections import Detections
from seapam.results.folder import Results
from seapam.results.precision import Precision, estimate_precision
from seapam.results.timelines import StudyTimelines
from seapam.results.verdicts import Verdict
from seapam.spec.study import Study


class LabelTime(NamedTuple):
    """When a label of windows applied at one site, and when it could have been heard."""

    held: list[Interval]  # on any channel, and within the audible time
    audible: list[Interval]  # the time analysed at a rate that could hold the source
    held_s: float  # their lengths, with files that a clock fault puts on one moment added up
    audible_s: float


@dataclass(frozen=True)
class StudyResults:
    """One study's settings, calls and verdicts. Each is worked out when first needed."""

    results: Results
    name: str
    declared: Study | None  # None if its plugin is no longer installed

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The study's part of `run.json`."""
        return self.results.settings["studies"][self.name]

    @property
    def ambient(self) -> str | None:
        """The label of windows without a source. None for a study that detects calls."""
        return self.settings["background_label"]

    def confirmed_label(self, label: str) -> str:
        """The label that a detection has once a person has confirmed it."""
        return self.declared.confirmed_label(label) if self.declared else label

    @property
    def tells_species(self) -> bool:
        """Whether the model's labels name the animal, and not only a kind of sound."""
        return all(self.confirmed_label(each) == each for each in self.settings["model"]["labels"])

    @cached_property
    def timelines(self) -> StudyTimelines:
        return self.results.timelines(self.name)

    @cached_property
    def verdicts(self) -> dict[int, Verdict]:
        """The verdict on each reviewed row of the detections."""
        return self.results.verdicts_by_row(self.name)

    @cached_property
    def missed(self) -> list[Verdict]:
        """The calls that a person marked and that no detection stands for."""
        return self.results.missed_calls(self.name)

    @cached_property
    def given_here(self) -> list[Verdict]:
        """Every verdict on this run's recordings, whichever run's detection it was given on."""
        placed = self.results.reviewed(self.name).matched.placed
        return list({verdict.id: verdict for _, verdict in placed}.values())

    @cached_property
    def labels(self) -> list[str]:
        """The model's labels, and any other that a person gave."""
        given = (verdict.label for verdict in [*self.verdicts.values(), *self.missed])
        return list(dict.fromkeys([*self.settings["model"]["labels"], *given]))

    @cached_property
    def found(self) -> int:
        """The number of the model's detections before any review, each sound counted once."""
        return int(np.count_nonzero(np.bincount(self.timelines.best)))

    @cached_property
    def reviewed(self) -> Counter[str]:
        """How many of the `found` sounds got each verdict."""
        by_call = {int(self.timelines.best[row]): each for row, each in self.verdicts.items()}
        return Counter(self.verdicts.get(row, each).verdict for row, each in by_call.items())

    @cached_property
    def precision(self) -> Precision | None:
        return estimate_precision(self.results, self.name) if self.verdicts else None

    @cached_property
    def active_detections(self) -> Detections:
        """Every channel's detections, less the rejected, with the labels that a person gave."""
        return self.results.reviewed(self.name).active_detections()

    @cached_property
    def labelled(self) -> list[dict[str, LabelTime]]:
        """The times of the labels of windows: by site timeline, and then by label."""
        timelines, table = self.timelines, self.active_detections
        columns = table.file, table.timeline_start_s, table.timeline_end_s, table.label
        held = defaultdict(list)
        for file, start_s, end_s, label in zip(*(c.tolist() for c in columns), strict=True):
            site = int(timelines.site_of[file])
            overlap = timelines.sites[site].overlap_of.get(file, 0)
            held[site, overlap, timelines.labels[label]].append((start_s, end_s))

        def of(site: int, label: str) -> LabelTime:
            # A detection spans any dropout within it, which is no effort.
            rate_hz = timelines.model.min_rates_hz.get(label, 0)
            fast_enough = timelines.sites[site].at_least(rate_hz)
            parts = [
                intersection(held[site, overlap, label], audible)
                for overlap, audible in fast_enough.analysed_by_overlap.items()
            ]
            whole = union(span for part in parts for span in part)
            return LabelTime(
                whole, fast_enough.analysed, sum(map(covered, parts)), fast_enough.effort_s
            )

        return [
            {name: of(site, name) for name in self.labels} for site in range(len(timelines.sites))
        ]

    def given(self, rows: Ints, kinds: Collection[str]) -> Mask:
        """Which of these rows of the detections have one of these kinds of verdict."""
        return np.isin(rows, [n for n, v in self.verdicts.items() if v.verdict in kinds])


def study_results(results: Results) -> list[StudyResults]:
    """Every study that was run into the folder."""
    known = load_plugins().with_results(results.settings["studies"]).known_studies
    return [StudyResults(results, name, known.get(name)) for name in results.studies]
