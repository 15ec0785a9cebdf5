"""`pam train`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli import completion, options as shared
from seapam_cli.terminal import finish, progress_bars


def train(
    study: shared.StudyName,
    output: Annotated[Path, typer.Option(help="The model folder to write.")],
    inputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--input",
            metavar="PATH...",
            help="Recordings, or folders to search for them.",
            show_default="those of a results folder in --labels",
        ),
    ] = None,
    labels: shared.Labels = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            help="For example: paper-cnn.",
            show_default="default",
            autocompletion=completion.recipes,
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL|starter",
            help="A model to go on from, or the detector for a typing stage to follow.",
            show_default="afresh",
        ),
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
    balance: Annotated[
        str | None,
        typer.Option(
            help="bootstrap, weights or none.",
            autocompletion=completion.one_of("bootstrap", "weights", "none"),
        ),
    ] = None,
    augment: Annotated[bool, typer.Option(help="Use the recipe's augmentations.")] = True,
    arrivals: shared.Arrivals = None,
    noise: shared.Noise = None,
    snr: shared.Snr = None,
    batch_size: Annotated[
        int | None, typer.Option(help="At most this many examples a step.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Instead of the recipe's.")] = None,
    weights: Annotated[
        str | None, typer.Option(help="Published weights: a folder, or a name on huggingface.co.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Keep the features here, for next time.")
    ] = None,
) -> None:
    """Train a model on your own labels, or on a review. Run it again to resume.

    Examples:
      pam train manatee --input labelled --from starter --output my-model
      pam train manatee --labels pam-results --output my-model
    """
    with progress_bars() as progress:
        model = seapam.train(
            study,
            inputs,
            output,
            labels=labels,
            recipe=recipe,
            start=start,
            options=shared.label_options(
                label_column, label_map, only_marks, group_by, channel, keywords, checked_exports
            ),
            training=seapam.TrainOptions(
                epochs, batch_size, learning_rate, balance, augment, weights, seed
            ),
            ocean=seapam.OceanOptions(arrivals or (), noise or (), snr or ()),
            cache=cache,
            progress=progress,
        )
    finish(model)
