import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, strategies as st
from PIL import Image

import seapam
from seapam.base.instants import Instant
from seapam.reports.examples import trace_of
from seapam.reports.site_chart import is_night
from seapam.tools.tables import storage


def words(folder):
    page = (Path(folder) / "report.html").read_text("utf-8")
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.S)).split())


def change_settings(folder, change):
    settings = json.loads((folder / "run.json").read_bytes())
    change(settings)
    (folder / "run.json").write_text(json.dumps(settings))


def test_a_run_says_what_was_found_and_that_nobody_has_checked(week):
    text = words(week)
    assert "20.0 s of audio from 1 site (1 Jun 2024 to 6 Jun 2024), the model made 9 det" in text
    assert "Nobody has reviewed" in text
    assert "by the model alone on 1, only possibly detected on 3 and not detected on 1." in text
    assert "confirmed by" not in text
    assert "never met a real bowhead" in text
    assert "2024-06-04 03:00 UTC 2024-06-06 03:00 UTC" in text


def test_verdicts_are_kept_apart_from_what_the_model_said(pam, reviewed):
    result = pam("report", reviewed)
    assert result.status == 0
    for text in (words(reviewed), result.out):
        assert "3 of the 9 detections, and confirmed 1, rejected 1 and was unsure of 1; 6" in text
        assert "1 sound that the model missed" in text
        assert (
            "Of 5 days with effort, presence was confirmed by a person on 1, detected by the model"
            " alone on 1, only possibly detected on 1 and not detected on 2."
        ) in text
    shown = re.findall(r"manatee \d\.\d\d , (confirmed|unsure|rejected|not)", words(reviewed))
    assert (shown[0], sorted(shown[1:])) == ("confirmed", ["not"] * 6 + ["unsure"])


def test_the_page_names_no_folder_and_no_position(analysed_week, week):
    root = analysed_week.parent
    note = f"Line 2 of {root / 'deployments.csv'} and {Path.home() / 'curve.csv'} were read."
    change_settings(week, lambda settings: settings["notes"].append(note))
    seapam.report(week)
    text = words(week)
    assert "Line 2 of deployments.csv and curve.csv were read." in text
    for secret in ("private place", "seapam_manatee", "27.512", "80.345"):
        assert secret not in text


def test_figures_are_saved_with_their_numbers_and_the_methods(reviewed):
    report = seapam.report(reviewed)
    assert {"manatee-lagoon.pdf", "bowhead-lagoon.png"} <= {path.name for path in report.figures}
    assert Image.open(reviewed / "figures/manatee-lagoon.png").width > 2000
    days = pd.read_csv(reviewed / "figures/manatee-lagoon.csv")
    assert days.effort_s.tolist() == [4, 4, 4, 4, 0, 4]
    assert days["hours: confirmed"].fillna(-1).tolist() == [1, 0, 0, 0, -1, 0]
    # White noise of 0.01 rms has 13.9 of its 24 kHz in the band.
    noise_db = days.iloc[:, -1]
    assert noise_db[3] == pytest.approx(-40 + 10 * np.log10(13.9 / 24), abs=0.5)
    assert noise_db.isna().tolist() == [False] * 4 + [True, False]
    fingerprint = seapam.Results(reviewed).settings["studies"]["manatee"]["model"]["fingerprint"]
    for fact in (fingerprint[:12], "pam 0.", "0.5–14.5 kHz", "sampled at 48 kHz"):
        assert fact in report.methods["manatee"]
    assert report.methods["manatee"] in (reviewed / "figures/methods.txt").read_text("utf-8")


def test_noise_is_averaged_as_power_and_references_are_never_mixed(week, as_if_written):
    noise = pd.read_csv(week / "manatee/noise.csv")
    first = noise.iloc[[0, 0, 0]].assign(
        level_db=[100, 120, -50], duration_s=[3, 1, 4], reference=["1 uPa", "1 uPa", "full scale"]
    )
    first.to_csv(week / "manatee/noise.csv", index=False)
    as_if_written(week, "manatee/noise.csv")
    seapam.report(week)
    day = pd.read_csv(week / "figures/manatee-lagoon.csv").iloc[0]
    assert day.filter(like="µPa").item() == pytest.approx(10 * np.log10(1.03e12 / 4), abs=0.01)
    assert day.filter(like="full scale").item() == -50
    assert "dB re 1 µPa" in words(week)


def test_stale_and_edited_figures_are_set_aside_and_others_stay(save, sea, tmp_path):
    save("audio/20240601T030000Z.wav", sea(2, [1]))
    save("audio/20240601T040000Z.wav", sea(2, [1], seed=1))
    folder = seapam.run("manatee", tmp_path / "audio", tmp_path / "out").folder
    [figure] = (path for path in seapam.report(folder).figures if path.suffix == ".pdf")
    (folder / "figures/mine.txt").write_text("mine")
    figure.write_text("retouched")
    seapam.report(folder)
    assert (folder / "earlier/1/figures" / figure.name).read_text() == "retouched"
    seapam.run("manatee", tmp_path / "audio", folder)
    assert figure.exists()
    seapam.run("manatee", tmp_path / "audio", folder, calibration=170)
    assert [path.name for path in (folder / "figures").iterdir()] == ["mine.txt"]
    assert (folder / "earlier/2/figures" / figure.name).read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("place", "day", "sunrise_h", "sunset_h"),
    [
        ((51.48, 0), "2024-06-21", 3 + 43 / 60, 20 + 21 / 60),  # Greenwich, by the almanac
        ((51.48, 0), "2024-12-21", 8 + 3 / 60, 15 + 53 / 60),
        ((-33.93, 18.42), "2024-06-21", 5 + 51 / 60, 15 + 45 / 60),  # Cape Town
    ],
)
def test_night_runs_from_sunset_to_sunrise(place, day, sunrise_h, sunset_h):
    hours = np.arange(0, 24, 1 / 60)
    light = hours[~is_night(Instant.parse(day).epoch_s + 3600 * hours, *place)]
    assert light[[0, -1]] == pytest.approx([sunrise_h, sunset_h], abs=3 / 60)


def test_near_the_pole_a_day_can_be_all_night_or_have_none():
    for day, is_dark in (("2024-12-21", True), ("2024-06-21", False)):
        times_s = Instant.parse(day).epoch_s + np.arange(0, 86_400, 600)
        assert (is_night(times_s, 79, -5) == is_dark).all()


def test_night_is_shaded_at_its_hour_in_the_chart(week):
    chart = re.findall("<svg class=.chart.*?</svg>", (week / "report.html").read_text("utf-8"))[1]
    content = base64.b64decode(re.findall('base64,([^"]*)', chart)[1])
    hours = np.asarray(Image.open(io.BytesIO(content)).convert("L"))[::-1]

    def shade(day, hour):
        return hours[int((hour + 0.5) * len(hours) / 24), int((day - 0.5) * hours.shape[1] / 6)]

    # No bowhead was heard. In Florida 03:00 UTC is at night, and 15:00 is in the morning.
    assert shade(4, 3) < shade(3, 15) < shade(5, 15) == 255


def test_an_unplugged_drive_and_a_lost_plugin_still_give_a_report(pam, week):
    def lose(settings):
        settings["inputs"][0]["path"] = str(week / "gone")
        settings["studies"] = {"walrus": settings["studies"]["manatee"]}

    change_settings(week, lose)
    shutil.copytree(week / "manatee", week / "walrus")
    result = pam("report", week)
    assert result.status == 0
    assert "examples are left out" in result.out
    for phrase in ("9 examples could not be shown", "plugin is not installed"):
        assert phrase in words(week)


def test_recordings_without_times_are_reported_without_presence(save, sea, tmp_path):
    report = seapam.report(seapam.run("manatee", save("a.wav", sea(2, [1])), tmp_path / "out"))
    assert report.summaries["manatee"].endswith(
        "not judged for the 1 recording without a start time, with 1 detection."
    )
    assert [path.name for path in report.figures] == ["methods.txt"]


def test_of_many_sites_all_are_listed_and_a_dozen_are_charted(save, sea, tmp_path):
    for site in range(14):
        for start in ("20240601T030000Z", "20240601T050000Z"):
            save(f"audio/site {site}/{start}.wav", sea(0.5, rate_hz=16_000, seed=site), 16_000)
    folder = seapam.run("manatee", tmp_path / "audio", tmp_path / "out").folder
    assert (folder / "report.html").read_text("utf-8").count('class="chart"') == 12
    assert all(f"site {site} " in words(folder) for site in range(14))
    assert "Of 14 site-days with effort, presence was not detected on 14" in words(folder)


def test_a_soundscape_has_labels_and_no_calls(pam):
    seapam.simulate("blacksea", "simulated", minutes=2, seed=1)
    for day, path in enumerate(sorted(Path("simulated/audio").iterdir())):
        path.rename(path.with_name(f"2024060{1 + 6 * day}T030000Z.wav"))
    result = pam("run", "blacksea", "--input", "simulated/audio")
    detections = seapam.Results("pam-results").detections("blacksea")
    text = words("pam-results").partition("Every recording was read")[0]
    assert not re.search(r"\bcalls?\b", text + result.out)
    assert len(set(detections.label)) > 1
    for label, of_label in detections.groupby("label"):
        assert f"{label} {(of_label.end_s - of_label.start_s).sum() / 120:.0%}" in result.out
        assert re.search(rf"{label} \d\.\d\d , not reviewed, lasts", text)


def test_the_count_of_manatees_is_shown_while_it_is_current(pam, week, say):
    assert pam("manatee", "count", week).status == 0
    seapam.report(week)
    assert "The highest count is 1 animal" in words(week)
    say(week, 0, "rejected")
    seapam.report(week)
    assert "highest count" not in words(week)


def test_bowhead_seasons_and_songs_are_shown_until_a_verdict_outdates_them(pam, say):
    seapam.simulate("bowhead", "simulated", minutes=1, seed=2)
    [path] = Path("simulated/audio").iterdir()
    folder = seapam.run("bowhead", path.rename("20240601T030000Z.wav"), "out").folder
    assert [pam("bowhead", command, folder).status for command in ("presence", "songs")] == [0, 0]
    assert folder / "figures/bowhead-hours-of-presence-a-day.png" in seapam.report(folder).figures
    assert "Each site and year" in words(folder)
    for row in range(len(seapam.Results(folder).detections("bowhead"))):
        say(folder, row, "rejected", "bowhead")
    assert [path.name for path in seapam.report(folder).figures] == ["methods.txt"]
    assert words(folder).count("so it is left out") == 2


def test_precision_is_given_once_a_random_sample_is_reviewed(reviewed):
    assert "precision" not in seapam.report(reviewed).methods["manatee"]
    with seapam.Review(reviewed, "manatee") as review:
        for candidate in review.queue("sample"):
            review.confirm(candidate)
    # Of the nine, one was rejected and one is unsure.
    assert re.search(
        r"sample of 9, .* precision was 8\d% \(95% interval 78% to 89%\)",
        seapam.report(reviewed).methods["manatee"],
    )
    assert "Threshold Calls kept False alarms Precision" in words(reviewed)


def test_a_plugins_failure_costs_only_its_own_figures(week, monkeypatch):
    monkeypatch.setattr("seapam_manatee.counting.exhibit.storage", None)
    seapam.report(week)
    assert "They could not be made: AttributeError" in words(week)
    assert "9 detections" in words(week)


@given(st.lists(st.sampled_from([0, 2, 3, 40]), min_size=1, max_size=15))
def test_any_calls_trace_is_found_without_reading_the_rest(tmp_path_factory, lengths):
    traces = [
        [(n + k / 100, 5000.0 + k) for k in range(length)] for n, length in enumerate(lengths)
    ]
    rows = [(n, "1,2.wav", 1, *point) for n, trace in enumerate(traces, start=1) for point in trace]
    path = tmp_path_factory.getbasetemp() / "contours.csv"
    storage.write_table(path, ("detection", "file", "channel", "time_s", "hz"), rows)
    for n, trace in enumerate(traces):
        row = {"detection": str(n + 1), "start_s": n, "end_s": trace[-1][0] if trace else n + 1}
        assert trace_of(path, row) == trace


def test_each_example_has_its_call_as_sound(week):
    sounds = re.findall('audio/wav;base64,([^"]*)', (week / "report.html").read_text("utf-8"))
    assert len(sounds) == 9
    samples, rate_hz = soundfile.read(io.BytesIO(base64.b64decode(sounds[0])))
    loudest_hz = np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)
    assert min(abs(loudest_hz - 3000), abs(loudest_hz - 6000)) < 100


def test_a_runs_page_needs_neither_matplotlib_nor_pandas(week):
    script = (
        "import seapam, sys; results = seapam.Results(sys.argv[1]);"
        "seapam.load_plugins().parts('reporters')['html'].write(results);"
        "print({'matplotlib', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, week], text=True) == "set()\n"


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids these names")
def test_in_a_browser_the_page_stands_alone_plays_and_keeps_names_as_text(
    page, analysed_week, tmp_path
):
    name = "=<img src=x onerror=alert(1)>"
    shutil.copytree(analysed_week.parent / "audio/north", tmp_path / "audio" / name)
    report = seapam.report(seapam.run("manatee", tmp_path / "audio", tmp_path / "out"))
    alone, fetched, complaints = report.page.rename(tmp_path / "forwarded.html"), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(alone.as_uri())
    assert page.inner_text("h1").endswith(name)
    assert not page.locator("img[src=x], script").count()
    assert page.locator("svg.chart").bounding_box()["height"] > 400
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.click("h1")  # a browser plays nothing before the reader has touched the page
    assert 0.5 < page.locator("audio").first.evaluate("a => a.play().then(() => a.duration)") < 2
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [url for url in fetched if not url.startswith("data:")] == [alone.as_uri()]
    assert not complaints
    assert report.figures[0].name == "manatee-img-src-x-onerror-alert-1.csv"
