"""A picture of when each recorder was recording."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seapam.base.instants import DAY_S, Instant
from seapam.base.intervals import Interval, union
from seapam.base.phrases import duration, schedule
from seapam.deployments.coverage import Coverage
from seapam.media.drawing import as_png, new_figure

_MOST_ROWS = 40
_COLUMNS = 600
_COLOURS = {
    "recorded": "#1c8c96",
    "gap": "#dde4e8",
    "ruled out": "#566572",
    "overlap": "#f0b429",
    "damaged file": "#c62828",
}


def draw_coverage(coverages: Sequence[Coverage]) -> bytes:
    """A row for each recorder, on its own axis of time: a drive can hold different years."""
    from matplotlib.patches import Patch

    timed = [coverage for coverage in coverages if coverage.spans]
    shown = sorted(timed, key=lambda coverage: -coverage.recorded_s)[:_MOST_ROWS]
    shown.sort(key=lambda coverage: (coverage.site, coverage.recorder))
    figure, [axes] = new_figure(1, 1, (10, 1 + 0.75 * max(1, len(shown))))
    for row, coverage in enumerate(shown):
        _draw_row(axes, -row, coverage)
    if not shown:
        axes.text(0.5, 0, "No recording has a start time.", ha="center")
    if len(timed) > len(shown):
        axes.set_title(f"The {len(shown)} of {len(timed):,} recorders with most audio")
    axes.set(xlim=(0, 1), ylim=(0.5 - max(1, len(shown)), 0.5))
    axes.axis("off")
    legend = [Patch(color=colour, label=name) for name, colour in _COLOURS.items()]
    figure.legend(handles=legend, loc="outside lower center", ncols=len(legend), frameon=False)
    return as_png(figure)


def _draw_row(axes: Any, row: int, coverage: Coverage) -> None:
    timed = [(each, each.timing) for each in coverage.placed if each.timing]
    damaged = [span for each, timing in timed if each.recording.problem for span in timing.spans()]
    first_s = min(start_s for start_s, _ in [*coverage.spans, *damaged])
    length_s = max(end_s for _, end_s in [*coverage.spans, *damaged]) - first_s
    ruled_out = [
        (
            timing.at(rule.start_s).epoch_s,
            timing.at(rule.start_s).epoch_s + rule.end_s - rule.start_s,
        )
        for each, timing in timed
        for rule in each.ruled_out
    ]
    layers: dict[str, list[Interval]] = {
        "recorded": coverage.spans,
        "gap": coverage.of_kind("gap"),
        "ruled out": ruled_out,
        "overlap": coverage.of_kind("overlap"),
        "damaged file": damaged,
    }
    for name, spans in layers.items():
        # Whole columns keep the briefest thing in sight, and a year of files quick to draw.
        scaled = (np.array(spans).reshape(-1, 2) - first_s) / length_s * _COLUMNS
        starts = np.minimum(np.floor(scaled[:, 0] + 1e-6), _COLUMNS - 1)
        stops = np.maximum(np.ceil(scaled[:, 1] - 1e-6), starts + 1)
        merged = union(zip(starts.tolist(), stops.tolist(), strict=True))
        bars = [(start / _COLUMNS, (stop - start) / _COLUMNS) for start, stop in merged]
        extent = (row - 0.18, 0.36) if name in ("recorded", "gap") else (row - 0.18, 0.18)
        axes.broken_barh(bars, extent, facecolor=_COLOURS[name], linewidth=0)

    axes.text(0, row + 0.24, coverage.name[-70:], weight="bold", size=9)
    facts = filter(None, (duration(coverage.recorded_s), schedule(coverage.cycle_s)))
    axes.text(1, row + 0.24, ", ".join(facts), size=9, ha="right")
    digits = 10 if length_s > 8 * DAY_S else 19
    for share, align in {
        0: "left",
        0.25: "center",
        0.5: "center",
        0.75: "center",
        1: "right",
    }.items():
        reading = Instant(first_s + share * length_s, False).text()[:digits].replace("T", " ")
        zone = (" UTC" if coverage.is_utc else " (zone unknown)") * (not share)
        axes.text(share, row - 0.22, reading + zone, size=7.5, ha=align, va="top", color="#566572")
