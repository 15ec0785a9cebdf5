"""Progress bars."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console
from rich.text import Text

import seapam


class _Speed(progress.ProgressColumn):
    """A column that shows how many times faster than real time the audio is analysed."""

    def render(self, task: progress.Task) -> Text:
        elapsed_s = task.finished_time or task.elapsed
        speed = task.completed / elapsed_s if elapsed_s else 0
        return Text(f"{speed:,.0f}x real time" if speed and task.fields["is_audio"] else "")


@contextmanager
def bars_by_stage() -> Iterator[seapam.Progress]:
    """A progress callback that shows one bar for each stage, on standard error."""
    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        _Speed(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
    )
    tasks: dict[str, progress.TaskID] = {}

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
