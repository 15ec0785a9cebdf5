"""Custom studies: those that `pam train --new` makes from labels, and that no plugin declares.

A model folder and a results folder each hold the `StudyDefinition`, from which the study is made.
"""

from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import Any

from seapam.base.errors import UsageError
from seapam.models.base_model import base_recipe
from seapam.spec.study import ParsCodes, Study, StudyDefinition

_LEAST_SHARED = 0.5  # of two bands together; one study's band is estimated anew by each --new


def custom_study(name: str, definition: StudyDefinition) -> Study:
    """The study that a definition describes. It has no simulator and no starter."""
    return Study(
        name=name,
        summary=f"Made from its user's labels: {', '.join(definition.labels)}.",
        labels=definition.labels,
        longest_call_s=definition.longest_call_s,
        window_s=ceil(2 * definition.call_s),
        band_hz=definition.band_hz,
        min_rate_hz=ceil(2 * definition.band_hz[1]),
        recipes=(base_recipe(definition.band_hz, definition.call_s),),
        pars=ParsCodes(sound_source=""),  # none can be suggested, so the user is asked
        definition=definition,
    )


def saved_study(name: str, saved: Mapping[str, Any]) -> Study | None:
    """The custom study in a `model.json`, or in a study's part of a `run.json`, if it has one."""
    definition = StudyDefinition.saved_in(saved)
    return custom_study(name, definition) if definition else None


def check_same_sounds(study: Study, earlier: Mapping[str, Any], folder: Path, advice: str) -> None:
    """Refuse to use a results folder's verdicts for another study that has the same name.

    `earlier` is that name's part of the folder's `run.json`.
    """
    before, now = StudyDefinition.saved_in(earlier), study.definition
    if before == now or (before and now and _are_alike(before, now)):
        return
    raise UsageError(
        f"The verdicts in {folder} are on another study named {study.name}: that one is for"
        f" {before or 'a plugin'}, and this one for {now or 'a plugin'}. {advice}"
    )


def _are_alike(one: StudyDefinition, other: StudyDefinition) -> bool:
    """Whether two definitions have the same classes, in much the same band."""
    lows_hz, highs_hz = zip(one.band_hz, other.band_hz, strict=True)
    shared = (min(highs_hz) - max(lows_hz)) / (max(highs_hz) - min(lows_hz))
    return one.labels == other.labels and shared >= _LEAST_SHARED
