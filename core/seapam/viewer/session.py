"""What the page may ask for, as JSON. It can name only detections that it was given."""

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
from seapam.results.verdicts import CONFIRMED, REJECTED, UNSURE
from seapam.viewer import views
from seapam.viewer.review import Review

Json = dict[str, Any]
_MOST_NEIGHBOURS = 400
_LONGEST_NOTE = 200


class ReviewSession:
    """Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._readers = folder, load_plugins().readers
        self.studies = list(finished_run(folder)["studies"])
        self.reviews = {self.studies[0]: Review(folder, self.studies[0])}
        self._review = self.reviews[self.studies[0]]
        self._shown: list[tuple[Review, Candidate]] = []
        self._numbers: dict[tuple[Review, Candidate], int] = {}
        self._lock = Lock()

    def act(self, action: str, asked: Json) -> Json:
        """Do one thing, and say how all then stands."""
        with self._lock:
            news = self._act(action, asked)
            return self._state() | news

    def precision(self) -> Json:
        with self._lock:
            choice = self._review.choice
            found = self._review.precision(choice.site, choice.label)
        if not found:
            return {}
        bands = [asdict(band) | {"words": str(band.precision)} for band in found.bands]
        return {"bands": bands, "summary": found.summary, "advice": found.advice}

    def view(self, asked: Mapping[str, str]) -> Json:
        review, candidate, span_s = self._place(asked)
        with views.recording_of(candidate, self._readers) as audio:
            return asdict(views.draw(audio, candidate.channel, span_s, review.snapshot.band_hz))

    def sound(self, asked: Mapping[str, str]) -> Sound:
        review, candidate, span_s = self._place(asked)
        with views.recording_of(candidate, self._readers) as audio:
            return views.play(audio, candidate, span_s, review.snapshot.band_hz)

    def around(self, asked: Mapping[str, str]) -> Json:
        """The other detections in view, and the calls that were marked there."""
        review, candidate, (start_s, end_s) = self._place(asked)
        with self._lock:
            snapshot, judged = review.snapshot, review.judged()
        background = snapshot.timelines.model.background
        boxes = [
            _box(other, judged.by_row[row].verdict if row in judged.by_row else "")
            for row in snapshot.rows_beside(candidate, start_s, end_s)[:_MOST_NEIGHBOURS].tolist()
            if (other := snapshot.candidate(row)) != candidate and other.label != background
        ]
        place = candidate.file, candidate.channel
        marks = (v for _, v in judged.placed if not v.detected and (v.file, v.channel) == place)
        return {"boxes": boxes + [_box(mark, mark.verdict) for mark in marks]}

    def _act(self, action: str, asked: Json) -> Json:
        if action == "choose":
            study = asked["study"]
            review = self.reviews.get(study) or Review(self._folder, study)
            review.choose(asked["queue"], asked["site"], asked["label"], **asked["settings"])
            self._review = self.reviews[study] = review
        elif action == "undo":
            if not (undone := self._review.undo()):
                raise UsageError("There is no verdict to undo.")
            verdict, candidate = undone
            again = candidate and self._item(self._review, candidate)
            return {"undone": asdict(verdict), "again": again}
        elif action != "state":
            self._judge(action, *self._find(asked["id"]), asked)
        return {}

    def _judge(self, action: str, review: Review, candidate: Candidate, asked: Json) -> None:
        if action == "mark":
            review.mark(candidate, asked["span_s"], asked["band_hz"], asked["label"])
            return
        if action == CONFIRMED:
            review.confirm(candidate, asked.get("label"))
        elif action == REJECTED:
            review.reject(candidate, str(asked.get("note", ""))[:_LONGEST_NOTE])
        elif action == UNSURE:
            review.unsure(candidate)
        elif action != "skip":
            raise LookupError(action)
        review.skip(candidate)

    def _state(self) -> Json:
        review = self._review
        left = review.left()
        snapshot, choice, declared = review.snapshot, review.choice, review.declared
        # To confirm an unproven model's detection is to say that it is the animal itself.
        names = (
            {declared.unproven.label: declared.labels[0]} if declared and declared.unproven else {}
        )
        return {
            "folder": self._folder.absolute().name,
            "studies": self.studies,
            "queues": [
                {"name": q.name, "summary": q.summary, "settings": dict(q.settings)}
                for q in review.queues.values()
            ],
            "sites": snapshot.sites,
            "labels": [[label, names.get(label, label)] for label in snapshot.labels],
            "choice": {
                "study": review.study,
                "queue": choice.queue.name,
                "site": choice.site,
                "label": choice.label,
                "settings": {**choice.queue.settings, **choice.settings},
            },
            "items": [self._item(review, snapshot.candidate(row)) for row in left.rows],
            "left": left.total,
            "unit": choice.queue.name if review.walk.is_by_period else "detection",
            "skipped": len(review.walk.passed - review.judged().by_row.keys()),
            "given": Counter(verdict.verdict for _, verdict in review.judged().placed),
        }

    def _item(self, review: Review, candidate: Candidate) -> Json:
        number = self._numbers.setdefault((review, candidate), len(self._shown))
        if number == len(self._shown):
            self._shown.append((review, candidate))
        verdict = review.verdict_on(candidate)
        facts = ("file", "channel", "score", "site", "start_time")
        return {
            "id": number,
            **_box(candidate, verdict.verdict if verdict else ""),
            **{name: getattr(candidate, name) for name in facts},
            "span_s": views.usual_span_s(candidate, review.snapshot.band_hz),
        }

    def _find(self, number: int) -> tuple[Review, Candidate]:
        if number < 0:
            raise LookupError(number)
        return self._shown[number]

    def _place(self, asked: Mapping[str, str]) -> tuple[Review, Candidate, tuple[float, float]]:
        span_s = float(asked["from"]), float(asked["to"])
        if not -1e9 < span_s[0] < span_s[1] < 1e9:
            raise ValueError(span_s)
        return *self._find(int(asked["id"])), span_s


def _box(sound: object, verdict: str) -> Json:
    facts = ("start_s", "end_s", "low_hz", "high_hz", "label")
    return {name: getattr(sound, name) for name in facts} | {"verdict": verdict}
