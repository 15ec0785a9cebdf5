"""`evaluation.html` and `errors.csv`: a model's metrics, its curves and its worst errors."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seapam.audio.recording import Recording
from seapam.base.intervals import overlapping
from seapam.base.storage import write_table
from seapam.evaluation.cases import EvaluationCase, evaluation_cases
from seapam.evaluation.predictions import Predictions
from seapam.evaluation.scoring import best_detections, match_calls
from seapam.media.clips import AudioSpan, draw_clips
from seapam.media.drawing import as_png, data_url, new_figure
from seapam.media.pages import write_page
from seapam.models.detector import Detector
from seapam.spec.calls import Detection, Mark
from seapam.spec.reader import Reader
from seapam.spec.study import Study

MISS, FALSE_ALARM, MISSED_FILE, FALSE_FILE = "miss", "false_alarm", "missed_file", "false_file"
_COLUMNS = ("file", "channel", "start_s", "end_s", "label", "kind", "score")

_UNITS = ("call", "window", "file")
_PICTURES = 12
_TABLE_ROWS = 200
_LONGEST_PICTURE_CALLS = 3  # in the study's longest calls; a label may span hours
_AXIS_NAMES = {
    "precision": "Precision",
    "recall": "Recall",
    "false_positive_rate": "False-positive rate",
    "false_alarms_per_hour": "False alarms an hour",
}


class Mistake(NamedTuple):
    """A row of `errors.csv`: a miss, a false alarm, or a labelled call that was left out."""

    recording: Recording
    channel: int
    call: Mark | Detection
    kind: str  # one of the above, or the reason why a labelled call was left out
    score: float | None  # of a miss, the best that any detection of its label gave it


def find_mistakes(predictions: Sequence[Predictions], detector: Detector) -> list[Mistake]:
    """The model's mistakes at its threshold, in order of file and time."""
    return [
        mistake
        for case in evaluation_cases(predictions)
        for mistake in sorted(_mistakes(case, detector), key=lambda m: m.call.start_s)
    ]


def write_mistakes(path: Path, mistakes: Sequence[Mistake]) -> None:
    write_table(path, _COLUMNS, map(_row, mistakes))


def _row(mistake: Mistake) -> tuple[object, ...]:
    recording, channel, call, kind, score = mistake
    times = round(call.start_s, 3), round(call.end_s, 3)
    return recording.name, channel, *times, call.label, kind, score and round(score, 4)


def _mistakes(case: EvaluationCase, detector: Detector) -> Iterator[Mistake]:
    """One recording's mistakes by call, and then by file if it has weak labels."""

    def of_mark(mark: Mark, kind: str, score: float | None) -> Mistake:
        return Mistake(case.recording, case.channel_of[mark], mark, kind, score)

    _, false_alarms, misses = match_calls(case, detector, detector.threshold)
    for channel, call in false_alarms:
        yield Mistake(case.recording, channel, call, FALSE_ALARM, call.score)
    at_any_score = [detection for _, detection in case.detections()]
    for mark, near in zip(misses, overlapping(misses, at_any_score), strict=True):
        scores = (
            at_any_score[index].score for index in near if at_any_score[index].label == mark.label
        )
        yield of_mark(mark, MISS, max(scores, default=0))
    yield from (of_mark(mark, why, None) for mark, why in case.left_out)
    if not case.weak_labels:
        return
    best = best_detections(case)
    for label, mark in {mark.label: mark for mark in case.weak_labels}.items():
        if (score := best[label][1].score if label in best else 0) < detector.threshold:
            yield of_mark(mark, MISSED_FILE, score)
    present = {mark.label for mark in (*case.calls, *case.weak_labels)}
    listed = {call.label for _, call in false_alarms}
    for label, (channel, call) in best.items():
        if label not in present | listed and call.score >= detector.threshold:
            yield Mistake(case.recording, channel, call, FALSE_FILE, call.score)


def write_evaluation_page(
    path: Path,
    metrics: dict[str, Any],
    mistakes: Sequence[Mistake],
    study: Study,
    detector: Detector,
    readers: Sequence[Reader],
) -> None:
    """Write the self-contained page, with spectrograms of the worst misses and false alarms."""
    units = _UNITS[_UNITS.index(metrics["basis"]) :]
    misses = [m for m in mistakes if m.kind in (MISS, MISSED_FILE)]
    false_alarms = [m for m in mistakes if m.kind in (FALSE_ALARM, FALSE_FILE)]
    worst_misses = sorted(misses, key=lambda miss: miss.score or 0)[:_PICTURES]
    worst_alarms = sorted(false_alarms, key=lambda alarm: -(alarm.score or 0))[:_PICTURES]
    miss_pictures = _pictures(worst_misses, study, detector.rate_hz, readers)
    alarm_pictures = _pictures(worst_alarms, study, detector.rate_hz, readers)
    groups = metrics[f"by_{metrics['basis']}"]["per_group"]
    most_wrong = sorted(
        groups.items(), key=lambda g: -g[1]["false_positives"] - g[1]["false_negatives"]
    )
    write_page(
        path,
        Path(__file__).with_name("evaluation.html"),
        metrics=metrics,
        sections={unit: metrics[f"by_{unit}"] for unit in units},
        curves=_curves(metrics, units),
        misses=(len(misses), miss_pictures),
        false_alarms=(len(false_alarms), alarm_pictures),
        groups=most_wrong[:_TABLE_ROWS],
        table_rows=_TABLE_ROWS,
    )


def _pictures(
    mistakes: Sequence[Mistake], study: Study, rate_hz: int, readers: Sequence[Reader]
) -> list[dict[str, Any]]:
    """For each mistake whose audio can be read, its spectrogram and the box to draw on it."""
    longest_s = _LONGEST_PICTURE_CALLS * study.longest_call_s
    spans = [
        AudioSpan(recording.path, call.start_s, min(call.end_s, call.start_s + longest_s), channel)
        for recording, channel, call, *_ in mistakes
    ]
    pictures = []
    clips = draw_clips(spans, rate_hz, readers)
    for mistake, span, clip in zip(mistakes, spans, clips, strict=True):
        if clip:
            call = mistake.call
            band_hz = (call.low_hz, call.high_hz) if isinstance(call, Detection) else study.band_hz
            box = span.start_s, span.end_s, *(min(hz, clip.top_hz) for hz in band_hz)
            pictures.append({"mistake": mistake, "clip": clip, "box": box})
    return pictures


def _curves(metrics: dict[str, Any], units: Sequence[str]) -> str | None:
    """A data URL of each unit's precision-recall and ROC curves, or None if none has any."""
    units = [unit for unit in units if metrics[f"by_{unit}"]["ap"] is not None]
    if not units:
        return None
    panels = [(unit, "recall", "precision") for unit in units] + [
        (unit, "false_alarms_per_hour" if unit == "call" else "false_positive_rate", "recall")
        for unit in units
    ]
    rows = 2 if len(units) > 1 else 1
    figure, axes = new_figure(rows, len(panels) // rows, (3.4 * len(panels) / rows, 3 * rows))
    for axis, (unit, x, y) in zip(axes, panels, strict=True):
        classes = metrics[f"by_{unit}"]["per_class"]
        for index, (label, summary) in enumerate(classes.items()):
            _draw_curve(axis, summary, x, y, label, f"C{index}")
        title = f"{'ROC, by' if x == 'false_positive_rate' else 'By'} {unit}"
        axis.set(title=title, xlabel=_AXIS_NAMES[x], ylabel=_AXIS_NAMES[y], ylim=(-0.03, 1.03))
        if x == "false_alarms_per_hour":
            axis.set_xlim(right=max(axis.get_xlim()[1], 1))
            axis.set_xlim(left=-0.03 * axis.get_xlim()[1])
        else:
            axis.set_xlim(-0.03, 1.03)
        axis.grid(alpha=0.3)
    if len(classes) > 1:
        axes[0].legend(fontsize="small")
    return data_url(as_png(figure))


def _draw_curve(
    axis: Any, summary: dict[str, Any], x: str, y: str, label: str, colour: str
) -> None:
    """Draw metric `y` against metric `x`, with a dot at the model's threshold."""
    xs, ys = (np.array(summary["curve"][name], float) for name in (x, y))
    zero = 0 * xs[:1]  # where the curve starts; empty or NaN if the curve is
    if y == "precision":  # in steps, so that the area under it is AP
        axis.step(np.r_[zero, xs], np.r_[ys[:1], ys], color=colour, label=label)
    else:
        axis.plot(np.r_[zero, xs], np.r_[0 * ys[:1], ys], color=colour, label=label)
    negatives = summary["false_positives"] + (summary["true_negatives"] or 0)
    operating_point = {
        **summary,
        "false_positive_rate": summary["false_positives"] / negatives if negatives else None,
    }
    axis.plot(*np.array([operating_point[x], operating_point[y]], float), "o", color=colour)
