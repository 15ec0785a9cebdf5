"""The study that is derived from a band and a length, from a fin whale's pulse to a porpoise's."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import seapam
from seapam import testing
from seapam.plugins.validation import study_faults
from seapam.simulation.simulate import simulated_scene
from seapam.testing.plugins import check_simulator


def derived(band_hz, longest_s):
    def sweep(rng, rate_hz):
        pitch_hz = np.linspace(*band_hz, round(rng.uniform(0.5, 0.9) * longest_s * rate_hz))
        return np.sin(2 * np.pi * np.cumsum(pitch_hz) / rate_hz)

    given = {"calls": {"sweep": sweep}, "band_hz": band_hz, "longest_call_s": longest_s}
    return seapam.call_study(name="any", summary="", starter=Path("none"), **given)


@given(st.floats(1, np.log10(220_000)), st.floats(0, 0.83), st.floats(0, 1))
def test_every_band_and_length_that_is_accepted_gets_valid_settings(top, low_share, length):
    high_hz = min(10**top, 220_000)
    longest_s = np.clip(20 / high_hz * (1.5 * high_hz) ** length, 20 / high_hz, 30).item()
    study = derived((low_share * high_hz, high_hz), longest_s)
    assert not list(study_faults(study))
    spectra, step_s = study.recipe().featuriser, 4 * study.recipe().featuriser.frame_s
    bin_hz = spectra.rate_hz / spectra.window
    assert spectra.low_hz <= max(study.band_hz[0], bin_hz) + 1e-3
    assert high_hz - 1e-3 <= spectra.high_hz < spectra.rate_hz / 2
    assert spectra.frame_shape[0] % 16 == 0  # or the network would not see the highest bins
    assert 1 / step_s == pytest.approx(round(1 / step_s))
    outputs = np.array([[9, 0, np.log(longest_s / step_s / 6)]])
    [longest] = study.recipe().network.decode(outputs, spectra.frame_s, 0.5)
    assert longest.end_s - longest.start_s >= 0.999 * longest_s
    assert spectra.reach_s[0] > 1.5 * longest_s  # so that no call becomes its own background


@pytest.mark.parametrize(
    ("band_hz", "longest_s"),
    [((15, 30), 1.5), ((10, 60), 25), ((5000, 40_000), 1), ((110_000, 150_000), 0.1)],
    ids=["fin whale", "blue whale", "whistle", "porpoise buzz"],
)
def test_the_simulator_featuriser_and_augmentations_work_at_any_scale(band_hz, longest_s):
    study, rng = derived(band_hz, longest_s), np.random.default_rng(0)
    spectra = study.recipe().featuriser
    check_simulator(study)
    if spectra.rate_hz < 100_000:  # it is slow, and the same code
        testing.check_featuriser(spectra)
    made = simulated_scene(rng, study, 2.5 * longest_s)
    scene = seapam.Scene(made.samples, made.rate_hz, band_hz)
    for augment in study.recipe().augmentations:
        augment(rng, scene)
    assert np.isfinite(scene.samples).all()
    for make in study.simulator.lookalikes:  # in the band, not far above it
        power = np.abs(np.fft.rfft(sound := make(rng, spectra.rate_hz))) ** 2
        above = np.fft.rfftfreq(len(sound), 1 / spectra.rate_hz) > 1.3 * band_hz[1]
        assert power[above].sum() < 0.1 * power.sum()
