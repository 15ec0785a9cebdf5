"""The commands that read a results folder, and the one that reads ice grids."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from timing import results as made
from timing.bench import Bench, Job, TimingTable, about, expect, lines_in
from timing.task import RATIOS, Task, task_cells
from timing.users import VERDICTS, Reviewer

_MANY, _FEW = (100_000, 36), (200, 3)  # detections and days


def _on_copy(
    bench: Bench, results: Path, words: str, python: str, check: Callable[[], str]
) -> Task:
    """A copy holds nothing from an earlier timing."""
    copy = partial(shutil.copytree, results, bench.output)
    job = Job([*words.split(), bench.output], lambda _: check(), results.parent, before=copy)
    return Task(job, python, [bench.output])


def _year(bench: Bench, times: int, size: tuple[int, int], study: str = "manatee") -> Path:
    detections, days = bench.scaled(size[0], least=100), bench.scaled(size[1], least=3)
    return made.year(bench.work, study, detections * times, days * times)


def _detections(results: Path) -> int:
    return lines_in(results / "manatee/detections.csv") - 1


def _rows(bench: Bench, table: str, what: str, least: int, header: int = 1) -> Callable[[], str]:
    return lambda: expect(what, lines_in(*bench.output.glob(table)) - header, least)


def _report(bench: Bench, times: int) -> Task:
    results = _year(bench, times, _MANY)

    def check() -> str:
        page = (bench.output / "report.html").read_text("utf-8")
        expect("mentions of the total", page.count(f"{_detections(results):,}"), 1)
        return expect("figures", len(list(bench.output.glob("figures/*.pdf"))), 1)

    return _on_copy(bench, results, "report", "seapam.report({})", check)


def _review(bench: Bench, times: int) -> Task:
    python = (
        "with seapam.Review({}, 'manatee') as review:\n"
        f"    for number, each in zip(range({VERDICTS}), review.queue('hour')):\n"
        "        (review.confirm, review.reject)[number % 2](each)"
    )
    reviewer, saved = Reviewer(), _rows(bench, "reviews/manatee.jsonl", "verdicts", VERDICTS, 0)

    def check() -> str:
        return f"{saved()}, {reviewer.waits}".rstrip(", ")

    task = _on_copy(bench, _year(bench, times, _MANY), "review", python, check)
    return task._replace(job=replace(task.job, talk=reviewer))


def _export(kind: str, bench: Bench, times: int) -> Task:
    results, output = _year(bench, times, _FEW if kind == "clips" else _MANY), bench.output
    command, details = ["export", results, "--format", kind, "--output", output], ""
    if kind == "pars":
        command += ["--details", made.pars_details(bench.work)]
        details = f"details={str(command[-1])!r}"

    def check(_: str) -> str:
        if kind == "pars":
            return expect("lines", lines_in(*output.rglob("*.csv")), 3 * times)
        if kind == "clips":
            return about("clips", len(list(output.rglob("*.wav"))), _detections(results))
        return expect("lines", lines_in(*output.rglob("*.txt")), _detections(results))

    python = f"seapam.export({{}}, {kind!r}, {{}}, {details})"
    return Task(Job(command, check, results.parent), python, (results, output))


def _count(bench: Bench, times: int) -> Task:
    results = _year(bench, times, _FEW)
    check = _rows(bench, "manatee/individuals.csv", "calls", _detections(results) // 4)
    python = "import seapam_manatee\nseapam_manatee.count({})"
    return _on_copy(bench, results, "manatee count", python, check)


def _anomalies(bench: Bench, times: int) -> Task:
    results = made.soundscape(bench.work, bench.scaled(30, least=10) * times)
    python = "import seapam_blacksea\nseapam_blacksea.find_anomalies({})"
    check = _rows(bench, "blacksea/anomalies.csv", "moments listed", 1)
    task = _on_copy(bench, results, "blacksea anomalies", python, check)
    return task._replace(job=replace(task.job, reads=results))


def _presence(bench: Bench, times: int) -> Task:
    results = _year(bench, times, (10_000, 36), "bowhead")
    python = "import seapam_bowhead\nseapam_bowhead.presence({})"
    check = _rows(bench, "bowhead/seasons/*.csv", "rows", 3 * times)
    return _on_copy(bench, results, "bowhead presence", python, check)


def _songs(bench: Bench, times: int) -> Task:
    results = made.song_season(bench.work, days := bench.scaled(6, least=3) * times)
    python = "import seapam_bowhead\nseapam_bowhead.song_types({})"
    check = _rows(bench, "bowhead/songs/samples.csv", "samples", days)
    return _on_copy(bench, results, "bowhead songs", python, check)


def _ice(bench: Bench, times: int) -> Task:
    grids, table = made.ice_grids(bench.work, days := bench.scaled(36) * times), bench.output
    table /= "ice.csv"
    place = ["--latitude", 81.5, "--longitude", 7]
    command = ["bowhead", "ice", "--input", grids, *place, "--output", table]
    job = Job(command, lambda _: about("days", lines_in(table) - 1, days), grids)
    python = "import seapam_bowhead\nseapam_bowhead.sea_ice({}, 81.5, 7, {})"
    return Task(job, python, (grids, table))


_TASKS: dict[str, Callable[[Bench, int], Task]] = {
    "`report`": _report,
    f"`review`, {VERDICTS} verdicts": _review,
    **{f"`export`, {kind}": partial(_export, kind) for kind in ("raven", "audacity", "pars")},
    "`export`, 200 clips": partial(_export, "clips"),
    "`manatee count`, 200 calls": _count,
    "`blacksea anomalies`, 30 minutes": _anomalies,
    "`bowhead presence`, 10,000 detections": _presence,
    "`bowhead songs`, 6 days": _songs,
    "`bowhead ice`, 36 days": _ice,
}

ON_RESULTS = TimingTable(
    "results",
    "Commands on 36 days of continuous recording with 100,000 detections, or on what the row names,"
    " and on ten times that. `review` is timed through its server, from its start until presence"
    " is rewritten, with a spectrogram drawn for each verdict. Its Python call draws none.",
    partial(task_cells, _TASKS),
    RATIOS,
)
