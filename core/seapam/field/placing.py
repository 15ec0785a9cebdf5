"""Where and when each recording was made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from seapam.analysis.planning import Recording
from seapam.audio.calibration import Calibration
from seapam.audio.files import Input
from seapam.errors import UsageError
from seapam.field.channels import Calibrations
from seapam.field.clues import Clues
from seapam.field.deploying import deploy, out_of_water
from seapam.field.deployments import Deployment, Deployments, read_deployments
from seapam.field.exclusions import Exclusion, read_exclusions
from seapam.field.offsets import borrow_zones, fix_offsets, offset_notes
from seapam.field.ruling_out import RuledOut, Rules
from seapam.field.sites import origins
from seapam.field.timing import Timing, choose_clock, disagreement
from seapam.phrases import some
from seapam.recorders.names import Named, check_pattern, read_name
from seapam.sheets.zones import parse_zone
from seapam.storage import Location, as_path


@dataclass(frozen=True)
class FieldNotes:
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
    ) -> "FieldNotes":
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


@dataclass(frozen=True)
class Placed:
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
    overlap: int = 0  # of one recorder's different files that claim one time, each has its own

    def time_text(self, time_s: float, timespec: str = "auto") -> str:
        """A time in the file by the clock, as tables have it."""
        return self.timing.at(time_s).text(timespec) if self.timing else ""


@dataclass(frozen=True)
class Drive:
    placed: list[Placed]
    notes: list[str]  # about the drive as a whole
    doubts: list[str] = field(default_factory=list)  # faults that make its numbers doubtful


def place(recordings: Sequence[Recording], inputs: Sequence[Input], known: FieldNotes) -> Drive:
    names = _names([recording.path for recording in recordings], known.time_pattern)
    clocks = [
        choose_clock(recording.header.clock if recording.header else None, name.time)
        for recording, name in zip(recordings, names, strict=True)
    ]
    starts = [clock.segments[0].time if clock else None for clock in clocks]
    sources = origins(recordings, names, starts, inputs)
    clues = [
        Clues(recording, name.time, clock, *origin, zone=known.zone)
        for recording, name, clock, origin in zip(recordings, names, clocks, sources, strict=True)
    ]
    clues, notes = list(borrow_zones(clues)), list[str]()
    if known.deployments:
        clues, notes = deploy(clues, known.deployments)
    clues = fix_offsets(clues)

    rules = Rules(known.exclusions)
    listed = known.deployments.rows if known.deployments else ()
    rules.check_sites({*(clue.site for clue in clues), *(row.site for row in listed if row.site)})
    placed = [_placed(clue, rules, known.calibration) for clue in clues]
    return Drive(placed, [*notes, *rules.notes(), *offset_notes(clues), *_notes(placed)])


def _notes(placed: Sequence[Placed]) -> Iterator[str]:
    if numbered := {p.site for p in placed if "#" in p.recorder and not p.deployment}:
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


def _names(paths: Sequence[Path], pattern: str | None) -> list[Named]:
    """The user's pattern comes first; a drive may hold other recorders too."""
    if pattern is None:
        return [read_name(path.stem) for path in paths]
    names = [read_name(path.stem, pattern) for path in paths]
    if not any(name.time for name in names):
        raise UsageError(f"The time pattern {pattern} fits no name, such as {paths[0].name}.")
    return [n if n.time else read_name(p.stem) for n, p in zip(names, paths, strict=True)]


def _placed(clue: Clues, rules: Rules, calibration: Calibration | None) -> Placed:
    recording, timing, dry = clue.recording, None, []
    notes = [*(recording.header.notes if recording.header else ()), *clue.notes]
    if clue.clock:
        timing = Timing.of(clue.clock, recording.duration_s, clue.offset)
        notes.append(disagreement(clue.clock, clue.named, clue.offset))
        dry = out_of_water(clue, timing)
    elif any(row.start or row.end for row in clue.rows):
        notes.append("without a start time, it is taken to have been in the water")
    ruled_out = rules.applied_to(recording, clue.site, timing, clue.zone, dry)
    told = tuple(filter(None, notes))
    calibrations = (clue.row.calibration if clue.row else Calibrations()).over(calibration)
    return Placed(
        recording, clue.site, clue.recorder, timing, clue.row, ruled_out, told, calibrations
    )
