"""`pam inspect`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.options import Deployments, Exclude, Inputs, TimePattern, Timezone
from seapam_cli.terminal import finish, progress_bars


def inspect(
    inputs: Inputs,
    output: Annotated[Path, typer.Option(help="A folder for the tables.")] = Path("pam-results"),
    timezone: Timezone = None,
    time_pattern: TimePattern = None,
    deployments: Deployments = None,
    exclude: Exclude = None,
) -> None:
    """Show what is on a drive: sites, recorders, times, gaps and damage. Reads only headers.

    Example:
      pam inspect --input drive --timezone Europe/Oslo
    """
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
    finish(found)
