import jax
import numpy as np
import pytest
from flax import nnx
from hypothesis import given, strategies as st

from seapam import CallFinder, Mark
from seapam.models.call_finder_layers import strided_conv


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
    lenient = CallFinder().decode(outputs, 0.0125, 0.2)
    strict = CallFinder().decode(outputs, 0.0125, threshold)
    assert strict == [event for event in lenient if event.score >= threshold]


@given(st.integers(0, 999), st.integers(1, 199))
def test_steps_after_a_calls_end_do_not_change_it(seed, cut):
    outputs = np.random.default_rng(seed).normal(0, [2, 1, 1], (200, 3))
    whole, so_far = (CallFinder().decode(part, 0.25, 0.5) for part in (outputs, outputs[:cut]))
    assert [e for e in whole if e.end_s < cut - 1e-6] == [e for e in so_far if e.end_s < cut - 1e-6]


def test_no_frame_beyond_the_lag_changes_a_step():
    network = CallFinder(channels=(4, 4, 4, 4), width=8, dilations=(1, 2), past_dilations=(4,))
    module = network.build((16,), 1, 0)
    module.head.kernel[...] = np.ones(module.head.kernel.shape)
    module.eval()
    frames = np.random.default_rng(0).random((2, 120, 16), np.float32)
    frames[1, :80] = frames[0, :80]  # at 0.25 s a frame, the two differ from 20 s on

    first, second = nnx.jit(type(module).__call__)(module, frames)

    first_changed_s = np.flatnonzero((first != second).any(axis=1))[0]
    assert 20 - network.lag_s(0.25) < first_changed_s <= 22 - network.lag_s(0.25)


@pytest.mark.parametrize("length_s", [0.3, 1, 2.5, 6.5])
def test_a_long_call_is_read_whole_from_steps_that_can_see_its_end(length_s):
    network, frame_s = CallFinder(dilations=(1, 2, 3), last_steps=7), 1 / 24
    targets = network.targets([Mark(2, 2 + length_s, "a")], "a", 240, frame_s)
    outputs = np.column_stack([10 * targets[:, 0] - 5, targets[:, 2:4]])

    [event] = network.decode(outputs, frame_s, 0.5)

    assert (event.start_s, event.end_s) == pytest.approx((2, 2 + length_s), abs=1e-4)
    assert event.end_s - event.anchor_s < 1


@pytest.mark.parametrize(
    ("kernel", "stride", "size"),
    [((4, 8), (2, 4), (8, 16)), ((6, 4), (2, 2), (7, 9)), ((1, 3), (1, 3), (4, 11))],
)
def test_a_strided_layer_has_the_gradients_of_a_plain_convolution(kernel, stride, size):
    rng = np.random.default_rng(0)
    x, weights = rng.random((2, *size, 3), "f"), rng.random((*kernel, 3, 5), "f") - 0.5
    padding = [((k - s) // 2,) * 2 for k, s in zip(kernel, stride, strict=True)]

    def loss(conv, *inputs):
        return (
            conv(*inputs, stride, padding, dimension_numbers=("NHWC", "HWIO", "NHWC")) ** 2
        ).sum()

    gradients = jax.jit(jax.grad(loss, (1, 2)), static_argnums=0)
    ours, plain = (gradients(c, x, weights) for c in (strided_conv, jax.lax.conv_general_dilated))
    for gradient, expected in zip(ours, plain, strict=True):
        np.testing.assert_allclose(gradient, expected, atol=1e-3)


@pytest.mark.parametrize(("peak_share", "one_peak_is_better"), [(0, False), (0.5, True)])
def test_a_peak_share_favours_one_sure_step_over_many_doubtful_ones(peak_share, one_peak_is_better):
    network = CallFinder(peak_share=peak_share)
    targets = network.targets([Mark(2, 4, "call")], ("call",), 128, 0.0625)[None]
    middle = np.flatnonzero(targets[0, :, 0])
    doubtful = np.full((1, targets.shape[1], 3), -9, np.float32)
    doubtful[0, middle, 0] = 0
    peaked = doubtful.copy()
    peaked[0, middle, 0] = -0.6
    peaked[0, middle[0], 0] = 5
    assert (network.loss(peaked, targets) < network.loss(doubtful, targets)) == one_peak_is_better
