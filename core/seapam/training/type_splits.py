"""Dividing recordings so that each part has its share of every type, and no group is divided."""

import warnings
from collections.abc import Sequence

import numpy as np

from seapam.errors import UsageError
from seapam.labels.labelled import Labelled
from seapam.study import Recipe, Study
from seapam.training.clips import typed, types_in
from seapam.training.splits import without

_TENTHS = 10


def _parts(
    recordings: Sequence[Labelled],
    types: Sequence[str],
    study: Study,
    most: int,
    fewest: int,
    seed: int,
) -> list[list[Labelled]]:
    """From `fewest` to `most` parts. Groups without a typed call are dealt out among them."""
    from sklearn.model_selection import StratifiedGroupKFold

    calls = [(r.group, mark.label) for r in recordings for mark in typed(r, types, study)]
    groups, labels = np.array(calls).reshape(-1, 2).T
    count = min(most, len(set(groups)), max(np.unique(labels, return_counts=True)[1], default=0))
    held: list[set[str]] = []
    if count >= fewest:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed % 2**32)
        with warnings.catch_warnings(action="ignore"):  # that a rare type cannot be in every part
            held = [set(groups[i]) for _, i in splitter.split(labels, labels, groups) if len(i)]
    if len(held) < fewest:
        raise UsageError(
            f"There are too few recordings to split: some type must have {fewest} calls, and typed"
            f" calls must be in at least {fewest} recordings or groups, so that a model is judged"
            " on audio that it has not learned from. Label another recording."
        )
    for index, group in enumerate(sorted({r.group for r in recordings} - set(groups))):
        held[index % len(held)].add(group)
    return [[labelled for labelled in recordings if labelled.group in own] for own in held]


def hold_out_types(
    recordings: Sequence[Labelled], study: Study, recipe: Recipe, seed: int
) -> tuple[list[Labelled], list[Labelled]]:
    """The rest, and about a fifth to validate on: one that leaves the most types to learn."""
    types = types_in(recordings, study, recipe)
    parts = _parts(recordings, types, study, _TENTHS // 2, 2, seed)
    return max(
        ((without(recordings, part), part) for part in parts),
        key=lambda sides: len({mark.label for r in sides[0] for mark in typed(r, types, study)}),
    )


def halved_folds(
    recordings: Sequence[Labelled], types: Sequence[str], study: Study, folds: int, seed: int
) -> list[tuple[list[Labelled], list[Labelled], list[Labelled]]]:
    """Learning, validation and test sides: half of a fold validates, and half tests.

    Five folds give 8:1:1, and fewer are the first of those five.
    """
    parts = _parts(recordings, types, study, max(2 * folds, _TENTHS), 3, seed)
    pairs = list(zip(parts[::2], parts[1::2], strict=False))[:folds]
    return [(without(recordings, [*first, *second]), first, second) for first, second in pairs]
