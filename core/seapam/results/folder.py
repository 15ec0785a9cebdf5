"""Reading a results folder."""

import shutil
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from itertools import chain
from pathlib import Path
from secrets import token_hex
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

from seapam.base.errors import UsageError
from seapam.base.frames import as_times, read_frame
from seapam.base.intervals import Interval, covered
from seapam.base.outcome import Line, Outcome
from seapam.base.phrases import counted
from seapam.base.storage import Location, as_path, read_rows
from seapam.results import tables
from seapam.results.cautions import folder_doubts, verdict_doubts, verdict_notes
from seapam.results.refreshing import reviewed_tables, study_timelines, write_reviewed
from seapam.results.store import RunTables, audio_path, finished_run
from seapam.results.tables import Row
from seapam.results.timelines import StudyTimelines
from seapam.results.verdict_matching import ReviewedTimelines, apply_verdicts
from seapam.results.verdicts import VERDICT_COLUMNS, Journal, Verdict, stamp

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Totals:
    """One study's totals. A moment or a call counts once, in however many channels and files."""

    effort_s: float
    analysed_s: dict[str, float]  # by file
    calls: Counter[str]  # by the file that scored each highest
    skipped_s: dict[str, dict[str, float]]  # by the effort's status, then by file


@dataclass
class _StudyState:
    """What has been worked out for one study of one run, from these verdicts."""

    verdicts: list[Verdict]
    reviewed: ReviewedTimelines | None = None
    totals: Totals | None = None
    tables: dict[str, Path] = field(default_factory=dict)  # redone, as the files lag or are edited


class Results(Outcome):
    """What `run` wrote, and what a person has said of it since. It never writes to the folder.

    Calls, totals and presence always follow the verdicts. The detections stay as they were found,
    even if their file has been edited. After another run into the folder, all is that run's.
    """

    def __init__(self, folder: Location) -> None:
        self.folder = as_path(folder)
        self._run = RunTables(self.folder, finished_run(self.folder))
        self._journals: dict[str, Journal] = {}
        self._states: dict[str, _StudyState] = {}
        self._scratch: Path | None = None
        for study in self.studies:
            self._state(study)

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def settings(self) -> dict[str, Any]:
        """The content of `run.json`."""
        return self._current().settings

    @property
    def studies(self) -> list[str]:
        """The names of the studies that were run."""
        return list(self.settings["studies"])

    def recordings(self) -> "pd.DataFrame":
        """Every file, with its site, start time and status."""
        return read_frame(self.table_path(tables.RECORDINGS_FILE))

    def detections(self, study: str) -> "pd.DataFrame":
        """All that the model found, in every channel, whatever a person has said of it."""
        return self.table(study, tables.DETECTIONS_FILE)

    def calls(self, study: str) -> "pd.DataFrame":
        """The detections to count: each call once, however many channels or files have it.

        Rejected calls are left out, and a relabelled one has its new label.
        """
        verdicts, best, table = self._calls(study)
        labels = {row: verdict.label for row, verdict in verdicts.items()}
        detections = read_frame(table)
        detections.loc[list(labels), "label"] = list(labels.values())
        return detections.iloc[best]

    def contours(self, study: str) -> "pd.DataFrame":
        """The contours of a study that traces its calls. `detection` joins it to the detections."""
        return self.table(study, tables.CONTOURS_FILE)

    def effort(self, study: str) -> "pd.DataFrame":
        """What was listened to, and why the rest was not."""
        return self.table(study, tables.EFFORT_FILE)

    def noise(self, study: str) -> "pd.DataFrame":
        """The background level in the study's band, by the minute."""
        return self.table(study, tables.NOISE_FILE)

    def presence(self, study: str) -> "pd.DataFrame":
        """Effort and presence by site, hour and day."""
        return self.table(study, tables.PRESENCE_FILE)

    def verdicts(self, study: str) -> "pd.DataFrame":
        """The active verdicts on this run's recordings, under this run's file names."""
        import pandas as pd

        placed = self.reviewed(study).matched.placed
        table = pd.DataFrame([astuple(verdict) for _, verdict in placed], columns=VERDICT_COLUMNS)
        numbers = dict.fromkeys(("start_s", "end_s", "low_hz", "high_hz", "score"), float)
        table = table.astype({**dict.fromkeys(table, str), **numbers, "channel": "int64"})
        return table.assign(time=as_times(table["time"]))

    def table(self, study: str, name: str) -> "pd.DataFrame":
        """Any CSV file in a study's folder, such as one that its plugin wrote."""
        self._state(study)
        return read_frame(self.table_path(study, name))

    def table_path(self, *table: str) -> Path:
        """A file with the true content of a table, for as long as this object lasts.

        It is not the file of that name if that has been edited, or lags behind the verdicts.
        """
        run, name = self._current(), "/".join(table)
        study, _, table_name = name.partition("/")
        settings = run.settings["studies"].get(study)
        if not settings or table_name not in reviewed_tables(settings):
            return run.path(name)
        state = self._state(study)
        if settings["verdicts"] == stamp(state.verdicts) and run.is_as_written(name):
            return self.folder / name
        if table_name not in state.tables:
            paths = {table_name: self._temporary_file()}
            write_reviewed(self.folder, study, settings, self.reviewed(study), paths)
            state.tables |= paths
        return state.tables[table_name]

    def verdicts_by_row(self, study: str) -> dict[int, Verdict]:
        """The verdict on each reviewed detection, by its row's place in the table, from 0."""
        return self.reviewed(study).matched.by_row if self._state(study).verdicts else {}

    def missed_calls(self, study: str) -> list[Verdict]:
        """Calls that a person marked, or confirmed in an earlier run, that no row stands for."""
        return self.reviewed(study).missed if self._state(study).verdicts else []

    def rows(self, *table: str) -> Iterator[Row]:
        """A table's rows one by one, as text, without the cost of importing pandas."""
        yield from read_rows(self.table_path(*table))

    def lines(self) -> Iterator[Line]:
        from seapam.results.summary import run_lines

        return run_lines(self)

    def problems(self) -> list[str]:
        rows = (row for row in self.rows(tables.RECORDINGS_FILE) if row["status"] != tables.OK)
        return [f"{row['file']} is {row['status']}: {row['message']}" for row in rows]

    def doubts(self) -> list[str]:
        found = [*self.settings["doubts"], *folder_doubts(self._run)]
        for study in self._reviewed_studies():
            found += verdict_doubts(study, self.reviewed(study))
        return found

    def notes(self) -> list[str]:
        """What is good to know of the drive and the folder, but casts no doubt on a number."""
        found = list(self.settings["notes"])
        for study in self.studies:
            timelines, listed = self.timelines(study), self.totals(study).analysed_s
            if left := len(timelines.files) - len(timelines.originals) - len(listed):
                recordings = counted(left, "newer recording")
                found.append(f"The {study} study has not been run on {recordings}.")
        return found + self.verdict_notes()

    def verdict_notes(self) -> list[str]:
        """How many verdicts are on recordings that this run lacks."""
        found: list[str] = []
        for study in self._reviewed_studies():
            found += verdict_notes(study, self.reviewed(study))
        return found

    def path_of(self, file: str) -> Path:
        """Where a recording lay when it was analysed."""
        return audio_path(self._run.settings, file)

    def call_rows(self, study: str) -> Iterator[Row]:
        """The rows of `calls`, one by one and as text."""
        verdicts, best, table = self._calls(study)
        for index, row in zip(best, read_rows(table, best), strict=True):
            verdict = verdicts.get(index)
            yield row | {"label": verdict.label} if verdict else row

    def overall_presence(self, study: str, period: str) -> Iterator[Row]:
        """The presence of any of the study's labels, by `hour` or `day`."""
        self._state(study)
        labels = self.settings["studies"][study]["model"]["labels"]
        label = tables.ANY if len(labels) > 1 else labels[0]
        rows = self.rows(study, tables.PRESENCE_FILE)
        return (row for row in rows if (row["period"], row["label"]) == (period, label))

    def totals(self, study: str) -> Totals:
        """The effort and the number of calls."""
        state = self._state(study)
        if state.totals is None:
            timelines = self.timelines(study)
            files = (timeline.calls.file.tolist() for timeline in timelines.sites)
            effort_s = sum(timeline.effort_s for timeline in timelines.sites)
            calls = Counter(map(timelines.files.__getitem__, chain.from_iterable(files)))
            totals = Totals(round(effort_s, 3), {}, calls, defaultdict(dict))
            for file, by_status in self._effort_by_file(study).items():
                analysed = by_status.pop(tables.ANALYSED, [])
                totals.analysed_s[file] = covered(analysed)
                for status, skipped in by_status.items():
                    if lost_s := covered(skipped + analysed) - totals.analysed_s[file]:
                        totals.skipped_s[status][file] = lost_s
            state.totals = totals
        return state.totals

    def timelines(self, study: str) -> StudyTimelines:
        """Each site's effort and calls on one timeline."""
        return self.reviewed(study).timelines

    def _calls(self, study: str) -> tuple[dict[int, Verdict], list[int], Path]:
        """From one and the same run: the verdicts by row, the calls' rows, and their table."""
        reviewed = self.reviewed(study)
        rows = (timeline.calls.row.tolist() for timeline in reviewed.timelines.sites)
        table = self._run.path(f"{study}/{tables.DETECTIONS_FILE}")
        return reviewed.matched.by_row, sorted(chain.from_iterable(rows)), table

    def reviewed(self, study: str) -> ReviewedTimelines:
        """The study's timelines with the active verdicts applied to them."""
        state = self._state(study)
        if state.reviewed is None:
            timelines = study_timelines(self._run.path, study, self._run.settings["studies"][study])
            state.reviewed = apply_verdicts(timelines, state.verdicts)
        return state.reviewed

    def _reviewed_studies(self) -> list[str]:
        return [study for study in self.studies if self._state(study).verdicts]

    def _current(self) -> RunTables:
        """The run that the folder holds now. All that came from another is forgotten."""
        settings = finished_run(self.folder)
        if settings != self._run.settings:
            self._run, self._states = RunTables(self.folder, settings), {}
        return self._run

    def _state(self, study: str) -> _StudyState:
        """The study's cached state, which starts afresh whenever its verdicts change."""
        if study not in (studies := self.studies):
            raise UsageError(
                f"{self.folder} has no {study} results, only: {', '.join(studies)}. Name one"
                f" of those, or run `pam run {study}` first."
            )
        verdicts = self._journals.setdefault(study, Journal(self.folder, study)).active()
        if study not in self._states or self._states[study].verdicts != verdicts:
            self._states[study] = _StudyState(verdicts)
        return self._states[study]

    def _temporary_file(self) -> Path:
        """A new path outside the folder, which lasts as long as this object."""
        if self._scratch is None:
            self._scratch = Path(mkdtemp(prefix="pam-"))
            weakref.finalize(self, shutil.rmtree, self._scratch, ignore_errors=True)
        return self._scratch / f"{token_hex(8)}.csv"

    def _effort_by_file(self, study: str) -> dict[str, dict[str, list[Interval]]]:
        """The spans of effort, by file and then by status."""
        by_file: dict[str, dict[str, list[Interval]]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows(study, tables.EFFORT_FILE):
            if row["status"] != tables.COPY:
                span_s = float(row["start_s"]), float(row["end_s"])
                by_file[row["file"]][row["status"]].append(span_s)
        return by_file
