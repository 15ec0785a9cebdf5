"""The real recordings that a starter model learns from.

A corpus is a folder with `recordings.csv` (path, label, group, use, and perhaps note) and
`events.csv` (path, start_s, end_s, label). `use` is `train` or `check`.
"""

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from seapam.audio.blocks import read_blocks
from seapam.audio.recording import fingerprint
from seapam.audio.sndfile import open_sound_file
from seapam.base.arrays import Floats
from seapam.base.errors import UnreadableAudio, UsageError
from seapam.base.intervals import union
from seapam.base.storage import read_rows
from seapam.spec.block import SOUND, Block
from seapam.spec.calls import UNSURE, Mark
from seapam.spec.study import Study

NOISE = "noise"
"""The label of an event that was listened to and holds no call."""

_BY_EVENTS = "see events.csv"


@dataclass(frozen=True)
class CorpusEntry:
    """A row of `recordings.csv`."""

    folder: Path
    path: str
    label: str
    group: str
    rate_hz: int
    note: str

    def read(self, rate_hz: int, longest_s: int | None = None) -> tuple[Block, str]:
        """The recording's first channel at this rate, and its fingerprint for a card."""
        with closing(open_sound_file(self.folder / self.path)) as audio:
            [block] = read_blocks(
                audio, [1], 0, longest_s or ceil(audio.header.duration_s), rate_hz
            )
            return block, fingerprint(audio)


def corpus_entries(folder: Path, use: str, min_rate_hz: int = 0) -> list[CorpusEntry]:
    """The recordings that are listed for this use, and whose sample rate is high enough."""
    entries = []
    for row in _rows(folder, "recordings.csv", ("path", "label", "group", "use")):
        if row["use"] == use and (rate_hz := _rate_hz(folder / row["path"])) >= min_rate_hz:
            note = row.get("note") or ""
            entries.append(
                CorpusEntry(folder, row["path"], row["label"], row["group"], rate_hz, note)
            )
    return entries


def _rows(folder: Path, name: str, columns: tuple[str, ...]) -> list[dict[str, str]]:
    """The rows of one of the corpus's tables, which must have these columns."""
    path = corpus_file(folder, name)
    rows = list(read_rows(path))
    if rows and (missing := [column for column in columns if column not in rows[0]]):
        raise UsageError(
            f"{path} has no column {missing[0]}. It needs the columns {', '.join(columns)}."
        )
    return rows


def _rate_hz(path: Path) -> int:
    try:
        with closing(open_sound_file(path)) as audio:
            return audio.header.rate_hz
    except (UnreadableAudio, OSError) as error:
        raise UsageError(
            f"{path} is listed in recordings.csv, but cannot be read: {error}. Correct its path, or"
            " remove its row."
        ) from error


def corpus_file(folder: Path, name: str) -> Path:
    """The path of a file in the corpus, which must exist."""
    if not (path := folder / name).is_file():
        raise UsageError(f"{path} is missing. Give the folder that holds the training corpus.")
    return path


@dataclass(frozen=True)
class CorpusSource:
    """One recording, at the featuriser's rate.

    With no marks of either kind, it holds none of the calls. With any, the rest is unlabelled.
    """

    path: str
    kind: str
    group: str
    samples: Floats
    top_hz: float  # the highest frequency that it recorded in full
    fingerprint: str
    marks: tuple[Mark, ...] = ()  # calls, and what may be calls
    others: tuple[Mark, ...] = ()  # NOISE, and other sounds by name

    @property
    def noise_spans(self) -> list[tuple[float, float]]:
        """Runs of NOISE marks. Rounding may have left a millisecond between them."""
        return union((m.start_s, m.end_s + 0.002) for m in self.others if m.label == NOISE)


@dataclass(frozen=True)
class Corpus:
    """Real recordings in memory, all at one sample rate."""

    rate_hz: int
    sources: tuple[CorpusSource, ...]

    @property
    def backgrounds(self) -> list[CorpusSource]:
        """The recordings that hold no call and have no marks."""
        return [source for source in self.sources if not source.marks and not source.others]

    @property
    def calls(self) -> list[tuple[str, Floats]]:
        """The label and the samples of every call whose start and end are marked."""
        return [
            (mark.label, self.cut(source.samples, mark.start_s, mark.end_s))
            for source in self.sources
            for mark in source.marks
            if mark.label != UNSURE and not mark.loose
        ]

    def cut(self, samples: Floats, start_s: float, end_s: float) -> Floats:
        """The samples between two times."""
        return samples[int(start_s * self.rate_hz) : int(end_s * self.rate_hz)]

    def without(self, paths: Collection[str]) -> "Corpus":
        """The corpus less the recordings at these paths."""
        return Corpus(self.rate_hz, tuple(s for s in self.sources if s.path not in paths))

    def split(self, groups: Collection[str]) -> tuple["Corpus", "Corpus"]:
        """Two corpora: that of all other groups, and that of these groups."""
        others = tuple(source for source in self.sources if source.group not in groups)
        these = tuple(source for source in self.sources if source.group in groups)
        return Corpus(self.rate_hz, others), Corpus(self.rate_hz, these)


def load_corpus(folder: Path, study: Study, use: str, loose: bool = False) -> Corpus:
    """The recordings whose sample rate suits the study, and of which something is known.

    With `loose`, the study's events are weak labels: windows that hold a call somewhere.
    """
    rate_hz = study.recipes[0].featuriser.rate_hz
    events = _rows(folder, "events.csv", ("path", "start_s", "end_s", "label"))
    sources = []
    for entry in corpus_entries(folder, use, study.min_rate_hz):
        named = [label for label in entry.label.split("+") if label in study.labels]
        open_question = entry.label == _BY_EVENTS or any(
            f"{label} may be present" in entry.note for label in study.labels
        )
        its_events = [e for e in events if e["path"] == entry.path and (named or open_question)]
        if open_question and not named and not its_events:
            continue
        block, identity = entry.read(rate_hz)
        marks, others = _marks(its_events, study.labels, loose)
        marks = marks or tuple(Mark(0, block.duration_s, label, True) for label in named)
        if marks or others or (block.cells == SOUND).mean() > 0.9:  # silence is no background
            names, top_hz = (entry.path, entry.label, entry.group), 0.45 * entry.rate_hz
            sources.append(CorpusSource(*names, block.samples, top_hz, identity, marks, others))
    return Corpus(rate_hz, tuple(sources))


def _marks(
    events: list[dict[str, str]], labels: tuple[str, ...], loose: bool
) -> tuple[tuple[Mark, ...], tuple[Mark, ...]]:
    """A recording's events as marks: those of the study's calls, and those of other sounds.

    A qualified label, such as `manatee_faint`, is unsure.
    """
    marks, others = [], []
    for event in events:
        span, label = (float(event["start_s"]), float(event["end_s"])), event["label"]
        if label in labels:
            marks.append(Mark(*span, label, loose))
        elif label.startswith((UNSURE, *labels)):
            marks.append(Mark(*span, UNSURE))
        else:
            others.append(Mark(*span, label))
    return tuple(marks), tuple(others)
