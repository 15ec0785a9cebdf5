"""How a function, pam's own or a plugin's, becomes a command."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand, TyperGroup

import seapam
from seapam_cli.terminal import complain, finish, printable, progress_bars


def new_app(**settings: Any) -> typer.Typer:
    """A Typer app with plain help. Rich's would break the examples' lines, and loads slowly."""
    return typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, **settings)


def add_command(app: typer.Typer, function: Callable[..., None], name: str | None = None) -> None:
    """Add a function to the app as a command.

    The docstring is the help. A paragraph that starts with "Example" keeps its lines.
    """
    text = inspect.getdoc(function) or ""
    unwrapped = re.sub(r"\n\n(?=Example)", "\n\n\b\n", text)
    first_line = text.partition("\n")[0]
    app.command(name, cls=_SeveralValues, help=unwrapped, short_help=first_line)(function)


class _SeveralValues(TyperCommand):
    """A command whose list options take `--input a b c`, as a shell's wildcards produce."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        list_options = {
            name for p in self.params if getattr(p, "multiple", False) for name in p.opts
        }
        spelled_out: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-") and not word[1:2].isdigit():
                option = word.partition("=")[0]
            elif option in list_options and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def add_plugin_commands(app: typer.Typer, registry: "seapam.Registry") -> None:
    """Add the plugins' commands in their groups, as in `pam manatee count`."""
    groups: dict[str, dict[str, seapam.Command]] = defaultdict(dict)
    for full_name, command in registry.parts("commands").items():
        group, name = full_name.split()
        groups[group][name] = command
    for group, commands in groups.items():
        group_app = new_app(cls=_lazy_group(commands), no_args_is_help=True)
        summary = f"Commands: {', '.join(commands)}."
        app.add_typer(group_app, name=group, help=summary, short_help=summary)


def _lazy_group(commands: Mapping[str, "seapam.Command"]) -> type[TyperGroup]:
    """A class of command group that builds each command only when it is needed."""

    class LazyGroup(TyperGroup):
        """A command's module is imported only when it is run, or its help is shown."""

        def list_commands(self, ctx: Any) -> list[str]:
            return list(commands)

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            return _build_command(commands[cmd_name]) if cmd_name in commands else None

    return LazyGroup


def _build_command(command: "seapam.Command") -> Any:
    """A plugin's command for Typer, or None and a warning, so that the others still work."""
    try:
        single = new_app(add_completion=False)
        add_command(
            single, _as_typer_command(inspect.unwrap(command.function)), command.name.split()[1]
        )
        return typer.main.get_command(single)
    except Exception as error:
        complain(f"The command {command.name!r} is disabled: {error}", "Warning")
        return None


def _as_typer_command(function: Callable[..., object]) -> Callable[..., None]:
    """Wrap a plugin's plain function so that Typer can read its signature.

    Keyword-only parameters become options, and the others arguments.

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
            print(printable(str(outcome)))

    shown = [
        _as_typer_parameter(parameter)
        for name, parameter in parameters.items()
        if name != "progress"
    ]
    command.__doc__ = function.__doc__
    command.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return command


def _as_typer_parameter(parameter: inspect.Parameter) -> inspect.Parameter:
    """The parameter, annotated as a Typer option if keyword-only, or else as an argument."""
    kind, text = parameter.annotation, ""
    if get_origin(kind) is Annotated:
        kind, text = get_args(kind)[:2]
    metavar = "VALUE..." if "list[" in str(kind) else None
    role = typer.Option if parameter.kind is parameter.KEYWORD_ONLY else typer.Argument
    return parameter.replace(annotation=Annotated[kind, role(help=text, metavar=metavar)])
