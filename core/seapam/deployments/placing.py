"""Where and when each recording was made."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo

from seapam.audio.files import Input
from seapam.audio.recorders.names import ParsedName, check_pattern, read_name
from seapam.audio.recording import Recording
from seapam.base.errors import UsageError
from seapam.base.intervals import gaps
from seapam.base.phrases import some
from seapam.base.storage import Location, as_path
from seapam.deployments.assignment import assign_deployments, out_of_water
from seapam.deployments.calibrations import Calibrations
from seapam.deployments.evidence import DriveProblem, RecordingEvidence
from seapam.deployments.exclusions import (
    EXCLUDED,
    OUT_OF_WATER,
    Exclusion,
    ExclusionRules,
    RuledOut,
    read_exclusions,
)
from seapam.deployments.gains import LevelScale, level_scales
from seapam.deployments.named_times import prefer_names
from seapam.deployments.sites import COUNTER_MARK, sites_and_recorders
from seapam.deployments.table import Deployment, Deployments, read_deployments
from seapam.deployments.timing import Timing, choose_clock, disagreement
from seapam.deployments.unlikely_dates import unlikely_dates
from seapam.deployments.zones import borrow_zones, fix_offsets, offset_notes, under_row_zones
from seapam.spec.calibration import Calibration
from seapam.tables.values import parse_zone

_PLACEHOLDER = "digital_silence", "the recorder's marker of a quiet stretch that it left out"


@dataclass(frozen=True)
class DeploymentInfo:
    """What the user knows of the recordings, and the files do not say."""

    zone: tzinfo | None = None
    time_pattern: str | None = None
    deployments: Deployments | None = None
    exclusions: Sequence[Exclusion] = ()
    calibration: Calibration | None = None  # for channels that no deployment calibrates
    given: dict[str, str | None] = field(default_factory=dict)  # the options, for the record

    @classmethod
    def read(
        cls,
        timezone: str | None,
        time_pattern: str | None,
        deployments: Location | None,
        exclude: Location | None,
        calibration: Calibration | None = None,
    ) -> "DeploymentInfo":
        """Check the user's options, and read the tables that they name."""
        if time_pattern is not None:
            check_pattern(time_pattern)
        tables = {"deployments": deployments, "exclude": exclude}
        paths = {name: as_path(table).absolute() for name, table in tables.items() if table}
        return cls(
            None if timezone is None else parse_zone(timezone),
            time_pattern,
            read_deployments(paths["deployments"]) if deployments else None,
            read_exclusions(paths["exclude"]) if exclude else (),
            calibration,
            {"timezone": timezone, "time_pattern": time_pattern}
            | {"calibration": calibration.text if calibration else None}
            | {name: str(paths[name]) if name in paths else None for name in tables},
        )

    def zones_for(self, file: RecordingEvidence) -> list[tzinfo]:
        """The zones that have been given for a recording, whichever its deployment proves to be."""
        recording = file.recording
        rows = self.deployments.matching(recording.name, recording.path) if self.deployments else ()
        return list(dict.fromkeys(filter(None, (*(row.clock_zone for row in rows), self.zone))))


@dataclass(frozen=True)
class PlacedRecording:
    """A recording with its site, clock, calibration and the periods to leave out."""

    recording: Recording
    site: str
    recorder: str
    timing: Timing | None
    deployment: Deployment | None
    ruled_out: tuple[RuledOut, ...]  # in order, and not overlapping
    notes: tuple[str, ...]
    calibration: Calibrations
    copy_of: str = ""  # the name of the recording whose samples and start time it repeats
    overlap: int = 0  # a layer number that differs between one recorder's files that clash in time
    overlap_s: float = 0  # how much of its time such files claim too
    has_reset_clock: bool = False
    gain: str = ""  # its recorder's setting, such as "high"; empty if it is not stated

    @property
    def without_effort(self) -> tuple[RuledOut, ...]:
        """What is ruled out, and the recorder's placeholders for the audio that it skipped.

        A call beside a placeholder still counts, so those are not in `ruled_out`.
        """
        header = self.recording.header
        if not (header and header.placeholders_s):
            return self.ruled_out
        free = gaps((rule[:2] for rule in self.ruled_out), (0, header.duration_s))
        markers = (
            RuledOut(max(start_s, first_s), min(end_s, last_s), *_PLACEHOLDER)
            for first_s, last_s in free
            for start_s, end_s in header.placeholders_s
            if start_s < last_s and first_s < end_s
        )
        return tuple(sorted((*self.ruled_out, *markers)))

    @property
    def is_in_use(self) -> bool:
        """Whether it can be opened, and any of it is left after what is ruled out."""
        ruled_out_s = sum(each.end_s - each.start_s for each in self.ruled_out)
        return self.recording.duration_s - ruled_out_s > 1e-3

    @property
    def trusted_timing(self) -> Timing | None:
        """Its timing, or None if a clock fault puts a minute or half of it on other audio."""
        is_misplaced = self.overlap_s and self.overlap_s >= min(60, self.recording.duration_s / 2)
        return None if is_misplaced else self.timing

    def time_text(self, time_s: float, timespec: str = "auto") -> str:
        """The clock time of a moment in the file, as tables write it. Empty without a clock."""
        return self.timing.at(time_s).text(timespec) if self.timing else ""


@dataclass(frozen=True)
class Drive:
    """All the recordings under the inputs, placed, with the notes and warnings on them."""

    placed: list[PlacedRecording]
    notes: list[str]  # about the drive as a whole
    doubts: list[str] = field(default_factory=list)  # faults that make its numbers doubtful


def place(
    recordings: Sequence[Recording],
    inputs: Sequence[Input],
    known: DeploymentInfo,
    other_sites: Collection[str] = (),
) -> Drive:
    """Work out each recording's site, clock, calibration and excluded periods.

    `other_sites` are those of files that are left out, which an exclusion may still name.
    """
    evidence = prefer_names(_gather_evidence(recordings, inputs, known), known.zones_for)
    evidence, notes = list(borrow_zones(evidence)), list[str]()
    if known.deployments:
        evidence, notes = assign_deployments(evidence, known.deployments)
    evidence, conflicts = under_row_zones(evidence)
    evidence = fix_offsets(evidence)

    rules = ExclusionRules(known.exclusions)
    listed = known.deployments.rows if known.deployments else ()
    sites = {*(file.site for file in evidence), *(row.site for row in listed if row.site)}
    rules.check_sites({*sites, *other_sites})
    file_scales, calibration_problems = level_scales(evidence, known.calibration)
    placed = [
        _placed(file, rules, scale) for file, scale in zip(evidence, file_scales, strict=True)
    ]
    problems = [*conflicts, *_date_problems(evidence, placed), *calibration_problems]
    notes += [problem.text for problem in problems if not problem.is_doubt]
    return Drive(
        _with_problems(placed, problems),
        [*notes, *rules.notes(), *offset_notes(evidence), *_notes(placed)],
        [problem.text for problem in problems if problem.is_doubt],
    )


def _gather_evidence(
    recordings: Sequence[Recording], inputs: Sequence[Input], known: DeploymentInfo
) -> list[RecordingEvidence]:
    """What each recording's metadata, name and folder say, before any table is applied."""
    stems = [recording.path.stem for recording in recordings]
    # The user's pattern comes first; a drive may hold other recorders too.
    patterned = [_by_pattern(stem, known.time_pattern) for stem in stems]
    if known.time_pattern is not None and not any(patterned):
        raise UsageError(
            f"The time pattern {known.time_pattern} fits no name, such as"
            f" {recordings[0].path.name}."
        )
    names = [name or read_name(stem) for name, stem in zip(patterned, stems, strict=True)]
    clocks = [
        choose_clock(recording.header.clock if recording.header else None, name.time)
        for recording, name in zip(recordings, names, strict=True)
    ]
    starts = [
        name.time if name else (clock.start if clock else None)
        for name, clock in zip(patterned, clocks, strict=True)
    ]
    sources = sites_and_recorders(recordings, names, starts, inputs)
    return [
        RecordingEvidence(
            recording, name.time, clock, *origin, zone=known.zone, fits_pattern=bool(fitting)
        )
        for recording, name, clock, origin, fitting in zip(
            recordings, names, clocks, sources, patterned, strict=True
        )
    ]


def _by_pattern(stem: str, pattern: str | None) -> ParsedName | None:
    """A name as the user's pattern reads it, or None if that does not fit."""
    name = None if pattern is None else read_name(stem, pattern)
    return name if name and name.time else None


def _date_problems(
    evidence: Sequence[RecordingEvidence], placed: Sequence[PlacedRecording]
) -> Iterator[DriveProblem]:
    """Problems of unlikely dates, except in files that the user has accounted for."""
    settled = {each.recording.name for each in placed if _is_accounted_for(each)}
    for problem in unlikely_dates(evidence):
        if files := [file for file in problem.files if file.recording.name not in settled]:
            yield problem._replace(files=files)


def _is_accounted_for(placed: PlacedRecording) -> bool:
    """Whether the user has excluded the whole file, or given a deployment that holds its period."""
    excluded = [rule[:2] for rule in placed.ruled_out if rule.status == EXCLUDED]
    if excluded and not gaps(excluded, (0, placed.recording.duration_s)):
        return True
    row, timing = placed.deployment, placed.timing
    is_in_water = not any(rule.status == OUT_OF_WATER for rule in placed.ruled_out)
    return bool(
        row and row.start and row.end and is_in_water and timing and not timing.uncertainty_s
    )


def _with_problems(
    placed: Sequence[PlacedRecording], problems: Sequence[DriveProblem]
) -> list[PlacedRecording]:
    """The recordings, each with the notes of the problems that it has."""
    added: dict[str, list[str]] = defaultdict(list)
    reset = set()
    for problem in problems:
        for file in problem.files:
            added[file.recording.name] += filter(None, [problem.note])
            if problem.is_reset:
                reset.add(file.recording.name)
    return [
        replace(each, notes=(*each.notes, *added[name]), has_reset_clock=name in reset)
        if (name := each.recording.name) in added
        else each
        for each in placed
    ]


def _notes(placed: Sequence[PlacedRecording]) -> Iterator[str]:
    """Notes on sites that were guessed, and on missing start times and zones."""
    if numbered := {p.site for p in placed if COUNTER_MARK in p.recorder and not p.deployment}:
        yield (
            f"Numbered files in sequence are taken as one site: {some(sorted(numbered))}."
            " If the numbers are places, give --deployments."
        )
    if untimed := [
        each.recording.name for each in placed if each.recording.header and not each.timing
    ]:
        yield (
            f"No start time, so no part in presence: {some(untimed)}."
            " If the names hold one, give --time-pattern."
        )
    if zoneless := {each.site for each in placed if each.timing and not each.timing.is_utc}:
        yield (
            f"The time zone is not known for {some(sorted(zoneless))}, so times are the"
            " recorder's own. For UTC, give --timezone."
        )


def _placed(file: RecordingEvidence, rules: ExclusionRules, scale: LevelScale) -> PlacedRecording:
    """The placed recording that one file's evidence, exclusions and calibration make."""
    recording, timing, out_of_water_s = file.recording, None, []
    notes = [*(recording.header.notes if recording.header else ()), *file.notes]
    if file.clock:
        timing = Timing.of(file.clock, recording.duration_s, file.offset)
        notes.append(disagreement(file.clock, file.named, file.offset))
        out_of_water_s = out_of_water(file, timing)
    elif any(row.start or row.end for row in file.rows):
        notes.append("without a start time, it is taken to have been in the water")
    ruled_out = rules.applied_to(recording, file.site, timing, file.zone, out_of_water_s)
    return PlacedRecording(
        recording,
        site=file.site,
        recorder=file.recorder,
        timing=timing,
        deployment=file.row,
        ruled_out=ruled_out,
        notes=tuple(filter(None, notes)),
        calibration=scale.calibration,
        gain=scale.gain,
    )
