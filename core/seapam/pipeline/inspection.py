"""`inspect`: what is on a drive, from headers alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seapam.audio.files import find_recordings
from seapam.audio.recording import Recording, survey
from seapam.base.frames import read_frame
from seapam.base.instants import Instant
from seapam.base.intervals import covered
from seapam.base.outcome import Line, Outcome
from seapam.base.outputs import (
    claim,
    edited_files,
    file_hashes,
    is_from,
    replacing_files,
    set_aside,
)
from seapam.base.phrases import counted, duration, noted, schedule
from seapam.base.progress import Progress, silent
from seapam.base.storage import (
    Location,
    as_path,
    as_paths,
    read_record,
    write_bytes,
    write_json,
    write_table,
)
from seapam.deployments.coverage import Coverage, coverages
from seapam.pipeline.coverage_plot import draw_coverage
from seapam.pipeline.crashes import watching
from seapam.pipeline.drive import AudioComparer, arrange
from seapam.pipeline.options import OptionResolver, deployment_info, drive_options, remembered
from seapam.pipeline.rerun import EarlierRecordings
from seapam.pipeline.writers import AudioFaults, recording_row
from seapam.plugins.registry import load_plugins
from seapam.results import tables
from seapam.results.publishing import earlier_run, refuse_foreign
from seapam.results.summary import drive_notes
from seapam.spec.study import Study

if TYPE_CHECKING:
    import pandas as pd

_SITES_SHOWN = 20

FORMAT_VERSION = 1

_COMPARED_PARTS = 3  # of files that seem to be copies. A run compares them in full
_SITE_COLUMNS = (
    *("site", "recorder", "files", "damaged", "sample_rates", "channel_counts", "start_time"),
    *("end_time", "recorded_s", "cycle_on_s", "cycle_every_s", "gaps", "gap_s", "overlaps"),
    "overlap_s",
)
_GAP_COLUMNS = (
    *("site", "recorder", "kind", "start_time", "end_time", "duration_s", "before", "after"),
)


def site_lines(sites: Sequence["Coverage"]) -> Iterator[Line]:
    for site in sites[:_SITES_SHOWN]:
        yield from _site(site)
    if len(sites) > _SITES_SHOWN:
        yield "", f"sites.csv has {len(sites) - _SITES_SHOWN:,} more."
    files = counted(sum(len(site.placed) for site in sites), "file")
    yield "In all", f"{files}, {duration(sum(site.recorded_s for site in sites))}"


def _site(site: "Coverage") -> Iterator[Line]:
    yield "Site", site.name
    facts = [counted(len(site.placed), "file"), duration(site.recorded_s)]
    if site.rates_hz:
        facts.append(" and ".join(f"{rate_hz / 1000:g}" for rate_hz in site.rates_hz) + " kHz")
        facts.append(" and ".join(counted(count, "channel") for count in site.channels))
    yield "", ", ".join(facts)
    if site.spans:
        edges_s = site.spans[0][0], site.spans[-1][1]
        first, last = (Instant(round(s), bool(site.is_utc)).text() for s in edges_s)
        breaks = []
        for kind in ("gap", "overlap"):
            if spans := site.of_kind(kind):
                length = duration(sum(end_s - start_s for start_s, end_s in spans))
                breaks.append(f"{counted(len(spans), kind)} ({length})")
        pattern = ", ".join(filter(None, (schedule(site.cycle_s), *breaks)))
        yield "", f"{first} to {last}, {pattern or 'continuous'}"


@dataclass(frozen=True, repr=False)
class Inspection(Outcome):
    """What `inspect` found on a drive."""

    folder: Path
    coverages: list[Coverage]  # one for each recorder at each site
    serves: dict[str, int]  # by installed study, the number of files that it can use
    notes: list[str]
    passed_over: dict[str, int]  # audio that no reader opens, by suffix
    faults: list[str]  # such as a clock that was reset

    def recordings(self) -> "pd.DataFrame":
        """Every file, with its site, start time, status and the studies that can use it."""
        return read_frame(self.folder / tables.RECORDINGS_FILE)

    def sites(self) -> "pd.DataFrame":
        """Each recorder at each site, with its span and duty cycle."""
        return read_frame(self.folder / tables.SITES_FILE)

    def gaps(self) -> "pd.DataFrame":
        """The gaps and overlaps between files."""
        return read_frame(self.folder / tables.GAPS_FILE)

    def lines(self) -> Iterator[Line]:
        yield from site_lines(self.coverages)
        if usable := [f"{name} can use {files:,}" for name, files in self.serves.items()]:
            yield "Studies", ", ".join(usable)
        placed = (each for site in self.coverages for each in site.placed)
        remarks = [(each.recording.name, "; ".join(each.notes)) for each in placed if each.notes]
        yield from drive_notes(self.passed_over, self.notes, remarks)
        yield "Tables", str(self.folder)
        yield "Picture", str(self.folder / tables.COVERAGE_FILE)

    def problems(self) -> list[str]:
        recordings = (each.recording for site in self.coverages for each in site.placed)
        return [f"{each.name}: {each.problem}" for each in recordings if each.problem]

    def doubts(self) -> list[str]:
        return self.faults


def inspect(
    inputs: Location | Iterable[Location],
    output: Location = "pam-results",
    *,
    timezone: str | None = None,
    time_pattern: str | None = None,
    deployments: Location | None = None,
    exclude: Location | None = None,
    progress: Progress = silent,
) -> Inspection:
    """List the recordings under `inputs`, with their sites, gaps and damage. See `run`.

    If `output` holds a run's results, the files go into its `inspection` folder, and that run's
    options hold unless they are given anew.
    """
    registry = load_plugins()
    tables_given = {"deployments": deployments, "exclude": exclude}
    given = drive_options({}, timezone=timezone, time_pattern=time_pattern, **tables_given)
    known = deployment_info(given)
    found = find_recordings(as_paths(inputs), registry.readers)
    studies: list[Study] = list(registry.parts("studies").values())
    folder = as_path(output)
    run = earlier_run(folder) if is_from(folder, tables.RUN_FILE) else None
    if run:
        folder /= tables.INSPECTION_FOLDER
    refuse_foreign(folder, tables.INSPECTION_FILE)
    with (
        claim(folder, tables.INSPECTION_FILE, tables.INSPECTION_FILES) as work,
        watching(work, registry.software()) as watch,
        replacing_files(folder, tables.INSPECTION_FILES) as drafts,
    ):
        recordings = survey(found.files, registry.readers, 1, progress, watch.reading)
        comparer = AudioComparer(registry.readers, watch, 1, progress, most_reads=_COMPARED_PARTS)
        resolver = OptionResolver(registry)
        if run and EarlierRecordings(run, recordings).is_same_drive(found.inputs):
            resolver.remembered = remembered(run.folder, run.settings, registry.parts("studies"))
        known = resolver.deployment_info(given, known)
        drive = arrange(recordings, found.inputs, known, comparer)
        kept = noted("Options kept from the run in that folder", resolver.kept, 5)
        notes = [*kept, *drive.notes, *_keep_edited(folder)]
        rows = (
            (*recording_row(each, AudioFaults()), " ".join(_served(each.recording, studies)))
            for each in drive.placed
        )
        write_table(drafts / tables.RECORDINGS_FILE, (*tables.RECORDING_COLUMNS, "studies"), rows)
        sites = coverages([each for each in drive.placed if not each.copy_of])
        write_table(drafts / tables.SITES_FILE, _SITE_COLUMNS, map(_site_row, sites))
        write_table(drafts / tables.GAPS_FILE, _GAP_COLUMNS, _gap_rows(sites))
        write_bytes(drafts / tables.COVERAGE_FILE, draw_coverage(sites))
        inspected = [str(each.path) for each in found.inputs]
        record: dict[str, object] = {"inputs": inspected, **known.given, "notes": notes}
        record |= {"doubts": drive.doubts, "sha256": file_hashes(drafts)}
        write_json(drafts / tables.INSPECTION_FILE, {"format_version": FORMAT_VERSION, **record})
    originals = [each.recording for site in sites for each in site.placed]
    serves = {s.name: sum(bool(_served(r, [s])) for r in originals) for s in studies}
    return Inspection(folder, sites, serves, notes, dict(found.passed_over), drive.doubts)


def _keep_edited(folder: Path) -> Iterator[str]:
    """Archive tables that were edited, as users make a deployments table out of sites.csv."""
    written = read_record(folder / tables.INSPECTION_FILE).get("sha256", {})
    if edited_files(folder, tables.INSPECTION_FILES[:-1], written):
        target = set_aside(folder, tables.INSPECTION_FILES)
        yield f"The previous tables had been changed, so they were moved to {target}."


def _served(recording: Recording, studies: Sequence[Study]) -> list[str]:
    rate_hz = recording.header.rate_hz if recording.header else 0
    return [study.name for study in studies if rate_hz and rate_hz >= study.min_rate_hz]


def _site_row(site: Coverage) -> tuple[object, ...]:
    span = _times(site, site.spans[0][0], site.spans[-1][1]) if site.spans else ("", "")
    gaps, overlaps = site.of_kind("gap"), site.of_kind("overlap")
    return (
        *(site.site, site.recorder, len(site.placed)),
        sum(bool(each.recording.problem) for each in site.placed),
        *(" ".join(map(str, numbers)) for numbers in (site.rates_hz, site.channels)),
        *(*span, round(site.recorded_s, 3), *(site.cycle_s or ("", ""))),
        *(len(gaps), round(covered(gaps), 3), len(overlaps), round(covered(overlaps), 3)),
    )


def _gap_rows(sites: Sequence[Coverage]) -> Iterator[tuple[object, ...]]:
    for site in sites:
        for kind, start_s, end_s, *files in site.breaks:
            times = *_times(site, start_s, end_s), round(end_s - start_s, 3)
            yield site.site, site.recorder, kind, *times, *files


def _times(site: Coverage, *epochs_s: float) -> tuple[str, ...]:
    return tuple(Instant(round(epoch_s, 3), bool(site.is_utc)).text() for epoch_s in epochs_s)
