"""Labelled recordings, and the options for reading them from users' tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seapam.audio.recording import Recording
from seapam.base.intervals import Interval
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.spec.task import EventDetection, Task


@dataclass(frozen=True)
class LabelOptions:
    """How to read the labels: `--label-column`, `--map`, `--only-marks` and the rest."""

    column: str | None = None  # the tables' label column, where it is not evident
    mapping: Mapping[str, str] = field(default_factory=dict)  # from the user's labels
    only_marks: bool = False  # unmarked time is unknown, not background
    group_by: str = "recording"  # or "folder"; a table's `group` column outranks it
    channel: int | None = None  # the one channel to use
    keywords: bool = False  # words in file names label the recordings that have no other label
    checked_exports: bool = False  # a person has corrected the tables that pam exported


@dataclass(frozen=True)
class LabelledRecording:
    """One channel of one readable recording, with its marks and its reviewed time."""

    recording: Recording
    channel: int
    group: str  # recordings of one group stay on one side of every split
    marks: tuple[Mark, ...]  # in time order; each has one of the study's labels, OTHER or UNSURE
    reviewed: tuple[Interval, ...]  # sorted and apart; only here is unmarked time background
    fingerprint: str  # of the audio, whatever the file's name
    task: Task = field(default_factory=EventDetection, compare=False)  # what the marks are for

    @property
    def calls(self) -> list[Mark]:
        """The marks that have one of the study's labels."""
        return [mark for mark in self.marks if mark.label not in (OTHER, UNSURE)]


@dataclass(frozen=True)
class LabelledSet:
    """The labelled recordings that `read_labels` found, with notes for the user."""

    recordings: tuple[LabelledRecording, ...]
    notes: tuple[str, ...]  # what the user should know, such as the files that were left out
    unreadable: Mapping[str, str]  # labelled recordings that cannot be read in full, with the cause
    unproven: bool = False  # every call has the study's `Unproven` label, as simulated ones do
    classes: tuple[str, ...] = ()  # what a model of them has: the study's labels, or its user's
    doubts: tuple[str, ...] = ()  # those of the notes that make figures from these labels doubtful
