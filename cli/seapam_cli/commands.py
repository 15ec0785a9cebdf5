"""How a function becomes a command: its help, and options that take several values."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand


def new_app(**settings: Any) -> typer.Typer:
    """Its help is plain text. Rich's would break the examples' lines, and takes long to load."""
    return typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, **settings)


def add_command(app: typer.Typer, function: Callable[..., None], name: str | None = None) -> None:
    """The docstring is the help. A paragraph that starts with "Example" keeps its lines."""
    text = inspect.getdoc(function) or ""
    unwrapped = re.sub(r"\n\n(?=Example)", "\n\n\b\n", text)
    first_line = text.partition("\n")[0]
    app.command(name, cls=_SeveralValues, help=unwrapped, short_help=first_line)(function)


class _SeveralValues(TyperCommand):
    """Lets a list option take `--input a b c`, as a shell's wildcards produce."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for p in self.params if getattr(p, "multiple", False) for name in p.opts}
        spelled_out: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-") and not word[1:2].isdigit():
                option = word.partition("=")[0]
            elif option in lists and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)
