import numpy as np
import pytest
from scipy import signal, stats

from seapam import Detection, Mark
from seapam.base.uncertainty import rate_interval, wilson_interval
from seapam.evaluation.scoring import match
from seapam.simulation.scenes import Scene
from seapam.simulation.synthesis import convolve


@pytest.mark.parametrize("snr_db", [15, 30])
def test_a_tone_is_placed_at_the_level_asked_for(snr_db):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(96_000)
    scene = Scene(noise, 32_000, (500, 14_500))
    scene.add_call(rng, np.sin(2 * np.pi * 4000 * np.arange(32_000) / 32_000), "call", 1, snr_db)
    added = signal.welch((scene.samples - noise)[32_000:64_000], nperseg=512)[1].max()
    background = signal.welch(noise, nperseg=512)[1].mean()
    assert 10 * np.log10(added / background) == pytest.approx(snr_db, abs=1.5)
    assert scene.marks == [Mark(1, 2, "call")]


def test_a_call_is_found_once_by_the_strongest_detection():
    detections = [Detection(s, s + 1, 0, 0, "call", p) for s, p in [(0, 0.6), (0.4, 0.9), (5, 1)]]
    assert match(detections, [Mark(0, 1, "call")]).tolist() == [-1, 0, -1]


def test_intervals_are_the_textbook_ones():
    assert wilson_interval(0.9, 10) == pytest.approx(
        stats.binomtest(9, 10).proportion_ci(method="wilson")
    )
    assert rate_interval(0, 1) == pytest.approx((0, 3.689), abs=1e-3)
    assert rate_interval(3, 2) == pytest.approx((0.619 / 2, 8.767 / 2), abs=1e-3)


@pytest.mark.parametrize(("samples", "taps"), [(1, 1), (30, 5000), (4096, 2), (20_000, 1500)])
def test_convolving_in_parts_gives_the_whole_convolution(samples, taps):
    sound, response = (np.random.default_rng(n).standard_normal(n, "f") for n in (samples, taps))
    np.testing.assert_allclose(convolve(sound, response), np.convolve(sound, response), atol=1e-3)
