"""Dividing labelled recordings so that a group is never on two sides."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from seapam.calls import OTHER, UNSURE
from seapam.errors import UsageError
from seapam.intervals import covered
from seapam.labels.labelled import Labelled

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
    calls: Counter[str] = Counter()
    quiet_s: dict[str, float] = dict.fromkeys(sorted(r.group for r in recordings), 0)
    for labelled in recordings:
        calls[labelled.group] += calls_in(labelled)
        quiet_s[labelled.group] += background_s(labelled)
    with_calls, with_quiet = len(+calls), sum(seconds > 0 for seconds in quiet_s.values())
    _check(with_calls, with_quiet, fewest)

    rng = np.random.default_rng(seed)
    size = {group: (calls[group] or quiet_s[group]) * rng.uniform(0.6, 1.4) for group in quiet_s}
    count = min(most, with_calls, with_quiet)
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
    """The rest, and the fold whose share of the calls is nearest to `share`."""
    wanted = share * sum(map(calls_in, recordings))
    parts = folds(recordings, max(fewest, round(1 / share)), seed, fewest)
    held = min(parts, key=lambda part: abs(sum(map(calls_in, part)) - wanted))
    return without(recordings, held), held


def without(recordings: Sequence[Labelled], part: Sequence[Labelled]) -> list[Labelled]:
    groups = {labelled.group for labelled in part}
    return [labelled for labelled in recordings if labelled.group not in groups]


def _check(with_calls: int, with_quiet: int, fewest: int) -> None:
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
                f"There are too few recordings to split: only {count} recording or group has"
                f" {what}, and at least {fewest} must, so that a model is judged on audio that"
                " it has not learned from. Label another recording."
            )
