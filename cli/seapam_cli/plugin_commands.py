"""Plugins' plain functions as `pam GROUP NAME` commands."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

import typer

import seapam
from seapam_cli.options import SeveralValues
from seapam_cli.terminal import complain, finish, plain, progress_bars


def add_plugin_commands(app: typer.Typer, registry: seapam.Registry) -> None:
    groups: dict[str, typer.Typer] = {}
    for full_name, command in registry.parts("commands").items():
        try:
            group, name = full_name.split()
            function = _for_typer(inspect.unwrap(command.function))
            trial = typer.Typer(add_completion=False)
            trial.command()(function)
            typer.main.get_command(trial)  # what Typer refuses must not break the other commands
        except Exception as error:
            complain(f"The command {full_name!r} is disabled: {error}", "Warning")
            continue
        if group not in groups:
            groups[group] = typer.Typer(
                help=f"The {group} plugin's commands.", no_args_is_help=True
            )
            app.add_typer(groups[group], name=group)
        groups[group].command(name, cls=SeveralValues)(function)


def _for_typer(function: Callable[..., object]) -> Callable[..., None]:
    """Keyword-only parameters become options, and the others arguments.

    `Annotated[type, "text"]` gives the help. A parameter named `progress` gets the progress
    bars, and what the function returns is printed.
    """
    parameters = inspect.signature(function, eval_str=True).parameters

    def command(**values: Any) -> None:
        with progress_bars() as progress:
            extra = {"progress": progress} if "progress" in parameters else {}
            outcome = function(**values, **extra)
        if isinstance(outcome, seapam.Outcome):
            finish(outcome)
        elif outcome is not None:
            print(plain(str(outcome)).plain)

    shown = [_for_help(parameter) for name, parameter in parameters.items() if name != "progress"]
    command.__doc__ = function.__doc__
    command.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return command


def _for_help(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, text = parameter.annotation, ""
    if get_origin(kind) is Annotated:
        kind, text = get_args(kind)[:2]
    role = typer.Option if parameter.kind is parameter.KEYWORD_ONLY else typer.Argument
    return parameter.replace(annotation=Annotated[kind, role(help=text)])
