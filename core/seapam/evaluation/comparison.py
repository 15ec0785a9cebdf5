"""An experiment's recipes side by side, as tables and a plot."""

from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.base.storage import write_bytes, write_table
from seapam.evaluation import window_comparison
from seapam.evaluation.bootstrap import HEADLINE
from seapam.evaluation.window_comparison import Folds, by_recipe, recipe_panels
from seapam.media.drawing import as_png, new_figure

if TYPE_CHECKING:
    import pandas as pd

_CURVES = {
    "epochs": ("epoch", "training_loss", "validation_loss"),
    "learning-curves": ("windows", "training_accuracy", "validation_accuracy"),
}
_IMPORTANCE = "importance"
_FEATURES_SHOWN = 10
LEARNING_FILES = tuple(
    f"{name}.{kind}" for name in (*_CURVES, _IMPORTANCE) for kind in ("csv", "png")
)

FOLDS, TABLE, PLOT = "folds.csv", "comparison.csv", "comparison.png"
FILES = (FOLDS, TABLE, PLOT, *window_comparison.FILES, *LEARNING_FILES)

_BY_WINDOW = ("accuracy", "f1", "mcc", "roc_auc")
_METRICS = (*HEADLINE, "count_error", "ap", *(f"window_{name}" for name in _BY_WINDOW))
_COSTS = ("trainable_parameters", "training_s", "times_real_time")
_PANELS = {
    "f1": "F1",
    "false_alarms_per_hour": "False alarms an hour",
    "window_accuracy": "Accuracy by window",
    "trainable_parameters": "Trainable parameters",
    "times_real_time": "Speed, times real time",
}


def _write_training_curves(folder: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write tables and plots of the losses, learning curves and feature importances.

    `rows` has one entry for each recipe and fold. Only what some recipe has is written.
    """
    for (name, columns), key in zip(_CURVES.items(), ("losses", "learning_curve"), strict=True):
        if rows_with_data := [row for row in rows if row.get(key)]:
            points = (
                (row["recipe"], row["fold"], *(round(value, 4) for value in point))
                for row in rows_with_data
                for point in row[key]
            )
            write_table(folder / f"{name}.csv", ("recipe", "fold", *columns), points)
            write_bytes(
                folder / f"{name}.png", _draw_curves(by_recipe(rows_with_data, key), columns)
            )
    if rows_with_data := [row for row in rows if row.get(_IMPORTANCE)]:
        shares = (
            (row["recipe"], row["fold"], feature, round(share, 4))
            for row in rows_with_data
            for feature, share in row[_IMPORTANCE].items()
        )
        write_table(folder / "importance.csv", ("recipe", "fold", "feature", _IMPORTANCE), shares)
        write_bytes(
            folder / "importance.png", _draw_importance(by_recipe(rows_with_data, _IMPORTANCE))
        )


def _draw_curves(folds: Folds, columns: Sequence[str]) -> bytes:
    """A PNG with a panel for each recipe, and a training and a validation line for each fold."""
    figure, panels = recipe_panels(folds)
    for axes, curves in panels:
        for x, training, validation in map(np.transpose, curves):
            axes.plot(x, training, ".-", color="C0")
            axes.plot(x, validation, ".-", color="C1")
        axes.xaxis.get_major_locator().set_params(integer=True)
    figure.supxlabel(f"{columns[0].capitalize()}. Blue: training. Orange: validation. By fold.")
    figure.supylabel(columns[1].split("_")[1].capitalize())
    return as_png(figure)


def _draw_importance(folds: Folds) -> bytes:
    """A PNG of each recipe's most important features."""
    figure, panels = recipe_panels(folds, width_in=4)
    for axes, each in panels:
        means = {name: np.mean([fold[name] for fold in each]) for name in each[0]}
        names = sorted(means, key=means.__getitem__)[-_FEATURES_SHOWN:]
        axes.barh(names, [means[name] for name in names], color="#9ccfd4")
    figure.supxlabel("The features with the largest share in the decisions, as a mean over folds.")
    return as_png(figure)


def compared_metrics(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """The part of one fold's metrics that is compared."""
    return {
        **{name: metrics[name] for name in HEADLINE},
        "count_error": metrics["by_call"]["count_error"],
        "ap": metrics[f"by_{metrics['basis']}"]["ap"],
        **{f"window_{name}": metrics["by_window"][name] for name in _BY_WINDOW},
        "windows": window_comparison.window_results(metrics["by_window"]),
    }


def write_comparison(
    folder: Path, rows: Sequence[Mapping[str, Any]], errors: Mapping[str, str]
) -> "pd.DataFrame":
    """Write an experiment's tables and plots, and return each recipe's mean and spread.

    `rows` has one entry for each recipe and fold. `errors` says why each failed recipe failed.
    """
    import pandas as pd

    columns = ["recipe", "fold", *_METRICS, "threshold", "epochs", *_COSTS]
    folds = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys((*_METRICS, *_COSTS), float))
    recipes = folds.groupby("recipe", sort=False)
    table = pd.concat(
        [
            recipes.size().rename("folds"),
            pd.Series(
                window_comparison.write_window_comparison(folder, rows), name="window_errors"
            ),
            recipes[[*_METRICS, *_COSTS]].mean(),
            recipes[list(_METRICS)].std().add_suffix("_sd"),
        ],
        axis=1,
    )
    table = table.join(pd.Series(errors, name="error", dtype=str), how="outer", sort=False)
    order = list(dict.fromkeys([*folds["recipe"], *errors]))
    table = table.loc[order].fillna({"error": "", "folds": 0}).rename_axis("recipe").reset_index()
    for name, frame in ((FOLDS, folds), (TABLE, table)):
        write_frame(folder / name, frame)
    _write_training_curves(folder, rows)
    write_bytes(folder / PLOT, _draw_comparison(folds))
    return table


def write_frame(path: Path, frame: "pd.DataFrame") -> None:
    write_rows(path, list(frame.columns), frame.itertuples(index=False))


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV file, with floats rounded to four places and NaN left blank."""
    write_table(path, columns, (map(_csv_cell, row) for row in rows))


def _csv_cell(value: object) -> object:
    """A value for a CSV file: a float is rounded, and NaN is blank."""
    if isinstance(value, float):
        if isnan(value):
            return ""
        return int(value) if value.is_integer() else round(value, 4)
    return value


def _draw_comparison(folds: "pd.DataFrame") -> bytes:
    """A PNG with a bar for each recipe in each of `_PANELS`."""
    means = folds.groupby("recipe", sort=False).mean()
    figure, panels = new_figure(1, len(_PANELS), (15, 1.4 + 0.4 * max(len(means), 2)))
    bar_rows = means.index.get_indexer(folds.set_index("recipe").index)
    for axes, (column, title) in zip(panels, _PANELS.items(), strict=True):
        bars = axes.barh(range(len(means)), means[column], color="#9ccfd4")
        axes.bar_label(bars, fmt=lambda x: f"{x:,.0f}" if x >= 100 else f"{x:.3g}", padding=5)
        axes.plot(folds[column], bar_rows - 0.25, "k|", markersize=6)
        axes.set(title=title, ylim=(max(len(means), 1) - 0.5, -0.5), xticks=[])
        axes.set_xlim(0, 1.55 * max([1, *folds[column].dropna()]))
        axes.set_yticks(range(len(means)), means.index if axes is panels[0] else [""] * len(means))
    figure.supxlabel("Bars are means over the folds' test recordings, and ticks are single folds.")
    return as_png(figure)
