"""`pam inspect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam.tools.pages import wording
from seapam.tools.recordings import Instant
from seapam_cli.options import Deployments, Exclude, Inputs, TimePattern, Timezone
from seapam_cli.terminal import drive_notes, finish, progress_bars

_SITES_SHOWN = 20


def inspect(
    inputs: Inputs,
    output: Annotated[Path, typer.Option(help="A folder for the tables.")] = Path("pam-results"),
    timezone: Timezone = None,
    time_pattern: TimePattern = None,
    deployments: Deployments = None,
    exclude: Exclude = None,
) -> None:
    """Show what is on a drive: sites, recorders, times, gaps and damage. Reads only headers."""
    with progress_bars() as progress:
        found = seapam.inspect(
            inputs,
            output,
            timezone=timezone,
            time_pattern=time_pattern,
            deployments=deployments,
            exclude=exclude,
            progress=progress,
        )
    recordings = [each.recording for site in found.coverages for each in site.placed]
    finish(_summary(found), [f"{r.name}: {r.problem}" for r in recordings if r.problem])


def _summary(found: seapam.Inspection) -> Iterator[tuple[str, str]]:
    for site in found.coverages[:_SITES_SHOWN]:
        yield from _site(site)
    if len(found.coverages) > _SITES_SHOWN:
        yield "", f"sites.csv has {len(found.coverages) - _SITES_SHOWN:,} more."
    placed = [each for site in found.coverages for each in site.placed]
    recorded = wording.duration(sum(site.recorded_s for site in found.coverages))
    yield "In all", f"{wording.counted(len(placed), 'file')}, {recorded}"
    if usable := [f"{name} can use {files:,}" for name, files in found.serves.items()]:
        yield "Studies", ", ".join(usable)
    remarks = [(each.recording.name, "; ".join(each.notes)) for each in placed if each.notes]
    yield from drive_notes(found.passed_over, found.notes, remarks)
    yield "Tables", str(found.folder)
    yield "Picture", str(found.folder / "coverage.png")


def _site(site: seapam.Coverage) -> Iterator[tuple[str, str]]:
    yield "Site", site.name
    facts = [wording.counted(len(site.placed), "file"), wording.duration(site.recorded_s)]
    if site.rates_hz:
        facts.append(" and ".join(f"{rate_hz / 1000:g}" for rate_hz in site.rates_hz) + " kHz")
        facts.append(" and ".join(wording.counted(count, "channel") for count in site.channels))
    yield "", ", ".join(facts)
    if site.spans:
        edges_s = site.spans[0][0], site.spans[-1][1]
        first, last = (Instant(round(s), bool(site.is_utc)).text() for s in edges_s)
        breaks = []
        for kind in ("gap", "overlap"):
            if spans := site.of_kind(kind):
                length = wording.duration(sum(end_s - start_s for start_s, end_s in spans))
                breaks.append(f"{wording.counted(len(spans), kind)} ({length})")
        pattern = ", ".join(filter(None, (wording.schedule(site.cycle_s), *breaks)))
        yield "", f"{first} to {last}, {pattern or 'continuous'}"
