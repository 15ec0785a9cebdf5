"""How an experiment's recipes learned: by epoch, by amount of data, and from which features."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seapam.evaluation.window_comparison import Folds, by_recipe, recipe_panels
from seapam.media.plots import as_png
from seapam.storage import write_bytes, write_table

_CURVES = {
    "epochs": ("epoch", "training_loss", "validation_loss"),
    "learning-curves": ("windows", "training_accuracy", "validation_accuracy"),
}
_IMPORTANCE = "importance"
_FEATURES_SHOWN = 10
FILES = tuple(f"{name}.{kind}" for name in (*_CURVES, _IMPORTANCE) for kind in ("csv", "png"))


def write_learning(folder: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """`rows` has one entry for each recipe and fold. Only what some recipe has is written."""
    for (name, columns), key in zip(_CURVES.items(), ("losses", "learning_curve"), strict=True):
        if having := [row for row in rows if row.get(key)]:
            points = (
                (row["recipe"], row["fold"], *(round(value, 4) for value in point))
                for row in having
                for point in row[key]
            )
            write_table(folder / f"{name}.csv", ("recipe", "fold", *columns), points)
            write_bytes(folder / f"{name}.png", _draw_curves(by_recipe(having, key), columns))
    if having := [row for row in rows if row.get(_IMPORTANCE)]:
        shares = (
            (row["recipe"], row["fold"], feature, round(share, 4))
            for row in having
            for feature, share in row[_IMPORTANCE].items()
        )
        write_table(folder / "importance.csv", ("recipe", "fold", "feature", _IMPORTANCE), shares)
        write_bytes(folder / "importance.png", _draw_importance(by_recipe(having, _IMPORTANCE)))


def _draw_curves(folds: Folds, columns: Sequence[str]) -> bytes:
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
    figure, panels = recipe_panels(folds, width_in=4)
    for axes, each in panels:
        means = {name: np.mean([fold[name] for fold in each]) for name in each[0]}
        names = sorted(means, key=means.__getitem__)[-_FEATURES_SHOWN:]
        axes.barh(names, [means[name] for name in names], color="#9ccfd4")
    figure.supxlabel("The features with the largest share in the decisions, as a mean over folds.")
    return as_png(figure)
