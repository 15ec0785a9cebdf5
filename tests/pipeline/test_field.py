"""Each recording gets the right time and site, and only time in the water is effort."""

import os
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import pytest

import seapam

pytestmark = pytest.mark.usefixtures("pam")

LOG = """<ST><CFG ID="4" FTYPE="wav"><FS> 16000 </FS><SUFFIX> wav </SUFFIX></CFG>
<PROC_EVENT ID="4"><WavFileHandler SamplingStartTimeUTC="2024-05-01T10:59:56"/></PROC_EVENT>
<PROC_EVENT ID="4"><WavFileHandler {}/></PROC_EVENT></ST>"""


@pytest.fixture
def drive(save, sea):
    def write(*names, duration_s=1, calls_s=()):
        for name in names:
            samples = sea(duration_s, calls_s, 16_000, crc32(name.encode()), pitch_hz=2400)
            save(f"drive/{name}", samples, 16_000)

    return write


def column(name, **options):
    values = seapam.inspect("drive", **options).recordings()[name]
    return as_text(values) if name == "start_time" else values.tolist()


def as_text(times):
    return [time.isoformat().replace("+00:00", "Z").replace("NaT", "") for time in times]


def table(name, text):
    Path(name).write_text(text)
    return name


def test_a_zone_is_never_guessed_and_applies_only_to_clocks_without_one(drive):
    drive("a/20240701_120000.wav", "b/20240701T120000Z.wav", "c/take.wav")
    assert column("start_time") == ["2024-07-01T12:00:00", "2024-07-01T12:00:00Z", ""]
    for zone in ("America/New_York", "UTC-4", "-04:00"):
        assert column("start_time", timezone=zone)[:2] == [
            "2024-07-01T16:00:00Z",
            "2024-07-01T12:00:00Z",
        ]


def test_a_recorder_does_not_follow_daylight_saving(drive):
    drive(*(f"a/20240310_0{hour}3000.wav" for hour in (1, 2, 3)), "b/20240310_033000.wav")
    found = seapam.inspect("drive", timezone="America/New_York").recordings()
    assert found.start_time.dt.strftime("%H:%M").tolist() == ["06:30", "07:30", "08:30", "07:30"]
    assert "UTC-05:00" in found.message[2]


def test_a_clock_that_was_reset_sets_neither_the_offset_nor_the_span(drive):
    drive("20000101_000000.wav", "20240701_120000.wav")
    sheet = table("sheet.csv", "path,timezone,start\n*,America/New_York,2024-06-30\n")
    presence = seapam.run("manatee", "drive", deployments=sheet).presence("manatee")
    assert as_text(presence.start_time) == ["2024-07-01T16:00:00Z", "2024-07-01T00:00:00Z"]


def test_the_decades_after_a_reset_clock_have_no_rows(drive):
    drive("20000101T000000Z.wav", "20240701T120000Z.wav", "20240701T140000Z.wav")
    hours = seapam.run("manatee", "drive").presence("manatee").query("period == 'hour'")
    assert hours.effort_s.tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_a_file_without_its_log_is_named_in_the_zone_of_its_neighbours(drive, zone):
    drive("7000.240501125956.wav", "7000.240501135956.wav")
    table("drive/7000.240501125956.log.xml", LOG.format('CumulativeSamplingGap="40 us"'))
    Path("drive/7000.240501145956.wav").touch()
    assert column("start_time", timezone=zone) == [f"2024-05-01T1{n}:59:56Z" for n in range(3)]


def test_a_model_name_is_not_a_serial_number(drive):
    drive("east_20240101_000000.wav", "west_20240101_000000.wav")
    for path in Path("drive").iterdir():
        chunk = b"guan\x1e\0\0\0GUANO|Version:1.0\nModel:SM4\n\n\n"
        content = path.read_bytes() + chunk
        path.write_bytes(b"RIFF" + (len(content) - 8).to_bytes(4, "little") + content[8:])
    assert column("site") == ["SM4 east", "SM4 west"]


def test_rows_without_a_site_are_told_apart_by_position_and_spare_columns_are_named(drive):
    drive("20240101_000000.wav", "20240301_000000.wav")
    text = "path,lat,lon,start,end,skipper\n*,1,2,2023-12-01,2024-02-01,A\n*,11,2,2024-02-20,,B\n"
    found = seapam.inspect("drive", deployments=table("sheet.csv", text))
    assert found.recordings().site.tolist() == ["drive at 1.0 2.0", "drive at 11.0 2.0"]
    assert "not used: skipper." in " ".join(found.notes)


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_links_never_take_a_file_from_its_real_place_or_lead_out_of_the_input(drive, save, sea):
    drive("north/a.wav", "south/b.wav")
    save("beside/c.wav", sea(1))
    Path("drive/best").mkdir()
    links = {"best/a.wav": "../north/a.wav", "north/s": "../south", "loop": "loop", "up": ".."}
    for link, target in links.items():
        Path("drive", link).symlink_to(target)
    assert column("file") == ["north/a.wav", "south/b.wav"]


def test_an_inspection_that_was_edited_is_kept(drive):
    drive("a.wav")
    seapam.inspect("drive")
    sheet = table("pam-results/sites.csv", "path,site\n*,Reef\n")
    assert column("site", deployments=sheet) == ["Reef"]
    assert Path("pam-results/earlier/1/sites.csv").read_text() == "path,site\n*,Reef\n"


def test_any_pattern_can_be_read_and_one_that_fits_nothing_is_refused(drive):
    drive("dive 01.07.24 12h30.wav", "20240702_000000.wav")
    times = column("start_time", time_pattern="%d.%m.%y %Hh%M")
    assert times == ["2024-07-02T00:00:00", "2024-07-01T12:30:00"]
    with pytest.raises(seapam.UsageError, match="fits no name"):
        seapam.inspect("drive", time_pattern="%Y=%j=%H")


def test_metadata_outranks_the_name_and_the_user_is_told(pam, drive):
    drive("7000.240501125956.wav")
    table("drive/7000.240501125956.log.xml", LOG.format('CumulativeSamplingGap="40 us"'))
    result = pam("run", "manatee", "--input", "drive")
    assert result.status == 0
    assert "the name says 2024-05-01T12:59:56 but the SoundTrap log" in result.out
    assert as_text(seapam.Results("pam-results").recordings().start_time) == [
        "2024-05-01T10:59:56Z"
    ]
    assert column("message", timezone="Europe/Paris") == [""]


def test_a_dropout_moves_later_calls_and_their_effort(drive):
    drive("7000.240501105956.wav", duration_s=8, calls_s=[1, 6])
    gap = 'Info="Sampling Gap 3600000000 us at sample 32000 (2 s), chunk 9"'
    table("drive/7000.240501105956.log.xml", LOG.format(gap))
    results = seapam.run("manatee", "drive")
    assert results.detections("manatee").start_time.dt.strftime("%H:%M").tolist() == [
        "10:59",
        "12:00",
    ]
    assert results.presence("manatee").effort_s.tolist() == [2, 2, 4, 8]


def test_a_dropout_that_cannot_be_placed_marks_times_as_uncertain(drive):
    drive("7000.240501105956.wav", duration_s=3, calls_s=[1])
    table("drive/7000.240501105956.log.xml", LOG.format('CumulativeSamplingGap="9000000 us"'))
    assert seapam.run("manatee", "drive").detections("manatee").time_uncertainty_s.tolist() == [9]


def test_calibration_tones_are_not_effort(save, sea):
    samples = sea(12, [8]) / 10
    samples[: 3 * 48_000] += 0.5 * np.sin(2 * np.pi * 1000 * np.arange(3 * 48_000) / 48_000)
    save("drive/7000.240501105956.wav", samples)
    save("drive/other_20240501_115956.wav", samples)
    results = seapam.run("manatee", "drive")
    effort = results.effort("manatee")
    assert effort.status.tolist() == ["calibration_tones", "analysed", "analysed"]
    assert 3 <= effort.end_s[0] <= 4
    assert results.detections("manatee").start_s.round().tolist() == [8, 8]


@pytest.mark.parametrize(
    ("names", "sites"),
    [
        (["a/20240101_000000", "b/20240101_000000"], ["a", "b"]),
        (["east_20240101_000000", "west_20240101_000100"], ["east", "west"]),
        (["7000.240101000000", "7001.240101000100"], ["SoundTrap 7000", "SoundTrap 7001"]),
        (["a/2024-01-01/20240101_000000", "a/2024/01/02/20240102_000000"], ["a", "a"]),
        ([f"REC00{n % 5}_20240101_00000{n}" for n in range(7)], ["REC#"] * 7),
        ([f"ST00{n}_20240101_000000" for n in range(5)], [f"ST00{n}" for n in range(5)]),
        ([f"dip{n}_20240101_00000{n}" for n in range(5)], [f"dip{n}" for n in range(5)]),
        (["201901/20240101_000000", "201902/20240101_000000"], ["201901", "201902"]),
        (["a_20240101_000000", "a_20240101_000000 (1)", "a_20240101_000000 - Copy"], ["a"] * 3),
        (["20240101_000000", "take"], ["drive", "drive"]),
    ],
)
def test_without_a_table_only_one_recorder_in_one_folder_makes_a_site(drive, names, sites):
    drive(*(f"{name}.wav" for name in names))
    assert column("site") == sites


def test_files_given_one_by_one_keep_their_folders_apart(drive):
    drive("a/20240101_000000.wav", "b/20240101_000001.wav")
    found = seapam.inspect(sorted(Path("drive").glob("*/*.wav")))
    assert found.recordings().site.tolist() == ["a", "b"]


def test_deployments_give_sites_and_zones_and_leave_out_time_on_deck(drive):
    drive("card/20240101_100000.wav", "card/20240301_100000.wav", duration_s=10, calls_s=[1, 7])
    drive("stray/20240101_100000.wav")
    sheet = table(
        "sheet.csv",
        "path,site,latitude,longitude,timezone,calibration_db,start,end\n"
        "card,Reef,25.5,-80.25,UTC-5,175,2024-01-01 10:00:04,2024-02-01\n"
        "card,Bay,26,-81,UTC+1,176,2024-02-20,2024-03-01 10:00:05\n"
        "lost,Nowhere,,,,,,\n",
    )
    results = seapam.run("manatee", "drive", deployments=sheet)
    recordings = results.recordings().assign(start_time=lambda table: as_text(table.start_time))
    assert recordings[["site", "start_time", "calibration_db"]].to_numpy().tolist() == [
        ["Reef", "2024-01-01T15:00:00Z", "175"],
        ["Bay", "2024-03-01T09:00:00Z", "176"],
        ["stray", "2024-01-01T10:00:00", ""],
    ]
    assert results.effort("manatee")[["end_s", "status"]].to_numpy().tolist()[:4] == [
        [4, "out_of_water"],
        [10, "analysed"],
        [5, "analysed"],
        [10, "out_of_water"],
    ]
    assert results.detections("manatee").start_s.round().tolist() == [7, 1]
    notes = " ".join(results.settings["notes"])
    assert "lost (line 4)" in notes
    assert "stray/20240101_100000.wav" in notes


def test_excluded_periods_lose_their_effort_and_their_calls(drive):
    drive("a/20240101T100000Z.wav", "b/20240101T100000Z.wav", duration_s=10, calls_s=[1, 4, 8])
    rules = table(
        "rules.csv",
        "site,start,end,reason\na,2024-01-01T10:00:03Z,2024-01-01T10:00:06Z,=handling\n"
        ",2024-01-01T10:00:05Z,2024-01-01T10:00:07Z,ice\ntypo,2024-01-01T10:00Z,2025-01-01T10:00Z,\n",
    )
    results = seapam.run("manatee", "drive", exclude=rules)
    assert results.detections("manatee").start_s.round().tolist() == [1, 8, 1, 4, 8]
    assert results.presence("manatee").effort_s.tolist() == [6, 6, 8, 8]
    assert results.effort("manatee").message.tolist()[:4] == ["", "'=handling", "ice", ""]
    assert "touch no recording: 4." in " ".join(results.settings["notes"])

    rules = table("rules.csv", "file,start_s,end_s\nb/20240101T100000Z.wav,0,2.5\n")
    assert seapam.run("manatee", "drive", exclude=rules).totals("manatee").effort_s == 17.5


@pytest.mark.parametrize(
    ("option", "text", "words"),
    [
        ("--deployments", "path,site\nelsewhere,A\n", "matches a recording"),
        ("--deployments", "path,start\na,2024-01-01 09:00\n", "time zone is not known"),
        ("--exclude", "start,end\n2024-01-01 09:00,2024-01-01 09:30\n", "time zone is not known"),
        ("--exclude", "site,date\nreef,2024-01-01\n", "the sites here are: a"),
    ],
)
def test_a_table_that_cannot_be_applied_is_refused(pam, drive, option, text, words):
    drive("a/20240101T100000Z.wav")
    result = pam("run", "manatee", "--input", "drive", option, table("table.csv", text))
    assert (result.status, words in result.err) == (2, True)
    assert not Path("pam-results").exists()


def test_inspect_finds_the_schedule_gaps_overlaps_and_damage(pam, drive, save):
    drive(*(f"cycle/20240101_00{minute:02}00.wav" for minute in (0, 1, 2, 3, 9, 10)), duration_s=6)
    drive(*(f"run/20240101_0000{second:02}.wav" for second in (0, 10, 15, 40)), duration_s=10)
    Path("drive/run/20240101_000025.wav").touch()
    save("drive/slow/a.wav", np.random.default_rng(0).normal(0, 0.1, (900, 2)), 900)

    result = pam("inspect", "--input", "drive")

    assert result.status == 3
    assert "6.0 s in every 60.0 s (10%), 1 gap" in result.out
    assert "manatee can use 10" in result.out
    assert pd.read_csv("pam-results/gaps.csv")[["site", "kind", "duration_s"]].values.tolist() == [
        ["cycle", "gap", 354],
        ["run", "overlap", 5],
        ["run", "gap", 15],
    ]
    sites = pd.read_csv("pam-results/sites.csv")
    assert sites[["recorded_s", "damaged"]].values.tolist() == [[36, 0], [35, 1], [1, 0]]
    assert Path("pam-results/coverage.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_and_run_can_share_the_default_folder(pam, drive):
    drive("a.wav")
    for command in ("inspect", "run manatee", "inspect", "run manatee"):
        assert pam(*command.split(), "--input", "drive").status == 0
    assert "studies" in pd.read_csv("pam-results/inspection/recordings.csv")
    assert not Path("pam-results/earlier").exists()


@pytest.mark.parametrize("command", ["inspect", "run manatee"])
def test_a_folder_of_other_things_is_left_alone(pam, drive, command):
    drive("a.wav")
    result = pam(*command.split(), "--input", "drive", "--output", "drive")
    assert (result.status, "new or empty folder" in result.err) == (2, True)
    assert [path.name for path in Path("drive").iterdir()] == ["a.wav"]
