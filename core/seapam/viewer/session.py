"""The review page's requests and their answers, as JSON."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from threading import Lock
from typing import Any

from seapam.base.errors import UsageError
from seapam.media.sounds import Sound
from seapam.plugins.registry import load_plugins
from seapam.results.snapshot import Candidate
from seapam.results.store import finished_run
from seapam.results.tradeoffs import tradeoff_table
from seapam.results.verdicts import CONFIRMED, REJECTED, UNSURE
from seapam.viewer import views
from seapam.viewer.review import Review

Json = dict[str, Any]
_MOST_NEIGHBOURS = 400
_LONGEST_NOTE = 200


class ReviewSession:
    """The state behind the review page. It is safe to share between threads.

    The page names detections by the numbers that it was given, so it can reach no others.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._readers = folder, load_plugins().readers
        self.studies = list(finished_run(folder)["studies"])
        self.reviews = {self.studies[0]: Review(folder, self.studies[0])}
        self._review = self.reviews[self.studies[0]]
        self._shown: list[tuple[Review, Candidate]] = []
        self._numbers: dict[tuple[Review, Candidate], int] = {}
        self._lock = Lock()

    def act(self, action: str, request: Json) -> Json:
        """Carry out one action, such as a verdict or an undo, and return the page's new state."""
        with self._lock:
            changes = self._act(action, request)
            return self._state() | changes

    def precision(self) -> Json:
        """The precision by score in the chosen site and label. Empty before any sample."""
        with self._lock:
            choice = self._review.choice
            found = self._review.precision(choice.site, choice.label)
        if not found:
            return {}
        bands = [asdict(band) | {"words": str(band.precision)} for band in found.bands]
        words = {"summary": found.summary, "advice": found.advice}
        return {"bands": bands, "tradeoff": tradeoff_table(found.tradeoff), **words}

    def view(self, request: Mapping[str, str]) -> Json:
        """The spectrogram of the requested span."""
        review, candidate, span_s = self._requested_span(request)
        with views.recording_of(candidate, self._readers) as audio:
            return asdict(views.draw(audio, candidate.channel, span_s, review.snapshot.band_hz))

    def sound(self, request: Mapping[str, str]) -> Sound:
        """The sound of the requested span."""
        review, candidate, span_s = self._requested_span(request)
        with views.recording_of(candidate, self._readers) as audio:
            return views.play(audio, candidate, span_s, review.snapshot.band_hz)

    def around(self, request: Mapping[str, str]) -> Json:
        """The other detections in view, and the calls that were marked there."""
        review, candidate, (start_s, end_s) = self._requested_span(request)
        with self._lock:
            snapshot, matched = review.snapshot, review.matched_verdicts()
        background = snapshot.timelines.model.background
        boxes = [
            _box(other, matched.by_row[row].verdict if row in matched.by_row else "")
            for row in snapshot.rows_beside(candidate, start_s, end_s)[:_MOST_NEIGHBOURS].tolist()
            if (other := snapshot.candidate(row)) != candidate and other.label != background
        ]
        place = candidate.file, candidate.channel
        marks = (v for _, v in matched.placed if not v.detected and (v.file, v.channel) == place)
        return {"boxes": boxes + [_box(mark, mark.verdict) for mark in marks]}

    def _act(self, action: str, request: Json) -> Json:
        """Carry out an action, and return what the page needs beyond its usual state."""
        if action == "choose":
            study = request["study"]
            review = self.reviews.get(study) or Review(self._folder, study)
            review.choose(
                request["queue"], request["site"], request["label"], **request["settings"]
            )
            self._review = self.reviews[study] = review
        elif action == "undo":
            if not (undone := self._review.undo()):
                raise UsageError("There is no verdict to undo.")
            verdict, candidate = undone
            again = candidate and self._item(self._review, candidate)
            return {"undone": asdict(verdict), "again": again}
        elif action != "state":
            self._act_on_candidate(action, *self._find(request["id"]), request)
        return {}

    def _act_on_candidate(
        self, action: str, review: Review, candidate: Candidate, request: Json
    ) -> None:
        """Mark a missed call beside a candidate, or give it a verdict or skip it and move on."""
        if action == "mark":
            review.mark(candidate, request["span_s"], request["band_hz"], request["label"])
            return
        if action == CONFIRMED:
            review.confirm(candidate, request.get("label"))
        elif action == REJECTED:
            review.reject(candidate, str(request.get("note", ""))[:_LONGEST_NOTE])
        elif action == UNSURE:
            review.unsure(candidate)
        elif action != "skip":
            raise LookupError(action)
        review.skip(candidate)

    def _state(self) -> Json:
        """All that the page shows: the choices on offer, the next detections and the counts."""
        review = self._review
        remaining = review.remaining()
        snapshot, choice, declared = review.snapshot, review.choice, review.declared
        confirmed_label = declared.confirmed_label if declared else str
        return {
            "folder": self._folder.absolute().name,
            "studies": self.studies,
            "queues": [
                {"name": q.name, "summary": q.summary, "settings": dict(q.settings)}
                for q in review.queues.values()
            ],
            "sites": snapshot.sites,
            "labels": [[label, confirmed_label(label)] for label in snapshot.labels],
            "choice": {
                "study": review.study,
                "queue": choice.queue.name,
                "site": choice.site,
                "label": choice.label,
                "settings": {**choice.queue.settings, **choice.settings},
            },
            "items": [self._item(review, snapshot.candidate(row)) for row in remaining.rows],
            "left": remaining.total,
            "unit": choice.queue.name if review.cursor.is_by_period else "detection",
            "skipped": len(review.cursor.passed - review.matched_verdicts().by_row.keys()),
            "given": Counter(verdict.verdict for _, verdict in review.matched_verdicts().placed),
        }

    def _item(self, review: Review, candidate: Candidate) -> Json:
        """A candidate for the page, with the number by which the page will name it."""
        number = self._numbers.setdefault((review, candidate), len(self._shown))
        if number == len(self._shown):
            self._shown.append((review, candidate))
        verdict = review.verdict_on(candidate)
        fields = ("file", "channel", "score", "site", "start_time")
        return {
            "id": number,
            **_box(candidate, verdict.verdict if verdict else ""),
            **{name: getattr(candidate, name) for name in fields},
            "span_s": views.usual_span_s(candidate, review.snapshot.band_hz),
        }

    def _find(self, number: int) -> tuple[Review, Candidate]:
        """The candidate that has this number, and its review."""
        if number < 0:
            raise LookupError(number)
        return self._shown[number]

    def _requested_span(
        self, request: Mapping[str, str]
    ) -> tuple[Review, Candidate, tuple[float, float]]:
        """The review, the candidate and the span of time that a request names."""
        span_s = float(request["from"]), float(request["to"])
        if not -1e9 < span_s[0] < span_s[1] < 1e9:
            raise ValueError(span_s)
        return *self._find(int(request["id"])), span_s


def _box(sound: object, verdict: str) -> Json:
    """A candidate or a marked call as a box to draw on the spectrogram."""
    fields = ("start_s", "end_s", "low_hz", "high_hz", "label")
    return {name: getattr(sound, name) for name in fields} | {"verdict": verdict}
