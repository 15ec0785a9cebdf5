"""`pam run`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli import completion
from seapam_cli.options import (
    Deployments,
    Exclude,
    Inputs,
    Threshold,
    TimePattern,
    Timezone,
)
from seapam_cli.terminal import finish, progress_bars


def run(
    study: Annotated[
        str,
        typer.Argument(
            metavar="STUDY[,STUDY...]",
            help="For example: manatee,dolphin or all.",
            autocompletion=completion.several_studies,
        ),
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
    forget: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME...", help="Clear options that the folder remembers: threshold, all."
        ),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Blocks analysed at once.", show_default="one per core")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to analyse on.")
    ] = None,
) -> None:
    """Find calls in recordings, and write tables and a report.

    A later run of the same drive into the same folder keeps the options that it is not given.

    Examples:
      pam run manatee --input recordings
      pam run all --input drive --timezone UTC --calibration 175
    """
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
            forget=forget or (),
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    finish(results)
