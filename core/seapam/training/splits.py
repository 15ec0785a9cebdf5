"""Dividing labelled recordings so that a group is never on two sides."""

from collections.abc import Sequence

import numpy as np

from seapam.calls import OTHER, UNSURE
from seapam.errors import UsageError
from seapam.intervals import covered
from seapam.labels.labelled import Labelled
from seapam.training import class_splits

_MIN_BACKGROUND_S = 0.2


def calls_in(labelled: Labelled) -> int:
    """A label for a whole file counts as one."""
    return sum(mark.label not in (OTHER, UNSURE) for mark in labelled.marks)


def background_s(labelled: Labelled) -> float:
    """The time that is known to hold no call."""
    marked = [(mark.start_s, mark.end_s) for mark in labelled.marks if mark.label != OTHER]
    seconds = covered([*labelled.reviewed, *marked]) - covered(marked)
    return seconds if seconds >= _MIN_BACKGROUND_S else 0


def folds(
    recordings: Sequence[Labelled], most: int, seed: int, fewest: int = 2
) -> list[list[Labelled]]:
    """Up to `most` parts of about equal size, each with both calls and background."""
    if recordings[0].by_window:
        own = class_splits.group_folds(recordings, most, seed, fewest)
        return [[r for r in recordings if own[r.group] == fold] for fold in sorted({*own.values()})]
    calls, quiet_s = _amounts(recordings, fewest)
    rng = np.random.default_rng(seed)
    size = {group: (calls[group] or quiet_s[group]) * rng.uniform(0.6, 1.4) for group in quiet_s}
    count = min(most, *(sum(map(bool, amounts.values())) for amounts in (calls, quiet_s)))
    fold_calls, fold_quiet_s, fold_of = np.zeros(count), np.zeros(count), {}
    # Groups with both kinds go first, then those with only calls, then the rest; largest first.
    for group in sorted(size, key=lambda g: (not calls[g], not quiet_s[g], -size[g])):
        fold_of[group] = fold = int((fold_calls if calls[group] else fold_quiet_s).argmin())
        fold_calls[fold] += calls[group]
        fold_quiet_s[fold] += quiet_s[group]
    parts: list[list[Labelled]] = [[] for _ in range(count)]
    for labelled in recordings:
        parts[fold_of[labelled.group]].append(labelled)
    return parts


def hold_out(
    recordings: Sequence[Labelled], share: float, seed: int, fewest: int = 2
) -> tuple[list[Labelled], list[Labelled]]:
    """The rest, and a part with about this share of the calls and of the background.

    The rest keeps at least `fewest - 1` groups with each.
    """
    held_groups = class_splits.held_groups if recordings[0].by_window else _held_groups
    held = held_groups(recordings, share, seed, fewest)
    part = [labelled for labelled in recordings if labelled.group in held]
    return without(recordings, part), part


def _held_groups(recordings: Sequence[Labelled], share: float, seed: int, fewest: int) -> set[str]:
    kinds = calls, quiet_s = _amounts(recordings, fewest)
    order = np.random.default_rng(seed).permutation(list(calls)).tolist()
    order.sort(key=lambda group: 2 * calls[group] > sum(calls.values()))  # most is for learning
    spare = [sum(map(bool, amounts.values())) - fewest + 1 for amounts in kinds]
    held: set[str] = set()
    for amounts in kinds:
        wanted, taken = share * sum(amounts.values()), sum(amounts[group] for group in held)
        # Calls come first from groups that bring background, and background from those without.
        for group in sorted(
            order, key=lambda g: not quiet_s[g] if amounts is calls else bool(calls[g])
        ):
            if (
                group in held
                or not amounts[group]
                or (amounts is quiet_s and calls[group] and taken)
            ):
                continue
            left = [count - bool(kind[group]) for count, kind in zip(spare, kinds, strict=True)]
            # Nearer to what is wanted as a ratio, so that half is better than next to nothing.
            if min(left) >= 0 and taken * (taken + amounts[group]) < wanted**2:
                held.add(group)
                spare, taken = left, taken + amounts[group]
    return held


def without(recordings: Sequence[Labelled], part: Sequence[Labelled]) -> list[Labelled]:
    groups = {labelled.group for labelled in part}
    return [labelled for labelled in recordings if labelled.group not in groups]


def _amounts(
    recordings: Sequence[Labelled], fewest: int
) -> tuple[dict[str, float], dict[str, float]]:
    """Each group's calls and seconds of background, if at least `fewest` groups have each."""
    calls: dict[str, float] = dict.fromkeys(sorted(r.group for r in recordings), 0)
    quiet_s = calls.copy()
    for labelled in recordings:
        calls[labelled.group] += calls_in(labelled)
        quiet_s[labelled.group] += background_s(labelled)
    with_calls, with_quiet = (sum(map(bool, kind.values())) for kind in (calls, quiet_s))
    if not with_calls:
        raise UsageError(
            "The labels hold only one class: no calls are marked. If your calls have another"
            " name, give it with --map."
        )
    if not with_quiet:
        raise UsageError(
            "The labels hold only one class: all the labelled audio is calls. Add recordings or"
            " spans without calls, such as a folder named noise."
        )
    for what, count in (("calls", with_calls), ("background", with_quiet)):
        if count < fewest:
            raise UsageError(
                f"There are too few recordings to split: {what} must be in at least {fewest}"
                f" recordings or groups, not {count}, so that a model is judged on audio that"
                " it has not learned from. Label another recording."
            )
    return calls, quiet_s
