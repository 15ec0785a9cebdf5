"""The commands that read recordings: `pam run`, `inspect` and `listen`."""

import json
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.options import (
    Deployments,
    Exclude,
    Inputs,
    ModelFolder,
    StudyName,
    Threshold,
    TimePattern,
    Timezone,
    complete_studies,
)
from seapam_cli.terminal import complain, finish, progress_bars


def run(
    study: Annotated[
        str,
        typer.Argument(
            metavar="STUDY[,STUDY...]",
            help="For example: manatee,dolphin or all.",
            autocompletion=complete_studies,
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


def listen(
    study: StudyName,
    sample_rate: Annotated[int, typer.Option(metavar="HZ", help="Of the incoming audio.")],
    model: ModelFolder = None,
    threshold: Threshold = None,
) -> None:
    """Find calls live: 16-bit mono PCM on standard input, a line of JSON for each call.

    Example:
      ffmpeg -i a.flac -f s16le -ac 1 -ar 48000 - | pam listen manatee --sample-rate 48000
    """
    if sys.stdin is None or sys.stdin.isatty():
        raise seapam.UsageError("Pipe audio into this command. pam listen --help has an example.")
    # A buffered reader that is still waiting for input would hold up the exit.
    with (
        open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pcm,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("always", module=r"seapam\.")
        warnings.showwarning = lambda message, *_, **__: complain(str(message), "Warning")
        for call in seapam.listen(study, pcm, sample_rate, model=model, threshold=threshold):
            known = {name: value for name, value in call.rounded()._asdict().items() if value != ()}
            print(json.dumps(known), flush=True)
