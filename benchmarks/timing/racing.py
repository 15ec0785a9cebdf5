"""Training beside OpenSoundscape's, as `training_speed.py` times it."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from measuring import peer_python
from training_speed import Race, training_races

from timing.bench import Bench, Cell, Measurement, TimingTable
from timing.peers import OPENSOUNDSCAPE

STARTS = ("afresh", "starter")
OURS, THEIRS = "`pam train`", "OpenSoundscape"


@cache
def _races(bench: Bench) -> dict[str, Race]:
    python = peer_python(bench.opensoundscape, OPENSOUNDSCAPE)
    return {race.start: race for race in training_races(bench.work, python)}


def _measurement(bench: Bench, start: str, column: str, _: Path) -> Measurement:
    race = _races(bench)[start]
    if column == OURS:
        return {"seconds": race.seconds, "peak_mb": race.peak_mb, "remark": f"F1 {race.f1:.3f}"}
    epoch = f"epoch {race.peer_epochs}" + ("" if race.reached else ", its best")
    return {"seconds": race.peer_seconds, "remark": f"F1 {race.peer_f1:.3f} at {epoch}"}


def _prepare(bench: Bench, start: str, column: str) -> Callable[[Path], Measurement]:
    return partial(_measurement, bench, start, column)


def _cells(bench: Bench) -> Iterator[Cell]:
    for start in STARTS:
        for column in (OURS, THEIRS):
            yield Cell(start, column, partial(_prepare, bench, start, column))


TRAINING = TimingTable(
    "training",
    "The time to the same F1 on the same simulated manatee labels, afresh and from the starter."
    " `benchmarks/training_speed.py` has the method. Its size is always the same.",
    _cells,
    {"Ratio": (THEIRS, OURS)},
)
