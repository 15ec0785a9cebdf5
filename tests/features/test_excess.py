import numpy as np
import pytest
from hypothesis import given, strategies as st

from seapam import Block, ExcessSpectrogram

RATE = 8000
featuriser = ExcessSpectrogram(RATE, window=128, hop=100, low_hz=250, high_hz=3750)


def features(samples):
    return featuriser(Block.of(samples, RATE))


def noise(seed, samples):
    return np.random.default_rng(seed).standard_normal(samples)


@given(st.integers(0, 99), st.integers(1, 3 * RATE), st.floats(-120, 90))
def test_any_length_gives_the_same_finite_frames_at_any_level(seed, samples, gain_db):
    plain = features(noise(seed, samples))
    assert plain.shape == (-(-samples // 100), 56)
    assert np.isfinite(plain).all()
    np.testing.assert_allclose(
        features(noise(seed, samples) * 10 ** (gain_db / 20)), plain, atol=1e-3
    )


def test_a_steady_tone_is_background_and_a_brief_one_stands_out_in_its_band():
    time = np.arange(6 * RATE) / RATE
    brief = np.sin(2 * np.pi * 2500 * time) * (np.abs(time - 3) < 0.2)
    frames = features(0.1 * noise(0, len(time)) + np.sin(2 * np.pi * 1000 * time) + brief)
    assert featuriser.band_hz(frames[228:252]) == pytest.approx((2500, 2500), abs=130)


def test_a_tone_that_fills_a_short_clip_still_stands_out():
    time = np.arange(3000) / RATE
    frames = features(0.1 * noise(0, len(time)) + np.sin(2 * np.pi * 2500 * time))
    assert np.median(frames[:, (2500 - 250) * 128 // RATE]) > 2


def test_silence_is_zero_whatever_its_offset():
    assert not features(np.full(RATE, 0.25)).any()


@pytest.mark.parametrize("pitch_hz", [300, 700, 1500, 3000])
def test_merged_bins_keep_a_tone_and_its_frequency(pitch_hz):
    merging = ExcessSpectrogram(RATE, 512, 200, low_hz=125, high_hz=3750, merge_above_hz=500)
    time = np.arange(6 * RATE) / RATE
    brief = np.sin(2 * np.pi * pitch_hz * time) * (np.abs(time - 3) < 0.4)

    frames = merging(Block.of(0.5 * noise(0, len(time)) + brief, RATE))

    assert frames.shape[1:] == merging.frame_shape == (24 + 16 + 16 + 14,)
    low_hz, high_hz = merging.band_hz(frames[110:130])
    assert 0.9 * pitch_hz < low_hz < pitch_hz < high_hz < 1.1 * pitch_hz
