import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seapam

DETAILS = Path("out/pars-details.csv")
ANSWERS = {
    "deployment_organization_code": "nefsc",
    "analysis_organization_code": "NEFSC",
    "project_name": "=Lagoon, 2024",
    "points_of_contact": "Project office <office@example.org>",
    "project_funding": "Café fund",
    "analysis_protocol_reference": "Our report",
    "analysis_detector_code": "OTHER",
    "deployment_code": "L1",
    "deployment_platform_type_code": "BOTTOM_MOUNTED_MOORING",
    "deployment_water_depth_m": "4,5 m",
    "recording_device_depth_m": "3",
    "recording_device_code": "8541",
    "recording_device_type_code": "SOUNDTRAP",
    "recording_duration_secs": "4",
    "recording_interval_secs": "86400",
    "recording_bit_depth": "16",
    "recording_timezone": "UTC",
}


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def attempt(pam, results, *options):
    return pam("export", results, "--format", "pars", "--output", "out", *options)


def filled(pam, results, **changes):
    attempt(pam, results)
    details = table(DETAILS)
    details["value"] = details.field.map(ANSWERS | changes).fillna(details.value)
    details.to_csv(DETAILS, index=False)
    return details


def test_the_first_attempt_asks_for_everything_that_only_the_user_knows(pam, week):
    result = attempt(pam, week)
    assert result.status == 2
    assert all(name in result.err for name in ANSWERS)
    assert "latitude" not in result.err + DETAILS.read_text("utf-8")
    assert [path.name for path in Path("out").glob("[!.]*")] == [DETAILS.name]
    DETAILS.write_text(typed := "field,for,value\nproject_name,all,Mine\n")
    assert "project_name" not in attempt(pam, week).err
    assert DETAILS.read_text() == typed


def test_only_a_confirmed_day_is_detected_and_no_effort_is_not_absence(pam, reviewed):
    filled(pam, reviewed)
    result = attempt(pam, reviewed)
    assert result.status == 0
    days = table("out/detectiondata.csv").query("analysis_sound_source_codes == 'MANA'")
    outcomes = days[["detection_result_code", "detection_effort_secs", "detection_n_validated"]]
    assert outcomes.to_numpy().tolist() == [
        ["DETECTED", "4", "2"],
        ["NOT_DETECTED", "4", ""],
        ["POSSIBLY_DETECTED", "4", "0"],
        ["NOT_DETECTED", "4", ""],
        ["NOT_AVAILABLE", "0", ""],
        ["POSSIBLY_DETECTED", "4", "0"],
    ]
    assert set(days.detection_call_type_code) == {""}
    assert "detection_call_type_code is blank for manatee" in result.out
    assert days.detection_start_datetime.min() == "2024-06-01T00:00:00Z"
    assert set(days.analysis_end_datetime) == {days.detection_end_datetime.max()}
    assert days.filter(like="khz").iloc[0].tolist() == ["32", "0.5", "14.5"]
    site = table("out/metadata.csv").iloc[0]
    assert len(site) == 21
    assert all(site)
    assert site.iloc[:10].tolist() == [
        *("NEFSC", "L1", "'=Lagoon, 2024", "Lagoon", "2024-06-01T03:00:00Z"),
        *("2024-06-06T03:00:04Z", "27.512", "-80.345", "BOTTOM_MOUNTED_MOORING", "4.5"),
    ]


def test_a_bowhead_like_sound_is_not_a_bowhead_until_confirmed(pam, say):
    seapam.simulate("bowhead", "simulated", minutes=1, seed=2)
    [source] = Path("simulated/audio").iterdir()
    Path("audio").mkdir()
    shutil.copy(source, "audio/20240601T030000Z.wav")
    results = seapam.run("bowhead", "audio", "results").folder
    filled(pam, results, deployment_latitude="79 N", deployment_longitude="5 W")

    def exported():
        assert attempt(pam, results).status == 0
        labels = pd.read_csv(seapam.export(results, "raven", "out").files[0], sep="\t").Annotation
        return table("out/detectiondata.csv").detection_result_code.item(), labels[0]

    assert exported() == ("NOT_AVAILABLE", "bowhead_like")
    say(results, 0, "confirmed", "bowhead")
    assert exported() == ("DETECTED", "bowhead")


@pytest.mark.parametrize(
    ("starts_s", "expected"),
    [
        ((0, 600, 1200, 1800), ("3", "600")),
        ((0, 3, 6, 9), ("3", "3")),  # continuous
        ([cycle_s + s for cycle_s in (0, 60, 120, 180) for s in (0, 3, 6, 9)], ("12", "60")),
        ((0, 3, 60, 63, 200, 203), ("4", "86400")),  # no schedule, so the user's answers
    ],
)
def test_a_schedule_is_read_from_the_recordings(pam, save, sea, starts_s, expected):
    for start_s in starts_s:
        name = f"audio/20240601T03{start_s // 60:02}{start_s % 60:02}Z.wav"
        save(name, sea(3, rate_hz=16_000, seed=start_s), 16_000)
    results = seapam.run("manatee", "audio", "results").folder
    filled(pam, results, deployment_latitude="1", deployment_longitude="2")
    attempt(pam, results)
    site = table("out/metadata.csv").iloc[0]
    assert (site.recording_duration_secs, site.recording_interval_secs) == expected
    assert table("out/detectiondata.csv").analysis_max_frequency_khz.item() == "8"


def test_details_may_be_saved_as_spreadsheets_save_them(pam, week):
    details = filled(pam, week, project_name="Lagoon")
    attempt(pam, week)
    expected = Path("out/metadata.csv").read_bytes()
    details.to_excel("details.xlsx", index=False)
    details.rename(columns=str.title).to_csv("details.csv", sep=";", encoding="cp1252", index=False)
    for name in ("details.xlsx", "details.csv"):
        Path("out/metadata.csv").unlink()
        assert attempt(pam, week, "--details", name).status == 0
        assert Path("out/metadata.csv").read_bytes() == expected


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {
                "deployment_water_depth_m": "1,200",
                "project_name": "n/a",
                "recording_bit_depth": "x",
            },
            ["thousands or decimals", "For all: project_name", '"x" is not a whole number'],
        ),
        ({"analysis_detector_code": "our own"}, ["is not a code"]),
        ({"recording_device_depth_m": "30"}, ["is more than deployment_water_depth_m"]),
        ({"format_version": "2"}, ["newer pam"]),
    ],
)
def test_all_faults_in_the_details_are_named_at_once(pam, week, changes, words):
    filled(pam, week, **changes)
    result = attempt(pam, week)
    assert result.status == 2
    assert all(phrase in result.err for phrase in words)
    assert not Path("out/metadata.csv").exists()


@pytest.mark.parametrize(
    ("study", "name", "words"),
    [
        ("manatee", "20240601_030000.wav", "--timezone"),
        ("manatee", "a.wav", "PARS needs times"),
        ("blacksea", "20240601T030000Z.wav", "PARS code"),
    ],
)
def test_no_time_zone_or_code_is_invented(pam, save, study, name, words):
    noise = 0.01 * np.random.default_rng(0).standard_normal(48_000)
    result = attempt(pam, seapam.run(study, save(name, noise), "results").folder)
    assert result.status == 2
    assert words in result.err
    assert not DETAILS.exists()


def test_the_schedule_is_asked_for_if_a_file_holds_several_cycles(pam, save, sea):
    for hour in range(3):
        path = save(f"audio/{hour}.x.wav", sea(2, rate_hz=4000, seed=hour), 4000)
        harp = struct.pack("<B10x4s21xH18x", 1, b"DL07", 2)
        for minute in (0, 30):
            harp += struct.pack("<6BH4I8x", 24, 6, 1, hour, minute, 0, 0, 0, 8000, 0, 4000)
        wav = path.read_bytes()
        body = wav[8:36] + b"harp" + struct.pack("<I", len(harp)) + harp + wav[36:]
        path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    results = seapam.run("humpback", "audio", "results")
    assert len(results.effort("humpback")) == 6
    assert "recording_interval_secs" in attempt(pam, results.folder).err
