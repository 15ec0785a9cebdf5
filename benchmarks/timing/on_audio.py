"""The commands that read or write audio, and those that learn from it."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from measuring import PAM, measure

from timing.audio import Audio, simulated
from timing.bench import Bench, Job, TimingTable, about, expect, lines_in
from timing.running import analysed
from timing.task import RATIOS, Task, task_cells
from timing.users import pipe_in


def _inspect(bench: Bench, times: int) -> Task:
    audio = Audio("manatee", bench.scaled(120), file_s=3, copies=times)
    folder, table = audio.folder(bench.work), bench.output / "recordings.csv"
    command = ["inspect", "--input", folder, "--output", bench.output]
    job = Job(command, lambda _: about("files", lines_in(table) - 1, audio.seconds / 3), folder)
    return Task(job, "seapam.inspect({}, {})", (folder, bench.output))


def _run(bench: Bench, times: int) -> Task:
    audio = Audio("manatee", bench.scaled(12) * times)
    folder = audio.folder(bench.work)
    command = ["run", "manatee", "--input", folder, "--output", bench.output]
    job = Job(command, lambda _: analysed(bench.output, "manatee", audio.seconds), folder)
    return Task(job, "seapam.run('manatee', {}, {})", (folder, bench.output))


def _run_again(bench: Bench, times: int) -> Task:
    task = _run(bench, times)
    return task._replace(job=replace(task.job, before=partial(measure, [*PAM, *task.job.command])))


def _listen(bench: Bench, times: int) -> Task:
    audio = Audio("manatee", bench.scaled(12) * times)
    [file] = audio.folder(bench.work).iterdir()
    job = Job(
        ["listen", "manatee", "--sample-rate", audio.rate_hz],
        lambda printed: expect("detections", printed.count("score"), 5 * audio.minutes),
        file.parent,
        talk=partial(pipe_in, file),
    )
    python = f"import sys\nprint(*seapam.listen('manatee', sys.stdin.buffer, {audio.rate_hz}))"
    return Task(job, python, (), talks_to_python=True)


def _simulate(bench: Bench, times: int) -> Task:
    minutes = bench.scaled(2) * times
    job = Job(
        ["simulate", "manatee", "--minutes", minutes, "--output", bench.output],
        lambda _: about("minutes", len(list(bench.output.glob("audio/*.wav"))), minutes),
    )
    return Task(job, f"seapam.simulate('manatee', {{}}, minutes={minutes})", [bench.output])


def _on_labels(
    name: str, options: str, keywords: str, check: Callable[[Path, int], str]
) -> Callable[[Bench, int], Task]:
    def make(bench: Bench, times: int) -> Task:
        folder = simulated(bench.work, "manatee", minutes := bench.scaled(6, least=3) * times)
        paths = audio, output, labels = folder / "audio", bench.output, folder / "labels.csv"
        command = [name, "manatee", "--input", audio, "--labels", labels, "--output", output]
        job = Job([*command, *options.split()], lambda _: check(output, minutes), folder)
        return Task(job, f"seapam.{name}('manatee', {{}}, {{}}, labels={{}}, {keywords})", paths)

    return make


def _evaluated(output: Path, minutes: int) -> str:
    coverage = json.loads((output / "metrics.json").read_bytes())["coverage"]
    return about("seconds scored", coverage["reviewed_and_analysed_s"], 60 * minutes)


def _split(output: Path, minutes: int) -> str:
    return about("recordings used", lines_in(output / "split.csv") - 1, minutes)


_TASKS = {
    "`inspect`, 2,400 files": _inspect,
    "`run`, one file of 12 minutes": _run,
    "`run`, the same again": _run_again,
    "`listen`, 12 minutes through a pipe": _listen,
    "`simulate`, 2 minutes": _simulate,
    "`evaluate`, 6 minutes": _on_labels("evaluate", "", "", _evaluated),
}
_ONE_EPOCH = "training=seapam.TrainOptions(epochs=1)"
_LEARNING_TASKS = {
    "`train`, 6 minutes": _on_labels("train", "--epochs 1", _ONE_EPOCH, _split),
    "`experiment`, 6 minutes": _on_labels(
        "experiment",
        "--only default --folds 1 --epochs 1",
        f"only=['default'], folds=1, {_ONE_EPOCH}",
        _split,
    ),
}

ON_AUDIO = TimingTable(
    "audio",
    "Commands on manatee audio, at the size in the row and at ten times it. A Python call is timed"
    " as a whole process too.",
    partial(task_cells, _TASKS),
    RATIOS,
)
LEARNING = TimingTable(
    "learning",
    "One epoch of the manatee's `default` recipe. The experiment has that recipe and one fold.",
    partial(task_cells, _LEARNING_TASKS),
    RATIOS,
)
