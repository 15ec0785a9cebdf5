"""`pam report`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.terminal import finish, progress_bars


def report(
    results: Annotated[Path, typer.Argument(help="A results folder from `pam run`.")],
) -> None:
    """Write one page that can be forwarded, and its figures as files for papers.

    Example:
      pam report pam-results
    """
    with progress_bars() as progress:
        written = seapam.report(results, progress=progress)
    finish(written)
