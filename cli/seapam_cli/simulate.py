"""`pam simulate`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam.tools.pages import wording
from seapam_cli.options import Seed, StudyName
from seapam_cli.terminal import progress_bars, summarise


def simulate(
    study: StudyName,
    output: Annotated[Path, typer.Option(help="Where to write audio/ and labels.csv.")],
    minutes: Annotated[float, typer.Option(help="How much audio to make.")] = 5,
    seed: Seed = 0,
) -> None:
    """Write simulated recordings and their labels."""
    with progress_bars() as progress:
        calls = seapam.simulate(study, output, minutes=minutes, seed=seed, progress=progress)
    total = wording.counted(sum(map(len, calls.values())), "call")
    summarise(
        [
            ("Simulated", f"{total} in {wording.counted(len(calls), 'file')}"),
            ("Audio", str(output / "audio")),
            ("Labels", str(output / "labels.csv")),
        ]
    )
