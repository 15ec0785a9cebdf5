"""A triggered AudioMoth recording is placed by the skips that it states."""

import numpy as np
import pytest
import soundfile

import seapam

NOON = "12:00:00 01/05/2024 (UTC)"
HALF_HOUR_BLOCKS = 1800 * 16_000 // 256


def marker(blocks):
    """As the firmware writes it."""
    bits = [1 if blocks >> place & 1 else -1 for place in range(32)]
    return np.array(bits + [0] * 224) / 32768


@pytest.fixture
def triggered(sea):
    """Calls at 1 s and, after half an hour that was skipped, as the recording resumes."""
    before = sea(3, [1], 16_000, pitch_hz=2400)
    after = sea(3, [0.01], 16_000, seed=1, pitch_hz=2400)
    return np.r_[before, marker(HALF_HOUR_BLOCKS), after]


def test_calls_after_a_skip_have_their_true_times(record, triggered):
    record("20240501_120000T", triggered, moth=NOON)
    calls = seapam.run("manatee", "drive").detections("manatee")
    after_noon_s = calls.start_time.dt.minute * 60 + calls.start_time.dt.second
    assert after_noon_s.tolist() == pytest.approx([1, 1803], abs=1)
    assert calls.time_uncertainty_s.tolist() == [0, 0]


@pytest.mark.parametrize("at", [12, 2**19 - 100, 2**19])
def test_every_skip_is_found_once_and_its_marker_is_no_effort(at, record):
    noise = np.random.default_rng(0).integers(-2, 3, 2**19) / 32768  # as faint as a marker
    samples = np.r_[noise[:at], marker(64), noise[:16_384], marker(128), noise[:16_000]]
    record("20240501_120000T", samples, moth=NOON)
    [placed] = seapam.inspect("drive").coverages[0].placed
    last = placed.timing.at(placed.recording.duration_s).epoch_s - placed.timing.at(0).epoch_s
    assert last == pytest.approx((at + (64 + 128) * 256 + 16_384 + 16_000) / 16_000, abs=1e-5)
    starts = [round(rule.start_s * 16_000) for rule in placed.without_effort]
    assert starts == [at, at + 256 + 16_384]


def test_a_lossless_copy_without_its_comment_is_still_placed(record, triggered):
    record("other")
    counts = np.round(triggered * 32768).astype(np.int16)
    soundfile.write("drive/20240501_120000T.flac", counts, 16_000)
    gaps = seapam.inspect("drive", timezone="UTC").gaps()
    assert gaps.duration_s.tolist() == pytest.approx([1800], abs=0.02)


def test_a_copy_whose_markers_were_destroyed_is_marked_uncertain(record, triggered):
    record("20240501_120000T", triggered * 3, moth=NOON)
    found = seapam.inspect("drive")
    assert found.recordings().time_uncertainty_s[0] > 1800
    assert "Time was lost at an unknown place" in found.doubts()[0]
