"""Splitting labelled recordings by group, so that every part has its share of each class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.base.arrays import Floats, Ints, Mask
from seapam.base.errors import UsageError
from seapam.spec.calls import OTHER
from seapam.spec.study import Experiment
from seapam.spec.task import ALL_CALLS, Task

_FOLDS_THAT_ROTATE = 5  # with this many, the next fold validates, so every group does so once
_TENTHS = 10  # parts in a split of 8:1:1
_SIZE_JITTER = (0.6, 1.4)  # groups whose sizes are this alike are dealt in a random order
_TINY_SHARE = 1e-9

Subset = list[LabelledRecording]


class Fold(NamedTuple):
    """One fold of an experiment."""

    training: Subset
    validation: Subset
    test: Subset


def hold_out(
    recordings: Sequence[LabelledRecording],
    share: float,
    seed: int,
    fewest: int = 2,
    task: Task | None = None,
) -> tuple[Subset, Subset]:
    """Split into a training set, and a held-out set with about this share of each class.

    The training set keeps `fewest - 1` groups of each essential class, and of any other class if
    it can. `task` defaults to that of the labels.
    """
    groups = _Groups.of(recordings, fewest, task)
    training_set, held = groups.split([1 - share, share], [fewest - 1, 1], seed)
    return training_set, held


def folds(
    recordings: Sequence[LabelledRecording],
    most: int,
    seed: int,
    fewest: int = 2,
    task: Task | None = None,
) -> list[Subset]:
    """Up to `most` parts of about equal size: as many as can each have the essential classes."""
    groups = _Groups.of(recordings, fewest, task)
    count = min(most, groups.most_parts)
    return groups.split([1 / count] * count, [max(1, fewest // count)] * count, seed)


def experiment_folds(
    recordings: Sequence[LabelledRecording], grid: Experiment, seed: int
) -> list[Fold]:
    """The folds of a cross-validation or, for an experiment with one fold, a single hold-out."""
    if grid.folds == 1:
        tests = [hold_out(recordings, grid.test_share, seed, fewest=3)[1]]
    else:
        tests = folds(recordings, grid.folds, seed, fewest=4 if grid.folds == 2 else 3)
    if len(tests) >= _FOLDS_THAT_ROTATE:
        pairs = zip([*tests[1:], tests[0]], tests, strict=True)
        return [_fold(recordings, validation, test) for validation, test in pairs]
    return [
        Fold(*hold_out(without(recordings, test), grid.validation_share, seed), test)
        for test in tests
    ]


def halved_folds(
    recordings: Sequence[LabelledRecording], count: int, seed: int, task: Task
) -> list[Fold]:
    """Folds whose held-out part half validates and half tests: 8:1:1, with up to five folds."""
    parts = folds(recordings, max(2 * count, _TENTHS), seed, 3, task)
    pairs = list(zip(parts[::2], parts[1::2], strict=False))[:count]
    return [_fold(recordings, validation, test) for validation, test in pairs]


def _fold(recordings: Sequence[LabelledRecording], validation: Subset, test: Subset) -> Fold:
    return Fold(without(recordings, [*validation, *test]), validation, test)


def without(recordings: Sequence[LabelledRecording], part: Subset) -> Subset:
    """The recordings that share no group with `part`."""
    groups = {labelled.group for labelled in part}
    return [labelled for labelled in recordings if labelled.group not in groups]


@dataclass(frozen=True)
class _Groups:
    """The groups of some recordings, with how much each holds of each class."""

    recordings: Sequence[LabelledRecording]
    names: list[str]
    amounts: Floats  # (groups, classes), as shares of each class
    is_essential: Mask  # (classes,): whether every part must have the class

    @classmethod
    def of(
        cls, recordings: Sequence[LabelledRecording], fewest: int, task: Task | None
    ) -> "_Groups":
        """Raises UsageError unless `fewest` groups have each of the task's essential classes."""
        task = task or recordings[0].task
        names = sorted({labelled.group for labelled in recordings})
        rows = {name: row for row, name in enumerate(names)}
        by_class: dict[str, Floats] = defaultdict(lambda: np.zeros(len(names)))
        for labelled in recordings:
            for name, amount in task.class_amounts(labelled.marks, labelled.reviewed).items():
                if amount:
                    by_class[name][rows[labelled.group]] += amount
        counts = Counter({name: int(np.count_nonzero(by_class[name])) for name in sorted(by_class)})
        essential = task.essential_classes(counts)
        for name in essential:
            if counts[name] < fewest:
                what = {ALL_CALLS: "calls", OTHER: "background"}.get(name, name)
                raise UsageError(
                    f"There are too few recordings to split: {what} must be in at least {fewest}"
                    f" recordings or groups, not {counts[name]}, so that a model is judged on"
                    " audio that it has not learned from. Label another recording."
                )
        amounts = np.column_stack([by_class[name] for name in counts])
        return cls(recordings, names, amounts / amounts.sum(0), np.isin(list(counts), essential))

    @property
    def most_parts(self) -> int:
        """The number of parts that can each have every essential class."""
        return int(np.count_nonzero(self.amounts[:, self.is_essential], axis=0).min())

    def split(self, shares: Sequence[float], least: Sequence[int], seed: int) -> list[Subset]:
        """Parts with about these shares of each class, and at `least` so many groups of it."""
        chosen = self._deal(np.array(shares), np.array(least), self._order(seed))
        part_of = dict(zip(self.names, chosen.tolist(), strict=True))
        parts: list[Subset] = [[] for _ in shares]
        for labelled in self.recordings:
            parts[part_of[labelled.group]].append(labelled)
        return parts

    def _order(self, seed: int) -> Ints:
        """The order in which to deal the groups: those that are hardest to place come first.

        They are the only group of some class, then those with the most essential classes, then one
        with most of a class, and then the rest from the largest down.
        """
        size = self.amounts.max(axis=1)
        jitter = np.random.default_rng(seed).uniform(*_SIZE_JITTER, len(size))
        essentials = np.count_nonzero(self.amounts[:, self.is_essential], axis=1)
        return np.lexsort([jitter, size * jitter, size > 0.5, essentials, size == 1])[::-1]

    def _deal(self, shares: Floats, least: Ints, order: Ints) -> Ints:
        """Each group's part, by greedy iterative stratification.

        Once a class has only as many groups left as the parts still lack, they go to those parts:
        first for the essential classes, and then to the largest part, which is the one to learn
        from. Any other group goes where it most lowers the Kullback-Leibler divergence from the
        wanted shares, supposing that the groups after it will be shared out as wanted.
        """
        filled = np.zeros((len(shares), self.amounts.shape[1]))  # (parts, classes)
        lacking = np.broadcast_to(least[:, None], filled.shape).copy()  # in groups
        groups_left = np.count_nonzero(self.amounts, axis=0)
        chosen = np.zeros(len(order), int)
        for group in order:
            amounts = self.amounts[group]
            has = amounts > 0
            is_urgent = (lacking > 0) & has & (groups_left <= lacking.sum(axis=0))
            left = np.maximum(1 - filled.sum(axis=0) - amounts, _TINY_SHARE)
            gain = shares * np.log1p(amounts / (filled + np.outer(shares, left))).sum(axis=1)
            priorities = [  # from the least to the most important
                gain,
                is_urgent.sum(axis=1),
                is_urgent.any(axis=1) * shares,
                is_urgent[:, self.is_essential].sum(axis=1),
            ]
            chosen[group] = part = np.lexsort(np.negative(priorities))[0]
            filled[part] += amounts
            lacking[part] = np.maximum(lacking[part] - has, 0)
            groups_left -= has
        return chosen
