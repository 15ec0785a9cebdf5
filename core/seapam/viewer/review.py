"""`Review`: giving verdicts on one study's detections."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from math import inf
from secrets import token_hex
from typing import Any, Self

from seapam.base.errors import UsageError
from seapam.base.outcome import Line, Outcome
from seapam.base.phrases import counted
from seapam.base.storage import Location, as_path
from seapam.plugins.registry import load_plugins
from seapam.results import tables
from seapam.results.cautions import folder_doubts, verdict_doubts, verdict_notes
from seapam.results.precision import SAMPLE, Precision, from_sample
from seapam.results.refreshing import refresh, tables_lock
from seapam.results.snapshot import Candidate, Snapshot
from seapam.results.store import RunTables, finished_run, read_run_file
from seapam.results.tradeoffs import aligned, tradeoff_table
from seapam.results.verdict_matching import MatchedVerdicts, ReviewedTimelines, apply_verdicts
from seapam.results.verdicts import (
    CONFIRMED,
    MISSED,
    REJECTED,
    RELABELLED,
    UNSURE,
    VERDICT_COLUMNS,
    Journal,
    Verdict,
)
from seapam.viewer.queues import QUEUES, QueueChoice, QueueCursor, Remaining


class Review(Outcome):
    """A review of one study's detections: queues of candidates, and verdicts on them.

    Each verdict is on disk when its call returns. Closing brings `presence.csv` up to date.

    If a run replaces the tables meanwhile, the queue goes on with the new ones.
    """

    def __init__(self, results: Location, study: str) -> None:
        self.folder, self.study = as_path(results), study
        if study not in (studies := finished_run(self.folder)["studies"]):
            raise UsageError(f"{results} has no {study} results. Run `pam run {study}` first.")
        self.declared = load_plugins().with_results(studies).known_studies.get(study)
        plugin_queues = self.declared.queues if self.declared else ()
        self.queues = {queue.name: queue for queue in (*QUEUES, *plugin_queues)}
        self.journal = Journal(self.folder, study)
        self.snapshot = self._load()
        self.choice = QueueChoice(QUEUES[0], None, None, {})
        self._cursor: QueueCursor | None = None
        self._matched_cache: tuple[object, MatchedVerdicts] | None = None
        self.matched_verdicts()  # damaged verdicts are refused now

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Bring presence up to date with the verdicts."""
        refresh(self.folder, self.study)

    def queue(
        self, name: str, site: str | None = None, label: str | None = None, **settings: str
    ) -> Iterator[Candidate]:
        """Yield the candidates to review, heeding each verdict. One that gets none is skipped."""
        self.choose(name, site, label, **settings)

        def candidates() -> Iterator[Candidate]:
            while rows := self.remaining().rows:
                yield (candidate := self.snapshot.candidate(rows[0]))
                self.skip(candidate)

        return candidates()

    def choose(
        self, name: str, site: str | None = None, label: str | None = None, /, **settings: str
    ) -> None:
        """Switch to another queue."""
        if name not in self.queues:
            raise UsageError(f"There is no queue {name!r}. There is: {', '.join(self.queues)}.")
        self._cursor = QueueCursor(
            self.snapshot, QueueChoice(self.queues[name], site, label, settings)
        )
        self.choice = self._cursor.choice

    @property
    def cursor(self) -> QueueCursor:
        """The position in the chosen queue."""
        if not self._cursor or self._cursor.snapshot is not self.snapshot:
            _, site, label, _ = self.choice  # the new tables may lack them
            site = site if site in self.snapshot.sites else None
            label = label if label in self.snapshot.labels else None
            self.choice = self.choice._replace(site=site, label=label)
            self._cursor = QueueCursor(self.snapshot, self.choice)
        return self._cursor

    def remaining(self) -> Remaining:
        """What the chosen queue still holds, after reloading the tables if a run replaced them."""
        settings = read_run_file(self.folder)
        is_finished = settings["complete"] and self.study in settings["studies"]
        if is_finished and self._version(settings) != self._version(self.snapshot.settings):
            self.snapshot = self._load()
        return self.cursor.remaining(self.matched_verdicts())

    def matched_verdicts(self) -> MatchedVerdicts:
        """The active verdicts, matched to detections. Cached until either changes."""
        key = self.snapshot, self.journal.state()
        if not self._matched_cache or self._matched_cache[0] != key:
            self._matched_cache = key, self.snapshot.matcher(self.journal.active())
        return self._matched_cache[1]

    def verdict_on(self, candidate: Candidate) -> Verdict | None:
        """The active verdict on a candidate, if any."""
        row = self.snapshot.row_of(candidate)
        return None if row is None else self.matched_verdicts().by_row.get(row)

    def precision(self, site: str | None = None, label: str | None = None) -> Precision | None:
        """The precision by score, from the `sample` queue. None before its first verdict."""
        return from_sample(self.snapshot, self.matched_verdicts().by_row, site, label)

    def skip(self, candidate: Candidate) -> None:
        """Pass over a candidate without a verdict."""
        if (row := self.snapshot.row_of(candidate)) is not None:
            self.cursor.passed.add(row)

    def confirm(self, candidate: Candidate, label: str | None = None) -> Verdict:
        """Record that a candidate is a real call. Another of the model's labels relabels it."""
        if label in (None, candidate.label):
            return self._record_verdict(candidate, CONFIRMED, candidate.label)
        return self._record_verdict(candidate, RELABELLED, self._checked_label(label))

    def reject(self, candidate: Candidate, note: str = "") -> Verdict:
        """Record that a candidate is a false alarm. `note` may say what the sound is instead."""
        return self._record_verdict(candidate, REJECTED, candidate.label, note)

    def unsure(self, candidate: Candidate) -> Verdict:
        """Record that a candidate is uncertain. It counts neither as confirmed nor as rejected."""
        return self._record_verdict(candidate, UNSURE, candidate.label)

    def mark(
        self,
        beside: Candidate,
        span_s: tuple[float, float],
        band_hz: tuple[float, float] | None = None,
        label: str | None = None,
    ) -> Verdict:
        """Record a call that the model missed, in the recording and channel of `beside`."""
        (start_s, end_s), (low_hz, high_hz) = span_s, band_hz or self.snapshot.band_hz
        start_s, end_s = round(start_s, 3), round(end_s, 3)
        if not (0 <= start_s < end_s < inf and 0 <= low_hz < high_hz < inf):
            raise UsageError("A call must end after it starts, in time and in frequency.")
        call = replace(
            beside, start_s=start_s, end_s=end_s, low_hz=round(low_hz), high_hz=round(high_hz)
        )
        verdict = self._new_verdict(call, MISSED, self._checked_label(label or beside.label))
        verdict = replace(verdict, detected="", score=None)
        if not self.snapshot.was_analysed(verdict):
            raise UsageError(f"{start_s:g} s of {beside.file} was not analysed, so has no calls.")
        self.journal.add(verdict)
        return verdict

    def undo(self) -> tuple[Verdict, Candidate | None] | None:
        """Take back the last verdict, if any. Returns it, with its detection if it has one."""
        if not (given := self.journal.given()):
            return None
        last = given[-1]
        rows = [
            row for row, verdict in self.matched_verdicts().by_row.items() if verdict.id == last.id
        ]
        self.journal.undo(last, _now())
        self.cursor.passed.difference_update(rows)
        if not rows:
            return last, None
        return last, self.snapshot.candidate(self.snapshot.timelines.best[rows[0]])

    def lines(self) -> Iterator[Line]:
        """The summary to print: counts of verdicts, precision by score, and what to do next."""
        placed = [verdict for _, verdict in self.matched_verdicts().placed]
        given = Counter(verdict.verdict for verdict in placed)
        counts = ", ".join(f"{count:,} {kind}" for kind, count in given.most_common())
        yield self.study.capitalize(), counts or "no verdicts"
        yield from (("Note", note) for note in verdict_notes(self.study, self._reviewed()))
        if precision := self.precision():
            for band in reversed(precision.bands):
                sample = f"{band.sampled:,} of {counted(band.calls, 'call')} sampled"
                yield f"  {band.low:g} to {band.high:g}", f"{band.precision}; {sample}"
            yield "", precision.summary
            yield "Threshold", precision.advice
            yield from (("", row) for row in aligned(tradeoff_table(precision.tradeoff)))
        if given:
            yield "Presence", str(self.folder / self.study / "presence.csv")
            yield "Next", f"pam report {self.folder}, and any count, to take in the verdicts"
            yield (
                "",
                f"pam train {self.study} --labels {self.folder} --output MODEL, to learn from them",
            )

    def doubts(self) -> list[str]:
        run = RunTables(self.folder, read_run_file(self.folder))
        return [*folder_doubts(run), *verdict_doubts(self.study, self._reviewed())]

    def _reviewed(self) -> ReviewedTimelines:
        return apply_verdicts(self.snapshot.timelines, self.journal.active())

    def _record_verdict(
        self, candidate: Candidate, kind: str, label: str, note: str = ""
    ) -> Verdict:
        """Add a verdict to the journal, in place of an earlier one on the same sound."""
        verdict = replace(self._new_verdict(candidate, kind, label), note=note)
        if old := self.verdict_on(candidate):
            # A marked call may be another sound, and a longer rejection covers other detections.
            is_same = (old.start_s, old.end_s) == (verdict.start_s, verdict.end_s)
            if (old.is_call or is_same) and old.score is not None:
                verdict = replace(verdict, replaces=old.id)
            if old.queue == SAMPLE:
                verdict = replace(verdict, queue=SAMPLE)
        self.journal.add(verdict)
        return verdict

    def _new_verdict(self, on: Candidate, kind: str, label: str) -> Verdict:
        facts = {name: value for name, value in vars(on).items() if name in VERDICT_COLUMNS}
        facts.update(label=label, detected=on.label, queue=self.choice.queue.name)
        return Verdict(id=token_hex(8), time=_now(), verdict=kind, **facts)

    def _checked_label(self, label: str | None) -> str:
        if label is None or label not in self.snapshot.labels:
            known = ", ".join(self.snapshot.labels)
            raise UsageError(f"{label!r} is not one of the model's labels: {known}.")
        return label

    def _load(self) -> Snapshot:
        with tables_lock(self.folder):
            return Snapshot(self.folder, self.study, finished_run(self.folder))

    def _version(self, settings: dict[str, Any]) -> list[object]:
        """A value that changes when a run replaces the detections."""
        names = tables.RECORDINGS_FILE, f"{self.study}/{tables.DETECTIONS_FILE}"
        return [settings["inputs"], *map(settings["sha256"].get, names)]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
