"""Reading a results folder."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from seapam.errors import UsageError
from seapam.frames import as_times, read_frame
from seapam.intervals import Interval, covered
from seapam.outcome import Line, Outcome
from seapam.results import tables
from seapam.results.journal import Journal
from seapam.results.refreshing import refresh, study_tracks
from seapam.results.reviewed import Reviewed, apply_verdicts
from seapam.results.run_file import audio_path, finished_run
from seapam.results.tables import Row
from seapam.results.tracks import FILE, ROW, Tracks
from seapam.results.verdicts import VERDICT_COLUMNS, Verdict
from seapam.storage import Location, as_path, read_rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Totals:
    """One study's figures. A moment or a call counts once, in however many channels and files."""

    effort_s: float
    analysed_s: dict[str, float]  # by file
    calls: Counter[str]  # by the file that scored each highest
    skipped_s: dict[str, dict[str, float]]  # by the effort's status, then by file


class Results(Outcome):
    """What `run` wrote, and what a person has said of it since. `settings` is `run.json`.

    Calls, totals and presence always follow the verdicts. The detections stay the model's own.
    """

    def __init__(self, folder: Location) -> None:
        self.folder = as_path(folder)
        self.settings = finished_run(self.folder)
        self._journals = {study: Journal(self.folder, study) for study in self.studies}
        self._reviews: dict[str, Reviewed] = {}
        self._totals: dict[str, Totals] = {}
        self._standing: dict[str, list[Verdict]] = {}
        for study in self.studies:
            self._verdicts(study)

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def studies(self) -> list[str]:
        """Those that were run."""
        return list(self.settings["studies"])

    def recordings(self) -> "pd.DataFrame":
        """Every file, with its site, start time and status."""
        return read_frame(self.folder / tables.RECORDINGS_FILE)

    def detections(self, study: str) -> "pd.DataFrame":
        """All that the model found, in every channel, whatever a person has said of it."""
        return self.table(study, tables.DETECTIONS_FILE)

    def calls(self, study: str) -> "pd.DataFrame":
        """The detections to count: each call once, however many channels or files have it.

        Rejected calls are left out, and a relabelled one has its new label.
        """
        labels = {row: verdict.label for row, verdict in self.verdicts_by_row(study).items()}
        detections = self.detections(study)
        detections.loc[list(labels), "label"] = list(labels.values())
        return detections.iloc[self._best_rows(study)]

    def contours(self, study: str) -> "pd.DataFrame":
        """Of a study whose calls are traced. `detection` joins it to the detections."""
        return self.table(study, tables.CONTOURS_FILE)

    def effort(self, study: str) -> "pd.DataFrame":
        """What was listened to, and why the rest was not."""
        return self.table(study, tables.EFFORT_FILE)

    def noise(self, study: str) -> "pd.DataFrame":
        """The background level in the study's band, by the minute."""
        return self.table(study, tables.NOISE_FILE)

    def presence(self, study: str) -> "pd.DataFrame":
        """By site, hour and day."""
        table = self.table(study, tables.PRESENCE_FILE)
        return table if "verified" in table else table.assign(verified="")

    def verdicts(self, study: str) -> "pd.DataFrame":
        """Those that stand and belong to this run's recordings, under this run's file names."""
        import pandas as pd

        placed = self.reviewed(study).judged.placed
        table = pd.DataFrame([astuple(verdict) for _, verdict in placed], columns=VERDICT_COLUMNS)
        numbers = dict.fromkeys(("start_s", "end_s", "low_hz", "high_hz", "score"), float)
        table = table.astype({**dict.fromkeys(table, str), **numbers, "channel": "int64"})
        return table.assign(time=as_times(table["time"]))

    def table(self, study: str, name: str) -> "pd.DataFrame":
        """Any CSV file in a study's folder, such as one that its plugin wrote."""
        self._verdicts(study)
        return read_frame(self.folder / study / name)

    def verdicts_by_row(self, study: str) -> dict[int, Verdict]:
        """The verdict on each reviewed detection, by its row's place in the table, from 0."""
        return self.reviewed(study).judged.by_row if self._verdicts(study) else {}

    def missed_calls(self, study: str) -> list[Verdict]:
        """Calls that a person marked, or confirmed in an earlier run, that no row stands for."""
        return self.reviewed(study).missed if self._verdicts(study) else []

    def rows(self, *table: str) -> Iterator[Row]:
        """A table's rows one by one, as text, without the cost of importing pandas."""
        return read_rows(self.folder.joinpath(*table))

    def lines(self) -> Iterator[Line]:
        from seapam.reports.run_summary import run_lines

        return run_lines(self)

    def problems(self) -> list[str]:
        rows = (row for row in self.rows(tables.RECORDINGS_FILE) if row["status"] != tables.OK)
        return [f"{row['file']} is {row['status']}: {row['message']}" for row in rows]

    def doubts(self) -> list[str]:
        return list(self.settings.get("doubts", ()))

    def path_of(self, file: str) -> Path:
        """Where a recording lay when it was analysed."""
        return audio_path(self.settings, file)

    def call_rows(self, study: str) -> Iterator[Row]:
        """The rows of `calls`, one by one and as text."""
        verdicts, best = self.verdicts_by_row(study), self._best_rows(study)
        rows = read_rows(self.folder / study / tables.DETECTIONS_FILE, best)
        for index, row in zip(best, rows, strict=True):
            verdict = verdicts.get(index)
            yield row | {"label": verdict.label} if verdict else row

    def overall_presence(self, study: str, period: str) -> Iterator[Row]:
        """The presence of any of the study's labels, by `hour` or `day`."""
        labels = self.settings["studies"][study]["model"]["labels"]
        label = tables.ANY if len(labels) > 1 else labels[0]
        self._verdicts(study)
        rows = ({"verified": ""} | row for row in self.rows(study, tables.PRESENCE_FILE))
        return (row for row in rows if (row["period"], row["label"]) == (period, label))

    def totals(self, study: str) -> Totals:
        """The effort and the number of calls."""
        self._verdicts(study)
        if study not in self._totals:
            timelines = self.tracks(study)
            files = (track.calls[:, FILE].astype(int).tolist() for track in timelines.tracks)
            effort_s = sum(covered(track.analysed) for track in timelines.tracks)
            calls = Counter(map(timelines.files.__getitem__, chain.from_iterable(files)))
            totals = Totals(round(effort_s, 3), {}, calls, defaultdict(dict))
            for file, by_status in self._effort_by_file(study).items():
                analysed = by_status.pop(tables.ANALYSED, [])
                totals.analysed_s[file] = covered(analysed)
                for status, skipped in by_status.items():
                    if lost_s := covered(skipped + analysed) - totals.analysed_s[file]:
                        totals.skipped_s[status][file] = lost_s
            self._totals[study] = totals
        return self._totals[study]

    def tracks(self, study: str) -> Tracks:
        """Each site's effort and calls on one timeline."""
        return self.reviewed(study).tracks

    def _best_rows(self, study: str) -> list[int]:
        rows = (track.calls[:, ROW].astype(int).tolist() for track in self.tracks(study).tracks)
        return sorted(chain.from_iterable(rows))

    def reviewed(self, study: str) -> Reviewed:
        """The study's tracks with the verdicts that stand applied to them."""
        verdicts = self._verdicts(study)
        if study not in self._reviews:
            tracks = study_tracks(self.folder.joinpath, study, self.settings["studies"][study])
            self._reviews[study] = apply_verdicts(tracks, verdicts)
        return self._reviews[study]

    def _verdicts(self, study: str) -> list[Verdict]:
        """Those that stand now. Whatever was worked out from others is done again."""
        if study not in self._journals:
            raise UsageError(
                f"{self.folder} has no {study} results, only: {', '.join(self.studies)}. Name one"
                f" of those, or run `pam run {study}` first."
            )
        verdicts = self._journals[study].standing()
        if verdicts != self._standing.get(study):
            self._reviews.pop(study, None)
            self._totals.pop(study, None)
            self._standing[study] = verdicts
        if refresh(self.folder, study, self._journals[study]):
            self.settings = finished_run(self.folder)
        return verdicts

    def _effort_by_file(self, study: str) -> dict[str, dict[str, list[Interval]]]:
        by_file: dict[str, dict[str, list[Interval]]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows(study, tables.EFFORT_FILE):
            by_file[row["file"]][row["status"]].append((float(row["start_s"]), float(row["end_s"])))
        return by_file
