import jax
import numpy as np
import pytest
from sklearn.metrics import log_loss

from seapam import Mark
from seapam.spec.calls import OTHER, UNSURE
from seapam.tools.networks import WindowClassifier

NETWORK = WindowClassifier()


def targets(*marks, labels=("a",), frames=4):
    return NETWORK.targets(marks, labels, frames, 1.0)


def loss(probabilities, wanted):
    return float(NETWORK.loss(np.log(probabilities)[None], wanted[None]))


@pytest.mark.parametrize(
    ("marks", "expected"),  # . background, + call, ? not judged
    [
        ([], "...."),
        ([Mark(1.2, 1.5, "a")], ".+.."),
        ([Mark(0.95, 1.3, "a")], "?+.."),
        ([Mark(0.8, 1.2, "a")], "++.."),
        ([Mark(0.9, 3.6, "a")], "?+++"),
        ([Mark(1.0, 2.0 + 1e-12, "a")], ".+.."),
        ([Mark(2.5, 2.5, "a")], "..+."),
        ([Mark(-0.3, 0.1, "a"), Mark(3.7, 4.1, "a"), Mark(7, 8, "a")], "?..+"),
        ([Mark(0.5, 2.1, UNSURE)], "???."),
        ([Mark(0, 4, UNSURE), Mark(1.2, 1.5, "a")], "?+??"),
        ([Mark(0, 4, OTHER), Mark(1.2, 1.5, "a")], ".+.."),
        ([Mark(0, 2, "a", loose=True)], "??.."),
    ],
)
def test_a_window_is_positive_when_it_holds_most_of_a_call(marks, expected):
    symbols = {(1, 0): ".", (0, 1): "+", (0, 0): "?"}
    assert "".join(symbols[tuple(row[:2])] for row in targets(*marks)) == expected


def test_two_kinds_of_call_share_their_window():
    both = targets(Mark(0.1, 0.3, "a"), Mark(0.5, 0.7, "b"), labels=("a", "b"))
    assert both[0, :3].tolist() == [0, 0.5, 0.5]


def test_the_loss_is_the_cross_entropy_of_the_judged_windows():
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], 4)
    wanted = targets(Mark(0.95, 1.3, "b"), Mark(3.2, 3.4, "a"), labels=("a", "b"))
    assert loss(probabilities, wanted) == pytest.approx(log_loss([2, 0, 1], probabilities[1:]))


def test_one_good_window_satisfies_a_weak_label():
    call = np.array([0.1, 0.8, 0.3, 0.99])
    wanted = targets(Mark(-5, 3, "a", loose=True), Mark(3, 4, UNSURE))
    assert loss(np.column_stack([1 - call, call]), wanted) == pytest.approx(-np.log(0.8))


def test_a_batch_has_the_mean_loss_of_its_examples_and_unjudged_ones_teach_nothing():
    marks = [Mark(0, 4, UNSURE), Mark(0, 3, "a", loose=True), Mark(0.9, 1.5, "a")]
    wanted = np.stack([targets(mark) for mark in marks])
    outputs = np.random.default_rng(0).normal(size=(3, 4, 2)).astype(np.float32)
    each = jax.jit(jax.vmap(NETWORK.loss))(outputs[:, None], wanted[:, None])
    whole, gradients = jax.jit(jax.value_and_grad(NETWORK.loss))(outputs, wanted)
    assert float(whole) == pytest.approx(np.mean(each))
    assert np.isfinite(gradients).all()
    assert np.asarray(gradients).any(axis=(1, 2)).tolist() == [False, True, True]


def test_windows_over_the_threshold_become_events_of_their_likeliest_label():
    outputs = np.log([[0.9, 0.05, 0.05], [0.3, 0.3, 0.4], [0.2, 0.7, 0.1]]) + 1000
    events = [event[:5] for event in NETWORK.decode(outputs, 0.5, threshold=0.6)]
    np.testing.assert_allclose(events, [(0.5, 0.5, 1, 1, 0.7), (1, 1, 1.5, 0, 0.8)])


def test_overlapping_windows_hold_a_call_twice_and_are_reported_at_full_length():
    network = WindowClassifier(span=2)
    assert network.targets([Mark(7, 8, "a")], ["a"], 4, 3)[:, 1].tolist() == [0, 1, 1, 0]
    [event] = network.decode(np.log([[0.9, 0.1], [0.1, 0.9]]), 3, 0.5)
    assert (event.start_s, event.end_s) == (3, 9)
