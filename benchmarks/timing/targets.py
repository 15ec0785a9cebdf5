"""The measurements that have a target, each as the ratio of two cells."""

from collections.abc import Iterator
from typing import NamedTuple

from timing import peers, racing, running, starting, task
from timing.bench import Measurements

Place = tuple[str, str, str]  # section, row and column

_AGAINST_PEERS = {
    "manatee": (peers.resnet(1), 20),
    "humpback": (peers.resnet(6), 30),
    "bowhead": (peers.resnet(6), 30),
    "dolphin": (peers.resnet(6), 15),
    "blacksea": (peers.BANDS, 4),
}
_SAME_MEMORY = 1.1  # sampled peaks of one command differ by about this much


class Target(NamedTuple):
    name: str
    over: Place
    under: Place
    least: float | None = None
    most: float | None = None
    quantity: str = "seconds"


def targets(measurements: Measurements) -> Iterator[Target]:
    def run(study: str, column: str = running.LONG) -> Place:
        return running.RUN.name, study, column

    def peer(row: str) -> Place:
        return peers.PEERS.name, row, peers.TIME

    for study, (row, least) in _AGAINST_PEERS.items():
        yield Target(f"{row} ÷ {study}", peer(row), run(study), least)
    for row in map(peers.equal, peers.EQUAL_WINDOWS_S):
        yield Target(f"Equal networks: {row} ÷ manatee", peer(row), run("manatee"))
    for name, over, under, most, quantity in (
        ("÷ the limit", running.LONG, running.LIMIT, 1.5, "seconds"),
        ("on 2,400 files ÷ on one", running.SHORT, running.LONG, 2, "seconds"),
        ("on 20 hours ÷ on 2", running.TENFOLD, running.LONG, 11, "seconds"),
        ("on 20 hours ÷ on 2, memory", running.TENFOLD, running.LONG, _SAME_MEMORY, "peak_mb"),
    ):
        for study in running.STUDIES:
            places = run(study, over), run(study, under)
            yield Target(f"{study} {name}", *places, most=most, quantity=quantity)
    yield from _worst_growth(measurements)
    imports = starting.START.name, starting.IMPORTS, starting.TIME
    for row in (starting.HELP, starting.LIST):
        yield Target(f"{row} ÷ {starting.IMPORTS}", (imports[0], row, imports[2]), imports, most=2)
    for start in racing.STARTS:
        theirs, ours = ((racing.TRAINING.name, start, c) for c in (racing.THEIRS, racing.OURS))
        yield Target(f"Training, {start}: OpenSoundscape ÷ `pam train`", theirs, ours, least=5)


def _worst_growth(measurements: Measurements) -> Iterator[Target]:
    pairs = (task.COMMAND_TENFOLD, task.COMMAND), (task.PYTHON_TENFOLD, task.PYTHON)
    growths = [
        (cells[large]["seconds"] / cells[usual]["seconds"], section, row, large, usual)
        for section, rows in measurements.items()
        for row, cells in rows.items()
        for large, usual in pairs
        if "seconds" in cells.get(large, {}) and "seconds" in cells.get(usual, {})
    ]
    if growths:
        _, section, row, large, usual = max(growths)
        name = f"Ten times the input ÷ the usual, the worst of {len(growths)} timed: {row}"
        yield Target(name, (section, row, large), (section, row, usual), most=11)
