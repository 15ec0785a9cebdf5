"""The real recordings that starter models learn from.

A corpus is a folder with `recordings.csv` (path, label, group, use, and perhaps note) and
`events.csv` (path, start_s, end_s, label). `use` is `train` or `check`. `corpus_entries` lists its
recordings, and `load_corpus` labels them for a study.
"""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path

from seapam.annotations.labelled import LabelledRecording
from seapam.audio.blocks import read_blocks
from seapam.audio.recording import Recording, fingerprint
from seapam.audio.sndfile import open_sound_file
from seapam.base.arrays import Floats
from seapam.base.errors import UnreadableAudio, UsageError
from seapam.base.intervals import Interval, spans, union
from seapam.base.storage import read_rows
from seapam.spec.block import SOUND, Block
from seapam.spec.calls import UNSURE, Mark
from seapam.spec.reader import Header
from seapam.spec.study import Study

NOISE = "noise"
"""The label of an event that was listened to and holds no call."""

_BY_EVENTS = "see events.csv"
_ROUNDING_S = 0.002  # may lie between events that touch


@dataclass(frozen=True, kw_only=True)
class CorpusRecording(LabelledRecording):
    """A labelled recording of a corpus, with its audio in memory. Its group is its site."""

    kind: str  # its label in `recordings.csv`
    block: Block = field(compare=False, repr=False)  # at the featuriser's rate
    top_hz: float  # the highest frequency that it recorded in full
    others: tuple[Mark, ...] = ()  # NOISE, and other sounds by name
    unknown: tuple[str, ...] = ()  # for a study that tags windows: labels that it may hold or not

    @property
    def path(self) -> str:
        """Its path within the corpus."""
        return self.recording.name

    @property
    def is_background(self) -> bool:
        """Whether it holds no call, and has no marks."""
        return not self.marks and not self.others

    @property
    def noise_spans(self) -> list[Interval]:
        """Runs of NOISE marks."""
        return union((m.start_s, m.end_s + _ROUNDING_S) for m in self.others if m.label == NOISE)

    def cut(self, start_s: float, end_s: float) -> Floats:
        """The samples between two times."""
        rate_hz = self.block.rate_hz
        return self.block.samples[int(start_s * rate_hz) : int(end_s * rate_hz)]

    def holding(self, labels: Iterable[str]) -> "CorpusRecording":
        """The recording with these labels on the whole of it."""
        duration_s = self.block.duration_s
        marks = [Mark(0, duration_s, label, loose=True) for label in labels]
        return replace(self, marks=self.task.examples(marks, duration_s))


@dataclass(frozen=True)
class CorpusEntry:
    """A row of `recordings.csv`."""

    folder: Path
    path: str
    label: str
    group: str
    header: Header
    note: str

    @property
    def rate_hz(self) -> int:
        return self.header.rate_hz

    def read(self, rate_hz: int, longest_s: int | None = None) -> tuple[Block, str]:
        """The recording's first channel at this rate, and its fingerprint for a card."""
        with closing(open_sound_file(self.folder / self.path)) as audio:
            stop_s = longest_s or ceil(audio.header.duration_s)
            [block] = read_blocks(audio, [1], 0, stop_s, rate_hz)
            return block, fingerprint(audio)

    def as_background(self, study: Study, longest_s: int | None = None) -> CorpusRecording:
        """The recording, or its start, labelled as holding none of a study's sounds."""
        block, identity = self.read(study.recipe().featuriser.rate_hz, longest_s)
        return CorpusRecording(
            recording=Recording(self.path, self.folder / self.path, self.header, problem=""),
            channel=1,
            group=self.group,
            marks=(),
            reviewed=((0, block.duration_s),),
            fingerprint=identity,
            task=study.task,
            kind=self.label,
            block=block,
            top_hz=0.45 * self.rate_hz,
        )


def corpus_entries(folder: Path, use: str, min_rate_hz: int = 0) -> list[CorpusEntry]:
    """The recordings that are listed for this use, and whose sample rate is high enough."""
    entries = []
    for row in _rows(folder, "recordings.csv", ("path", "label", "group", "use")):
        if row["use"] == use and (header := _header(folder / row["path"])).rate_hz >= min_rate_hz:
            note = row.get("note") or ""
            entries.append(
                CorpusEntry(folder, row["path"], row["label"], row["group"], header, note)
            )
    return entries


def corpus_file(folder: Path, name: str) -> Path:
    """The path of a file in the corpus, which must exist."""
    if not (path := folder / name).is_file():
        raise UsageError(f"{path} is missing. Give the folder that holds the training corpus.")
    return path


def load_corpus(folder: Path, study: Study, use: str, loose: bool = False) -> list[CorpusRecording]:
    """The recordings whose sample rate suits the study, and of which something is known.

    With `loose`, the study's events are weak labels: windows that hold a call somewhere.
    """
    events = _rows(folder, "events.csv", ("path", "start_s", "end_s", "label"))
    corpus = []
    for entry in corpus_entries(folder, use, study.min_rate_hz):
        named = [label for label in entry.label.split("+") if label in study.labels]
        is_in_doubt = entry.label == _BY_EVENTS or any(
            f"{label} may be present" in entry.note for label in study.labels
        )
        its_events = [event for event in events if event["path"] == entry.path]
        if its_events and (named or is_in_doubt):
            recording = entry.as_background(study).holding(named)
            corpus.append(_with_events(recording, its_events, study.labels, loose))
        elif named:
            corpus.append(entry.as_background(study).holding(named))
        elif not is_in_doubt:
            recording = entry.as_background(study)
            if (recording.block.cells == SOUND).mean() > 0.9:  # silence is no background
                corpus.append(recording)
    return corpus


def part_from_stand_ins(
    folder: Path, study: Study, labels: tuple[str, ...]
) -> tuple[list[CorpusRecording], list[CorpusRecording]]:
    """The recordings that cannot hold an animal with these labels, and those that mark one."""
    whole = load_corpus(folder, replace(study, labels=labels), "train", loose=True)
    return [each for each in whole if each.is_background], [each for each in whole if each.marks]


def _with_events(
    recording: CorpusRecording, events: list[dict[str, str]], labels: tuple[str, ...], loose: bool
) -> CorpusRecording:
    """The recording with its events as marks. Only those count as reviewed.

    A qualified label, such as `manatee_faint`, is unsure.
    """
    marks, others = [], []
    for event in sorted(events, key=lambda event: float(event["start_s"])):
        span, label = (float(event["start_s"]), float(event["end_s"])), event["label"]
        if label in labels:
            marks.append(Mark(*span, label, loose))
        elif label.startswith((UNSURE, *labels)):
            marks.append(Mark(*span, UNSURE))
        else:
            others.append(Mark(*span, label))
    marked = replace(recording, marks=tuple(marks) or recording.marks, others=tuple(others))
    reviewed = union([*spans(marked.marks), *spans(others), *marked.noise_spans])
    return replace(marked, reviewed=tuple(reviewed))


def _rows(folder: Path, name: str, columns: tuple[str, ...]) -> list[dict[str, str]]:
    """The rows of one of the corpus's tables, which must have these columns."""
    path = corpus_file(folder, name)
    rows = list(read_rows(path))
    if rows and (missing := [column for column in columns if column not in rows[0]]):
        raise UsageError(
            f"{path} has no column {missing[0]}. It needs the columns {', '.join(columns)}."
        )
    return rows


def _header(path: Path) -> Header:
    try:
        with closing(open_sound_file(path)) as audio:
            return audio.header
    except (UnreadableAudio, OSError) as error:
        raise UsageError(
            f"{path} is listed in recordings.csv, but cannot be read: {error}. Correct its path, or"
            " remove its row."
        ) from error
