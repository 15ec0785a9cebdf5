import runpy
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import seapam
from seapam_manatee.paper.front_end import PaperImages
from seapam_manatee.paper.imaging import running_median

RATE_HZ = 44_100
FEATURISER = PaperImages()


def images(samples):
    return FEATURISER(seapam.Block.of(samples, RATE_HZ))


def assert_alike(ours, theirs):
    """All but one pixel in 1,000 are the same, and those are the next colour on the scale."""
    apart = np.rint(255 * np.abs(ours - theirs)).max(axis=-1)
    assert apart.max() <= 3
    assert np.mean(apart > 0) < 1e-3


@pytest.fixture(scope="module")
def plain_images():
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/paper_front_end.py"))
    return lambda samples: script["plain_images"](samples.astype(np.float32)) / 255


@pytest.mark.parametrize("duration_s", [0.01, 0.5, 5.4])
def test_images_agree_with_plain_librosa_to_the_last_sample(plain_images, sea, duration_s):
    samples = sea(6, [0.1, 2.9, 5.05], RATE_HZ)[: round(duration_s * RATE_HZ)]
    samples += 0.2 + 0.5 * np.sin(np.arange(len(samples)) / 100)  # an offset, and a loud hum
    ours = images(samples)
    assert (ours.shape, ours.dtype) == ((np.ceil(duration_s), 128, 128, 3), np.float32)
    assert_alike(ours, plain_images(samples))


def test_the_image_of_a_real_call_agrees_with_plain_librosa(plain_images, shared):
    samples = soxr.resample(*soundfile.read(shared / "audio/manatee/edi-one-call.flac"), RATE_HZ)
    assert_alike(images(samples), plain_images(samples))


@pytest.mark.parametrize("gain", [1e-9, 3e4])
def test_the_recording_level_does_not_matter(sea, gain):
    samples = sea(2, [0.3], RATE_HZ)
    assert_alike(images(gain * samples), images(samples))


@pytest.mark.parametrize("offset", [0, 0.1])
def test_silence_is_the_darkest_colour_even_after_resampling(offset):
    silence = seapam.Block.of(np.full(72_000, offset), 48_000)
    block = seapam.Block(soxr.resample(silence.samples, 48_000, RATE_HZ), RATE_HZ, silence.cells)
    assert (np.rint(255 * FEATURISER(block)) == [68, 1, 84]).all()  # the start of viridis


@pytest.mark.parametrize("pitch_hz", [2500, 6000, 15_000])
def test_a_tone_outshines_a_louder_click_at_its_place_on_a_log_axis(sea, pitch_hz):
    samples = sea(1, rate_hz=RATE_HZ)
    samples[RATE_HZ // 2 :] += 0.05 * np.sin(2 * np.pi * pitch_hz * np.arange(0, 0.5, 1 / RATE_HZ))
    samples[RATE_HZ // 4] = 50
    frames = images(samples)
    row, column = np.unravel_index(frames[0, ..., 1].argmax(), (128, 128))
    assert row + 0.5 == pytest.approx(
        128 * np.log(17_640 / pitch_hz) / np.log(17_640 / 1600), abs=1
    )
    assert column >= 64
    low_hz, high_hz = FEATURISER.band_hz(frames)
    assert 0.9 * pitch_hz < low_hz < pitch_hz < high_hz < 1.1 * pitch_hz


@given(st.integers(0, 15), st.integers(0, 12), st.integers(2, 1000))
def test_the_running_median_is_exact(reach, more, distinct):
    width = 2 * reach + 1
    values = np.random.default_rng(distinct).integers(distinct, size=(width + more, 9)) / 7
    expected = np.median(sliding_window_view(values, width, axis=0), axis=-1)
    np.testing.assert_array_equal(running_median(values, width), expected)
