"""The real recordings that a starter model learns from.

A corpus is a folder with `recordings.csv` (path, label, group, use, sample_rate) and
`events.csv` (path, start_s, end_s, label). `use` is `train` or `check`.
"""

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from seapam.arrays import Floats
from seapam.audio.blocks import read_blocks
from seapam.audio.fingerprint import fingerprint
from seapam.audio.sndfile import open_sound_file
from seapam.calls import UNSURE, Mark
from seapam.errors import UsageError
from seapam.storage import read_rows
from seapam.study import Study


@dataclass(frozen=True)
class Source:
    """One recording, at the featuriser's rate. Without marks, it holds none of the calls."""

    path: str
    kind: str
    group: str
    samples: Floats
    marks: tuple[Mark, ...]
    fingerprint: str


@dataclass(frozen=True)
class Corpus:
    rate_hz: int
    sources: tuple[Source, ...]

    @property
    def backgrounds(self) -> list[Source]:
        return [source for source in self.sources if not source.marks]

    @property
    def calls(self) -> list[tuple[str, Floats]]:
        """The label and the samples of every marked call."""
        rate_hz = self.rate_hz
        return [
            (mark.label, source.samples[int(mark.start_s * rate_hz) : int(mark.end_s * rate_hz)])
            for source in self.sources
            for mark in source.marks
            if mark.label != UNSURE
        ]

    def split(self, groups: Collection[str]) -> tuple["Corpus", "Corpus"]:
        """All other groups, and these."""
        others = tuple(source for source in self.sources if source.group not in groups)
        these = tuple(source for source in self.sources if source.group in groups)
        return Corpus(self.rate_hz, others), Corpus(self.rate_hz, these)


def load_corpus(folder: Path, study: Study, use: str) -> Corpus:
    """The recordings that are fast enough for the study. Other labels among calls are unsure."""
    rate_hz = study.recipes[0].featuriser.rate_hz
    events = _rows(folder / "events.csv")
    sources = []
    for row in _rows(folder / "recordings.csv"):
        if row["use"] != use or int(row["sample_rate"]) < study.min_rate_hz:
            continue
        marks = tuple(
            Mark(
                float(event["start_s"]),
                float(event["end_s"]),
                event["label"] if event["label"] in study.labels else UNSURE,
            )
            for event in events
            if event["path"] == row["path"] and row["label"] in study.labels
        )
        if row["label"] in study.labels and not marks:
            continue  # it holds calls, but nobody said where
        with closing(open_sound_file(folder / row["path"])) as audio:
            [block] = read_blocks(audio, [1], 0, ceil(audio.header.duration_s), rate_hz)
            names = row["path"], row["label"], row["group"]
            sources.append(Source(*names, block.samples, marks, fingerprint(audio)))
    return Corpus(rate_hz, tuple(sources))


def _rows(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise UsageError(f"{path} is missing. Give the folder that holds the training corpus.")
    return list(read_rows(path))
