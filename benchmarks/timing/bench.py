"""What a section of the benchmark is: a table whose every cell is a timed command."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from measuring import Cost, Failed, Talk, measure

Measurement = dict[str, Any]
Measurements = dict[str, dict[str, dict[str, Measurement]]]  # by section, row and column


@dataclass(frozen=True)
class Bench:
    work: Path  # inputs are kept here
    scale: float  # 1 is the usual size
    repeats: int  # of the measurements that have a target
    opensoundscape: Path  # the peers' environments
    pypam: Path

    @property
    def output(self) -> Path:
        """Where a timed command writes. It is removed before each run."""
        return self.work / "output"

    def scaled(self, usual: int, least: int = 1) -> int:
        return max(least, round(usual * self.scale))


@dataclass(frozen=True)
class Job:
    command: Sequence[object]
    check: Callable[[str], str]  # from what was printed, says what was done or raises Failed
    reads: Path | None = None  # brought into the system's file cache first
    repeats: int = 1
    before: Callable[[], object] | None = None
    talk: Talk | None = None

    def __call__(self, output: Path) -> Measurement:
        """The medians of its runs, each of which starts with nothing from the one before."""
        if self.reads:
            _read_all(self.reads)
        costs: list[Cost] = []
        for _ in range(self.repeats):
            shutil.rmtree(output, ignore_errors=True)
            if self.before:
                self.before()
            costs.append(measure(self.command, self.talk))
            done = self.check(costs[-1].printed)
        shutil.rmtree(output, ignore_errors=True)
        medians = {
            name: round(median(getattr(cost, name) for cost in costs), 3)
            for name in ("seconds", "peak_mb", "cpu_s")
        }
        return {**medians, "runs_s": [round(cost.seconds, 3) for cost in costs], "done": done}


class Cell(NamedTuple):
    row: str
    column: str
    prepare: Callable[[], Callable[[Path], Measurement]]  # makes any missing input, and gives a job


@dataclass(frozen=True)
class TimingTable:
    name: str
    method: str
    cells: Callable[[Bench], Iterator[Cell]]
    ratios: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # of two columns' times


def expect(what: str, found: float, least: float, most: float = float("inf")) -> str:
    if not least <= found <= most:
        raise Failed(f"It gave {found:,g} {what}, which is not from {least:,g} to {most:,g}.")
    return f"{found:,.0f} {what}"


def about(what: str, found: float, wanted: float) -> str:
    return expect(what, found, 0.99 * wanted, 1.01 * wanted)


def lines_in(*tables: Path) -> int:
    return sum(table.read_bytes().count(b"\n") for table in tables)


def _read_all(folder: Path) -> None:
    files = {path.stat().st_ino: path for path in folder.rglob("*") if path.is_file()}
    for path in files.values():
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass
