"""Splitting labelled recordings so that no group is in two subsets."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.base.errors import UsageError
from seapam.base.intervals import covered, spans, without
from seapam.spec.calls import OTHER, UNSURE

_BACKGROUND = "background"
_LEAST_S = 0.2

_MIN_BACKGROUND_S = 0.2

Amounts = dict[str, dict[str, float]]
"""The seconds of each class in each group that has it. The rarest class comes first."""


def _held_out_by_class(
    recordings: Sequence[LabelledRecording], share: float, seed: int, fewest: int
) -> set[str]:
    """Groups with about this share of each class. They leave `fewest - 1` of its groups, or all."""
    amounts = _class_amounts(recordings, seed, fewest)
    spare = {name: len(groups) - fewest + 1 for name, groups in amounts.items()}
    held: set[str] = set()
    for groups in amounts.values():
        wanted_s = share * sum(groups.values())
        for group, group_s in groups.items():
            taken_s = sum(groups.get(each, 0) for each in held)
            classes = [name for name in amounts if group in amounts[name]]
            is_nearer = taken_s * (taken_s + group_s) < wanted_s**2
            if group not in held and is_nearer and all(spare[name] > 0 for name in classes):
                held.add(group)
                spare |= {name: spare[name] - 1 for name in classes}
    if not any(name != _BACKGROUND and held & set(groups) for name, groups in amounts.items()):
        raise UsageError(_too_few(amounts, fewest))
    return held


def group_folds(
    recordings: Sequence[LabelledRecording], most: int, seed: int, fewest: int
) -> dict[str, int]:
    """Each group's fold. There are no more folds than two of the classes can fill."""
    amounts = _class_amounts(recordings, seed, fewest)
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


def _class_amounts(recordings: Sequence[LabelledRecording], seed: int, fewest: int) -> Amounts:
    """The seconds of each class in each group, with the groups in a random order."""
    seconds: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for labelled in recordings:
        marked = [mark for mark in labelled.marks if mark.label != OTHER]
        for mark in (mark for mark in marked if mark.label != UNSURE):
            seconds[mark.label][labelled.group] += mark.end_s - mark.start_s
        if (clear_s := covered(without(labelled.reviewed, spans(marked)))) >= _LEAST_S:
            seconds[_BACKGROUND][labelled.group] += clear_s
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
    """The error message for too few groups to split."""
    counts = ", ".join(f"{name} in {len(groups)}" for name, groups in amounts.items())
    return (
        f"There are too few recordings to split ({counts}). Each class should be in at least"
        f" {fewest} recordings or groups, so that a model is judged on audio that it has not"
        " learned from. Label more recordings."
    )


def calls_in(labelled: LabelledRecording) -> int:
    """The number of calls marked in a recording. A label for a whole file counts as one."""
    return sum(mark.label not in (OTHER, UNSURE) for mark in labelled.marks)


def background_s(labelled: LabelledRecording) -> float:
    """The time that is known to hold no call."""
    marked = [(mark.start_s, mark.end_s) for mark in labelled.marks if mark.label != OTHER]
    seconds = covered([*labelled.reviewed, *marked]) - covered(marked)
    return seconds if seconds >= _MIN_BACKGROUND_S else 0


def folds(
    recordings: Sequence[LabelledRecording], most: int, seed: int, fewest: int = 2
) -> list[list[LabelledRecording]]:
    """Up to `most` parts of about equal size, each with both calls and background."""
    if recordings[0].by_window:
        fold_by_group = group_folds(recordings, most, seed, fewest)
        return [
            [r for r in recordings if fold_by_group[r.group] == fold]
            for fold in sorted({*fold_by_group.values()})
        ]
    calls, background = _amounts(recordings, fewest)
    rng = np.random.default_rng(seed)
    size = {
        group: (calls[group] or background[group]) * rng.uniform(0.6, 1.4) for group in background
    }
    count = min(most, *(sum(map(bool, amounts.values())) for amounts in (calls, background)))
    fold_calls, fold_background_s, fold_of = np.zeros(count), np.zeros(count), {}
    # Groups with both kinds go first, then those with only calls, then the rest; largest first.
    for group in sorted(size, key=lambda g: (not calls[g], not background[g], -size[g])):
        fold_of[group] = fold = int((fold_calls if calls[group] else fold_background_s).argmin())
        fold_calls[fold] += calls[group]
        fold_background_s[fold] += background[group]
    parts: list[list[LabelledRecording]] = [[] for _ in range(count)]
    for labelled in recordings:
        parts[fold_of[labelled.group]].append(labelled)
    return parts


def hold_out(
    recordings: Sequence[LabelledRecording], share: float, seed: int, fewest: int = 2
) -> tuple[list[LabelledRecording], list[LabelledRecording]]:
    """Split into a training set, and a held-out set with about this share of the labels.

    The share applies to both calls and background. The training set keeps at least `fewest - 1`
    groups with each.
    """
    held_groups = _held_out_by_class if recordings[0].by_window else _held_out_groups
    held = held_groups(recordings, share, seed, fewest)
    part = [labelled for labelled in recordings if labelled.group in held]
    return without_recordings(recordings, part), part


def _held_out_groups(
    recordings: Sequence[LabelledRecording], share: float, seed: int, fewest: int
) -> set[str]:
    """Groups that have about this share of the calls and of the background."""
    kinds = calls, background = _amounts(recordings, fewest)
    order = np.random.default_rng(seed).permutation(list(calls)).tolist()
    order.sort(key=lambda group: 2 * calls[group] > sum(calls.values()))  # most is for training
    spare = [sum(map(bool, amounts.values())) - fewest + 1 for amounts in kinds]
    held: set[str] = set()
    for amounts in kinds:
        wanted, taken = share * sum(amounts.values()), sum(amounts[group] for group in held)
        # Calls come first from groups that bring background, and background from those without.
        for group in sorted(
            order, key=lambda g: not background[g] if amounts is calls else bool(calls[g])
        ):
            if (
                group in held
                or not amounts[group]
                or (amounts is background and calls[group] and taken)
            ):
                continue
            left = [count - bool(kind[group]) for count, kind in zip(spare, kinds, strict=True)]
            # Nearer to what is wanted as a ratio, so that half is better than next to nothing.
            if min(left) >= 0 and taken * (taken + amounts[group]) < wanted**2:
                held.add(group)
                spare, taken = left, taken + amounts[group]
    return held


def without_recordings(
    recordings: Sequence[LabelledRecording], part: Sequence[LabelledRecording]
) -> list[LabelledRecording]:
    """The recordings that share no group with `part`."""
    groups = {labelled.group for labelled in part}
    return [labelled for labelled in recordings if labelled.group not in groups]


def _amounts(
    recordings: Sequence[LabelledRecording], fewest: int
) -> tuple[dict[str, float], dict[str, float]]:
    """Each group's calls and seconds of background, if at least `fewest` groups have each."""
    calls: dict[str, float] = dict.fromkeys(sorted(r.group for r in recordings), 0)
    background = calls.copy()
    for labelled in recordings:
        calls[labelled.group] += calls_in(labelled)
        background[labelled.group] += background_s(labelled)
    with_calls, with_background = (sum(map(bool, kind.values())) for kind in (calls, background))
    if not with_calls:
        raise UsageError(
            "The labels hold only one class: no calls are marked. If your calls have another"
            " name, give it with --map."
        )
    if not with_background:
        raise UsageError(
            "The labels hold only one class: all the labelled audio is calls. Add recordings or"
            " spans without calls, such as a folder named noise."
        )
    for what, count in (("calls", with_calls), ("background", with_background)):
        if count < fewest:
            raise UsageError(
                f"There are too few recordings to split: {what} must be in at least {fewest}"
                f" recordings or groups, not {count}, so that a model is judged on audio that"
                " it has not learned from. Label another recording."
            )
    return calls, background
