"""An experiment's recipes as classifiers of windows: errors, curves and confusion matrices."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.base.storage import write_bytes, write_table
from seapam.evaluation.tallies import COUNTS, classification_report, ratio
from seapam.media.drawing import as_png, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = (
    "windows.csv",
    "groups.csv",
    "classes.csv",
    "roc.png",
    "precision-recall.png",
    "confusion.png",
)
_TABLE, _GROUPS, _CLASSES, _ROC, _PRECISION, _CONFUSION = FILES
_COLUMNS = 4

Folds = Mapping[str, Sequence[Any]]
"""For each recipe, one result for each fold."""


def window_results(by_window: Mapping[str, Any]) -> dict[str, Any]:
    """The part of one fold's metrics by window that these files are made from."""
    groups = by_window["per_group"].items()
    return {
        "groups": {group: [metrics[name] for name in COUNTS] for group, metrics in groups},
        **{name: by_window[name] for name in ("curve", "confusion")},
        "classes": {label: of_class["curve"] for label, of_class in by_window["per_class"].items()},
    }


def by_recipe(rows: Sequence[Mapping[str, Any]], key: str) -> Folds:
    """The rows' values under `key`, grouped by recipe."""
    folds = defaultdict(list)
    for row in rows:
        folds[row["recipe"]].append(row[key])
    return folds


def write_window_comparison(folder: Path, rows: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    """Write `FILES`, and return the number of windows that each recipe got wrong.

    `rows` has one entry for each recipe and fold.
    """
    folds = by_recipe(rows, "windows")
    by_group = [
        (row["recipe"], row["fold"], group, *counts)
        for row in rows
        for group, counts in row["windows"]["groups"].items()
    ]
    write_table(folder / _GROUPS, ("recipe", "fold", "group", *COUNTS), by_group)

    totals = np.zeros((len(folds), len(COUNTS)), int)
    for recipe, _, _, *counts in by_group:
        totals[list(folds).index(recipe)] += counts
    _, false_positives, false_negatives, _ = totals.T
    errors = (false_positives + false_negatives).tolist()
    report = classification_report(*totals.T.astype(float))
    metrics = [_csv_cells(each.tolist()) for each in report.values()]
    table = zip(folds, map(len, folds.values()), *totals.T.tolist(), errors, *metrics, strict=True)
    write_table(folder / _TABLE, ("recipe", "folds", *COUNTS, "errors", *report), table)

    columns = ("recipe", "class", "precision", "recall", "f1", "windows")
    classes = ((recipe, *row) for recipe, tested in folds.items() for row in _by_class(tested))
    write_table(folder / _CLASSES, columns, classes)

    write_bytes(folder / _ROC, _draw_curves(folds, "false_positive_rate", "recall"))
    write_bytes(folder / _PRECISION, _draw_curves(folds, "recall", "precision"))
    write_bytes(folder / _CONFUSION, _draw_confusion(folds))
    return dict(zip(folds, errors, strict=True))


def _by_class(tested: Sequence[Mapping[str, Any]]) -> Iterator[tuple[object, ...]]:
    """Each class's precision, recall, F1 and support, and then their plain and weighted means."""
    counts = np.sum([fold["confusion"]["rows"] for fold in tested], axis=0)
    right, support, predicted = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    metrics = np.column_stack(
        [ratio(right, predicted), ratio(right, support), ratio(2 * right, support + predicted)]
    )
    weights = np.array([support > 0, support], float)
    means = ratio(weights @ np.nan_to_num(metrics), weights.sum(axis=1, keepdims=True))
    names = [*tested[0]["confusion"]["labels"], "macro average", "weighted average"]
    windows = [*support.tolist(), *[int(support.sum())] * 2]
    for name, values, count in zip(names, np.r_[metrics, means].tolist(), windows, strict=True):
        yield name, *_csv_cells(values), count


def _csv_cells(values: Sequence[float]) -> list[object]:
    return ["" if isnan(value) else round(value, 4) for value in values]


def _draw_curves(folds: Folds, x: str, y: str) -> bytes:
    """A PNG of metric `y` against metric `x`, with a panel for each recipe and a line per fold.

    Each fold has its own model, so their scores cannot be ranked in one curve.
    """
    figure, panels = recipe_panels(folds)
    for axes, tested in panels:
        for number, fold in enumerate(tested):
            curves = fold.get("classes", {})
            is_single_class = len(curves) < 2
            if is_single_class:
                curves = {"": fold["curve"]}
            for index, (label, curve) in enumerate(curves.items()):
                xs, ys = (np.array(curve[name], float) for name in (x, y))
                style = {
                    "color": f"C{number if is_single_class else index}",
                    "label": "" if number else label,
                }
                if y == "precision":
                    heights = np.r_[ys[:1], ys] if len(ys) else [np.nan]
                    axes.step(np.r_[0, xs], heights, where="pre", **style)
                else:
                    axes.plot(np.r_[0, xs], np.r_[0, ys], **style)
        if not is_single_class and axes is figure.axes[0]:
            axes.legend(fontsize="x-small")
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    figure.supxlabel(f"{x.replace('_', ' ').capitalize()}. One line for each fold's test windows.")
    figure.supylabel(y.capitalize())
    return as_png(figure)


def _draw_confusion(folds: Folds) -> bytes:
    """A PNG of each recipe's confusion matrix, summed over the folds."""
    figure, panels = recipe_panels(folds)
    for axes, tested in panels:
        counts = np.sum([fold["confusion"]["rows"] for fold in tested], axis=0)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
        labels = tested[0]["confusion"]["labels"]
        is_many = len(labels) > 3
        axes.set_xticks(range(len(labels)), labels, rotation=90 if is_many else 0)
        axes.set_yticks(range(len(labels)), labels, rotation=0 if is_many else 90, va="center")
    figure.supxlabel("What the model said. Test windows of all folds.")
    figure.supylabel("Label")
    return as_png(figure)


def recipe_panels(folds: Folds, width_in: float = 3) -> tuple["Figure", Iterator[tuple[Any, Any]]]:
    """A figure with a titled panel for each recipe, and each panel with its recipe's folds."""
    count = max(len(folds), 1)
    rows, columns = ceil(count / _COLUMNS), min(count, _COLUMNS)
    figure, panels = new_figure(rows, columns, (max(width_in * columns, 6), 2.7 * rows + 0.5))
    for axes, recipe in zip(panels, folds, strict=False):
        axes.set_title(recipe, fontsize=10)
    for axes in panels[len(folds) :]:
        axes.set_axis_off()
    return figure, zip(panels, folds.values(), strict=False)
