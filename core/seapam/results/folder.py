"""Reading a results folder."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.audio.files import Input
from seapam.errors import PamError, UsageError
from seapam.intervals import Interval, covered, same_calls
from seapam.results import tables
from seapam.storage import Location, as_path, read_rows

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, str]
_TEXT_COLUMNS = (
    "file",
    "site",
    "label",
    "status",
    "message",
    "start_time",
    "time_source",
    "checksum",
)


@dataclass(frozen=True)
class Totals:
    """One study's figures by file. A moment or a call counts once, on however many channels."""

    analysed_s: dict[str, float]
    calls: Counter[str]
    skipped_s: dict[str, dict[str, float]]  # by the effort's status, then by file


class Results:
    """What `run` wrote. `settings` is the content of `run.json`."""

    def __init__(self, folder: Location) -> None:
        self.folder = as_path(folder)
        self.settings = read_run_file(self.folder)
        if not self.settings["complete"]:
            raise PamError(f"The run into {folder} was stopped. Run it again to finish it.")
        self._totals: dict[str, Totals] = {}

    @property
    def studies(self) -> list[str]:
        return list(self.settings["studies"])

    def recordings(self) -> "pd.DataFrame":
        return self._frame(tables.RECORDINGS_FILE)

    def detections(self, study: str) -> "pd.DataFrame":
        return self._frame(study, tables.DETECTIONS_FILE)

    def effort(self, study: str) -> "pd.DataFrame":
        return self._frame(study, tables.EFFORT_FILE)

    def rows(self, *table: str) -> Iterator[Row]:
        """A table's rows one by one, as text, without the cost of importing pandas."""
        return read_rows(self.folder.joinpath(*table))

    def problems(self) -> list[Row]:
        """The recordings that could not be read in full."""
        return [row for row in self.rows(tables.RECORDINGS_FILE) if row["status"] != tables.OK]

    def path_of(self, file: str) -> Path:
        """Where a recording lay when it was analysed."""
        inputs = (Input(Path(given["path"]), given["prefix"]) for given in self.settings["inputs"])
        return next(path for given in inputs if (path := given.path_of(file)))

    def totals(self, study: str) -> Totals:
        if study not in self._totals:
            totals = Totals({}, Counter(), defaultdict(dict))
            for file, rows in self._spans(study, tables.EFFORT_FILE, "status").items():
                by_status: dict[str, list[Interval]] = defaultdict(list)
                for start_s, end_s, status in rows:
                    by_status[status].append((start_s, end_s))
                analysed = by_status.pop(tables.ANALYSED, [])
                totals.analysed_s[file] = covered(analysed)
                for status, skipped in by_status.items():
                    if lost_s := covered(skipped + analysed) - totals.analysed_s[file]:
                        totals.skipped_s[status][file] = lost_s
            for file, rows in self._spans(study, tables.DETECTIONS_FILE, "channel").items():
                totals.calls[file] = len(same_calls(rows))
            self._totals[study] = totals
        return self._totals[study]

    def _spans(
        self, study: str, table: str, column: str
    ) -> dict[str, list[tuple[float, float, str]]]:
        """By file, each row's start, end and one more column, in whatever order the table is."""
        by_file = defaultdict(list)
        for row in self.rows(study, table):
            by_file[row["file"]].append((float(row["start_s"]), float(row["end_s"]), row[column]))
        return by_file

    def _frame(self, *table: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_csv(
            self.folder.joinpath(*table),
            dtype=dict.fromkeys(_TEXT_COLUMNS, str),
            keep_default_na=False,
            na_values={column: [""] for column in ("duration_s", "sample_rate", "channels")},
        )


def read_run_file(folder: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads((folder / tables.RUN_FILE).read_bytes())
        is_newer = settings["format_version"] > tables.FORMAT_VERSION
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"{folder} is not a results folder: it has no {tables.RUN_FILE} that pam wrote."
        ) from error
    if is_newer:
        raise PamError(f"The results in {folder} were written by a newer pam. Upgrade to use them.")
    return settings
