"""The tables that pam writes, as pandas DataFrames or NumPy columns."""

import re
import warnings
from collections.abc import Collection, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.base.errors import UsageError
from seapam.base.storage import open_table

if TYPE_CHECKING:
    import pandas as pd

    from seapam.base.arrays import Floats

_TEXT = {
    *("file", "site", "label", "status", "message", "time_source", "checksum", "recorder"),
    *("calibration_db", "sample_rates", "channel_counts", "verified", "period", "result"),
    *("reference", "studies", "kind", "before", "after", "group", "side", "recipe", "error"),
    *("audio_checksum", "former_name", "copy_of", "gain"),
    *("unit", "clock", "reason", "id", "verdict", "detected", "model", "queue", "note", "replaces"),
}
_COUNTS = {"channel", "detection", "detections", "positive_minutes", "fold"}
_TIME = re.compile(r"(start_|end_)?time|period_start|(first_|last_)?date")
_MEASURES = (
    *("_s", "_hz", "_db", "_km", "_percent", "_per_hour", "_sd", "score", "threshold", "f1"),
    *("precision", "recall", "accuracy", "sensitivity", "positive_rate"),
)


def read_frame(table: Path, text: Collection[str] = ()) -> "pd.DataFrame":
    """A CSV table that pam or a plugin wrote. `text` names any further columns that hold words.

    An empty cell is "" among words, and otherwise missing. A column whose name ends in a unit is
    float, and `start_time`, `date` and their like hold timestamps: see `as_times`.
    """
    import pandas as pd

    if not table.is_file():
        raise UsageError(f"There is no table {table}. This study or command does not write one.")
    with open_table(table) as (names, file):
        is_empty = not file.readline()
    times = [name for name in names if _TIME.fullmatch(name)]
    words = [name for name in names if name in _TEXT or name in text or name in times]
    kinds: dict[Hashable, Any] = {name: float for name in names if name.endswith(_MEASURES)}
    if is_empty:  # there is nothing to tell the others' types by
        kinds = {name: "int64" if name in _COUNTS else float for name in names}
    frame = pd.read_csv(
        table,
        dtype=kinds | dict.fromkeys(words, str),
        keep_default_na=False,
        na_values={name: [""] for name in names if name not in words},
    )
    for name in times:
        frame[name] = as_times(frame[name])
    return frame


def read_columns(
    table: Path, names: Sequence[str], codes: Mapping[str, Mapping[str, int]]
) -> dict[str, "Floats"]:
    """These columns of a table, as views of one array.

    `codes` gives, for each column of text, the number that stands for each of its values.

    NumPy parses it because every run ends here. 300,000 detections took 0.12 s, and 0.41 s with
    the csv module. pandas took 0.05 s, but 0.12 s to import, which even the shortest run would pay.
    """
    import numpy as np

    with (
        open_table(table) as (header, file),
        warnings.catch_warnings(action="ignore", category=UserWarning),  # of a table with no rows
    ):
        numbers = np.loadtxt(
            file,
            delimiter=",",
            quotechar='"',
            comments=None,
            usecols=[header.index(name) for name in names],
            converters={header.index(name): code.__getitem__ for name, code in codes.items()},
            ndmin=2,
        )
    return dict(zip(names, numbers.T, strict=True))


def as_times(texts: "pd.Series[str]") -> "pd.Series[pd.Timestamp]":
    """ISO 8601 texts as timestamps: in UTC if every zone is known, and naive if none is.

    Empty cells are NaT. Where only some zones are known, each timestamp keeps what it has, and the
    column's type is `object`. Pandas then refuses to compare the two kinds.
    """
    import pandas as pd

    is_utc = texts.str.endswith("Z")
    clocks = pd.to_datetime(texts.str.removesuffix("Z"), format="ISO8601").dt.as_unit("us")
    if not is_utc.any():
        return clocks
    zoned = clocks.dt.tz_localize("UTC")
    if (is_utc | clocks.isna()).all():
        return zoned
    return zoned.astype(object).where(is_utc, clocks.astype(object))
