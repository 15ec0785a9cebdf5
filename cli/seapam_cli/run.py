"""`pam run`."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam.tools.pages import wording
from seapam_cli.options import (
    Deployments,
    Exclude,
    Inputs,
    Threshold,
    TimePattern,
    Timezone,
)
from seapam_cli.terminal import drive_notes, finish, progress_bars


def run(
    study: Annotated[
        str, typer.Argument(metavar="STUDY[,STUDY...]", help="For example: manatee,dolphin or all.")
    ],
    inputs: Inputs,
    output: Annotated[Path, typer.Option(help="The results folder.")] = Path("pam-results"),
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR...", help="A model for any study.", show_default="its starter"),
    ] = None,
    threshold: Threshold = None,
    channel: Annotated[
        int | None, typer.Option(help="One channel, counted from 1.", show_default="all")
    ] = None,
    timezone: Timezone = None,
    time_pattern: TimePattern = None,
    calibration: Annotated[
        str | None,
        typer.Option(metavar="DB|CSV", help="End-to-end dB re 1 µPa at full scale, or a curve."),
    ] = None,
    sensitivity: Annotated[
        str | None,
        typer.Option(metavar="DB|CSV", help="Or the hydrophone's dB re 1 V/µPa, or a curve..."),
    ] = None,
    gain: Annotated[float | None, typer.Option(metavar="DB", help="...with the gain...")] = None,
    peak_volts: Annotated[
        float | None, typer.Option(metavar="V", help="...and half the peak-to-peak input range.")
    ] = None,
    deployments: Deployments = None,
    exclude: Exclude = None,
    workers: Annotated[
        int | None, typer.Option(help="Blocks analysed at once.", show_default="one per core")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to analyse on.")
    ] = None,
) -> None:
    """Find calls in recordings, and write tables and a report."""
    with progress_bars() as progress:
        results = seapam.run(
            study,
            inputs,
            output,
            model=model,
            threshold=threshold,
            channel=channel,
            timezone=timezone,
            time_pattern=time_pattern,
            calibration=calibration,
            sensitivity=sensitivity,
            gain_db=gain,
            peak_v=peak_volts,
            deployments=deployments,
            exclude=exclude,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    problems = [f"{row['file']} is {row['status']}: {row['message']}" for row in results.problems()]
    finish(_summary(results), problems)


def _summary(results: seapam.Results) -> Iterator[tuple[str, str]]:
    recordings = list(results.rows("recordings.csv"))
    sites = wording.counted(len({row["site"] for row in recordings}), "site")
    yield "Files", f"{len(recordings):,} from {sites}"
    for study, heard in seapam.heard(results).items():
        totals = results.totals(study)
        analysed_s = totals.effort_s
        hours = "" if analysed_s >= 3600 else f" ({analysed_s / 3600:.2g} h)"
        found = f"{heard.amount} in {wording.duration(analysed_s)}{hours} analysed"
        yield study.capitalize(), found if analysed_s else "nothing could be analysed"
        yield from ((f"  {period}s", outcomes) for period, outcomes in heard.presence.items())
        for phrase in wording.not_analysed(totals):
            yield "Not analysed", phrase
        settings = results.settings["studies"][study]
        for heading, text in settings.get("measured", {}).items():
            yield from zip_longest([heading], text.splitlines(), fillvalue="")
        if caveat := settings["model"].get("caveat"):
            yield "Note", caveat
    remarks = [
        (r["file"], r["message"]) for r in recordings if r["status"] == "ok" and r["message"]
    ]
    yield from drive_notes(results.settings["passed_over"], results.settings["notes"], remarks)
    if earlier := results.settings["earlier_results"]:
        yield (
            "Moved",
            f"the previous results to {results.folder / earlier['folder']}, as {earlier['reason']}",
        )
    yield "Results", str(results.folder)
    yield "Report", str(results.folder / "report.html")
