"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="For example: manatee.")]
Inputs = Annotated[
    list[Path],
    typer.Option("--input", metavar="PATH...", help="Recordings, or folders to search for them."),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]


class SeveralValues(TyperCommand):
    """Lets a list option take `--input a b c`, as a shell's wildcards produce."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for p in self.params if getattr(p, "multiple", False) for name in p.opts}
        spelled_out: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in lists and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)
