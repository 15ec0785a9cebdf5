"""`pam report`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.terminal import progress_bars, summarise


def report(
    results: Annotated[Path, typer.Argument(help="A results folder from `pam run`.")],
) -> None:
    """Write one page that can be forwarded, and its figures as files for papers."""
    with progress_bars() as progress:
        written = seapam.report(results, progress=progress)
    summarise(
        [
            *((study.capitalize(), text) for study, text in written.summaries.items()),
            *(("Note", note) for note in written.notes),
            ("Figures", str(written.figures[0].parent)),
            ("Report", str(written.page)),
        ]
    )
