import numpy as np
import pytest

from seapam_dolphin import calls
from seapam_dolphin.calls import LABELS, inflections, is_unambiguous, type_of, type_shares

TIME = np.linspace(0, 1, 100)


def through(*khz):
    return 1000 * np.interp(TIME, np.linspace(0, 1, len(khz)), khz)


@pytest.mark.parametrize(
    ("contour_hz", "label", "turns"),
    [
        (through(9, 9.3), "constant", 0),
        (through(9, 9.99), "constant", 0),
        (through(9, 10.01), "upsweep", 0),
        (through(14, 7), "downsweep", 0),
        (through(12, 8, 13), "concave", 1),
        (through(8, 12, 7), "convex", 1),
        (through(12, 8, 11, 8, 12), "double_concave", 3),
        (10_000 + 2000 * np.sin(2 * np.pi * TIME), "sine", 2),
        (10_000 + 2000 * np.sin(5 * np.pi * TIME), "sine", 5),
        (through(6, 12, 10, 16), "whistle", 2),
        (through(6, 12, 11.7, 16), "upsweep", 0),
    ],
)
def test_contours_get_the_papers_types(contour_hz, label, turns):
    assert (type_of(contour_hz), inflections(contour_hz)) == (label, turns)


def test_a_tracing_error_of_a_hundred_hertz_changes_no_type():
    error_hz = np.random.default_rng(0).uniform(-100, 100, len(TIME))
    assert type_of(through(8, 10) + error_hz) == "upsweep"
    assert type_of(through(10, 8, 10) + error_hz) == "concave"


def test_a_borderline_contour_is_shared_between_its_two_types():
    shares = dict(zip(LABELS, type_shares(through(9, 10.02)), strict=True))
    assert {label for label, share in shares.items() if share > 0.3} == {"constant", "upsweep"}
    assert not is_unambiguous(through(9, 10.02))
    assert is_unambiguous(through(9, 12))


def test_a_synthesised_whistle_follows_its_contour():
    sound = calls.whistle(np.random.default_rng(0), through(6, 12), 1, 96_000)
    for time_s, expected_hz in [(0.25, 7500), (0.75, 10_500)]:
        piece = sound[round(time_s * 96_000) - 480 :][:960] * np.hanning(960)
        assert 100 * np.abs(np.fft.rfft(piece)).argmax() == expected_hz
