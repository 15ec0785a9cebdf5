"""A name gives its time exactly, or none."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, strategies as st

from seapam.audio.recorders.names import check_pattern, read_name
from seapam.base.errors import UsageError

TIMES = st.datetimes(datetime(2000, 1, 1), datetime(2049, 12, 31)).map(
    lambda time: time.replace(microsecond=0)
)


@pytest.mark.parametrize(
    ("stem", "time", "rest"),
    [
        ("5783.230914061502", "2023-09-14T06:15:02", "5783"),
        ("Bay_01_671399971_230914061502", "2023-09-14T06:15:02", "Bay_01_671399971"),
        ("AMAR9.1.20230914T061502Z", "2023-09-14T06:15:02+00:00", "AMAR9.1"),
        ("24F3190361DA539A_20230914_061502", "2023-09-14T06:15:02", "24F3190361DA539A"),
        ("20230914-061502", "2023-09-14T06:15:02", ""),
        ("channelA_2023-09-14_06-15-02", "2023-09-14T06:15:02", "channelA"),
        ("2023.09.14 06.15.02 reef", "2023-09-14T06:15:02", "reef"),
        ("wind_20230914061502Z_36dBgain", "2023-09-14T06:15:02+00:00", "wind_36dBgain"),
        ("HF1251_20230914T061502.250Z", "2023-09-14T06:15:02.250000+00:00", "HF1251"),
        ("a_20230914T061502250", "2023-09-14T06:15:02.250000", "a"),
        ("PAM_20230914_061502_087", "2023-09-14T06:15:02.087000", "PAM"),
        ("a_20230914_061502_192kHz", "2023-09-14T06:15:02", "a_192kHz"),
        ("a_20230914_061502_0001", "2023-09-14T06:15:02", "a_0001"),
        ("SM3M_0+1_20230914$061502", "2023-09-14T06:15:02", "SM3M_0+1"),
        ("SOCAL_230914_061502_df100.x", "2023-09-14T06:15:02", "SOCAL_df100.x"),
        ("987654_230914_061502", "2023-09-14T06:15:02", "987654"),
        ("20110203_20230914_061502", "2023-09-14T06:15:02", "20110203"),
        ("a_20230914_061502_UTC", "2023-09-14T06:15:02+00:00", "a"),
        ("a_20230914_061502_UTC-4", "2023-09-14T06:15:02-04:00", "a"),
        ("a_20230914_061502+0530", "2023-09-14T06:15:02+05:30", "a"),
        ("a_20230914T061502-0330", "2023-09-14T06:15:02-03:30", "a"),
        ("a_20230914_061502(-0500)", "2023-09-14T06:15:02-05:00", "a"),
        ("a_20230914_061502-0700", "2023-09-14T06:15:02", "a_0700"),
        ("a_20230914_061502Zone2", "2023-09-14T06:15:02", "a_Zone2"),
        ("EST_20230914_061502", "2023-09-14T06:15:02", "EST"),
        ("0222.DSG_RAWD_HMS_21_50_ 0__DMY_ 1_ 7_10", "2010-07-01T21:50:00", "0222.DSG_RAWD"),
        ("0059.DSG_RAWD_HMS__7__0__0__DMY_27__1_16", "2016-01-27T07:00:00", "0059.DSG_RAWD"),
        ("3035.DSG_HMS_12_50_ 0__DMY_ 4_ 7_ 9", "2009-07-04T12:50:00", "3035.DSG"),
        ("a_2022_09_25_22_34_10_000000+0200", "2022-09-25T22:34:10+02:00", "a"),
        ("a_2022_09_25_22_34_10_250000-0500", "2022-09-25T22:34:10.250000-05:00", "a"),
        ("a_2022_09_25_22_34_10_250000", "2022-09-25T22:34:10.250000", "a"),
        ("a_20220925_223410_250000Z", "2022-09-25T22:34:10.250000+00:00", "a"),
        ("a_20220925_223410_233410", "2022-09-25T22:34:10", "a_233410"),
        ("a_2022-09-25T22_34_10+05_30", "2022-09-25T22:34:10+05:30", "a"),
        ("a_2022-09-25T22-34-10,5+05-45", "2022-09-25T22:34:10.500000+05:45", "a"),
        ("a 2022-09-25 22.34.10 +0200", "2022-09-25T22:34:10+02:00", "a"),
        ("a 2022-09-25 22:34:10-03:30", "2022-09-25T22:34:10-03:30", "a"),
        ("a_20220925_223410_UTC+5_30", "2022-09-25T22:34:10+05:30", "a"),
        ("a_20220925_223410_UTC+5.5", "2022-09-25T22:34:10", "a_UTC+5.5"),
        ("a_20220925_223410_Z", "2022-09-25T22:34:10+00:00", "a"),
        ("a_20230914T061502Z_20230914T071502Z", "2023-09-14T06:15:02+00:00", "a"),
    ],
)
def test_a_common_name_gives_its_time_and_what_is_left(stem, time, rest):
    named = read_name(stem)
    assert (named.time.isoformat(), named.rest) == (time, rest)


@pytest.mark.parametrize(
    "stem",
    [
        *("clip_000123", "20230914", "20230914_0001", "230914061502", "20230914_134799971"),
        *("03-04-2023_06-15-02", "03042023_061502", "20231314_061502", "20230230_061502"),
        *("19700101_000012", "19691231_190012", "700101_000012", "67416073_061502"),
        *("120230914_061502", "20230914_061502123456", "110203_120914_061502", "5783.231314061502"),
    ],
)
def test_counters_serials_and_doubtful_dates_give_no_time(stem):
    assert read_name(stem) == (None, stem)


@given(
    TIMES,
    st.sampled_from(
        ["%Y%m%d_%H%M%S", "%Y%m%d%H%M%S", "%Y-%m-%dT%H-%M-%S", "%y%m%d_%H%M%S", "%Y_%m_%d_%H_%M_%S"]
    ),
    st.from_regex(r"[A-Z]{1,4}[0-9]{0,3}", fullmatch=True),
)
def test_any_time_is_read_back_from_a_name(time, form, site):
    assert read_name(f"{site}_{time:{form}}") == (time, site)


@given(
    TIMES, st.sampled_from(["%d%m%Y-%H%M%S", "%y%j%H%M%S", "%Hh%Mm%Ss (%m.%d.%y)", "%Y%%%j%H%M%S"])
)
def test_any_time_is_read_back_by_the_pattern_that_wrote_it(time, pattern):
    assert read_name(f"site7_{time:{pattern}}_b", pattern).time == time


@pytest.mark.parametrize(
    ("stem", "pattern", "time"),
    [
        ("x14SEP2023_0615", "%d%b%Y_%H%M", "2023-09-14T06:15:00"),
        ("14 September 99 12.15am", "%d %B %y %I.%M%p", "1999-09-14T00:15:00"),
        ("x 1-7-2010 9h5", "%d-%m-%Y %Hh%M", "2010-07-01T09:05:00"),
        ("21_50_ 0__ 1_ 7_ 9", "%H_%M_%S__%d_%m_%y", "2009-07-01T21:50:00"),
        ("x_1000000000", "%s", "2001-09-09T01:46:40+00:00"),
        ("2024366 23.5-0300", "%Y%j %H.%f%z", "2024-12-31T23:00:00.500000-03:00"),
        ("140923T0615Z", "%d%m%yT%H%MZ", "2023-09-14T06:15:00+00:00"),
    ],
)
def test_a_pattern_reads_what_the_common_forms_cannot(stem, pattern, time):
    assert read_name(stem, pattern).time.isoformat() == time


def test_a_pattern_alone_applies():
    assert read_name("20230914T061502Z").time == datetime(2023, 9, 14, 6, 15, 2, tzinfo=UTC)
    assert read_name("20230914T061502Z", "%d%m%Y-%H%M").time is None
    assert read_name("914092023-0615", "%d%m%Y-%H%M").time is None
    assert read_name("2023366-06", "%Y%j-%H").time is None


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("YYYYMMDD", "no year"),
        ("%Y%m%d", "no hour"),
        ("%Y%m%d_%I%M", "no hour"),
        ("%Y%M%d_%H%M", "%M twice"),
        ("%Y%d_%H", "no date"),
        ("%Y%m%d_%H%Q", "%Q"),
        ("%Y%m%d_%H%", "not one of"),
        ("%Y%m%d_%H%M.wav", "extension"),
    ],
)
def test_a_useless_pattern_is_refused_with_advice(pattern, advice):
    with pytest.raises(UsageError, match=advice):
        check_pattern(pattern)


@given(
    st.text("0123456789_-.TZ+:()UC٣", max_size=12), st.text("0123456789_-.TZ+:()UC٣", max_size=12)
)
def test_whatever_surrounds_a_timestamp_it_is_never_read_as_another_day(before, after):
    time = read_name(f"{before}x20230914T061502{after}").time
    assert time is None or time.replace(tzinfo=None, microsecond=0) == datetime(
        2023, 9, 14, 6, 15, 2
    )
