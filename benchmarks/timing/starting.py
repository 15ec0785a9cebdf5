"""The commands that have no input, beside the imports that any such tool needs."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from measuring import PAM

import seapam
from timing.bench import Bench, Cell, Job, TimingTable, expect, lines_in
from timing.running import STUDIES

IMPORTS, HELP, LIST = "`import numpy, typer, rich`", "`pam --help`", "`pam list-plugins`"
TIME = "Time"


def _job(bench: Bench, command: Sequence[object], words: Sequence[str] = ()) -> Job:
    def check(printed: str) -> str:
        return expect("expected words", sum(word in printed for word in words), len(words))

    return Job(command, check, repeats=3 * bench.repeats)


def _writing(folder: Path, file: str, command: Sequence[object]) -> Job:
    make_room = partial(folder.parent.mkdir, parents=True)
    return Job(command, lambda _: expect("lines", lines_in(folder / file), 1), before=make_room)


def _cells(bench: Bench) -> Iterator[Cell]:
    python, job = [sys.executable, "-c"], partial(partial, _job, bench)
    yield Cell(IMPORTS, TIME, job([*python, "import numpy, typer, rich"]))
    yield Cell(HELP, TIME, job([*PAM, "--help"], ["run", *STUDIES]))
    yield Cell(LIST, TIME, job([*PAM, "list-plugins"], STUDIES))
    listing = "import seapam; print(*seapam.load_plugins().parts('studies'))"
    yield Cell("`seapam.load_plugins()`", TIME, job([*python, listing], STUDIES))

    root = bench.output / "fin-whale"
    new = partial(partial, _writing, root, "pyproject.toml")
    yield Cell("`pam new-plugin`", TIME, new([*PAM, "new-plugin", root.name, "--output", root]))
    call = f"import seapam; seapam.new_plugin({root.name!r}, {str(root)!r})"
    yield Cell("`seapam.new_plugin()`", TIME, new([*python, call]))

    model = seapam.load_plugins().study("manatee").starter
    copy = bench.output.joinpath(*model.parts[-2:])
    ship = partial(partial, _writing, copy, "model.json")
    options = "--model", model, "--output", copy, "--learned-from", "Simulated calls."
    yield Cell("`pam ship`", TIME, ship([*PAM, "ship", "manatee", *options]))
    call = f"import seapam; seapam.ship('manatee', *{str(model), str(copy)}, learned_from='Sim.')"
    yield Cell("`seapam.ship()`", TIME, ship([*python, call]))


START = TimingTable("start", "Commands that read no audio, with five plugins installed.", _cells)
