"""The rule by which a run judges presence. Its results folder keeps it, until the next run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from seapam.base.instants import DAY_S
from seapam.models.false_alarms import BOUT_S, FalseAlarms, noise_of
from seapam.results import tables
from seapam.spec.task import Task

RISK = 0.01
"""The share of empty days that may read `detected`."""

_MOST_HOURS_IN_A_DAY = 25  # when clocks go back, or a zone is not a whole number of hours from UTC


@dataclass(frozen=True)
class PresenceRule:
    """Which labels have presence, and what it takes for each to be `detected`.

    A risk is the chance that false alarms alone make a period `detected` for one label.
    """

    # For each label that has rows. With None, its own detections never make it `detected`.
    false_alarms: Mapping[str, FalseAlarms | None]
    hour_risk: float
    day_risk: float
    # Whether a day is `detected` with any of its hours, and `any` with any label.
    is_nested: bool = True

    @classmethod
    def fit(
        cls, noise: Sequence[dict[str, Any]], threshold: float, labels: Sequence[str], task: Task
    ) -> "PresenceRule":
        """The rule for a model with these labels, and this `noise` on its card."""
        sources = [label for label in labels if label != task.background]
        if task.concurrent_labels:
            # Each source has false alarms of its own, so they share the risk of `any`.
            by_label = {s: FalseAlarms.fit(noise_of(noise, s), threshold) for s in sources}
            of_any, risk = None, RISK / len(sources)
        else:
            # A false alarm may get any label, so each is held to the rate of all together.
            of_any, risk = FalseAlarms.fit(noise, threshold), RISK
            by_label = dict.fromkeys(sources, of_any)
        if len(labels) > 1:
            by_label[tables.ANY] = of_any
        return cls(by_label, risk / _MOST_HOURS_IN_A_DAY, risk)

    @classmethod
    def saved_in(cls, study_settings: Mapping[str, Any]) -> "PresenceRule":
        """The rule of a study's part of `run.json`."""
        saved = study_settings.get("presence_rule") or _implied_by_version_1(study_settings)
        by_label = {
            label: fields and FalseAlarms(**fields)
            for label, fields in saved["false_alarms"].items()
        }
        return cls(**{**saved, "false_alarms": by_label})

    def whole_day_risk(self, hours: int) -> float:
        """The risk left for judging a day as a whole, once so many of its hours were judged."""
        return self.day_risk - hours * self.hour_risk if self.is_nested else self.day_risk


def _implied_by_version_1(study_settings: Mapping[str, Any]) -> dict[str, Any]:
    """The `presence_rule` by which results of format version 1 were judged."""
    labels = list(study_settings["model"]["labels"])
    if len(labels) > 1:
        labels.append(tables.ANY)
    false_alarms = None
    if saved := study_settings["false_alarms"]:
        levels = len(saved["scores"])
        if saved["runs"]:
            shares = [[0, 1 / levels]] * levels
        else:
            shares = [[0.8 / levels, 0.2]] + [[0.8 / levels, 0]] * (levels - 1)
        false_alarms = {
            **{name: saved[name] for name in ("scores", "per_hour", "minutes")},
            "shapes": [saved["shape"]] * levels,
            "runs": False,  # it took the half minutes of a run for single alarms
            "windows_s": [BOUT_S, DAY_S],
            "risk_shares": shares,
        }
    by_label = dict.fromkeys(labels, false_alarms)
    return {"false_alarms": by_label, "hour_risk": 0.01, "day_risk": 0.01, "is_nested": False}
