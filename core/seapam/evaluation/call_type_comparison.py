"""An experiment's comparison of call-type classifiers, as tables and a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.base.storage import write_bytes
from seapam.evaluation.comparison import FOLDS, PLOT, TABLE, write_frame
from seapam.media.drawing import as_png, new_figure

if TYPE_CHECKING:
    import pandas as pd

ORIGINAL, SIMULATED, BOTH = "original", "simulated", "both"

_CONFUSION = "types.csv"
CALL_TYPE_FILES = (_CONFUSION,)

_AUDIO_KINDS = ["tested_on", "trained_on"]
_CONDITION = ["recipe", *_AUDIO_KINDS]  # what tells the comparison's rows apart
_COSTS = ["epochs", "trainable_parameters", "training_s"]


def call_type_metrics(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """The part of the metrics by clip that is compared, and that a classifier's card holds.

    `confusion` has a row for each true type, and a last column for calls that were given none.
    """
    by_clip = metrics["by_clip"]
    return {
        "calls": by_clip["true_positives"] + by_clip["false_negatives"],
        **{name: by_clip[name] for name in ("map", "accuracy")},
        "ap": {name: of_type["ap"] for name, of_type in by_clip["per_class"].items()},
        "confusion": by_clip["confusion"]["rows"][:-1],
    }


def write_call_type_comparison(
    folder: Path, rows: Sequence[Mapping[str, Any]], errors: Mapping[str, str]
) -> "pd.DataFrame":
    """Write the comparison's tables and plot, and return the means over the folds.

    `rows` has one entry for each recipe and fold. `errors` says why each failed recipe failed.
    """
    import pandas as pd

    types = rows[0]["types"] if rows else []
    ap_columns = [f"ap_{name}" for name in types]
    tests = [
        {"recipe": row["recipe"], "fold": row["fold"], **test}
        | {f"ap_{name}": value for name, value in test["ap"].items()}
        for row in rows
        for test in sorted(
            row["tests"], key=lambda t: (ORIGINAL, SIMULATED, BOTH).index(t["tested_on"])
        )
    ]
    metrics = ["snr_db", "calls", "map", *ap_columns, "accuracy", *_COSTS]
    folds = pd.DataFrame(tests, columns=[*_CONDITION, "fold", *metrics])
    folds = folds.astype(dict.fromkeys(metrics, float))
    clean = folds[folds["snr_db"].isna()].groupby(_CONDITION, sort=False)
    noisy = [
        at_snr.groupby(_CONDITION, sort=False)["map"].mean().rename(f"map_{snr_db:g}_db")
        for snr_db, at_snr in folds.groupby("snr_db", sort=False)
    ]
    columns: list[Any] = [clean.size().rename("folds"), clean["map"].mean(), *noisy]
    columns += [
        clean["map"].std().rename("map_sd"),
        clean[[*ap_columns, "accuracy", *_COSTS]].mean(),
    ]
    table = pd.concat(columns, axis=1).reset_index()
    write_bytes(folder / PLOT, _draw(table))
    failed = pd.DataFrame(errors.items(), columns=["recipe", "error"])
    table = pd.concat([table, failed], ignore_index=True).fillna({"error": "", "folds": 0})
    if not noisy:
        table, folds = (
            table.drop(columns=_AUDIO_KINDS),
            folds.drop(columns=[*_AUDIO_KINDS, "snr_db"]),
        )
    confusion = [
        [*(test[key] for key in _CONDITION), name, *counts]
        for test in tests
        for name, counts in zip(types, test["confusion"], strict=True)
        if test["snr_db"] is None
    ]
    counts = pd.DataFrame(confusion, columns=[*_CONDITION, "marked", *types, "none"])
    summed = counts.groupby([*_CONDITION, "marked"], sort=False).sum().reset_index()
    for name, frame in ((FOLDS, folds), (TABLE, table), (_CONFUSION, summed)):
        write_frame(folder / name, frame)
    return table


def _draw(table: "pd.DataFrame") -> bytes:
    """A PNG of the table, shaded: by signal-to-noise ratio if noise was added, or else by type."""
    noisy = table.filter(regex="_db$")
    values = table[["map", *(noisy if noisy.size else table.filter(regex="^ap_"))]]
    names = [
        f"{recipe}: trained on {trained_on}, tested on {tested_on}" if noisy.size else recipe
        for recipe, tested_on, trained_on in table[_CONDITION].itertuples(index=False)
    ]
    figure, [axes] = new_figure(1, 1, (13, 1.2 + 0.3 * max(len(values), 2)))
    if len(values):
        axes.imshow(values, cmap="GnBu", vmin=0, vmax=1.6, aspect="auto")
    for row, line in enumerate(values.to_numpy()):
        for column, value in enumerate(line):
            axes.text(column, row, f"{value:.3f}".replace("nan", ""), ha="center", va="center")
    headings = values.columns.str.replace("_db", " dB").str.split("_").str[1:].str.join(" ")
    axes.set_xticks(range(len(headings)), ["clean" if noisy.size else "mean", *headings[1:]])
    axes.set_yticks(range(len(names)), names)
    axes.set_title("Average precision, as a mean over the folds' test calls")
    return as_png(figure)
