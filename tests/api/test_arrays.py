import numpy as np
import pandas as pd
import pytest
import xarray as xr

import seapam
import seapam_blacksea
from seapam.audio import recording as recording_module


def as_pcm(samples, kind):
    full_scale = 2 ** (np.iinfo(kind).bits - 1)
    return (np.round(samples * full_scale) + (np.iinfo(kind).min + full_scale)).astype(kind)


def test_an_array_gives_what_its_file_gives(save, sea, tmp_path, monkeypatch):
    monkeypatch.setattr(recording_module, "BLOCK_S", 10)
    pcm = as_pcm(np.column_stack([sea(25, [1, 9.9, 24]), sea(25, [15], seed=1)]), np.int16)
    of_file = seapam.run("manatee", save("a.wav", pcm), tmp_path / "out").detections("manatee")
    found = seapam.detect("manatee", pcm, 48_000)
    assert found.channel.tolist() == [1, 1, 2, 1]
    pd.testing.assert_frame_equal(found, of_file[found.columns])
    pd.testing.assert_frame_equal(seapam.detect("manatee", pcm / 2**15, 48e3, workers=1), found)
    assert seapam.detect("manatee", pcm, 48_000, channel=2).start_s.round().tolist() == [15]


def test_a_table_without_calls_has_the_types_of_one_with_them(sea):
    none, one = (seapam.detect("manatee", sea(2, calls_s), 48_000) for calls_s in ([], [1]))
    assert (len(none), len(one)) == (0, 1)
    assert none.dtypes.equals(one.dtypes)


@pytest.mark.parametrize(
    ("change", "rate_hz", "advice"),
    [
        (lambda x: np.stack([x, x]), 48_000, r"samples\.T"),
        (lambda x: x[:0], 48_000, "shape"),
        (lambda x: (x * 1000).astype(np.int64), 48_000, "Divide by full scale"),
        (lambda x: "a.wav", 48_000, "seapam.run"),
        (lambda x: 48_000, np.zeros(9), "then their rate"),
        (lambda x: x, 44.1, "whole number of Hz"),
        (lambda x: x, 8000, "16000 Hz or more"),
        (lambda x: x * 0, 48_000, "None of the audio"),
        (lambda x: x * np.nan, 48_000, "not numbers"),
    ],
)
def test_what_cannot_be_listened_to_is_an_error_and_not_absence(sea, change, rate_hz, advice):
    with pytest.raises(seapam.UsageError, match=advice):
        seapam.detect("manatee", change(sea(1)), rate_hz)


def test_a_part_that_was_not_listened_to_is_told_and_the_array_is_left_alone(sea):
    samples = sea(4, [3]).astype(np.float32)
    masked = np.ma.masked_array(samples.copy(), np.arange(len(samples)) < 48_000)
    with pytest.warns(UserWarning, match="Not listened to: 1 s of channel 1") as told:
        assert len(seapam.detect("manatee", masked, 48_000)) == 1
    assert told[0].filename == __file__
    assert (masked.data == samples).all()


@pytest.mark.filterwarnings("ignore:Audio at")
@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.int32])
def test_a_sine_at_half_of_full_scale_is_9_db_below_the_calibration(kind):
    sine = 0.5 * np.sin(2 * np.pi * 125 * np.arange(6000) / 2000 + 0.1)
    [minute] = seapam_blacksea.sound_levels(as_pcm(sine, kind), 2000, calibration=170).levels().iloc
    assert [minute.spl_db, minute.band_125_db] == pytest.approx([170 - 9.03] * 2, abs=0.05)
    assert minute.reference == "1 uPa"


def test_an_arrays_levels_are_those_of_its_file(save, sea, tmp_path):
    pcm = as_pcm(sea(70, rate_hz=4000), np.int16)
    results = seapam.run("blacksea", save("a.wav", pcm, 4000), tmp_path / "out", calibration=170)
    of_file = seapam_blacksea.read_levels(results)
    with pytest.warns(UserWarning, match="4000 Hz cannot show") as warned:
        found = seapam_blacksea.sound_levels(pcm, 4000, calibration=170)
    assert warned[0].filename == __file__
    for table in ("levels", "statistics", "psd", "sources"):
        of_array, other = (
            getattr(each, table)().select_dtypes("number") for each in (found, of_file)
        )
        pd.testing.assert_frame_equal(of_array, other)
    xr.testing.assert_equal(found.spectra().psd, of_file.spectra().psd)
    # White noise spreads its power evenly up to half the sample rate.
    psd_db = found.spectra().psd.sel(frequency=slice(100, 1900))
    assert psd_db.median() == pytest.approx(170 - 40 - 10 * np.log10(2000), abs=0.3)
    assert repr(found).splitlines()[1].split()[:3] == ["array", "1", "broadband"]


@pytest.mark.filterwarnings("ignore:Not listened to")
def test_pcm_counts_as_floats_are_doubted(sea):
    with pytest.warns(UserWarning, match="look like PCM counts"):
        seapam_blacksea.sound_levels(as_pcm(sea(2, rate_hz=1000), np.int16).astype(float), 1000)


@pytest.mark.filterwarnings("ignore:Not listened to")
def test_silence_has_no_levels_even_where_no_source_could_be_heard():
    with pytest.raises(seapam.UsageError, match="None of the audio can be measured"):
        seapam_blacksea.sound_levels(np.zeros(3000), 1000)


def test_sources_follow_a_verdict_at_once_and_options_may_come_from_tables(save, sea, tmp_path):
    path = save("20240501T120000Z.wav", sea(5, rate_hz=2000), 2000)
    options = {"channel": np.int64(1), "threshold": np.float32(0.5)}
    results = seapam.run("blacksea", path, tmp_path / "out", **options)
    levels = seapam_blacksea.read_levels(results)
    [heard] = levels.sources().label
    with seapam.Review(results, "blacksea") as review:
        review.reject(next(iter(review.queue("all", None, heard))))
        assert heard not in levels.sources().label.tolist()


def test_days_of_spectra_join_and_sites_do_not(save, sea, tmp_path):
    for name in ("north/20240501T235959Z.wav", "south/20240501_120000.wav"):
        save(f"drive/{name}", sea(4, rate_hz=2000), 2000)
    levels = seapam_blacksea.read_levels(seapam.run("blacksea", tmp_path / "drive", tmp_path / "o"))
    with pytest.raises(seapam.UsageError, match=r"site='north'.*site='south'"):
        levels.spectra()
    north = levels.spectra(site="north")
    assert north.time.dt.strftime("%d %H:%M").values.tolist() == ["01 23:59", "02 00:00"]
    assert north.effort.values.tolist() == [1, 3]
    assert (north.clock, levels.spectra(site="south").clock) == ("UTC", "recorder")
    assert levels.spectra("2024-05-02", site="north").sizes["time"] == 1
