"""`pam experiment`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli import completion, options as shared
from seapam_cli.terminal import finish, progress_bars, show


def experiment(
    study: shared.StudyName,
    inputs: shared.Inputs,
    output: Annotated[Path, typer.Option(help="Where to write the comparison.")],
    name: Annotated[
        str | None,
        typer.Argument(
            help="Which experiment.",
            show_default="the study's first",
            autocompletion=completion.experiments,
        ),
    ] = None,
    labels: shared.Labels = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RECIPE...",
            help="Run these recipes; * matches anything.",
            autocompletion=completion.compared_recipes,
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="1 is a single hold-out.", show_default="the experiment's")
    ] = None,
    epochs: shared.Epochs = None,
    seed: shared.Seed = 0,
    label_column: shared.LabelColumn = None,
    label_map: shared.LabelMap = None,
    only_marks: shared.OnlyMarks = False,
    keywords: shared.Keywords = False,
    checked_exports: shared.CheckedExports = False,
    group_by: shared.GroupBy = "recording",
    channel: shared.LabelChannel = None,
    arrivals: shared.Arrivals = None,
    noise: shared.Noise = None,
    snr: shared.Snr = None,
    calibration: Annotated[
        str | None, typer.Option(metavar="DB|CSV", help="For recipes that need true levels.")
    ] = None,
) -> None:
    """Compare a study's recipes on your labels. Run it again to resume.

    Example:
      pam experiment manatee --input labelled --folds 1 --output comparison
    """
    with progress_bars() as progress:
        comparison = seapam.experiment(
            study,
            inputs,
            output,
            name=name,
            labels=labels,
            only=only or (),
            folds=folds,
            options=shared.label_options(
                label_column, label_map, only_marks, group_by, channel, keywords, checked_exports
            ),
            training=seapam.TrainOptions(epochs=epochs, seed=seed),
            ocean=seapam.OceanOptions(arrivals or (), noise or (), snr or ()),
            calibration=calibration,
            progress=progress,
        )
    if comparison.failures:
        show(comparison.summary())
        raise typer.Exit(1)
    finish(comparison)
