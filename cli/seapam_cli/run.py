"""`pam run`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam import wording
from seapam_cli.options import Inputs, ModelFolder, StudyName, Threshold
from seapam_cli.terminal import finish, progress_bars


def run(
    study: StudyName,
    inputs: Inputs,
    output: Annotated[Path, typer.Option(help="The results folder.")] = Path("pam-results"),
    model: ModelFolder = None,
    threshold: Threshold = None,
    channel: Annotated[
        int | None, typer.Option(help="One channel, counted from 1.", show_default="all")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Blocks analysed at once.", show_default="one per core")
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
            workers=workers,
            progress=progress,
        )
    problems = [f"{row['file']} is {row['status']}: {row['message']}" for row in results.problems()]
    finish(_summary(results), problems)


def _summary(results: seapam.Results) -> Iterator[tuple[str, str]]:
    yield "Files", f"{sum(1 for _ in results.rows('recordings.csv')):,}"
    for study in results.studies:
        totals = results.totals(study)
        analysed_s = sum(totals.analysed_s.values())
        calls = wording.counted(totals.calls.total(), "call")
        hours = "" if analysed_s >= 3600 else f" ({analysed_s / 3600:.2g} h)"
        heard = f"{calls} in {wording.duration(analysed_s)}{hours} analysed"
        yield study.capitalize(), heard if analysed_s else "nothing could be analysed"
        for phrase in wording.not_analysed(totals):
            yield "Not analysed", phrase
    for suffix, count in results.settings["passed_over"].items():
        yield "Passed over", f"{wording.counted(count, suffix + ' file')}, which pam does not read"
    if earlier := results.settings["earlier_results"]:
        yield (
            "Moved",
            f"the previous results to {results.folder / earlier['folder']}, as {earlier['reason']}",
        )
    yield "Results", str(results.folder)
    yield "Report", str(results.folder / "report.html")
