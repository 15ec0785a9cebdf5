"""What commands show. Users' text is printed as text, never as markup or control codes."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

import seapam

_SOME_FILES_UNREAD = 3


def plain(text: str, style: str = "") -> Text:
    """`text`, less what this terminal cannot show or would obey."""
    encoding = sys.stdout.encoding or "utf-8"
    printable = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
    return Text(printable.encode(encoding, "replace").decode(encoding), style)


def complain(message: str, kind: str = "Error") -> None:
    heading = Text(f"{kind}: ", "bold red" if kind == "Error" else "bold yellow")
    # Not wrapped, so that a command or a path can be copied.
    Console(stderr=True).print(Text.assemble(heading, plain(message)), soft_wrap=True)


def show(lines: Iterable[tuple[str, str]]) -> None:
    console = Console()
    for heading, text in lines:
        console.print(Text.assemble(plain(heading, "bold"), plain(text)), soft_wrap=True)


class _Speed(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        elapsed_s = task.finished_time or task.elapsed
        speed = task.completed / elapsed_s if elapsed_s else 0
        return Text(f"{speed:,.0f}x real time" if speed and task.fields["is_audio"] else "")


@contextmanager
def progress_bars() -> Iterator[seapam.Progress]:
    """One bar for each stage, on standard error."""
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=24),
        bars.TaskProgressColumn(),
        _Speed(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
    )
    tasks: dict[str, bars.TaskID] = {}

    def show(step: seapam.Step) -> None:
        if step.stage not in tasks:
            display.start()
            tasks[step.stage] = display.add_task(step.stage, is_audio=step.is_audio)
        display.update(tasks[step.stage], completed=step.done, total=step.total)

    try:
        yield show
    finally:
        if tasks:
            display.stop()


def finish(outcome: "seapam.Outcome") -> None:
    """Show a result. Files that could not be read in full set the exit status."""
    show(outcome.summary())
    if outcome.problems():
        sys.exit(_SOME_FILES_UNREAD)
