from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import assume, given, strategies as st

from seapam import Experiment, Mark, UsageError
from seapam.spec.task import ClipClassification, EventDetection, WindowTagging
from seapam.training import splits


def recording(name, group, calls):
    """-1 calls is a file labelled as a whole, with no background."""
    marks = [Mark(n, n + 0.3, "manatee") for n in range(calls)]
    marks += [Mark(0, 60, "manatee", loose=True)] * (calls < 0)
    return SimpleNamespace(
        task=EventDetection(), name=name, group=f"site{group}", marks=marks, reviewed=[(0, 60)]
    )


data_sets = st.lists(st.tuples(st.integers(0, 14), st.integers(-1, 20)), min_size=6, max_size=40)


@given(data_sets, st.integers(1, 10), st.integers(0, 99))
def test_no_recording_or_group_is_ever_on_two_sides(layout, folds, seed):
    recordings = [recording(name, *row) for name, row in enumerate(layout)]
    try:
        all_sides = splits.experiment_folds(recordings, Experiment("", "", (), folds), seed)
    except UsageError:
        assume(False)
    for sides in all_sides:
        assert sorted(r.name for side in sides for r in side) == list(range(len(layout)))
        groups = [{r.group for r in side} for side in sides]
        assert sum(map(len, groups)) == len(set().union(*groups))
        for side in sides:
            assert any(r.marks for r in side)
            assert any(not r.marks or not r.marks[0].loose for r in side)
    if folds > 1:
        assert sorted(r.name for *_, test in all_sides for r in test) == list(range(len(layout)))


def clip(name, group, labels, task):
    marks = [Mark(0, 2, label, loose=True) for label in labels]
    return SimpleNamespace(task=task, name=name, group=str(group), marks=marks, reviewed=[(0, 2)])


TASKS = [
    EventDetection(),
    WindowTagging(background="ambient", window_s=2),
    ClipClassification(types=tuple("abcd")),
]
clip_sets = st.lists(
    st.tuples(st.integers(0, 11), st.sets(st.sampled_from("abcd"), max_size=2)), min_size=8
)


@given(clip_sets, st.sampled_from(TASKS), st.integers(2, 10), st.integers(0, 99))
def test_no_task_leaks_a_group_or_leaves_a_part_without_calls(layout, task, folds, seed):
    recordings = [clip(name, *row, task) for name, row in enumerate(layout)]
    try:
        both = splits.hold_out(recordings, 0.2, seed), splits.folds(recordings, folds, seed)
    except UsageError:
        assume(False)
    for parts in both:
        assert sorted(r.name for part in parts for r in part) == list(range(len(layout)))
        groups = [{r.group for r in part} for part in parts]
        assert sum(map(len, groups)) == len(set().union(*groups))
        assert all(any(r.marks for r in part) for part in parts)


@pytest.mark.parametrize("sizes", [(10, 10), (10, 20, 40), (600, 1400)])
def test_every_part_has_its_share_of_each_class_of_clips(sizes):
    labels = [kind for kind, size in zip(["", "a", "b"], sizes, strict=False) for _ in range(size)]
    recordings = [clip(n, n, kind, TASKS[0]) for n, kind in enumerate(labels)]
    for part in [splits.hold_out(recordings, 0.2, 1)[1], *splits.folds(recordings, 5, 1)]:
        counts = Counter(labels[each.name] for each in part)
        assert list(counts.values()) == [size // 5 for size in sizes]


def test_the_hold_out_is_about_the_share_asked_for_and_follows_the_seed():
    recordings = [recording(n, n, 10) for n in range(50)]
    held = [[r.name for r in splits.hold_out(recordings, 0.2, seed)[1]] for seed in (0, 0, 1)]
    assert len(held[0]) == 10
    assert held[0] == held[1] != held[2]


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ([(0, 0), (1, 0)], "no calls are marked"),
        ([(0, -1), (1, -1)], "all the labelled audio is calls"),
        ([(0, 5), (0, 5), (1, 0)], "too few recordings"),
    ],
)
def test_what_cannot_be_split_is_explained(layout, words):
    with pytest.raises(UsageError, match=words):
        splits.hold_out([recording(n, *row) for n, row in enumerate(layout)], 0.2, 0)


@pytest.mark.parametrize(
    ("calls", "lowest", "highest"), [([-1] * 100 + [0, 0], 18, 22), ([50, 48, 1, 1, 1], 48, 53)]
)
def test_lopsided_sets_still_validate_on_a_useful_share(calls, lowest, highest):
    recordings = [recording(n, n, count) for n, count in enumerate(calls)]
    for seed in range(5):
        _, held = splits.hold_out(recordings, 0.2, seed)
        assert lowest <= sum(len(each.marks) for each in held) <= highest


def test_with_many_folds_every_recording_validates_once():
    recordings = [recording(n, n, 10) for n in range(14)]
    sides = splits.experiment_folds(recordings, Experiment("", "", (), 7), 0)
    assert sorted(r.name for _, validation, _ in sides for r in validation) == list(range(14))


@pytest.mark.parametrize("seed", range(4))
def test_a_recording_with_most_of_the_calls_is_learned_from(seed):
    learning, _ = splits.hold_out([recording(0, 0, 21), recording(1, 1, 8)], 0.2, seed)
    assert [each.name for each in learning] == [0]
