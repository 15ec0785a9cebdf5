"""Decoding, from the outputs that a faultless network would give."""

import jax
import numpy as np
import pytest

from seapam import OTHER, Mark
from seapam_dolphin.calls import LABELS
from seapam_dolphin.tracing.targets import CELLS, FIELDS, OFFSET, SLOPE_UNIT, position
from seapam_dolphin.tracing.tracer import Tracer

FRAME_S, FRAMES = 1 / 120, 720


def line(start_s, end_s, *khz, label="whistle"):
    contour = np.interp(np.linspace(0, 1, 101), np.linspace(0, 1, len(khz)), khz) * 1000
    return Mark(start_s, end_s, label, contour=tuple(contour))


def outputs_for(marks, logits=None):
    grid = np.zeros((FRAMES, CELLS, FIELDS), np.float32)
    grid[..., :OFFSET] = -9
    for mark, logit in zip(marks, logits or [6] * len(marks), strict=True):
        frames = np.arange(round(mark.start_s / FRAME_S), round(mark.end_s / FRAME_S))
        along_s = np.linspace(mark.start_s, mark.end_s, len(mark.contour))
        place = position(np.interp((frames + 0.5) * FRAME_S, along_s, mark.contour))
        slope = np.arcsinh(np.gradient(place) / SLOPE_UNIT)
        fields = np.broadcast_arrays(6, logit, place % 1 - 0.5, slope)
        grid[frames, place.astype(int)] = np.column_stack(fields)
    patches = grid.reshape(-1, 4, 30, 2, FIELDS).transpose(0, 2, 4, 1, 3)
    return patches.reshape(FRAMES // 8, -1)


def decoded(*marks):
    events = Tracer().decode(outputs_for(marks), FRAME_S, 0.5)
    return [(round(e.start_s, 2), round(e.end_s, 2), LABELS[e.label_index]) for e in events]


def test_a_line_comes_back_with_its_frequencies():
    [event] = Tracer().decode(outputs_for([line(1, 1.5, 6, 14)]), FRAME_S, 0.5)
    assert (event.start_s, event.end_s) == pytest.approx((1, 1.5))
    assert event.contour[1:-1] == pytest.approx(np.linspace(6000, 14_000, 61)[1:-1], abs=1)


def test_whistles_that_cross_keep_their_own_ways():
    found = decoded(line(1, 2, 6, 14), line(1.1, 1.9, 13, 7))
    assert found == [(1, 2, "upsweep"), (1.1, 1.9, "downsweep")]


def test_a_short_break_is_bridged_and_a_pause_is_not():
    assert decoded(line(1, 1.4, 6, 10), line(1.5, 1.8, 11, 14)) == [(1, 1.8, "upsweep")]
    assert len(decoded(line(1, 1.4, 6, 10), line(1.8, 2, 14, 16))) == 2


def test_a_harmonic_or_an_echo_is_not_a_second_whistle_but_a_like_shape_is():
    first = line(1, 1.8, 5, 7, 6)
    assert decoded(first, line(1, 1.8, 10, 14, 12), line(1, 1.8, 15, 21, 18)) == decoded(first)
    assert len(decoded(line(1, 1.8, 6, 14), line(1.2, 2, 6, 14))) == 1
    assert len(decoded(first, line(1, 1.8, 11, 13, 12))) == 2


def test_a_line_longer_than_any_whistle_is_cut_and_has_no_type():
    assert decoded(line(0.5, 5.5, 6, 14, 8)) == [(1.5, 5.5, "whistle")]


def test_a_straight_sweep_of_seconds_is_sonar():
    assert decoded(line(1, 5, 6, 14)) == []


def test_filtering_afterwards_equals_decoding_at_the_higher_threshold():
    marks = [line(1, 1.8, 5, 7), line(1, 1.8, 10, 14), line(3, 3.5, 9, 8), line(4, 4.5, 9, 12)]
    outputs = outputs_for(marks, [0.5, 6, 1, 5])
    keen, strict = (Tracer().decode(outputs, FRAME_S, threshold) for threshold in (0.05, 0.9))
    assert 0 < len(strict) < len(keen)
    assert strict == [event for event in keen if event.score >= 0.9]


def test_the_loss_wants_the_fundamental_where_it_is_traced_and_anywhere_where_it_is_not():
    compiled = jax.jit(Tracer().loss)

    def loss(said, marked):
        targets = Tracer().targets(marked, LABELS, FRAMES, FRAME_S)
        return float(compiled(outputs_for(said)[None], targets[None]))

    low, high = line(1, 2, 5, 7), line(1, 2, 10, 14)
    assert loss([low], [low]) < 0.2 * loss([high], [low])
    assert loss([low], [low]) < 0.5 * loss([low], [line(1, 2, 5, 7, label=OTHER)])
    untraced = [Mark(1, 2, "upsweep")]
    assert loss([low], untraced) == pytest.approx(loss([high], untraced))
    assert loss([low], untraced) < 0.1 * loss([], untraced)
