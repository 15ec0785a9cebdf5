"""The user can overrule a recorder's metadata, and is told of every conflict."""

import pytest

import seapam

PATTERN = "%Y%m%d_%H%M%S"


def test_a_rows_zone_overrules_a_wrong_offset_and_says_so(record, sheet, survey):
    record("one/AAA_20160517_160000", guano="2016-05-17 16:00:00-00:00")
    record("two/20220928_010000", moth="01:00:00 28/09/2022 (UTC-3)")
    found = survey(deployments=sheet("path,timezone", "one,UTC+10", "two,UTC-4"))
    assert found.starts == ["2016-05-17T06:00:00Z", "2022-09-28T05:00:00Z"]
    assert "UTC-04:00, is used, and not the UTC-03:00" in found.messages[1]
    assert "overrules the UTC-03:00 in the AudioMoth comment" in found.notes
    assert ["If the recorder did keep UTC" in doubt for doubt in found.doubts] == [True]


def test_the_timezone_option_overrules_nothing(record, survey):
    record("20220928_010000", moth="01:00:00 28/09/2022 (UTC-3)")
    found = survey(timezone="UTC+10", time_pattern=PATTERN)
    assert (found.starts, found.messages, found.notes) == (["2022-09-28T04:00:00Z"], [""], "")


@pytest.mark.parametrize("zone", ["UTC-5", "America/New_York"])
def test_a_zone_that_agrees_in_either_season_gives_no_note(zone, record, sheet, survey):
    record("20220701_010000", moth="01:00:00 01/07/2022 (UTC-5)")
    record("7000.220701010000", log="2022-07-01T06:00:00")
    found = survey(deployments=sheet("path,timezone", f"*,{zone}"))
    assert found.starts == ["2022-07-01T06:00:00Z"] * 2
    assert (found.messages[0], found.notes, found.doubts) == ("", "", [])


def test_a_name_that_bears_the_metadata_out_protects_it(record, sheet, survey):
    record("a/20210207_223219", guano="2021-02-07T14:32:19-08:00")  # the row gives the name's zone
    record("b/20210207T223219Z", guano="2021-02-07T14:32:19-08:00")
    found = survey(deployments=sheet("path,timezone", "a,UTC", "b,UTC+3"))
    assert (found.starts, found.doubts) == (["2021-02-07T22:32:19Z"] * 2, [])
    assert ("Line 2" in found.notes, "Line 3" in found.notes) == (False, True)


def test_utc_in_a_row_overrules_a_local_clock_only_with_a_warning(record, sheet, survey):
    record("20220928_010000", moth="01:00:00 28/09/2022 (UTC-3)")
    found = survey(deployments=sheet("path,timezone", "*,UTC"))
    assert found.starts == ["2022-09-28T01:00:00Z"]
    assert "If the recorder did keep UTC-03:00" in found.doubts[0]


def test_a_local_zone_leaves_clocks_that_are_utc_by_definition_and_says_so(record, sheet, survey):
    record("7000.240501120000", log="2024-05-01T12:00:00")
    record("7000.240501130000")
    record("b_20240501T120000Z")
    found = survey(deployments=sheet("path,timezone", "*,UTC-5"))
    assert found.starts == [f"2024-05-01T{hour}:00:00Z" for hour in (12, 13, 12)]
    assert "but the UTC in the SoundTrap log of 1 file" in found.notes
    assert found.doubts == []


def test_a_zone_for_a_rows_times_or_other_clocks_leaves_a_clock_set_to_utc(record, sheet, survey):
    for folder in "ab":
        record(f"{folder}/20240501_120000", moth="12:00:00 01/05/2024 (UTC)")
    record("b/other_20240501_120000")
    found = survey(deployments=sheet("path,timezone,start", "a,UTC-5,2024-04-01", "b,UTC-5,"))
    assert found.starts == [f"2024-05-01T{hour}:00:00Z" for hour in (12, 12, 17)]
    assert found.notes.count("is kept") == 2


def test_an_override_moves_any_clock_and_leaves_the_rows_own_times(record, sheet):
    record("7000.240501140000", log="2024-05-01T12:00:00", seconds=2)
    record("7000.240501150000")  # its log is lost
    record("b_20240501T120000Z")
    table = sheet("path,timezone,override_timezone,start", "*,UTC+1,UTC-5,2024-05-01 18:00:01")
    results = seapam.run("manatee", "drive", deployments=table)
    assert results.recordings().start_time.dt.hour.tolist() == [17, 18, 17]
    assert results.effort("manatee").status.tolist()[:2] == ["out_of_water", "analysed"]
    assert results.doubts() == []


def test_an_overruled_clock_is_matched_to_its_deployment_by_its_true_time(record, sheet, survey):
    record("20240501_110000", moth="11:00:00 01/05/2024 (UTC-9)")
    rows = ("*,Reef,UTC-4,2024-04-01,2024-05-01 12:00", "*,Bay,UTC-4,2024-05-01 13:00,")
    assert survey(deployments=sheet("path,site,timezone,start,end", *rows)).sites == ["Reef"]


@pytest.mark.parametrize("pattern", [PATTERN, None])
def test_pieces_that_keep_their_parents_time_are_timed_by_name(pattern, record, sea):
    for seed, second in enumerate(("00", "05", "10")):
        samples = sea(5, [3], 16_000, seed, pitch_hz=2400)
        record(f"20220928_0100{second}", samples, moth="01:00:00 28/09/2022 (UTC-3)")
    results = seapam.run("manatee", "drive", timezone="UTC", time_pattern=pattern)
    hour = results.presence("manatee").iloc[0]
    assert (hour.start_time.hour, hour.effort_s, hour.detections) == (4, 15, 3)
    assert "the time in its name is used" in results.recordings().message[2]


def test_a_piece_whole_hours_into_its_parent_is_not_taken_for_another_zone(record, survey):
    for hour in (1, 4):
        record(f"20220928_0{hour}0000", moth="01:00:00 28/09/2022 (UTC-3)")
    assert survey(time_pattern=PATTERN).starts == ["2022-09-28T04:00:00Z", "2022-09-28T07:00:00Z"]
    assert survey().starts == ["2022-09-28T04:00:00Z"] * 2


def test_a_pattern_mends_a_reset_clock_whose_files_were_renamed(record, survey):
    record("7000.240501120000", log="2000-01-01T00:00:12")
    assert "reset to 2000-01-01" in survey().doubts[0]
    found = survey(time_pattern="%y%m%d%H%M%S", timezone="UTC+2")
    assert (found.starts, found.doubts) == (["2024-05-01T10:00:00Z"], [])


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_pattern_keeps_a_log_whose_name_is_only_in_another_zone(zone, record, survey):
    record("7000.240501140001", log="2024-05-01T12:00:00")
    assert survey(time_pattern="%y%m%d%H%M%S", timezone=zone).starts == ["2024-05-01T12:00:00Z"]


def test_a_zone_in_a_name_is_read_and_is_no_part_of_the_site(record, survey):
    record("reef_2022_09_25_22_34_10_000000+0200")
    found = survey(timezone="UTC-5")
    assert (found.starts, found.sites) == (["2022-09-25T20:34:10Z"], ["reef"])
