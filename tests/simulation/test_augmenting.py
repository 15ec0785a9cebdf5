import numpy as np
import pytest

import seapam
from seapam.simulation.ocean import Ocean

RATE_HZ = 48_000
TIME_S = np.arange(4 * RATE_HZ) / RATE_HZ


def tone(hz):
    return np.sin(2 * np.pi * hz * TIME_S)


def load(**options):
    registry = seapam.load_plugins()
    return Ocean.load(seapam.OceanOptions(**options), registry.study("dolphin"), registry.readers)


def scene_with_a_call():
    call = 0.1 * np.sin(2 * np.pi * (5000 + 1000 * TIME_S) * TIME_S) * (abs(TIME_S - 1.25) < 0.25)
    scene = seapam.Scene(call, RATE_HZ, (2000, 22_000))
    scene.marks = [seapam.Mark(1, 1.5, "upsweep")]
    return scene


@pytest.mark.parametrize("snr_db", [-5, 20])
def test_recorded_noise_is_set_against_the_calls_within_the_band(save, snr_db):
    rumbling = 0.005 * tone(9000) + 0.5 * tone(47.3)
    [amid] = load(noise=save("noise.wav", rumbling, subtype="FLOAT"), snr_db=[snr_db]).augmentations
    scene = scene_with_a_call()
    amid(np.random.default_rng(0), scene)
    added = scene.samples - scene_with_a_call().samples
    amplitude = 2 * abs(np.mean(added * np.exp(2j * np.pi * 9000 * TIME_S)))
    assert 20 * np.log10(0.1 / amplitude) == pytest.approx(snr_db, abs=0.1)


def test_short_noise_fills_the_scene_and_silence_is_never_drawn(save):
    hiss = np.random.default_rng(0).normal(0, 0.1, RATE_HZ)
    ocean = load(noise=save("noise.wav", np.r_[hiss, np.zeros(5 * RATE_HZ)]))
    for seed in range(4):
        noise = ocean.added_noise.noise(np.random.default_rng(seed), 4 * RATE_HZ, RATE_HZ)
        assert noise.reshape(40, -1).std(axis=1) == pytest.approx(0.1, rel=0.1)


def test_a_loud_late_echo_is_not_taught_as_background(arr):
    [through] = load(
        arrivals=arr((1, 0, 3), (0.5, 180, 3.01), (0.5, 0, 5), (0.1, 0, 4))
    ).augmentations
    scene = scene_with_a_call()
    through(np.random.default_rng(0), scene)
    assert scene.marks == [seapam.Mark(1, 1.5, "upsweep"), seapam.Mark(3, 3.5, "unsure")]
    assert scene.samples[3 * RATE_HZ :][: RATE_HZ // 2].std() > 0.02


def test_features_of_another_sea_are_kept_under_another_name(arr, save):
    seas = [
        load(arrivals=arr((1, 0, 3), (0.5, 0, 3 + echo_s)), noise=noise, snr_db=[snr_db])
        for echo_s, noise, snr_db in [(1, (), 0), (2, (), 10), (3, save("n.wav", tone(9)), 10)]
    ]
    assert len({each.__name__ for sea in seas for each in sea.augmentations}) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--arrivals", "none.arr"], "none.arr do not exist"),
        (["--arrivals", "."], "holds no .arr files"),
        (["--noise", "slow.wav"], "slow.wav (sampled at 8,000 Hz"),
        (["--snr", "0", "-70"], "from -60 to 120 dB"),
    ],
)
def test_a_sea_that_cannot_be_used_stops_training_before_it_starts(pam, save, options, cause):
    save("slow.wav", tone(100), 8000)
    result = pam("train", "dolphin", "--input", ".", "--output", "model", *options)
    assert result.status == 2
    assert cause in result.err
