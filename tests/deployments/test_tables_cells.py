"""Zones, dates and positions, one cell at a time."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings, strategies as st

from seapam import UsageError
from seapam.tables.dates import DateReader
from seapam.tables.values import decibels, degrees, parse_zone

seeded = settings(derandomize=True, deadline=None, max_examples=300)


def moments(*cells):
    read = DateReader(enumerate(cells, 2))
    return [read(cell).moment for cell in cells]


@pytest.mark.parametrize(
    ("texts", "january_h"),
    [
        ("UTC|gmt|Z|0|Etc/UTC|UTC+0", 0),
        ("+2|2|UTC+2|utc + 02:00|+0200|europe/sofia", 2),
        ("-05:00|-0500|−5|UTC–5|GMT-5|-5.0|AMERICA/NEW YORK|-05:00:00|US/Eastern", -5),
        ("GMT+5:30|5.5|5,5|+530|Asia/Kolkata", 5.5),
        ("-3:30|-3.5|America/St_Johns", -3.5),
    ],
)
def test_a_zone_is_read_however_it_is_spelt(texts, january_h):
    for text in texts.split("|"):
        assert parse_zone(text).utcoffset(datetime(2024, 1, 15)) == timedelta(hours=january_h), text


@pytest.mark.parametrize(
    ("texts", "advice"),
    [
        ("CST|IST|EST|cet|EST5EDT|AEST", "abbreviation"),
        ("local|localtime", "where the recorder was"),
        ("Etc/GMT+5", "it is UTC-5"),
        ("5.30|+15|-13|+05:07", "hours and minutes"),
        ("|Mars/Olympus|../UTC|Factory|America", "not a time zone"),
    ],
)
def test_a_doubtful_zone_is_refused_with_advice(texts, advice):
    for text in texts.split("|"):
        with pytest.raises(UsageError, match=advice):
            parse_zone(text)


@seeded
@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2068, 12, 31)),
    st.sampled_from(
        [
            *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y"),
            *("%d.%m.%y", "%d-%m-%Y", "%d-%b-%y", "%d %B %Y", "%A, %B %d, %Y", "%d%b%Y"),
        ]
    ),
    st.sampled_from([" %H:%M:%S", "T%H:%M:%S", " %I:%M:%S %p", "_%H%M%S", ", %H.%M.%S"]),
)
def test_written_dates_are_read_back(moment, day_layout, clock_layout):
    moment = moment.replace(microsecond=0)
    written = [moment, datetime(2024, 5, 31)]
    assert moments(*(each.strftime(day_layout + clock_layout) for each in written)) == written


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("45292.75", datetime(2024, 1, 1, 18)),  # Excel's day 45292 is 1 January 2024
        ("45292,5", datetime(2024, 1, 1, 12)),
        ("3rd of Sept. 2024 at 3 p.m.", datetime(2024, 9, 3, 15)),
        ("May 3 2024 12:05 AM", datetime(2024, 5, 3, 0, 5)),
        ("2024-05-03 24:00", datetime(2024, 5, 4)),
        ("2024-05-03 9h30", datetime(2024, 5, 3, 9, 30)),
        ("20240503093000", datetime(2024, 5, 3, 9, 30)),
        ("03.05.2024", datetime(2024, 5, 3)),
        ("5/5/24", datetime(2024, 5, 5)),
        ("2024-05-03T10:00:00.5Z", datetime(2024, 5, 3, 10, 0, 0, 500_000, UTC)),
        ("2024-05-03 10:00 -0400", datetime(2024, 5, 3, 14, tzinfo=UTC)),
        ("2024-05-03 10:00 (UTC+2)", datetime(2024, 5, 3, 8, tzinfo=UTC)),
    ],
)
def test_other_forms_of_dates(text, expected):
    assert moments(text) == [expected]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["03/05/2024"], "2024-03-05 or 2024-05-03"),
        (["24-05-13"], "2013-05-24 or 2024-05-13"),
        (["13/05/2024", "05/14/2024"], 'on line 3 and "13/05/2024" on line 2'),
        *(
            ([text], "not a date")
            for text in ("2023-02-29", "May 2024", "2024", "3 May", "2024-05-03 25:00", "####")
        ),
    ],
)
def test_doubtful_dates_are_refused(cells, cause):
    with pytest.raises(ValueError, match=cause):
        moments(*cells)


@seeded
@given(st.lists(st.sampled_from([*"0139-/.:, TZ+", "2024", "12", "31", "May", "pm"]), max_size=12))
def test_any_text_gives_a_plausible_date_or_a_message_that_quotes(pieces):
    try:
        outcome = 1900 < moments("".join(pieces))[0].year <= 2200
    except (ValueError, UsageError) as error:
        outcome = '"' in str(error)
    assert outcome


@seeded
@given(
    st.integers(0, 180 * 3600),
    st.sampled_from("EW"),
    st.sampled_from(
        [
            "{sign}{decimal:.9E}",
            *("{sign}{decimal:.7f}", "{decimal:.7f}°{side}", "{side} {d} {minutes:.5f}"),
            *("{d}°{m:02}'{s}\"{side}", "{sign}{d}:{m}:{s}", "{d}º {minutes:.5f}\u2032 {side}"),
        ]
    ),
    st.sampled_from(".,"),
)
def test_written_positions_are_read_back(arc_s, side, layout, mark):
    parts = {"d": arc_s // 3600, "m": arc_s // 60 % 60, "s": arc_s % 60, "side": side}
    sign = "−" * (side == "W")
    text = layout.format(sign=sign, decimal=arc_s / 3600, minutes=arc_s % 3600 / 60, **parts)
    expected = arc_s / (-3600 if side == "W" else 3600)
    assert degrees(text.replace(".", mark), "longitude") == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "text", ["91", "25 60 N", "25 E", "-25 S", "2530.5N", "25.1, -80.2", "inf"]
)
def test_doubtful_latitudes_are_refused(text):
    with pytest.raises(ValueError, match="latitude"):
        degrees(text, "latitude")


def test_decibels_become_plain_decimals():
    texts = ("170", "176,50 dB", "−165.8", "1.7E+02", "nan", "6247.csv")
    assert list(map(decibels, texts)) == ["170", "176.5", "-165.8", "170", None, None]
