"""`pam review`."""

import signal
import sys
import webbrowser
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

import seapam
from seapam.tools.pages import wording
from seapam_cli.terminal import summarise


def review(
    results: Annotated[Path, typer.Argument(help="A results folder from pam run.")],
    port: Annotated[int, typer.Option(help="On 127.0.0.1.", show_default="any free one")] = 0,
) -> None:
    """Confirm or reject detections in your browser. Presence follows your verdicts."""
    with seapam.ReviewServer(results, port) as server:
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            summarise([("Open", server.url), ("", "Press Finish there, or Ctrl+C here, to stop.")])
            if sys.stdout.isatty():
                Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
            server.wait()
        signal.signal(signal.SIGTERM, earlier)
    for each in server.reviews:
        summarise(_summary(each))


def _summary(review: seapam.Review) -> Iterator[tuple[str, str]]:
    placed = [verdict for _, verdict in review.judged().placed]
    given = Counter(verdict.verdict for verdict in placed)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in given.most_common())
    yield review.study.capitalize(), counts or "no verdicts"
    if elsewhere := len(review.journal.standing()) - len({verdict.id for verdict in placed}):
        verdicts = wording.counted(elsewhere, "more verdict")
        yield "Note", f"{verdicts} on recordings that this run lacks; they are kept."
    if precision := review.precision():
        for band in reversed(precision.bands):
            sample = f"{band.sampled:,} of {wording.counted(band.calls, 'call')} sampled"
            yield f"  {band.low:g} to {band.high:g}", f"{band.precision}; {sample}"
        yield "", precision.summary
        yield "Threshold", precision.advice
    if given:
        yield "Presence", str(review.folder / review.study / "presence.csv")
        yield "Next", f"pam report {review.folder}, and any count, to take in the verdicts"
        yield (
            "",
            f"pam train {review.study} --labels {review.folder} --output MODEL, to learn from them",
        )
