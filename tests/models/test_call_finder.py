import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seapam import CallFinder, Mark


@given(st.lists(st.tuples(st.floats(0.06, 1), st.floats(0.1, 0.9), st.booleans()), max_size=8))
def test_a_perfect_network_gives_back_each_call_once(layout):
    marks, end_s = [], 0
    for gap_s, length_s, second_kind in layout:
        marks.append(Mark(end_s + gap_s, end_s + gap_s + length_s, "ab"[second_kind]))
        end_s = marks[-1].end_s
    network = CallFinder()
    targets = network.targets(marks, "ab", 1600, 0.0125)
    outputs = np.column_stack([10 * targets[:, :2] - 5, targets[:, 4:6]])

    events = network.decode(outputs, 0.0125, 0.5)

    assert ["ab"[event.label_index] for event in events] == [mark.label for mark in marks]
    np.testing.assert_allclose(
        [(event.start_s, event.end_s) for event in events],
        [(mark.start_s, mark.end_s) for mark in marks],
        atol=1e-4,
    )


@given(st.integers(0, 999), st.floats(0.3, 0.95))
def test_raising_the_threshold_only_removes_calls(seed, threshold):
    outputs = np.random.default_rng(seed).normal(0, [2, 0.3, 0.5], (200, 3))
    loose = CallFinder().decode(outputs, 0.0125, 0.2)
    strict = CallFinder().decode(outputs, 0.0125, threshold)
    assert strict == [event for event in loose if event.score >= threshold]
