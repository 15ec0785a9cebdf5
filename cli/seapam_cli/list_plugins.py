"""`pam list-plugins`."""

import json
from typing import Annotated

import typer

import seapam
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
    return {
        "name": plugin.name,
        "distribution": plugin.distribution,
        "version": plugin.version,
        "provides": {kind: list(parts) for kind, parts in plugin.parts.items()},
        "error": plugin.error or None,
    }
