"""`evaluation.html`: a model's figures, its curves, and pictures of its worst errors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seapam.audio.reader import Reader
from seapam.calls import Detection
from seapam.evaluation.mistakes import FALSE_ALARM, FALSE_FILE, MISS, MISSED_FILE, Mistake
from seapam.media.clips import Moment, draw_clips
from seapam.media.plots import as_png, data_url, new_figure
from seapam.models.detector import Detector
from seapam.reports.pages import write_page
from seapam.study import Study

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


def write_evaluation_page(
    path: Path,
    metrics: dict[str, Any],
    mistakes: Sequence[Mistake],
    study: Study,
    detector: Detector,
    readers: Sequence[Reader],
) -> None:
    units = _UNITS[_UNITS.index(metrics["basis"]) :]
    misses = [m for m in mistakes if m.kind in (MISS, MISSED_FILE)]
    false_alarms = [m for m in mistakes if m.kind in (FALSE_ALARM, FALSE_FILE)]
    galleries = [
        (len(these), _pictures(_worst(these, sign), study, detector.rate_hz, readers))
        for these, sign in ((misses, 1), (false_alarms, -1))
    ]
    groups = metrics[f"by_{metrics['basis']}"]["per_group"]
    most_wrong = sorted(
        groups.items(), key=lambda g: -g[1]["false_positives"] - g[1]["false_negatives"]
    )
    write_page(
        path,
        "evaluation.html",
        metrics=metrics,
        sections={unit: metrics[f"by_{unit}"] for unit in units},
        curves=_curves(metrics, units),
        misses=galleries[0],
        false_alarms=galleries[1],
        groups=most_wrong[:_TABLE_ROWS],
        table_rows=_TABLE_ROWS,
    )


def _worst(mistakes: Sequence[Mistake], sign: int) -> list[Mistake]:
    return sorted(mistakes, key=lambda mistake: sign * (mistake.score or 0))[:_PICTURES]


def _pictures(
    mistakes: Sequence[Mistake], study: Study, rate_hz: int, readers: Sequence[Reader]
) -> list[dict[str, Any]]:
    longest_s = _LONGEST_PICTURE_CALLS * study.longest_call_s
    moments = [
        Moment(recording.path, call.start_s, min(call.end_s, call.start_s + longest_s), channel)
        for recording, channel, call, *_ in mistakes
    ]
    pictures = []
    clips = draw_clips(moments, rate_hz, readers)
    for mistake, moment, clip in zip(mistakes, moments, clips, strict=True):
        if clip:
            call = mistake.call
            band_hz = (call.low_hz, call.high_hz) if isinstance(call, Detection) else study.band_hz
            box = moment.start_s, moment.end_s, *(min(hz, clip.top_hz) for hz in band_hz)
            pictures.append({"mistake": mistake, "clip": clip, "box": box})
    return pictures


def _curves(metrics: dict[str, Any], units: Sequence[str]) -> str | None:
    """For each unit, precision against recall, and recall against false alarms."""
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
        for index, (label, figures) in enumerate(classes.items()):
            _draw_curve(axis, figures, x, y, label, f"C{index}")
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
    axis: Any, figures: dict[str, Any], x: str, y: str, label: str, colour: str
) -> None:
    xs, ys = (np.array(figures["curve"][name], float) for name in (x, y))
    if y == "precision":  # in steps, so that the area under it is AP
        axis.step(np.r_[0 * xs[:1], xs], np.r_[ys[:1], ys], color=colour, label=label)
    else:
        axis.plot(np.r_[0 * xs[:1], xs], np.r_[0 * ys[:1], ys], color=colour, label=label)
    negatives = figures["false_positives"] + (figures["true_negatives"] or 0)
    at = {
        **figures,
        "false_positive_rate": figures["false_positives"] / negatives if negatives else None,
    }
    axis.plot(*np.array([at[x], at[y]], float), "o", color=colour)
