"""What commands show. Users' text is printed as text, never as markup or control codes."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

import seapam
from seapam.tools.pages import wording

SOME_FILES_UNREAD = 3
_PROBLEMS_SHOWN = 10
_REMARKS_SHOWN = 3


def plain(text: str, style: str = "") -> Text:
    """`text`, less what this terminal cannot show or would obey."""
    encoding = sys.stdout.encoding or "utf-8"
    printable = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
    return Text(printable.encode(encoding, "replace").decode(encoding), style)


def complain(message: str, kind: str = "Error") -> None:
    heading = Text(f"{kind}: ", "bold red" if kind == "Error" else "bold yellow")
    # Not wrapped, so that a command or a path can be copied.
    Console(stderr=True).print(Text.assemble(heading, plain(message)), soft_wrap=True)


def summarise(lines: Iterable[tuple[str, str]]) -> None:
    console = Console()
    for heading, text in lines:
        console.print(Text.assemble(plain(f"{heading:<13} ", "bold"), plain(text)), soft_wrap=True)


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


def drive_notes(
    passed_over: Mapping[str, int], notes: Iterable[str], remarks: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    """What the user should know of a drive. `remarks` are on files that could be read in full."""
    yield from (("Passed over", phrase) for phrase in wording.passed_over(passed_over))
    yield from (("Note", note) for note in notes)
    files = defaultdict(list)
    for file, remark in remarks:
        files[remark].append(file)
    for remark in list(files)[:_REMARKS_SHOWN]:
        yield "Note", f"{wording.some(files[remark])}: {remark}"
    if len(files) > _REMARKS_SHOWN:
        yield "", "recordings.csv has more notes."


def finish(lines: Iterable[tuple[str, str]], problems: Sequence[str]) -> None:
    """Show a summary, then the files that could not be read in full, which set the exit status."""
    summarise(lines)
    summarise([("Problems", wording.counted(len(problems), "file") if problems else "none")])
    summarise(("", problem) for problem in problems[:_PROBLEMS_SHOWN])
    if len(problems) > _PROBLEMS_SHOWN:
        summarise([("", "The rest are listed in the results.")])
    if problems:
        sys.exit(SOME_FILES_UNREAD)
