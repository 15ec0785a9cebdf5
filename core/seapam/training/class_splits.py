"""Dividing recordings that are labelled window by window, so that each side has each class."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from seapam.calls import OTHER, UNSURE
from seapam.errors import UsageError
from seapam.intervals import covered
from seapam.labels.labelled import Labelled
from seapam.timeline import spans, without

_BACKGROUND = "background"
_LEAST_S = 0.2

Amounts = dict[str, dict[str, float]]
"""The seconds of each class in each group that has it. The rarest class comes first."""


def held_groups(recordings: Sequence[Labelled], share: float, seed: int, fewest: int) -> set[str]:
    """About this share of each class, leaving `fewest - 1` groups of it, or all that there are."""
    amounts = _amounts(recordings, seed, fewest)
    spare = {name: len(groups) - fewest + 1 for name, groups in amounts.items()}
    held: set[str] = set()
    for groups in amounts.values():
        wanted_s = share * sum(groups.values())
        for group, own_s in groups.items():
            taken_s = sum(groups.get(each, 0) for each in held)
            classes = [name for name in amounts if group in amounts[name]]
            is_nearer = taken_s * (taken_s + own_s) < wanted_s**2
            if group not in held and is_nearer and all(spare[name] > 0 for name in classes):
                held.add(group)
                spare |= {name: spare[name] - 1 for name in classes}
    if not any(name != _BACKGROUND and held & set(groups) for name, groups in amounts.items()):
        raise UsageError(_too_few(amounts, fewest))
    return held


def group_folds(
    recordings: Sequence[Labelled], most: int, seed: int, fewest: int
) -> dict[str, int]:
    """Each group's fold. There are no more folds than two of the classes can fill."""
    amounts = _amounts(recordings, seed, fewest)
    count = min(most, sorted(map(len, amounts.values()))[-2])
    sources = {g for name, groups in amounts.items() if name != _BACKGROUND for g in groups}
    fold_of: dict[str, int] = {}
    for name in sorted(amounts, key=lambda name: name == _BACKGROUND):
        groups = amounts[name]
        for group in sorted(groups.keys() - fold_of.keys(), key=lambda g: (-groups[g], g)):
            filled_s, has_source = np.zeros(count), np.zeros(count)
            for other, fold in fold_of.items():
                filled_s[fold] += groups.get(other, 0)
                has_source[fold] = has_source[fold] or other in sources
            fold_of[group] = int(np.lexsort([filled_s, has_source])[0])
    return {labelled.group: fold_of.get(labelled.group, 0) for labelled in recordings}


def _amounts(recordings: Sequence[Labelled], seed: int, fewest: int) -> Amounts:
    """The groups are in a random order."""
    seconds: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for labelled in recordings:
        marked = [mark for mark in labelled.marks if mark.label != OTHER]
        for mark in (mark for mark in marked if mark.label != UNSURE):
            seconds[mark.label][labelled.group] += mark.end_s - mark.start_s
        if (quiet_s := covered(without(labelled.reviewed, spans(marked)))) >= _LEAST_S:
            seconds[_BACKGROUND][labelled.group] += quiet_s
    if len(seconds) < 2:
        raise UsageError(
            f"The labels hold only one class: {next(iter(seconds), UNSURE)}. Add recordings or"
            " spans of another, such as a folder named ambient or vessel."
        )
    order = np.random.default_rng(seed).permutation(sorted({r.group for r in recordings})).tolist()
    amounts = {
        name: {group: seconds[name][group] for group in order if group in seconds[name]}
        for name in sorted(seconds, key=lambda name: (len(seconds[name]), name))
    }
    if sum(len(groups) >= fewest for groups in amounts.values()) < 2:
        raise UsageError(_too_few(amounts, fewest))
    return amounts


def _too_few(amounts: Amounts, fewest: int) -> str:
    counts = ", ".join(f"{name} in {len(groups)}" for name, groups in amounts.items())
    return (
        f"There are too few recordings to split ({counts}). Each class should be in at least"
        f" {fewest} recordings or groups, so that a model is judged on audio that it has not"
        " learned from. Label more recordings."
    )
