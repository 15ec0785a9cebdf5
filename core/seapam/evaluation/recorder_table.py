"""Sensitivity and false-positive rate for each recorder, by file and by hour."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.arrays import Floats
from seapam.evaluation import comparison
from seapam.evaluation.by_recorder import Counts
from seapam.evaluation.figures import ratio

if TYPE_CHECKING:
    import pandas as pd

FILE = "recorders.csv"

_RATES = ["sensitivity", "false_positive_rate"]


def write(folder: Path, counts: Iterable[Counts]) -> None:
    rows = ((*each, *_rates(*each[2:])) for each in counts)
    comparison.write_rows(folder / FILE, [*Counts._fields, *_RATES], rows)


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
    rates = _rates(*(counts[name].to_numpy(float) for name in Counts._fields[2:]))
    return counts.assign(**dict(zip(_RATES, rates, strict=True)))


def _rates(with_calls: Any, found: Any, without_calls: Any, false_positives: Any) -> Floats:
    """Of numbers or of columns. `pam evaluate` thus has no need of pandas."""
    return ratio(np.array([found, false_positives]), np.array([with_calls, without_calls]))
