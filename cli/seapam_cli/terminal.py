"""What commands show. Users' text is printed as text, never as markup or control codes."""

import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, redirect_stdout

import typer

import seapam

_SOME_FILES_UNREAD = 3


def printable(text: str) -> str:
    """`text`, less what this terminal cannot show or would obey."""
    encoding = sys.stdout.encoding or "utf-8"
    harmless = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
    return harmless.encode(encoding, "replace").decode(encoding)


def complain(message: str, kind: str = "Error") -> None:
    """Print an error or a warning on standard error."""
    heading = typer.style(f"{kind}: ", "red" if kind == "Error" else "yellow", bold=True)
    typer.echo(heading + printable(message), err=True)


def show(lines: Iterable[tuple[str, str]]) -> None:
    """Print headings and their text, unwrapped, so that a command or a path can be copied."""
    for heading, text in lines:
        typer.echo(typer.style(printable(heading), bold=True) + printable(text))


def finish(outcome: "seapam.Outcome") -> None:
    """Show a result. Files that could not be read in full set the exit status."""
    show(outcome.summary())
    if outcome.problems():
        sys.exit(_SOME_FILES_UNREAD)


def installed() -> "seapam.Registry":
    """The installed plugins. What they print as they load goes to standard error."""
    with redirect_stdout(sys.stderr):
        return seapam.load_plugins()


def progress_bars() -> AbstractContextManager["seapam.Progress"]:
    """One bar for each stage, on standard error."""
    from seapam_cli.bars import bars_by_stage  # Rich is slow to load, and help has no need of it

    return bars_by_stage()
