"""What the figures rest on, and what they leave out."""

from collections.abc import Iterator, Sequence
from typing import Any

from seapam.evaluation.bootstrap import ENOUGH_RECORDINGS
from seapam.evaluation.cases import NOT_ANALYSED, NOT_REVIEWED, UNDER_VAGUE_MARK, Case
from seapam.intervals import covered
from seapam.phrases import some
from seapam.reports.wording import counted, duration
from seapam.timeline import spans, without

_PLACES = {
    NOT_ANALYSED: "in time that could not be analysed",
    NOT_REVIEWED: "outside the reviewed time",
    UNDER_VAGUE_MARK: "under an unsure, whole-file or point label",
}


def coverage(cases: Sequence[Case]) -> dict[str, Any]:
    reasons = [why for case in cases for _, why in case.left_out]
    amounts = {
        "recordings": sum(bool(case.known_time) for case in cases),
        "reviewed_and_analysed_s": sum(covered(case.known_time) for case in cases),
        "unsure_s": sum(covered(case.unsure) for case in cases),
        "not_analysed_s": sum(map(_not_analysed_s, cases)),
        "calls": sum(len(case.calls) for case in cases),
        "loose_marks": sum(len(case.loose) for case in cases),
        "calls_left_out": {why: reasons.count(why) for why in _PLACES},
    }
    return {"coverage": amounts, "warnings": list(_warnings(cases, amounts))}


def _not_analysed_s(case: Case) -> float:
    skipped = spans(row for heard in case.channels for row in heard.skipped)
    return covered(without(skipped, (span for heard in case.channels for span in heard.analysed)))


def _warnings(cases: Sequence[Case], amounts: dict[str, Any]) -> Iterator[str]:
    if lacking := [case for case in cases if _not_analysed_s(case)]:
        reasons = {row.status for case in lacking for h in case.channels for row in h.skipped}
        yield (
            f"{duration(amounts['not_analysed_s'])} could not be analysed"
            f" ({', '.join(sorted(reasons)).replace('_', ' ')}), in {_names(lacking)}."
        )
    for reason, count in amounts["calls_left_out"].items():
        if holding := [case for case in cases if any(why == reason for _, why in case.left_out)]:
            calls = counted(count, "labelled call")
            yield f"Recall leaves out {calls} {_PLACES[reason]}, in {_names(holding)}."
    if amounts["calls"] and amounts["loose_marks"]:
        loose = counted(amounts["loose_marks"], "label")
        yield f"Only the figures by file use the {loose} of whole files or of points in time."
    if partly := [case for case in cases if case.islands and case.calls]:
        yield (
            f"Only the marked calls were reviewed in {_names(partly)}. False alarms elsewhere"
            " cannot be counted, so rely on recall alone."
        )
    if 0 < amounts["recordings"] < ENOUGH_RECORDINGS:
        yield (
            f"With only {counted(amounts['recordings'], 'recording')}, the intervals cannot show"
            " how much results vary between recordings."
        )


def _names(cases: Sequence[Case]) -> str:
    return some([case.recording.name for case in cases])
