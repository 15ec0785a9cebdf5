"""The commands that use a results folder: `pam review`, `report` and `export`."""

import signal
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

import seapam
from seapam_cli.options import one_of
from seapam_cli.terminal import finish, progress_bars, show


def review(
    results: Annotated[Path, typer.Argument(help="A results folder from pam run.")],
    port: Annotated[int, typer.Option(help="On 127.0.0.1.", show_default="any free one")] = 0,
) -> None:
    """Confirm or reject detections in your browser. Presence follows your verdicts.

    Example:
      pam review pam-results
    """
    with seapam.ReviewServer(results, port) as server:
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            show([("Open ", server.url), ("", "Press Finish there, or Ctrl+C here, to stop.")])
            if sys.stdout.isatty():
                Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
            server.wait()
        signal.signal(signal.SIGTERM, earlier)
    for each in server.reviews:
        finish(each)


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


def export(
    results: Annotated[Path, typer.Argument(help="A results folder from `pam run`.")],
    format: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help=f"One of {', '.join(seapam.EXPORT_FORMATS)}.",
            autocompletion=one_of(*seapam.EXPORT_FORMATS),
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
