"""`pam simulate`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.options import Seed, StudyName
from seapam_cli.terminal import finish, progress_bars


def simulate(
    study: StudyName,
    output: Annotated[Path, typer.Option(help="Where to write audio/ and labels.csv.")],
    minutes: Annotated[float, typer.Option(help="How much audio to make.")] = 5,
    seed: Seed = 0,
) -> None:
    """Write simulated recordings and their labels.

    Example:
      pam simulate manatee --minutes 10 --output simulated
    """
    with progress_bars() as progress:
        made = seapam.simulate(study, output, minutes=minutes, seed=seed, progress=progress)
    finish(made)
