"""A model's false alarms in labelled recordings, for its card."""

from collections.abc import Iterator, Sequence
from typing import Any

from seapam.evaluation.by_call import judge
from seapam.evaluation.cases import as_cases
from seapam.evaluation.hearing import Heard
from seapam.intervals import covered
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE, noise_record
from seapam.timeline import inside_s, spans, without


def noise_records(heard: Sequence[Heard], detector: Detector) -> Iterator[dict[str, Any]]:
    """Each recording's time without calls, as if it were one stretch."""
    for case in as_cases(heard):
        empty = without(case.judged, [*case.islands, *spans(case.calls)])
        # At a low threshold, windows that join could hide several alarms in one.
        strong, weak = (
            [alarm for _, alarm in judge(case, detector, threshold).false_alarms]
            for threshold in (detector.threshold, LOWEST_SCORE)
        )
        alarms = strong + [alarm for alarm in weak if alarm.score < detector.threshold]
        times_s = inside_s([(0, alarm.start_s) for alarm in alarms], empty).tolist()
        if empty:
            scores = (alarm.score for alarm in alarms)
            timed = zip(times_s, scores, strict=True)
            yield noise_record(case.group, covered(empty), timed, case.by_window)
