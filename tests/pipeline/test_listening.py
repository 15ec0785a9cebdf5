"""The same calls are found however the audio is stored or cut up."""

import numpy as np
import pandas as pd
import pytest

import seapam
from seapam.audio import recording as recording_module


@pytest.fixture
def run(tmp_path):
    def call(path, name="results", **options):
        return seapam.run("manatee", path, tmp_path / name, **options)

    return call


def starts(results):
    return results.detections("manatee").start_s.tolist()


def effort(results):
    return results.effort("manatee")[["start_s", "end_s", "status"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "rate_hz", "options"),
    [
        ("a.wav", 16_000, {}),
        ("a.WAV", 22_050, {"subtype": "PCM_U8"}),
        ("a.wav", 32_000, {"subtype": "DOUBLE"}),
        ("a.wav", 96_001, {"subtype": "PCM_24"}),
        ("a.rf64", 384_000, {"format": "RF64"}),
        ("a.flac", 44_100, {}),
        ("a.aif", 48_000, {"format": "AIFF"}),
        ("a.mp3", 44_100, {}),
        ("a.ogg", 48_000, {}),
    ],
)
def test_every_format_and_rate_gives_the_calls(run, save, sea, name, rate_hz, options):
    results = run(save(name, sea(5, [1, 3.5], rate_hz), rate_hz, **options))
    assert starts(results) == pytest.approx([1, 3.5], abs=0.08)
    assert effort(results) == [[0, pytest.approx(5, abs=0.06), "analysed"]]


def test_a_detection_gives_the_calls_extent_and_band(run, save, sea):
    [call] = run(save("a.wav", sea(4, [2]))).detections("manatee").itertuples()
    assert (call.start_s, call.end_s) == pytest.approx((2, 2.3), abs=0.05)
    assert (call.low_hz, call.high_hz) == pytest.approx((2640, 9000), abs=150)


def test_calls_half_a_second_apart_stay_apart(run, save, sea):
    calls_s = np.arange(1, 9, 0.5)
    assert starts(run(save("a.wav", sea(10, calls_s)))) == pytest.approx(calls_s, abs=0.08)


@pytest.mark.parametrize(
    ("duration_s", "call_s"), [(0.5, 0.1), (0.32, 0.01), (120.31, 120), (5, 0)]
)
def test_short_clips_and_the_ends_of_files_are_examined(run, save, sea, duration_s, call_s):
    results = run(save("a.wav", sea(duration_s, [call_s])))
    assert starts(results) == pytest.approx([call_s], abs=0.08)
    assert effort(results) == [[0, duration_s, "analysed"]]


@pytest.mark.parametrize("samples", [1, 2, 100, 2401, 48_001])
def test_files_of_awkward_lengths_are_accounted_for(run, save, sea, samples):
    results = run(save("a.wav", sea(2)[:samples]))
    assert starts(results) == []
    assert [row[:2] for row in effort(results)] == [[0, pytest.approx(samples / 48_000, abs=1e-6)]]


def test_blocks_workers_and_level_change_nothing(run, save, sea, monkeypatch):
    calls_s = [9.85, 19.7, 20.2, 29.99, 39.83, 59.85, 60.4]
    samples = sea(64, calls_s, 44_100)
    path = save("a.wav", samples, 44_100, subtype="FLOAT")
    reference = run(path, "one", workers=1).detections("manatee")
    assert reference.start_s.tolist() == pytest.approx(calls_s, abs=0.08)

    monkeypatch.setattr(recording_module, "BLOCK_S", 10)
    alone, shared = (run(path, str(n), workers=n).detections("manatee") for n in (1, 5))
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)
    quiet = run(save("quiet/a.wav", samples * 1e-4, 44_100, subtype="FLOAT"), "small")
    pd.testing.assert_frame_equal(quiet.detections("manatee"), reference, atol=1.1e-3)
    assert effort(quiet) == [[0, 64, "analysed"]]


def test_channels_are_analysed_apart_and_counted_once(run, save, sea):
    channels = [sea(6, [1, 3]), sea(6, [1.01, 5], seed=1), np.zeros(6 * 48_000)]
    path = save("a.wav", np.column_stack(channels))
    results = run(path)
    calls = results.detections("manatee")
    assert sorted(zip(calls.channel, calls.start_s.round(), strict=True)) == [
        (1, 1),
        (1, 3),
        (2, 1),
        (2, 5),
    ]
    totals = results.totals("manatee")
    assert (totals.calls.total(), totals.analysed_s, totals.skipped_s) == (3, {"a.wav": 6}, {})
    assert starts(run(path, channel=2)) == pytest.approx([1, 5], abs=0.08)


def test_digital_silence_is_not_effort(run, save, sea, monkeypatch):
    monkeypatch.setattr(recording_module, "BLOCK_S", 20)
    samples = sea(70, [5, 66])
    samples[10 * 48_000 : 65 * 48_000] = 0.125
    samples[30 * 48_000 : 65 * 48_000 : 2] += 2**-15
    results = run(save("a.wav", samples))
    assert effort(results) == [
        [0, 10, "analysed"],
        [10, 65, "digital_silence"],
        [65, 70, "analysed"],
    ]
    assert starts(results) == pytest.approx([5, 66], abs=0.08)


def test_samples_that_are_not_numbers_cost_only_their_own_time(run, save, sea):
    samples = sea(6, [1, 4])
    samples[2 * 48_000 : 3 * 48_000] = np.nan
    samples[2 * 48_000 + 5] = np.inf
    results = run(save("a.wav", samples, subtype="FLOAT"))
    assert effort(results) == [[0, 2, "analysed"], [2, 3, "unreadable"], [3, 6, "analysed"]]
    assert starts(results) == pytest.approx([1, 4], abs=0.08)
    assert results.recordings().status.tolist() == ["truncated"]


def test_a_rate_too_low_for_the_study_is_not_effort(run, save, sea):
    results = run(save("a.wav", sea(3, [1], 8000), 8000))
    assert (starts(results), effort(results)) == ([], [[0, 3, "sample_rate_too_low"]])
