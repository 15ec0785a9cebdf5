"""The commands for labelled audio: `pam train`, `evaluate`, `experiment` and `simulate`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli.options import (
    Arrivals,
    CheckedExports,
    Epochs,
    GroupBy,
    Inputs,
    Keywords,
    LabelChannel,
    LabelColumn,
    LabelMap,
    Labels,
    ModelFolder,
    Noise,
    OnlyMarks,
    Seed,
    Snr,
    StudyName,
    Threshold,
    complete_compared_recipe,
    complete_experiment,
    complete_recipe,
    label_options,
    one_of,
)
from seapam_cli.terminal import finish, progress_bars, show


def train(
    study: StudyName,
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
    labels: Labels = None,
    new: Annotated[
        bool, typer.Option("--new", help="Make the study from the labels, with no plugin.")
    ] = False,
    band: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH",
            help="With --new: the calls' band in Hz.",
            show_default="from the boxes, or estimated",
        ),
    ] = None,
    call_length: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="With --new: a typical call's length.",
            show_default="from the boxes, or estimated",
        ),
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            help="For example: paper-cnn.",
            show_default="default",
            autocompletion=complete_recipe,
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL|starter",
            help="A model to go on from, or the detector for a call-type classifier to follow.",
            show_default="afresh",
        ),
    ] = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    label_column: LabelColumn = None,
    label_map: LabelMap = None,
    only_marks: OnlyMarks = False,
    keywords: Keywords = False,
    checked_exports: CheckedExports = False,
    group_by: GroupBy = "recording",
    channel: LabelChannel = None,
    balance: Annotated[
        str | None,
        typer.Option(
            help="bootstrap, weights or none.",
            autocompletion=one_of("bootstrap", "weights", "none"),
        ),
    ] = None,
    augment: Annotated[bool, typer.Option(help="Use the recipe's augmentations.")] = True,
    arrivals: Arrivals = None,
    noise: Noise = None,
    snr: Snr = None,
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
      pam train right-whale --new --input labelled --output my-model
      pam train manatee --input labelled --from starter --output my-model
      pam train manatee --labels pam-results --output my-model
    """
    with progress_bars() as progress:
        model = seapam.train(
            study,
            inputs,
            output,
            labels=labels,
            new=new,
            band_hz=band,
            call_length_s=call_length,
            recipe=recipe,
            start=start,
            options=label_options(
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


def evaluate(
    study: StudyName,
    inputs: Inputs,
    output: Annotated[Path, typer.Option(help="A folder for the figures and the page.")],
    labels: Labels = None,
    model: ModelFolder = None,
    threshold: Threshold = None,
    label_column: LabelColumn = None,
    label_map: LabelMap = None,
    only_marks: OnlyMarks = False,
    keywords: Keywords = False,
    checked_exports: CheckedExports = False,
    group_by: GroupBy = "recording",
    channel: LabelChannel = None,
) -> None:
    """Score a model against labelled recordings, and show its worst errors.

    Examples:
      pam evaluate manatee --input labelled --output scores
      pam evaluate manatee --input audio --labels calls.csv --model my-model --output scores
    """
    reading = label_options(
        label_column, label_map, only_marks, group_by, channel, keywords, checked_exports
    )
    with progress_bars() as progress:
        scores = seapam.evaluate(
            study,
            inputs,
            output,
            labels=labels,
            model=model,
            threshold=threshold,
            options=reading,
            progress=progress,
        )
    finish(scores)


def experiment(
    study: StudyName,
    inputs: Inputs,
    output: Annotated[Path, typer.Option(help="Where to write the comparison.")],
    name: Annotated[
        str | None,
        typer.Argument(
            help="Which experiment.",
            show_default="the study's first",
            autocompletion=complete_experiment,
        ),
    ] = None,
    labels: Labels = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RECIPE...",
            help="Run these recipes; * matches anything.",
            autocompletion=complete_compared_recipe,
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="1 is a single hold-out.", show_default="the experiment's")
    ] = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    label_column: LabelColumn = None,
    label_map: LabelMap = None,
    only_marks: OnlyMarks = False,
    keywords: Keywords = False,
    checked_exports: CheckedExports = False,
    group_by: GroupBy = "recording",
    channel: LabelChannel = None,
    arrivals: Arrivals = None,
    noise: Noise = None,
    snr: Snr = None,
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
            options=label_options(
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


def simulate(
    study: StudyName,
    output: Annotated[Path, typer.Option(help="Where to write audio/ and labels.csv.")],
    minutes: Annotated[float, typer.Option(help="How much audio to make.")] = 5,
    seed: Seed = 0,
) -> None:
    """Write simulated recordings and their labels.

    Example:
      pam simulate manatee --minutes 10 --output simulated
    """
    with progress_bars() as progress:
        made = seapam.simulate(study, output, minutes=minutes, seed=seed, progress=progress)
    finish(made)
