"""`pam list-plugins`."""

import json
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

import seapam
from seapam_cli.terminal import plain


def list_plugins(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show each installed plugin, its version and what it provides."""
    plugins = seapam.load_plugins().plugins
    if as_json:
        print(json.dumps([_describe(plugin) for plugin in plugins], indent=2))
        return
    table = Table("Plugin", "Package", "Version", "Provides", box=None)
    for plugin in plugins:
        lines = [f"{kind}: {', '.join(parts)}" for kind, parts in plugin.parts.items() if parts]
        provides = plain(f"disabled: {plugin.error}", "red") if plugin.error else None
        names = map(plain, (plugin.name, plugin.distribution, plugin.version))
        table.add_row(*names, provides or plain("\n".join(lines)))
    Console().print(table)


def _describe(plugin: seapam.Plugin) -> dict[str, object]:
    return {
        "name": plugin.name,
        "distribution": plugin.distribution,
        "version": plugin.version,
        "provides": {kind: list(parts) for kind, parts in plugin.parts.items()},
        "error": plugin.error or None,
    }
