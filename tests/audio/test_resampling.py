import numpy as np
import pytest
import soxr
from hypothesis import given, strategies as st

from seapam.audio.blocks import Resampler
from seapam.spec.block import Block

STEEP = [(96_000, 6000), (96_000, 7200), (44_100, 6000), (384_000, 48_000), (500_000, 6000)]


def resampled(samples, from_hz, to_hz, cuts=()):
    resampler = Resampler(from_hz, to_hz, 3)
    for piece in np.split(samples.astype(np.float32), cuts):
        if len(piece):
            resampler.add(Block.of(piece, from_hz))
    return resampler.finish().samples


@pytest.mark.parametrize(("from_hz", "to_hz"), STEEP)
def test_two_stages_give_what_soxr_gives_in_one(from_hz, to_hz):
    rng, time_s = np.random.default_rng(0), np.arange(from_hz) / from_hz
    tones = rng.uniform(0, [0.45 * to_hz, 2 * np.pi], (20, 2))
    sound = np.hanning(from_hz) * sum(np.sin(2 * np.pi * hz * time_s + at) for hz, at in tones) / 20
    expected = soxr.resample(sound, from_hz, to_hz, "VHQ")
    assert resampled(sound, from_hz, to_hz) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("from_hz", "to_hz"), STEEP)
def test_a_sweep_above_the_band_leaves_no_alias(from_hz, to_hz):
    pitch_hz = np.linspace(to_hz / 2, from_hz / 2, 2 * from_hz)
    sweep = np.sin(2 * np.pi * np.cumsum(pitch_hz) / from_hz)
    left = resampled(sweep, from_hz, to_hz)[to_hz // 20 : -to_hz // 20]
    assert 20 * np.log10(np.abs(left).max()) < -120


@given(st.sampled_from(STEEP), st.integers(1, 90_000), st.lists(st.integers(0, 90_000), max_size=4))
def test_the_pieces_change_no_bit_and_the_tail_is_kept(rates, length, cuts):
    noise = np.random.default_rng(length).standard_normal(length)
    whole = resampled(noise, *rates)
    assert np.array_equal(resampled(noise, *rates, sorted(cuts)), whole)
    assert abs(len(whole) - length * rates[1] / rates[0]) <= 0.5
