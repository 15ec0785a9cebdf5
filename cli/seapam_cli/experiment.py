"""`pam experiment`."""

from math import isnan
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

import seapam
from seapam_cli import options as shared
from seapam_cli.terminal import complain, finish, plain, progress_bars, summarise

_COLUMNS = {
    "tested_on": ("Tested on", ""),
    "trained_on": ("Trained on", ""),
    "map": ("mAP", ".3f"),
    "accuracy": ("Accuracy", ".3f"),
    "sensitivity": ("Sensitivity", ".1%"),
    "false_positive_rate": ("False positives", ".1%"),
    "f1": ("F1", ".3f"),
    "false_alarms_per_hour": ("False alarms/h", ".1f"),
    "window_accuracy": ("Window accuracy", ".3f"),
    "window_errors": ("Window errors", ",.0f"),
    "trainable_parameters": ("Parameters", ",.0f"),
    "times_real_time": ("x real time", ",.0f"),
}


def experiment(
    study: shared.StudyName,
    inputs: shared.Inputs,
    output: Annotated[Path, typer.Option(help="Where to write the comparison.")],
    name: Annotated[
        str | None, typer.Argument(help="Which experiment.", show_default="the study's first")
    ] = None,
    labels: shared.Labels = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="RECIPE...", help="Run these recipes; * matches anything."),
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
    group_by: shared.GroupBy = "recording",
    channel: shared.LabelChannel = None,
    arrivals: shared.Arrivals = None,
    noise: shared.Noise = None,
    snr: shared.Snr = None,
    calibration: Annotated[
        str | None, typer.Option(metavar="DB|CSV", help="For recipes that need true levels.")
    ] = None,
) -> None:
    """Compare a study's recipes on your labels. Run it again to resume."""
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
                label_column, label_map, only_marks, group_by, channel, keywords
            ),
            training=seapam.TrainOptions(epochs=epochs, seed=seed),
            ocean=seapam.OceanOptions(arrivals or (), noise or (), snr or ()),
            calibration=calibration,
            progress=progress,
        )
    columns = {key: shown for key, shown in _COLUMNS.items() if key in comparison}
    if noisy := [key for key in comparison.columns if key.startswith("map_") and "_db" in key]:
        columns = {key: columns[key] for key in ("tested_on", "trained_on", "map")}
        columns |= {key: (f"{key.split('_')[1]} dB", ".3f") for key in noisy}
    table = Table("Recipe", *(heading for heading, _ in columns.values()), box=None)
    for row in comparison.to_dict("records"):
        if row["error"]:
            complain(f"{row['recipe']} failed: {row['error']}")
            continue
        cells = (
            "-" if form and isnan(row[k]) else format(row[k], form)
            for k, (_, form) in columns.items()
        )
        table.add_row(plain(row["recipe"]), *cells)
    Console().print(table)
    notes = [("Note", note) for note in comparison.attrs["notes"]]
    problems = [f"{file}: {cause}" for file, cause in comparison.attrs["unreadable"].items()]
    if comparison["error"].any():
        summarise(notes)
        raise typer.Exit(1)
    finish([*notes, ("Comparison", str(output))], problems)
