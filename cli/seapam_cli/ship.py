"""`pam ship`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.options import StudyName
from seapam_cli.terminal import finish


def ship(
    study: StudyName,
    model: Annotated[Path, typer.Option(help="A model folder from `pam train`.")],
    output: Annotated[Path, typer.Option(help="The starter folder in the plugin's source.")],
    learned_from: Annotated[
        str, typer.Option(metavar="TEXT", help="For its card: the audio, and its terms.")
    ],
) -> None:
    """Put a trained model into your plugin, as its starter.

    Example:
      pam ship narwhal --model m --output seapam_narwhal/starter --learned-from "our 2024 survey"
    """
    finish(seapam.ship(study, model, output, learned_from=learned_from))
