"""Options that several commands share, and what the shell offers for their values."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.terminal import installed


def complete_study() -> list[str]:
    return list(installed().parts("studies"))


def complete_studies(incomplete: str) -> list[str]:
    """Completions for the last study in a list with commas."""
    earlier, comma, _ = incomplete.rpartition(",")
    names = [name for name in complete_study() if name not in earlier.split(",")]
    return [earlier + comma + name for name in names] + ["all"]


def complete_recipe(ctx: typer.Context) -> list[str]:
    return _names_in_study(ctx, lambda study: (recipe.name for recipe in study.recipes))


def complete_experiment(ctx: typer.Context) -> list[str]:
    if ctx.params.get("inputs"):  # the next word would be one more of them
        return []
    return _names_in_study(ctx, lambda study: (experiment.name for experiment in study.experiments))


def complete_compared_recipe(ctx: typer.Context) -> list[str]:
    return _names_in_study(ctx, lambda study: study.every_recipe)


def one_of(*words: str) -> Callable[[], list[str]]:
    """A completion function that offers these fixed words."""
    return lambda: list(words)


def _names_in_study(
    ctx: typer.Context, names: Callable[["seapam.Study"], Iterable[str]]
) -> list[str]:
    """The `names` in the study on the command line, or none if no study is named yet."""
    # While an option waits for its value, the arguments before it are left unparsed.
    for word in (ctx.params.get("study"), *ctx.args):
        with suppress(seapam.PamError):
            return list(names(installed().study(word or "")))
    return []


StudyName = Annotated[
    str,
    typer.Argument(metavar="STUDY", help="For example: manatee.", autocompletion=complete_study),
]
Inputs = Annotated[
    list[Path],
    typer.Option("--input", metavar="PATH...", help="Recordings, or folders to search for them."),
]
ModelFolder = Annotated[
    Path | None, typer.Option(help="A model folder.", show_default="the study's starter")
]
Threshold = Annotated[
    float | None, typer.Option(help="The lowest score to keep.", show_default="the model's")
]
Timezone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="Of clocks that name none: UTC, UTC-5, Europe/Oslo."),
]
TimePattern = Annotated[
    str | None,
    typer.Option(
        metavar="PATTERN", help="The time in names, such as %d%m%Y-%H%M. It beats metadata."
    ),
]
Deployments = Annotated[
    Path | None,
    typer.Option(metavar="TABLE", help="Each folder's site, position, zone and time in the water."),
]
Exclude = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="Periods to take out of the effort.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Epochs = Annotated[
    int | None, typer.Option(help="At most this many epochs.", show_default="the recipe's")
]
Labels = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH...", help="Label tables, or folders of them.", show_default="beside the audio"
    ),
]
LabelColumn = Annotated[str | None, typer.Option(help="The tables' column that holds the label.")]
LabelMap = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="YOURS=OURS...",
        help="Your labels as the study's, or as other, unsure or reviewed.",
    ),
]
OnlyMarks = Annotated[
    bool, typer.Option("--only-marks", help="Unmarked time is unknown, not background.")
]
Keywords = Annotated[
    bool, typer.Option("--keywords", help="Label files by words in their names, such as vessel.")
]
CheckedExports = Annotated[
    bool,
    typer.Option("--checked-exports", help="You have corrected the tables that pam exported."),
]
GroupBy = Annotated[
    str,
    typer.Option(
        help="What stays on one side of a split: recording, folder.",
        autocompletion=one_of("recording", "folder"),
    ),
]
LabelChannel = Annotated[
    int | None, typer.Option(help="The one channel to use.", show_default="as labelled, or 1")
]
Arrivals = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH...", help="Echoes to add: BELLHOP .arr files, or a .toml or .env to trace."
    ),
]
Noise = Annotated[
    list[Path] | None, typer.Option(metavar="PATH...", help="Recordings of noise to mix in.")
]
Snr = Annotated[
    list[float] | None,
    typer.Option(metavar="DB...", help="Signal-to-noise ratios.", show_default="40 30 20 10 0"),
]


def label_options(
    column: str | None,
    pairs: list[str] | None,
    only_marks: bool,
    group_by: str,
    channel: int | None,
    keywords: bool,
    checked_exports: bool,
) -> "seapam.LabelOptions":
    """The options for reading labels, with each `--map YOURS=OURS` parsed."""
    mapping = {}
    for pair in pairs or []:
        theirs, equals, ours = pair.rpartition("=")
        if not equals:
            raise seapam.UsageError(f"--map takes YOURS=OURS, such as squeak=manatee, not {pair}.")
        mapping[theirs] = ours
    return seapam.LabelOptions(
        column, mapping, only_marks, group_by, channel, keywords, checked_exports
    )
