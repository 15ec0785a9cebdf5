import librosa
import numpy as np
import pytest
import soxr
from matplotlib import colormaps
from scipy import signal

from seapam import Block, Scene
from seapam_humpback.paper import recipes as augmentations
from seapam_humpback.paper.front_end import MelImages, MfccImages

RATE_HZ = 22_050
BOTH = pytest.mark.parametrize("featuriser", [MelImages(), MfccImages()], ids=["mel", "mfcc"])


def sound(duration_s, pitch_hz=400, start_s=2, noise=1e-3):
    time_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    tone = np.sin(2 * np.pi * pitch_hz * time_s) * ((time_s > start_s) & (time_s < start_s + 1))
    return (0.1 * tone + np.random.default_rng(0).normal(0, noise, len(tone))).astype(np.float32)


def by_librosa(window, mfcc):
    power = librosa.feature.melspectrogram(
        y=window, sr=RATE_HZ, n_fft=2048, hop_length=2646, n_mels=125, fmax=10_000, center=False
    )
    values = librosa.power_to_db(power, ref=np.max)
    if mfcc:
        values = librosa.feature.delta(librosa.feature.mfcc(S=values, n_mfcc=125))
    shades = np.rint(255 * (values - values.min()) / np.ptp(values)).astype(int)
    return colormaps["viridis"](shades[::-1], bytes=True)[..., :3] / 255


@BOTH
def test_images_are_librosas_every_3_s_and_the_last_end_with_the_file(featuriser):
    samples = sound(10, start_s=4.5)
    images = featuriser(Block.of(samples, RATE_HZ))
    assert images.shape == (4, 125, 50, 3)
    for image, start_s in zip(images, [0, 3, 4, 4], strict=True):
        window = samples[start_s * RATE_HZ :][: 6 * RATE_HZ]
        difference = np.abs(image - by_librosa(window, isinstance(featuriser, MfccImages)))
        assert difference.max() < 3.5 / 255  # one step of the colour scale
        assert (difference > 1e-6).mean() < 0.002


@BOTH
@pytest.mark.parametrize("gain", [1e-7, 1e20])
def test_the_recording_level_does_not_matter(featuriser, gain):
    usual, other = (featuriser(Block.of(sound(6) * g, RATE_HZ)) for g in (1, gain))
    np.testing.assert_allclose(other, usual, atol=3.5 / 255)


@BOTH
@pytest.mark.parametrize("samples", [np.zeros(6 * RATE_HZ), sound(0.01)], ids=["silence", "10 ms"])
def test_what_never_changes_has_an_image_that_never_changes(featuriser, samples):
    image = featuriser(Block.of(samples, RATE_HZ))[0]
    assert (image == image[:, :1]).all()


def test_a_calls_band_is_around_its_pitch():
    low_hz, high_hz = MelImages().band_hz(MelImages()(Block.of(sound(6, 700), RATE_HZ)))
    assert 600 < low_hz < 700 < high_hz < 800


@pytest.mark.parametrize(("semitones", "expected_hz"), [(-12, 200), (7, 599.3), (12, 800)])
def test_a_pitch_shift_leaves_the_call_where_it_was(semitones, expected_hz):
    shifted = augmentations.pitch_shifted(sound(6), semitones)
    assert len(shifted) == 6 * RATE_HZ
    assert np.abs(np.fft.rfft(shifted)).argmax() / 6 == pytest.approx(expected_hz, abs=2)
    assert (shifted[2 * RATE_HZ : 3 * RATE_HZ] ** 2).sum() > 0.9 * (shifted**2).sum()


def chosen_changes(samples, monkeypatch):
    """For each of many draws: whether noise, pitch shift, high-pass and time shift were applied."""
    rng, calls, rows = np.random.default_rng(0), [], []
    names = ("with_noise", "pitch_shifted", "high_passed")
    for name, place in zip(names, (1, 0, 0), strict=True):
        spy = lambda *given, name=name, place=place: calls.append(name) or given[place]  # noqa: E731
        monkeypatch.setattr(augmentations, name, spy)
    scene = Scene(samples, RATE_HZ, (30, 1800))
    for _ in range(300):
        calls.clear()
        scene.samples = samples
        augmentations.some_of_four(rng, scene)
        rows.append([*(name in calls for name in names), scene.samples[0] != samples[0]])
    return np.array(rows)


def test_each_change_has_even_odds_and_one_is_always_made(monkeypatch):
    rows = chosen_changes(sound(1, start_s=0), monkeypatch)
    assert rows.any(axis=1).all()
    np.testing.assert_allclose(rows.mean(axis=0), 8 / 15, atol=0.09)


def test_a_2_khz_recording_is_never_high_passed(monkeypatch):
    slow = soxr.resample(soxr.resample(sound(6), RATE_HZ, 2000), 2000, RATE_HZ)
    rows = chosen_changes(slow[2 * RATE_HZ : 3 * RATE_HZ], monkeypatch)
    assert rows.any(axis=1).all()
    assert not rows[:, 2].any()


def test_the_noise_follows_the_peak_and_the_filter_halves_the_power_at_its_cutoff():
    tone = sound(6, noise=0)
    noise = augmentations.with_noise(np.random.default_rng(0), tone, 0.01) - tone
    assert noise.std() == pytest.approx(0.001, rel=0.02)
    response = augmentations.high_passed(signal.unit_impulse(RATE_HZ), 1500, RATE_HZ)
    gains = np.abs(np.fft.rfft(response))
    np.testing.assert_allclose(gains[[150, 1500, 9000]], [0.01, 0.707, 1], rtol=0.05)
