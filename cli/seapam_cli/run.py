"""`pam run`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam import wording
from seapam_cli.options import (
    Deployments,
    Exclude,
    Inputs,
    ModelFolder,
    StudyName,
    Threshold,
    TimePattern,
    Timezone,
)
from seapam_cli.terminal import drive_notes, finish, progress_bars


def run(
    study: StudyName,
    inputs: Inputs,
    output: Annotated[Path, typer.Option(help="The results folder.")] = Path("pam-results"),
    model: ModelFolder = None,
    threshold: Threshold = None,
    channel: Annotated[
        int | None, typer.Option(help="One channel, counted from 1.", show_default="all")
    ] = None,
    timezone: Timezone = None,
    time_pattern: TimePattern = None,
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
    for study in results.studies:
        totals = results.totals(study)
        analysed_s = totals.effort_s
        calls = wording.counted(totals.calls.total(), "call")
        hours = "" if analysed_s >= 3600 else f" ({analysed_s / 3600:.2g} h)"
        heard = f"{calls} in {wording.duration(analysed_s)}{hours} analysed"
        yield study.capitalize(), heard if analysed_s else "nothing could be analysed"
        for period in ("hour", "day"):
            if found := Counter(row["result"] for row in results.overall_presence(study, period)):
                yield f"  {period}s", wording.presence(found)
        for phrase in wording.not_analysed(totals):
            yield "Not analysed", phrase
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
