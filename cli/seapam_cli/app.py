"""The `pam` command: its subcommands, and how errors become messages and exit statuses."""

import errno
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stderr
from importlib.metadata import version
from io import StringIO
from typing import Annotated

import typer

import seapam
from seapam_cli.analysing import inspect, listen, run
from seapam_cli.commands import add_command, add_plugin_commands, new_app
from seapam_cli.learning import evaluate, experiment, simulate, train
from seapam_cli.plugins import list_plugins, new_plugin, ship
from seapam_cli.results import export, report, review
from seapam_cli.terminal import complain, installed

_COMMANDS = (
    inspect,
    run,
    review,
    report,
    export,
    listen,
    simulate,
    train,
    evaluate,
    experiment,
    list_plugins,
    new_plugin,
    ship,
)
# Typer's own flags default to None, and to check that it would import Pydantic, which is slow.
_OFF = dict.fromkeys(("help", "install_completion", "show_completion"), False)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command inside another program, such as a test, without tuning the process."""
    run_app(build_app(), arguments)


def run_app(app: typer.Typer, arguments: Sequence[str] | None = None) -> None:
    """Run the app, and turn errors into a message and exit status 1, or 2 for wrong usage."""
    try:
        with _quiet_if_completing():
            app(args=arguments, prog_name="pam", default_map={**_OFF, "list-plugins": _OFF})
    except seapam.PamError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, seapam.UsageError) else 1)
    except OSError as error:
        complain(_cause_of(error))
        sys.exit(1)


def _cause_of(error: OSError) -> str:
    """The message for an operating-system error that no command has explained."""
    cause = error.strerror or str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cause = "The disk is full. Make room, and run the command again to carry on."
    return f"{error.filename}: {cause}" if error.filename else cause


def build_app() -> typer.Typer:
    """The Typer app, with pam's commands and the plugins'. It warns of broken plugins."""
    app = new_app(
        no_args_is_help=True,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    )
    app.callback()(_pam)
    for command in _COMMANDS:
        add_command(app, command)
    with _quiet_if_completing():
        registry = installed()
        for plugin in registry.broken:
            complain(f"The {plugin.name} plugin is disabled: {plugin.error}", "Warning")
        for warning in registry.outdated():
            complain(warning, "Warning")
    add_plugin_commands(app, registry)
    return app


def _quiet_if_completing() -> AbstractContextManager[object]:
    """Hide standard error during shell completion, as it would land in the line being typed."""
    return redirect_stderr(StringIO()) if os.environ.get("_PAM_COMPLETE") else nullcontext()


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"pam {version('seapam')}")
        raise typer.Exit


def _pam(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Marine passive acoustic monitoring: which animals were heard, and when.

    \b
    Example:
      pam run manatee --input recordings
    """
