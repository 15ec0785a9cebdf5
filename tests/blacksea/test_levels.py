from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import xarray

import seapam
from seapam.audio import recording as recording_module
from seapam.models.detector import SoundscapeDetector
from seapam.tools.recordings import read_calibration
from seapam_blacksea.levels import writer
from seapam_blacksea.levels.bands import millidecades

pytestmark = pytest.mark.usefixtures("pam")
FLOAT = {"subtype": "FLOAT"}


@pytest.fixture(autouse=True)
def _without_pictures(monkeypatch, request):
    if "pictures" not in request.node.name:
        monkeypatch.setattr(writer, "draw", lambda *_: None)
        monkeypatch.setattr("seapam.pipeline.run._report", lambda *_: None)


def noise(duration_s, rate_hz, rms=0.01, seed=0):
    return rms * np.random.default_rng(seed).standard_normal(round(duration_s * rate_hz))


def sine(duration_s, rate_hz, hz, peak=0.1):
    return peak * np.sin(2 * np.pi * hz * np.arange(round(duration_s * rate_hz)) / rate_hz)


def table(name, folder="pam-results"):
    return pd.read_csv(Path(folder, "blacksea", f"{name}.csv"))


def spectra(folder="pam-results"):
    return {p.name: xarray.load_dataset(p) for p in sorted(Path(folder).glob("*/spectra/*.nc"))}


@pytest.mark.parametrize("rate_hz", [8000, 11_025, 48_000, 96_000, 192_000])
def test_a_sine_gives_the_level_of_the_fact_sheet(save, rate_hz):
    save("a.wav", sine(3, rate_hz, 125) + 0.25, rate_hz, subtype="PCM_24")
    seapam.run("blacksea", "a.wav", calibration=175)
    [row] = table("levels").itertuples()
    assert (row.spl_db, row.band_125_db) == pytest.approx((151.99, 151.99), abs=0.011)
    assert (row.band_63_db < 60, row.reference, row.clipped) == (True, "1 uPa", False)


def test_white_noise_gives_its_theoretical_band_levels(save):
    save("a_20240501T000000Z.wav", noise(3600, 1000), 1000, **FLOAT)
    seapam.run("blacksea", "a_20240501T000000Z.wav", calibration=175)
    density_db = 175 - 40 - 10 * np.log10(500)
    means_db = table("statistics").mean_db.tolist()
    assert means_db == pytest.approx([135, density_db + 11.632, density_db + 14.632], abs=0.05)
    assert table("psd").mean_db[2:].to_numpy() == pytest.approx(density_db, abs=0.25)


def test_the_bands_are_those_of_the_fact_sheet():
    bands = millidecades(96_000)
    assert (len(bands), bands.edges_hz[-1]) == (2478, pytest.approx(47_973.34, abs=0.01))
    around = [bands.edges_hz[435], bands.centres_hz[435], bands.edges_hz[436]]
    assert around == pytest.approx([434.5102, 435.0108, 435.5119], abs=1e-4)


@pytest.mark.parametrize("block_s", [120, 25])
def test_spectra_are_welchs_over_the_minutes_of_the_clock(save, monkeypatch, block_s):
    monkeypatch.setattr(recording_module, "BLOCK_S", block_s)
    samples = np.cumsum(noise(140, 4000, 1e-4)) + noise(140, 4000, seed=1) * np.linspace(
        0, 3, 560_000
    )
    save("a_20240501T235920Z.wav", samples, 4000, **FLOAT)
    seapam.run("blacksea", "a_20240501T235920Z.wav", calibration=170)
    first, second = spectra().values()
    both = xarray.concat([first.psd, second.psd], "time")
    assert both.time.dt.strftime("%d %H:%M:%S").values.tolist() == [
        "01 23:59:00",
        "02 00:00:00",
        "02 00:01:00",
    ]
    assert [*first.effort.values, *second.effort.values] == [40, 60, 40]
    edges_hz = millidecades(4000).edges_hz
    for psd_db, (start_s, end_s) in zip(both, [(0, 40), (40, 100), (100, 140)], strict=True):
        part = samples[start_s * 4000 : end_s * 4000]
        hz, psd = scipy.signal.welch(part, 4000, nperseg=4000)
        psd[-1] *= 2  # SciPy halves the density in the last bin
        below = np.interp(edges_hz, np.r_[hz - 0.5, 2000.5], np.r_[0, np.cumsum(psd)])
        expected_db = 170 + 10 * np.log10(np.diff(below) / np.diff(edges_hz))
        assert psd_db.values == pytest.approx(expected_db, abs=0.01)
    levels = table("levels")
    assert levels[["start_s", "duration_s"]].to_numpy().tolist() == [[0, 60], [60, 60], [120, 20]]
    variances = [part.var() for part in np.split(samples, [240_000, 480_000])]
    assert levels.spl_db.tolist() == pytest.approx(170 + 10 * np.log10(variances), abs=0.006)
    assert (first.psd.dtype, first.psd.units, float(first.sensitivity)) == ("float32", "dB", -170)
    assert first.time_coverage_end == "2024-05-02T00:00:00Z"


def test_summaries_average_power_by_effort_and_take_a_moment_once(save):
    for copy in "ab":
        save(f"drive/{copy}/a_20240501T000000Z.wav", sine(120, 2000, 63, 0.01), 2000, **FLOAT)
    save("drive/a_20240501T000500Z.wav", sine(6, 2000, 63, 0.1), 2000, **FLOAT)
    Path("sites.csv").write_text("path,site,lat,lon\n*,Cape,44,29.5")
    seapam.run("blacksea", "drive", deployments="sites.csv")
    row = table("statistics").iloc[0]
    assert row.mean_db == pytest.approx(10 * np.log10((120 * 5e-5 + 6 * 5e-3) / 126), abs=0.01)
    assert (row.effort_s, row.background_db, row.max_db) == (126, -43.01, -23.01)
    band = table("psd").set_index("frequency_hz").loc[63]
    tone_db = -10 * np.log10(1.5)  # a Hann window spreads a tone over 1.5 Hz
    assert [band.p95_db, band.p99_db] == pytest.approx(tone_db + np.array([-43, -23]), abs=0.06)
    [(name, day)] = spectra().items()
    assert (name, day.geospatial_bounds) == ("Cape_ch1_full-scale_20240501.nc", "POINT (44.0 29.5)")
    assert day.effort.values.tolist() == [60, 60, 0, 0, 0, 6]
    assert day.psd[2:5].isnull().all()
    assert day.quality_flag[:, 63].values.tolist() == [2, 2, 4, 4, 4, 2]
    assert "full scale" in day.psd.long_name
    assert table("sources").heard_s.max() <= 126


def test_silence_and_exclusions_are_not_quiet_sea(save):
    samples = noise(180, 2000)
    samples[20 * 2000 : 120 * 2000] = 0
    samples[130 * 2000 : 140 * 2000] *= 50
    save("a.wav", samples, 2000, **FLOAT)
    Path("out.csv").write_text("file,start_s,end_s\na.wav,130,140")
    seapam.run("blacksea", "a.wav", exclude="out.csv")
    levels = table("levels")
    assert levels[["start_s", "effort_s"]].to_numpy().tolist() == [[0, 20], [120, 50]]
    assert levels.spl_db.tolist() == pytest.approx([-40, -40], abs=0.1)
    assert levels.band_125_db.tolist() == pytest.approx([-55.4, -55.4], abs=0.6)


def test_clipped_minutes_are_flagged(pam, save):
    samples = noise(180, 2000)
    samples[70 * 2000 : 71 * 2000] = sine(1, 2000, 50, 1000)
    save("a_20240501T000000Z.wav", samples.clip(-1, 1), 2000)
    assert (
        "1 minute reached full scale"
        in pam("run", "blacksea", "--input", ".", "--output", ".o").out
    )
    assert table("levels", ".o").clipped.tolist() == [False, True, False]
    assert table("levels", ".o").effort_s.tolist() == [60, 60, 60]
    [day] = spectra(".o").values()
    assert day.quality_flag[:, 63].values.tolist() == [2, 3, 2]


@pytest.mark.parametrize(("duration_s", "rate_hz"), [(0.5, 48_000), (60.4, 2000), (4, 400)])
def test_short_clips_tails_and_slow_recordings_are_measured(save, duration_s, rate_hz):
    save("a.wav", sine(duration_s, rate_hz, 125), rate_hz, **FLOAT)
    seapam.run("blacksea", "a.wav")
    levels = table("levels")
    assert levels.duration_s.sum() == pytest.approx(duration_s)
    assert levels[["spl_db", "band_125_db"]].to_numpy() == pytest.approx(-23.01, abs=0.02)
    assert set(levels.reference) == {"full scale"}


def test_nothing_is_extrapolated_beyond_a_curve(pam, save):
    save("a.wav", sine(10, 8000, 125) + sine(10, 8000, 2000, 0.5) + noise(10, 8000, 1e-4), 8000)
    Path("curve.csv").write_text("Frequency (kHz);Calibration (dB)\n0,1;170\n0,15;174\n0,7;174\n")
    said = pam("run", "blacksea", "--input", "a.wav", "--calibration", "curve.csv").out
    assert "covers 100 to 700 Hz" in " ".join(said.split())
    [row] = table("levels").itertuples()
    assert (row.spl_db, row.band_125_db) == pytest.approx((148.99, 148.99), abs=0.02)
    assert np.isnan([row.band_63_db, row.band_100_db, row.band_2000_db]).all()
    [day] = spectra().values()
    known_hz = day.frequency[day.psd[0].notnull()]
    assert [known_hz.min(), known_hz.max()] == pytest.approx([100, 700], abs=1.7)


def test_each_channel_has_its_calibration_and_scales_are_never_mixed(save):
    for folder, seconds in (("north", 2), ("south", 3)):
        save(
            f"drive/{folder}/a.wav", np.column_stack([sine(seconds, 2000, 125)] * 3), 2000, **FLOAT
        )
    Path("sites.csv").write_text(
        "path,site,Channel,calibration,Sensitivity (dB re 1 V/uPa),Gain (dB),Peak voltage\n"
        "north,Cape,1,175,,High,\nnorth,Cape,2,,-209.1,8.25,1.56675\nsouth,Cape,,,,,\n"
    )
    seapam.run("blacksea", "drive", deployments="sites.csv")
    assert table("levels").spl_db.tolist() == [151.99, 181.74, *[-23.01] * 4]
    broadband = table("statistics").query("measure == 'broadband'")
    assert sorted(broadband.mean_db) == [*[-23.01] * 3, 151.99, 181.74]
    seapam.run("blacksea", "drive", deployments="sites.csv", sensitivity=-169, gain_db=0, peak_v=3)
    assert table("levels").spl_db.tolist() == [151.99, 181.74, *[155.53] * 4]
    assert not any("full-scale" in name for name in spectra())
    assert not Path("pam-results/earlier").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--calibration -175", "is negative"),
        ("--calibration 70.8", "90.31"),
        ("--calibration 1750", "between 100 and 260"),
        ("--calibration nan", "not a number"),
        ("--sensitivity 175 --gain 0 --peak-volts 1", "Check its sign"),
        ("--sensitivity -169 --gain 0", "lacks the peak voltage"),
        ("--sensitivity -169 --gain 0 --peak-volts -3", "peak voltage of -3"),
        ("--sensitivity -169 --gain 1000 --peak-volts 3", "not as a factor"),
        ("--calibration 175 --sensitivity -169 --gain 0 --peak-volts 3", "178.54"),
        ("--calibration 175 --gain 12", "already holds"),
        ("--calibration volts.csv", "give it as the sensitivity"),
        ("--calibration grouped.csv", "two ways"),
        ("--calibration unitless.csv", "may be in kHz"),
    ],
)
def test_a_calibration_that_cannot_be_right_is_refused(pam, save, options, cause):
    save("a.wav", noise(1, 2000), 2000)
    Path("volts.csv").write_text("Hz,Sensitivity\n10,-169\n1000,-170")
    Path("grouped.csv").write_text("Hz;dB\n10;169,5\n1.000;170")
    Path("unitless.csv").write_text("0.01,169\n200,170")
    result = pam("run", "blacksea", "--input", "a.wav", *options.split())
    assert (result.status, cause in " ".join(result.err.split())) == (2, True), result.err
    assert not Path("pam-results").exists()


def test_the_real_curves(shared):
    folder = shared / "formats/calibration"
    soundtrap = read_calibration(folder / "6247_calibration.csv")
    assert 10 * np.log10(soundtrap.gains(np.array([500.3]))) == pytest.approx([165.79])
    with pytest.raises(seapam.UsageError, match="per count"):
        read_calibration(folder / "calibration.csv")


def test_the_report_has_levels_sources_and_pictures_and_a_rerun_changes_nothing(pam, save):
    save("drive/<b>$_20240501T000000Z.wav", noise(130, 4000), 4000)
    assert "relative to full scale" in pam("run", "blacksea", "--input", "drive").out
    page = Path("pam-results/report.html").read_text("utf-8")
    assert ("Share of time" in page, "dB re full scale" in page, "µPa" in page) == (True,) * 3
    assert len(list(Path("pam-results/blacksea/figures").glob("*.svg"))) == 1
    assert pam("blacksea", "anomalies", "pam-results").status == 0
    hashes = seapam.Results("pam-results").settings["sha256"]
    assert seapam.run("blacksea", "drive").settings["sha256"] == hashes
    assert Path("pam-results/blacksea/anomalies.csv").exists()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("fault", [[1.0], [-1.0, -0.9999], [1e30, 0.1, -3e25]])
def test_a_stuck_input_and_garbled_samples_have_no_level(save, fault):
    save("a.wav", np.r_[noise(60, 400), np.resize(fault, 24_120)], 400, **FLOAT)
    seapam.run("blacksea", "a.wav")
    row = table("statistics").iloc[0]
    assert (len(table("levels")), row.effort_s) == (1, 60)
    assert [row.mean_db, row.background_db] == pytest.approx([-40, -40], abs=0.1)


def test_a_share_is_of_the_time_in_which_the_source_could_be_heard(save, monkeypatch):
    def whistling(_, block, *span_s):
        call = seapam.Detection(0, 10, 2000, 7000, "whistle", 1)
        return [call] if block.recorded_hz >= 16_000 else []

    monkeypatch.setattr(SoundscapeDetector, "detect", whistling)
    for copy in "ab":  # the first is of no use, so the second stands for its time
        samples = noise(10, 16_000) * (copy == "b")
        samples[32_000:48_000] = 0
        save(f"drive/{copy}_20240501T000000Z.wav", samples, 16_000)
    save("drive/a_20240501T000100Z.wav", noise(30, 2000), 2000)
    Path("sites.csv").write_text("path,site\n*,Cape")
    results = seapam.run("blacksea", "drive", deployments="sites.csv", calibration=175)
    [row] = table("sources").itertuples()
    assert (row.label, row.heard_s, row.share_percent) == ("whistle", 9, 100)
    assert "Blacksea      whistle 100% (of the 9" in str(results)


def test_sources_follow_a_persons_verdicts(save, monkeypatch):
    def hearing(*_):
        return [seapam.Detection(s, s + 5, 10, 900, "vessel", 1) for s in (0, 10, 20)]

    monkeypatch.setattr(SoundscapeDetector, "detect", hearing)
    save("a.wav", np.r_[noise(5, 2000, 0.1), noise(35, 2000)], 2000, **FLOAT)
    seapam.run("blacksea", "a.wav")
    assert table("sources").set_index("label").heard_s["vessel"] == 15
    with seapam.Review("pam-results", "blacksea") as review:
        first, second, _ = sorted(map(review.snapshot.candidate, range(3)), key=lambda c: c.start_s)
        review.reject(first)
        review.confirm(second, "fish_invertebrate")
    reviewed = table("sources")
    assert reviewed.label.tolist() == ["fish_invertebrate", "vessel"]
    assert reviewed.share_percent.tolist() == [12.5, 12.5]
    assert reviewed.spl_db.tolist() == pytest.approx([-40, -40], abs=0.2)
    assert not seapam.run("blacksea", "a.wav").settings["earlier_results"]
    assert table("sources").equals(reviewed)
    Path("pam-results/blacksea/moments.nc").unlink()
    review.undo()
    with pytest.raises(seapam.PamError, match=r"moments\.nc is missing"):
        review.close()


def test_uncalibrated_recorders_at_one_site_are_not_averaged(save):
    for recorder, peak in (("old", 0.1), ("new", 0.01)):
        save(f"drive/{recorder}_20240501T000000Z.wav", sine(2, 400, 125, peak), 400, **FLOAT)
    Path("sites.csv").write_text("path,site\n*,Cape")
    seapam.run("blacksea", "drive", deployments="sites.csv")
    broadband = table("statistics").query("measure == 'broadband'")
    assert broadband.set_index("recorder").mean_db.to_dict() == {"new": -43.01, "old": -23.01}
    assert len(spectra()) == 2
    seapam.run("blacksea", "drive", deployments="sites.csv", calibration=175)
    assert len(spectra()) == 1


def test_a_curve_above_the_recordings_band_gives_no_level(pam, save):
    save("a.wav", noise(2, 400), 400)
    Path("curve.csv").write_text("Hz,dB\n5000,170\n9000,171")
    said = pam("run", "blacksea", "--input", "a.wav", "--calibration", "curve.csv").out
    assert "covers 5000 to 9000 Hz" in " ".join(said.split())
    [row] = table("levels").itertuples()
    assert (np.isnan(row.spl_db), row.low_hz) == (True, row.high_hz)


def test_another_curve_under_the_same_name_is_measured_anew(save):
    save("a.wav", sine(2, 400, 125), 400, **FLOAT)
    for c_db in (170, 175):
        Path("curve.csv").write_text(f"Hz,dB\n0,{c_db}\n1000,{c_db}")
        seapam.run("blacksea", "a.wav", calibration="curve.csv")
        assert table("levels").spl_db.item() == pytest.approx(c_db - 23.01)


def test_the_pauses_of_a_duty_cycle_take_next_to_no_room(save):
    for hour in ("00", "23"):
        save(f"drive/a_20240501T{hour}0000Z.wav", noise(2, 400), 400)
    seapam.run("blacksea", "drive")
    [(name, day)] = spectra().items()
    assert Path("pam-results/blacksea/spectra", name).stat().st_size < day.psd.nbytes / 5
