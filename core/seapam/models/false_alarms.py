"""How often a model fires when there is no call, as its card records it."""

from collections.abc import Iterable
from typing import Any

LOWEST_SCORE = 0.05
"""Detections are kept down to this score, so that another threshold needs no new analysis."""


def noise_record(
    source: str, duration_s: float, alarms: Iterable[tuple[float, float]]
) -> dict[str, Any]:
    """An item of a card's `noise`: audio without calls that the model had not learned from.

    `alarms` has the time and score of every detection in it.
    """
    kept = [(time_s, score) for time_s, score in sorted(alarms) if score >= LOWEST_SCORE]
    return {
        "source": source,
        "duration_s": round(duration_s, 2),
        "times_s": [round(time_s, 2) for time_s, _ in kept],
        "scores": [round(score, 4) for _, score in kept],
    }
