"""One calibration never serves two gains, and levels at two gains are never averaged."""

import struct

import numpy as np
import pandas as pd
import pytest

import seapam

# A sine of peak 0.1 is 23.01 dB under full scale.
SINE = 0.1 * np.sin(2 * np.pi * 440 * np.arange(32_000) / 16_000)


def levels(**options):
    """The run, each file's level and reference, and the number of series."""
    results = seapam.run("blacksea", "drive", **options)
    table = pd.read_csv("pam-results/blacksea/levels.csv")
    series = pd.read_csv("pam-results/blacksea/statistics.csv").query("measure == 'broadband'")
    return results, list(zip(table.spl_db.round(2), table.reference, strict=True)), len(series)


def harp(*gains, seconds=2):
    """A header with a segment for each gain, end to end."""
    chunk = struct.pack("<B10x4s21xH18x", 1, b"DL07", len(gains))
    for index, gain in enumerate(gains):
        time = 24, 5, 1, 12, 0, seconds * index, 0
        chunk += struct.pack("<6BH4IB7x", *time, 0, 32_000 * seconds, 0, 16_000, gain)
    return chunk


@pytest.fixture
def soundtrap_at_two_gains(record):
    record("7000.240501120000", SINE, log="2024-05-01T12:00:00", gain="High")
    record("7000.240501130000", SINE / 4, log="2024-05-01T13:00:00", gain="Low")


@pytest.mark.usefixtures("soundtrap_at_two_gains")
def test_one_figure_for_two_gains_calibrates_neither_and_averages_nothing():
    results, found, series = levels(calibration=175)
    assert (found, series) == ([(-23.01, "full scale"), (-35.05, "full scale")], 2)
    assert ["cannot serve 2 gains (high, low)" in doubt for doubt in results.doubts()] == [True]
    assert results.recordings().message.str.contains("2 gains").all()


@pytest.mark.usefixtures("soundtrap_at_two_gains")
def test_each_gain_can_have_its_own_figure(sheet):
    table = sheet("path,gain,calibration_db", "*,High,175", "*,low gain,187.04")
    results, found, series = levels(deployments=table)
    assert (found, series) == ([(151.99, "1 uPa")] * 2, 1)
    assert (results.doubts(), results.recordings().message.tolist()) == ([], ["", ""])


@pytest.mark.usefixtures("soundtrap_at_two_gains")
def test_a_figure_for_one_gain_is_not_lent_to_the_other(sheet):
    results = seapam.run(
        "manatee", "drive", deployments=sheet("path,gain,calibration_db", "*,high,175")
    )
    assert results.recordings().calibration_db.tolist() == ["175", ""]
    assert "no calibration for low gain" in results.doubts()[0]
    assert results.totals("manatee").effort_s == 4


def test_uncalibrated_levels_at_two_gains_are_kept_apart(record):
    record("a/20240501_120000", SINE, moth="12:00:00 01/05/2024 (UTC)", gain="medium")
    record("a/20240501_130000", SINE / 2, moth="13:00:00 01/05/2024 (UTC)", gain="low")
    record("b/20240501T120000_1234567890123456_2.0dB_3.9V", SINE / 3)
    record("b/20240501T130000_1234567890123456_12.0dB_3.8V", SINE / 4)
    results, _, series = levels()
    assert (series, results.recordings().site.nunique(), results.doubts()) == (4, 2, [])
    assert "The gain varies at b/1234567890123456 (12 dB, 2 dB)" in str(results.settings["notes"])


def test_gains_in_names_are_matched_to_a_hydrophones_three_numbers(record, sheet):
    record("20240501T120000_1234567890123456_2.0dB_3.9V")
    record("20240501T130000_1234567890123456_12.0dB_3.8V")
    table = sheet("path,sensitivity_db,gain_db,peak_v", "*,-180,2,1", "*,-180,12,1")
    found = seapam.inspect("drive", deployments=table)
    assert (found.recordings().calibration_db.tolist(), found.doubts()) == (["178", "168"], [])


def test_channels_with_different_gains_are_still_one_deployment(record, sheet):
    record("20240501_120000")
    header = "path,channel,sensitivity_db,gain_db,peak_v"
    found = seapam.inspect("drive", deployments=sheet(header, "*,1,-180,20,1", "*,2,-180,0,1"))
    assert found.recordings().calibration_db.tolist() == ["channel 1: 160; channel 2: 180"]


def test_one_figure_does_not_serve_two_makes(record):
    record("7000.240501120000", log="2024-05-01T12:00:00")
    record("20240501_120000", moth="12:00:00 01/05/2024 (UTC)")
    results = seapam.run("manatee", "drive", calibration=175)
    assert results.recordings().calibration_db.tolist() == ["", ""]
    assert "2 makes (AudioMoth, SoundTrap)" in results.doubts()[0]


def test_one_gain_and_files_that_state_none_share_a_figure_without_a_word(record):
    record("7000.240501120000", log="2024-05-01T12:00:00", gain="High")
    record("7000.240501130000", log="2024-05-01T13:00:00")
    record("7001.240501130000", log="2024-05-01T13:00:00", gain="High")
    record("plain_20240501_120000")
    results = seapam.run("manatee", "drive", calibration=175, timezone="UTC")
    assert results.recordings().calibration_db.tolist() == ["175"] * 4
    assert (results.doubts(), results.settings["notes"]) == ([], [])


def test_levels_in_names_are_not_taken_for_gains(record):
    for name in ("tone_20dB", "tone_40dB", "20240501T120000Z_120dB", "20240501T130000Z_snr_6dB"):
        record(name)
    record("20240501T140000Z_2dB")
    results = seapam.run("manatee", "drive", calibration=175)
    assert (results.recordings().calibration_db.tolist(), results.doubts()) == (["175"] * 5, [])


def test_a_harps_gain_is_divided_out_of_its_levels_but_clipping_is_still_seen(record):
    record("a/four.x", SINE, harp=harp(4))
    record("b/unset.x", -SINE, harp=harp(0))
    record("c/changing.x", np.r_[SINE / 2, SINE * 2], harp=harp(2, 8))
    record("d/clipped.x", np.clip(20 * SINE, -1, 32767 / 32768), harp=harp(4))
    results, found, _ = levels(calibration=187.04)
    assert [level_db for level_db, _ in found[:3]] == [151.99, 164.03, 151.99]
    assert "clipped" in results.recordings().message[3]
    assert results.doubts() == []
