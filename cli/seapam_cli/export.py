"""`pam export`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli import completion
from seapam_cli.terminal import finish, progress_bars


def export(
    results: Annotated[Path, typer.Argument(help="A results folder from `pam run`.")],
    format: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="raven, audacity, pars or clips.",
            autocompletion=completion.one_of("raven", "audacity", "pars", "clips"),
        ),
    ],
    output: Annotated[Path, typer.Option(help="The folder to write into.")],
    details: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="Your answers for PARS.", show_default="OUTPUT/pars-details.csv"
        ),
    ] = None,
) -> None:
    """Write Raven tables, Audacity labels, NOAA's PARS tables or sound clips.

    Example:
      pam export pam-results --format raven --output tables
    """
    with progress_bars() as progress:
        done = seapam.export(results, format, output, details=details, progress=progress)
    finish(done)
