"""`pam evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import seapam
from seapam.tools.pages import wording
from seapam_cli import options
from seapam_cli.terminal import finish, progress_bars

_FIGURES = {
    "precision": ("Precision", "{:.3f}", ""),
    "recall": ("Recall", "{:.3f}", ""),
    "f1": ("F1", "{:.3f}", ""),
    "false_alarms_per_hour": ("False alarms", "{:,.2f}", " an hour"),
}


def evaluate(
    study: options.StudyName,
    inputs: options.Inputs,
    output: Annotated[Path, typer.Option(help="A folder for the figures and the page.")],
    labels: options.Labels = None,
    model: options.ModelFolder = None,
    threshold: options.Threshold = None,
    label_column: options.LabelColumn = None,
    mapping: options.LabelMap = None,
    only_marks: options.OnlyMarks = False,
    keywords: options.Keywords = False,
    group_by: options.GroupBy = "recording",
    channel: options.LabelChannel = None,
) -> None:
    """Score a model against labelled recordings, and show its worst errors."""
    reading = options.label_options(label_column, mapping, only_marks, group_by, channel, keywords)
    with progress_bars() as progress:
        metrics = seapam.evaluate(
            study,
            inputs,
            output,
            labels=labels,
            model=model,
            threshold=threshold,
            options=reading,
            progress=progress,
        )
    problems = [f"{file}: {cause}" for file, cause in metrics["damaged_recordings"].items()]
    finish(_summary(metrics, output), problems)


def _summary(metrics: dict[str, Any], output: Path) -> Iterator[tuple[str, str]]:
    basis, amounts = metrics["basis"], metrics["coverage"]
    chief = metrics[f"by_{basis}"]
    yield from (("Note", note) for note in metrics["label_notes"])
    recordings = wording.counted(amounts["recordings"], "recording")
    yield "Tested on", f"{wording.duration(amounts['reviewed_and_analysed_s'])} in {recordings}"
    yield (
        f"By {basis}",
        f"{chief['true_positives']:,} found, {chief['false_negatives']:,} missed and"
        f" {chief['false_positives']:,} false, at a threshold of {metrics['threshold']:g}",
    )
    for name, (heading, form, unit) in _FIGURES.items():
        if metrics[name] is None:
            yield heading, "not defined for these labels and detections"
        else:
            value, low, high = map(form.format, (metrics[name], *metrics["intervals"][name]))
            yield heading, f"{value}{unit} (95% interval {low} to {high})"
    yield from (("Warning", warning) for warning in metrics["warnings"])
    yield "Figures", str(output / "metrics.json")
    yield "Page", str(output / "evaluation.html")
