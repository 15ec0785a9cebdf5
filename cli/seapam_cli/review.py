"""`pam review`."""

import signal
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

import seapam
from seapam_cli.terminal import finish, show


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
