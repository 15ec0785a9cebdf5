"""Sensitivity and false-positive rate for each recorder, by file and by hour."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.evaluation import comparison
from seapam.evaluation.by_recorder import Counts

if TYPE_CHECKING:
    import pandas as pd

FILE = "recorders.csv"

_RATES = ["sensitivity", "false_positive_rate"]


def write(folder: Path, counts: Iterable[Counts]) -> None:
    import pandas as pd

    comparison.write_frame(folder / FILE, _rated(pd.DataFrame(counts, columns=Counts._fields)))


def write_comparison(
    folder: Path, rows: Sequence[Mapping[str, Any]], errors: Mapping[str, str]
) -> "pd.DataFrame":
    """An experiment's files, with the rates over all test files in place of those by window."""
    import pandas as pd

    each = [(row["recipe"], row["fold"], *counts) for row in rows for counts in row["recorders"]]
    recorders = pd.DataFrame(each, columns=["recipe", "fold", *Counts._fields])
    comparison.write_frame(folder / FILE, _rated(recorders))
    files = recorders[recorders["unit"] == "file"].groupby("recipe")[list(Counts._fields[2:])].sum()
    table = comparison.write_comparison(folder, rows, errors)
    table = table.loc[:, ~table.columns.str.startswith("window_")].join(_rated(files), on="recipe")
    comparison.write_frame(folder / comparison.TABLE, table)
    return table


def _rated(counts: "pd.DataFrame") -> "pd.DataFrame":
    fired = counts[["found", "false_positives"]].astype(float).set_axis(_RATES, axis=1)
    return counts.join(fired / counts[["with_calls", "without_calls"]].to_numpy(float))
