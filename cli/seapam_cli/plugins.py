"""The commands for plugins: `pam list-plugins`, `new-plugin` and `ship`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.options import StudyName
from seapam_cli.terminal import finish, installed


def list_plugins(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show each installed plugin, its version and what it provides.

    Example:
      pam list-plugins --json
    """
    registry = installed()
    if as_json:
        print(json.dumps([_describe(plugin) for plugin in registry.plugins], indent=2))
    else:
        finish(registry)


def _describe(plugin: "seapam.Plugin") -> dict[str, object]:
    """A plugin's entry in the output of `pam list-plugins --json`."""
    return {
        "name": plugin.name,
        "distribution": plugin.distribution,
        "version": plugin.version,
        "provides": {kind: list(parts) for kind, parts in plugin.parts.items()},
        "error": plugin.error or None,
    }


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
