"""`pam new-plugin`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.terminal import finish


def new_plugin(
    name: Annotated[str, typer.Argument(help="The study's name, as in `pam run NAME`.")],
    output: Annotated[
        Path | None, typer.Option(help="The package's root: new or empty.", show_default="NAME")
    ] = None,
) -> None:
    """Start a plugin for a new species: a package that works as it is.

    Example:
      pam new-plugin narwhal
    """
    finish(seapam.new_plugin(name, output))
