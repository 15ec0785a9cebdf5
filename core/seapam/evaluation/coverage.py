"""What the figures rest on, and what they leave out."""

from collections.abc import Iterator, Sequence
from typing import Any

from seapam.evaluation.bootstrap import ENOUGH_RECORDINGS
from seapam.evaluation.cases import Case
from seapam.evaluation.timeline import mostly_in, spans, without
from seapam.intervals import covered
from seapam.reports.wording import counted, duration

_NAMES_SHOWN = 5


def coverage(cases: Sequence[Case]) -> dict[str, Any]:
    amounts = {
        "recordings": sum(bool(case.known_time) for case in cases),
        "known_s": sum(covered(case.known_time) for case in cases),
        "judged_s": sum(covered(case.judged) for case in cases),
        "calls": sum(len(case.calls) for case in cases),
        "loose_marks": sum(len(case.loose) for case in cases),
        "unsure_s": sum(covered(case.unsure) for case in cases),
        "unanalysed_s": sum(_unanalysed_s(case) for case in cases),
        "unanalysed_calls": sum(len(case.unanalysed) for case in cases),
        "calls_under_unsure_or_loose_marks": sum(len(case.shadowed) for case in cases),
        "calls_outside_reviewed_time": sum(_unreviewed_calls(case) for case in cases),
    }
    return {"coverage": amounts, "warnings": list(_warnings(cases, amounts))}


def some_names(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _unanalysed_s(case: Case) -> float:
    skipped = spans(row for heard in case.channels for row in heard.skipped)
    return covered(without(skipped, (span for heard in case.channels for span in heard.analysed)))


def _unreviewed_calls(case: Case) -> int:
    reviewed = (span for heard in case.channels for span in heard.labelled.reviewed)
    return int((~mostly_in(spans(case.calls), reviewed)).sum())


def _warnings(cases: Sequence[Case], amounts: dict[str, float]) -> Iterator[str]:
    def calls(name: str) -> str:
        return counted(int(amounts[name]), "labelled call")

    if amounts["unanalysed_s"]:
        lacking = [case for case in cases if _unanalysed_s(case)]
        reasons = {row.status for case in lacking for h in case.channels for row in h.skipped}
        yield (
            f"{duration(amounts['unanalysed_s'])} could not be analysed"
            f" ({', '.join(sorted(reasons)).replace('_', ' ')}), in"
            f" {some_names([case.recording.name for case in lacking])}."
        )
    if amounts["unanalysed_calls"]:
        names = some_names([case.recording.name for case in cases if case.unanalysed])
        yield f"Recall leaves out {calls('unanalysed_calls')} in time not analysed, in {names}."
    if amounts["calls_under_unsure_or_loose_marks"]:
        shadowed = calls("calls_under_unsure_or_loose_marks")
        yield f"Recall leaves out {shadowed} under an unsure or a whole-file label."
    if amounts["calls"] and amounts["loose_marks"]:
        yield (
            f"Only the figures by file use the {counted(int(amounts['loose_marks']), 'label')}"
            " of whole files or long spans."
        )
    if amounts["calls_outside_reviewed_time"]:
        yield (
            f"The time around {calls('calls_outside_reviewed_time')} was not reviewed. False"
            " alarms there cannot be counted, so precision, F1 and AP flatter the model."
        )
    if 0 < amounts["recordings"] < ENOUGH_RECORDINGS:
        yield (
            f"With only {counted(int(amounts['recordings']), 'recording')}, the intervals cannot"
            " show how much results vary between recordings."
        )
