"""`read_labels`: the recordings under some paths, each with what people say is in it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from seapam.annotations.catalogue import Catalogue
from seapam.annotations.file_labels import class_folder_notes, class_folders, keyword_rows
from seapam.annotations.finding import (
    EmptyTable,
    folders_near,
    given_tables,
    open_table,
    tables_beside,
)
from seapam.annotations.groups import GROUPINGS, default_group, merged_groups, with_copies
from seapam.annotations.labelled import LabelledRecording, LabelledSet, LabelOptions
from seapam.annotations.marking import MarkBuilder
from seapam.annotations.matching import match_tables
from seapam.annotations.new_classes import UndefinedStudy, closed_vocabulary
from seapam.annotations.raven import ADD_MEASUREMENTS, Length, SelectionPlacer
from seapam.annotations.reviews import results_among, verdict_rows
from seapam.annotations.tables import LabelRow, with_reviewed_exports
from seapam.annotations.vocabulary import REVIEWED, Vocabulary
from seapam.audio.files import FoundFiles, find_recordings, open_recording
from seapam.audio.recording import Recording, fingerprint, survey
from seapam.base.errors import UnreadableAudio, UsageError
from seapam.base.parallel import in_order, usable_cores
from seapam.base.phrases import noted, passed_over, some
from seapam.base.progress import Progress, Step, silent
from seapam.base.storage import Location, as_paths
from seapam.plugins.registry import load_plugins
from seapam.spec.calls import OTHER, UNSURE
from seapam.spec.reader import Reader
from seapam.spec.study import Study


def read_labels(
    study: str | Study,
    inputs: Location | Iterable[Location],
    labels: Location | Iterable[Location] | None = None,
    options: LabelOptions = LabelOptions(),
    progress: Progress = silent,
    *,
    verdicts: bool = False,
) -> LabelledSet:
    """The labelled channels of the recordings under `inputs`, by name and channel.

    `labels` are tables, or folders of them. Without any, the tables beside the audio and the
    folders named after classes are used. With `verdicts`, they may also be results folders.
    """
    study = load_plugins().study(study) if isinstance(study, str) else study
    return find_labels(study, inputs, labels, options, progress, verdicts).for_study(study)


@dataclass(frozen=True)
class FoundLabels:
    """The label rows of each distinct recording, and what their words mean."""

    rows: Mapping[Recording, list[LabelRow]]  # with those of its copies
    groups: Mapping[Recording, str]
    fingerprints: Mapping[Recording, str]
    vocabulary: Vocabulary
    meanings: Mapping[str | None, str]
    options: LabelOptions
    files: Mapping[str, Path]  # of all the recordings, with or without labels
    unreadable: Mapping[str, str]
    notes: Sequence[str]
    doubts: Sequence[str]

    def for_study(self, study: Study) -> LabelledSet:
        """The recordings that the study can use, with their rows as its marks."""
        notes, doubts = list(self.notes), list(self.doubts)
        user_classes = sorted({*self.meanings.values()} - {OTHER, UNSURE, REVIEWED, *study.labels})
        notes += noted("Labels taken as classes of your own", user_classes, 20)
        builder = MarkBuilder(
            replace(study, labels=(*study.labels, *user_classes)),
            self.meanings,
            self.options.only_marks,
        )
        usable = _usable(list(self.rows), study, notes)
        labelled = self._labelled_channels(usable, builder, notes)
        _report_faults(builder, notes, doubts)
        doubts += noted(
            "Recordings labelled only by verdicts on a model's detections, so that recall leaves"
            " out the calls that nobody saw",
            [r.name for r in usable if self.rows[r] and all(row.verdict for row in self.rows[r])],
        )
        notes += doubts
        if not labelled:
            advice = (
                "Put each recording's table beside it, give tables with --labels, or sort clips"
                f" into folders named {study.labels[0]} and noise."
            )
            raise UsageError(" ".join(["No recording has usable labels.", *notes, advice]))
        unproven = self.vocabulary.only_unproven(self.meanings, notes)
        marked = {mark.label for each in labelled for mark in each.marks}
        classes = study.task.classes(study.labels, [c for c in builder.study.labels if c in marked])
        return LabelledSet(
            tuple(labelled), tuple(notes), self.unreadable, unproven, classes, tuple(doubts)
        )

    def _labelled_channels(
        self, recordings: Sequence[Recording], builder: MarkBuilder, notes: list[str]
    ) -> list[LabelledRecording]:
        """A labelled recording for each channel that has some reviewed time."""
        labelled, off_channel, unknown = [], [], []
        wanted, task = self.options.channel, builder.study.task
        for recording in recordings:
            name, header = recording.name, recording.header
            assert header is not None
            group, audio = self.groups[recording], self.fingerprints[recording]
            channels = _by_channel(self.rows[recording], name, header.channels, wanted)
            if not channels:
                off_channel.append(name)
            for channel, channel_rows in channels:
                marks, reviewed = builder.mark(name, header, channel_rows)
                if reviewed:
                    labelled.append(
                        LabelledRecording(recording, channel, group, marks, reviewed, audio, task)
                    )
                else:
                    unknown.append(name)
        notes += noted(
            f"Recordings left out, as they have no labelled channel {wanted}", off_channel
        )
        notes += noted("Recordings left out, as no part of them is marked or reviewed", unknown)
        return labelled


def find_labels(
    study: Study,
    inputs: Location | Iterable[Location],
    labels: Location | Iterable[Location] | None,
    options: LabelOptions,
    progress: Progress,
    verdicts: bool,
) -> FoundLabels:
    """The part of `read_labels` that opens files. An `UndefinedStudy` gets its classes here."""
    _check_options(options)
    vocabulary = Vocabulary(study, options.mapping)
    readers = load_plugins().readers
    found = find_recordings(as_paths(inputs), readers)
    given = as_paths(labels or ())
    notes = [f"Passed over {phrase}." for phrase in passed_over(found.passed_over)]
    doubts: list[str] = []
    rows, unused = _table_rows(found, given, readers, options, notes, doubts, progress)
    if (reviewed := results_among(given)) and not verdicts:
        raise UsageError(
            f"{reviewed[0]} is a results folder. Verdicts cover only what a model found, so they"
            " cannot measure one. Give tables of all the calls in some recordings."
        )
    rows = verdict_rows(reviewed, study, found.files, notes) | rows
    empty = [name for name in rows if not any(row.is_label for row in rows[name])]
    notes += noted("Recordings taken as reviewed and empty", empty)
    folder_rows: dict[str, list[LabelRow]] = {}
    if options.keywords:
        rows = (
            keyword_rows({n: p for n, p in found.files.items() if n not in rows}, study, notes)
            | rows
        )
    elif not given:
        paths = [each.path for each in found.inputs]
        folder_rows = class_folders(found.files, paths, rows, study, vocabulary, notes)
        rows |= folder_rows
    if unlabelled := [name for name in found.files if name not in rows]:
        notes += noted("Recordings left out, as they have no labels", unlabelled)
        notes += noted("Files not taken for label tables", unused)
    files = {name: path for name, path in found.files.items() if name in rows}
    recordings = survey(files, readers, usable_cores(), progress)
    fingerprints = _fingerprints(_usable(recordings, study, notes), readers, notes, progress)
    used = [row for each in fingerprints for row in rows[each.name] if row.is_label]
    counts = Counter(row.label for row in used)
    if isinstance(study, UndefinedStudy):
        vocabulary = closed_vocabulary(vocabulary, counts)
    notes += class_folder_notes(folder_rows, vocabulary)
    firsts = {row.label: row for row in reversed(used)}
    meanings = vocabulary.settle(counts, {word: row.place for word, row in firsts.items()}, notes)
    copies = with_copies(fingerprints, readers)
    notes += noted(
        "Copies of a recording, which count once, with all their labels",
        [f"{copy.name} = {each.name}" for each, others in copies.items() for copy in others],
    )
    return FoundLabels(
        rows={
            original: [row for each in (original, *others) for row in rows[each.name]]
            for original, others in copies.items()
        },
        groups=_groups(copies, fingerprints, rows, options.group_by),
        fingerprints=fingerprints,
        vocabulary=vocabulary,
        meanings=meanings,
        options=options,
        files=found.files,
        unreadable={each.name: each.problem for each in recordings if each.problem},
        notes=notes,
        doubts=doubts,
    )


def _check_options(options: LabelOptions) -> None:
    if options.group_by not in GROUPINGS:
        raise UsageError(
            f'--group-by takes {" or ".join(GROUPINGS)}, not "{options.group_by}". For other'
            " groups, add a group column to the table."
        )
    if options.channel is not None and options.channel < 1:
        raise UsageError(f"Channels count from 1, so there is no channel {options.channel}.")


def _table_rows(
    found: FoundFiles,
    given: Sequence[Path],
    readers: Sequence[Reader],
    options: LabelOptions,
    notes: list[str],
    doubts: list[str],
    progress: Progress,
) -> tuple[dict[str, list[LabelRow]], list[str]]:
    """The rows of each recording, and the text files that were not tables."""
    inputs = [each.path for each in found.inputs]
    parents = {path.parent for path in found.files.values()}
    with_audio = {folder for parent in parents for folder in (parent, *parent.parents)}
    origins = given_tables(given, with_audio) if given else tables_beside(inputs, with_audio)
    suffixes = {suffix for reader in readers for suffix in reader.suffixes}
    catalogue = Catalogue(found.files, suffixes, folders_near(inputs, list(origins)))
    tables, unused, empty = [], [], []
    for done, (path, origin) in enumerate(origins.items(), 1):
        try:
            if table := open_table(path, origin, catalogue, options.column):
                tables.append(table)
            else:
                unused.append(path.name)
        except EmptyTable:
            empty.append(str(path))
        progress(Step("Reading labels", done, len(origins)))
    if empty:
        doubts.append(
            f"Tables of 0 bytes, as a failed copy leaves, were not used: {some(empty)}. Copy them"
            " again. To say that a recording has no calls, give its table a header such as"
            " start_s,end_s,label."
        )
    tables = with_reviewed_exports(tables, options.checked_exports, notes)
    placer = SelectionPlacer(
        partial(_length, readers=readers), partial(_audio_in, suffixes=suffixes)
    )
    return match_tables(tables, origins, catalogue, placer, notes, doubts), unused


def _length(path: Path, readers: Sequence[Reader]) -> Length | None:
    """A file's length, or None if it is unreadable or damaged, and so may have been longer."""
    with suppress(UnreadableAudio, OSError), closing(open_recording(path, readers)) as audio:
        if not audio.header.damage:
            return Length(audio.header.duration_s, audio.header.rate_hz)
    return None


def _audio_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    audio = (path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes)
    return [path for path in audio if path.is_file()]


def _usable(recordings: Sequence[Recording], study: Study, notes: list[str]) -> list[Recording]:
    """The recordings that are readable, at a sample rate that the study can use."""
    usable, unreadable, slow = [], [], []
    for recording in recordings:
        if recording.header is None or not recording.header.samples:
            unreadable.append(f"{recording.name} ({recording.problem or 'no audio'})")
        elif recording.header.rate_hz < study.min_rate_hz:
            slow.append(f"{recording.name} ({recording.header.rate_hz:,} Hz)")
        else:
            usable.append(recording)
    notes += noted("Recordings left out, as they are unreadable", unreadable)
    notes += noted(f"Recordings left out, as their rate is under {study.min_rate_hz:,} Hz", slow)
    return usable


def _fingerprints(
    recordings: Sequence[Recording], readers: Sequence[Reader], notes: list[str], progress: Progress
) -> dict[Recording, str]:
    """The fingerprint of each recording's audio, by which copies are found."""

    def take(recording: Recording) -> str | Exception:
        try:
            with closing(open_recording(recording.path, readers)) as audio:
                return fingerprint(audio)
        except (UnreadableAudio, OSError) as error:
            return error

    fingerprints, failed = {}, []
    outcomes = in_order(take, recordings, usable_cores())
    for done, (recording, outcome) in enumerate(zip(recordings, outcomes, strict=True), 1):
        if isinstance(outcome, str):
            fingerprints[recording] = outcome
        else:
            failed.append(f"{recording.name} ({outcome})")
        progress(Step("Looking for copies", done, len(recordings)))
    notes += noted("Recordings left out, as their audio is unreadable", failed)
    return fingerprints


def _by_channel(
    rows: Sequence[LabelRow], name: str, channels: int, wanted: int | None
) -> list[tuple[int, list[LabelRow]]]:
    """A recording's rows by channel. Rows that name none are of channel `wanted`, or 1."""
    by_channel: dict[int, list[LabelRow]] = defaultdict(list, {} if rows else {wanted or 1: []})
    for row in rows:
        if row.channel and row.channel > channels:
            raise UsageError(
                f"{row.place}: the label is on channel {row.channel}, but {name} has only"
                f" {channels}. Correct the channel, or give the recording that was labelled."
            )
        by_channel[row.channel or wanted or 1].append(row)
    return [
        (channel, by_channel[channel])
        for channel in sorted(by_channel)
        if wanted in (None, channel) and channel <= channels
    ]


def _report_faults(builder: MarkBuilder, notes: list[str], doubts: list[str]) -> None:
    """Raise an error for labels that cannot be right, and add notes on the doubtful ones."""
    study = builder.study
    if builder.outside:
        raise UsageError(
            f"Some labels lie outside their recordings: {some(builder.outside, separator='; ')}."
            " Times are seconds from the start of the file. Correct them, or check that the table"
            f" is this recording's. Is it a Raven table of several files? {ADD_MEASUREMENTS}"
        )
    if builder.overlong:
        raise UsageError(
            f"Some labels are longer than one {study.name} call can be"
            f" ({study.longest_call_s:g} s): {some(builder.overlong, separator='; ')}. Mark each"
            " call, label the span unsure, or leave out the times to label the whole file."
        )
    notes += noted("Labels not used, as they lie beyond the end of a damaged file", builder.lost)
    notes += noted(
        f"Marks longer than one call ({study.longest_call_s:g} s), taken to have calls somewhere"
        " in them",
        builder.weakened,
    )
    notes += noted("Points taken as the middle of a short call", builder.points)
    notes += noted("Calls that several annotators or tables mark, counted once", builder.shared)
    doubts += noted("Sounds left out as unsure, as their labels disagree", builder.undecided)
    doubts += noted("Recordings labelled as background whose calls were kept", builder.disputed)


def _groups(
    copies: Mapping[Recording, list[Recording]],
    fingerprints: Mapping[Recording, str],
    rows: Mapping[str, list[LabelRow]],
    group_by: str,
) -> dict[Recording, str]:
    """Each distinct recording's group. The groups that hold copies of one recording are joined."""
    groups: dict[str, set[str]] = defaultdict(set)
    for original, others in copies.items():
        stated = {row.group for each in (original, *others) for row in rows[each.name] if row.group}
        by_default = (original,) if group_by == "recording" else (original, *others)
        groups[fingerprints[original]] |= stated or {
            default_group(each, group_by, {row.source for row in rows[each.name]})
            for each in by_default
        }
    group_of = merged_groups(groups)
    return {original: group_of[fingerprints[original]] for original in copies}
