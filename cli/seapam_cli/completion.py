"""What the shell offers for a value. With nothing on offer, it completes paths."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import typer

import seapam
from seapam_cli.terminal import installed


def studies() -> list[str]:
    return list(installed().parts("studies"))


def several_studies(incomplete: str) -> list[str]:
    """The last of a list with commas."""
    earlier, comma, _ = incomplete.rpartition(",")
    names = [name for name in studies() if name not in earlier.split(",")]
    return [earlier + comma + name for name in names] + ["all"]


def recipes(ctx: typer.Context) -> list[str]:
    return _of_study(ctx, lambda study: (recipe.name for recipe in study.recipes))


def experiments(ctx: typer.Context) -> list[str]:
    if ctx.params.get("inputs"):  # the next word would be one more of them
        return []
    return _of_study(ctx, lambda study: (experiment.name for experiment in study.experiments))


def compared_recipes(ctx: typer.Context) -> list[str]:
    return _of_study(ctx, lambda study: study.every_recipe)


def one_of(*words: str) -> Callable[[], list[str]]:
    return lambda: list(words)


def _of_study(ctx: typer.Context, names: Callable[["seapam.Study"], Iterable[str]]) -> list[str]:
    # While an option waits for its value, the arguments before it are left unparsed.
    for word in (ctx.params.get("study"), *ctx.args):
        with suppress(seapam.PamError):
            return list(names(installed().study(word or "")))
    return []
