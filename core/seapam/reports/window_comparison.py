"""An experiment's recipes as classifiers of windows: errors, curves and confusion matrices."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.evaluation.figures import classification_report
from seapam.evaluation.tally import COUNTS
from seapam.reports.plots import as_png, new_figure
from seapam.storage import write_bytes, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("windows.csv", "groups.csv", "roc.png", "precision-recall.png", "confusion.png")
_TABLE, _GROUPS, _ROC, _PRECISION, _CONFUSION = FILES
_COLUMNS = 4

Folds = Mapping[str, Sequence[Mapping[str, Any]]]


def evidence(by_window: Mapping[str, Any]) -> dict[str, Any]:
    """The part of one fold's figures by window that these files are made from."""
    groups = by_window["per_group"].items()
    return {
        "groups": {group: [figures[name] for name in COUNTS] for group, figures in groups},
        **{name: by_window[name] for name in ("curve", "confusion")},
    }


def write_windows(folder: Path, rows: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    """`rows` has one entry for each recipe and fold. Returns each recipe's errors."""
    folds: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for row in rows:
        folds[row["recipe"]].append(row["windows"])
    by_group = [
        (row["recipe"], row["fold"], group, *counts)
        for row in rows
        for group, counts in row["windows"]["groups"].items()
    ]
    write_table(folder / _GROUPS, ("recipe", "fold", "group", *COUNTS), by_group)

    totals = np.zeros((len(folds), len(COUNTS)), int)
    for recipe, _, _, *counts in by_group:
        totals[list(folds).index(recipe)] += counts
    errors = totals[:, 1:3].sum(axis=1).tolist()
    report = classification_report(*totals.T.astype(float))
    figures = [["" if x != x else round(x, 4) for x in each.tolist()] for each in report.values()]
    table = zip(folds, map(len, folds.values()), *totals.T.tolist(), errors, *figures, strict=True)
    write_table(folder / _TABLE, ("recipe", "folds", *COUNTS, "errors", *report), table)

    write_bytes(folder / _ROC, _draw_curves(folds, "false_positive_rate", "recall"))
    write_bytes(folder / _PRECISION, _draw_curves(folds, "recall", "precision"))
    write_bytes(folder / _CONFUSION, _draw_confusion(folds))
    return dict(zip(folds, errors, strict=True))


def _draw_curves(folds: Folds, x: str, y: str) -> bytes:
    """Each fold has its own model, so their scores cannot be ranked in one curve."""
    figure, panels = _panels(folds)
    for axes, tested in panels:
        for fold in tested:
            xs, ys = (np.array(fold["curve"][name], float) for name in (x, y))
            if y == "precision":
                axes.step(np.r_[0, xs], np.r_[ys[:1], ys] if len(ys) else [np.nan], where="pre")
            else:
                axes.plot(np.r_[0, xs], np.r_[0, ys])
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    figure.supxlabel(f"{x.replace('_', ' ').capitalize()}. One line for each fold's test windows.")
    figure.supylabel(y.capitalize())
    return as_png(figure)


def _draw_confusion(folds: Folds) -> bytes:
    figure, panels = _panels(folds)
    for axes, tested in panels:
        counts = np.sum([fold["confusion"]["rows"] for fold in tested], axis=0)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
        labels = tested[0]["confusion"]["labels"]
        axes.set_xticks(range(len(labels)), labels)
        axes.set_yticks(range(len(labels)), labels, rotation=90, va="center")
    figure.supxlabel("What the model said. Test windows of all folds.")
    figure.supylabel("Label")
    return as_png(figure)


def _panels(folds: Folds) -> tuple["Figure", Iterator[tuple[Any, Sequence[Mapping[str, Any]]]]]:
    count = max(len(folds), 1)
    rows, columns = ceil(count / _COLUMNS), min(count, _COLUMNS)
    figure, panels = new_figure(rows, columns, (max(3 * columns, 6), 2.7 * rows + 0.5))
    for axes, recipe in zip(panels, folds, strict=False):
        axes.set_title(recipe, fontsize=10)
    for axes in panels[len(folds) :]:
        axes.set_axis_off()
    return figure, zip(panels, folds.values(), strict=False)
