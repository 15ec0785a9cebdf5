"""`pam evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import seapam
from seapam_cli import options
from seapam_cli.terminal import finish, progress_bars


def evaluate(
    study: options.StudyName,
    inputs: options.Inputs,
    output: Annotated[Path, typer.Option(help="A folder for the figures and the page.")],
    labels: options.Labels = None,
    model: options.ModelFolder = None,
    threshold: options.Threshold = None,
    label_column: options.LabelColumn = None,
    label_map: options.LabelMap = None,
    only_marks: options.OnlyMarks = False,
    keywords: options.Keywords = False,
    checked_exports: options.CheckedExports = False,
    group_by: options.GroupBy = "recording",
    channel: options.LabelChannel = None,
) -> None:
    """Score a model against labelled recordings, and show its worst errors.

    Examples:
      pam evaluate manatee --input labelled --output scores
      pam evaluate manatee --input audio --labels calls.csv --model my-model --output scores
    """
    reading = options.label_options(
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
