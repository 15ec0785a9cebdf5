"""A date that is unlikely is named with its likely cause, and an ordinary one is not."""

from pathlib import Path

import pytest


def test_a_reset_clock_is_named_by_the_run_the_table_and_the_report(pam, record):
    for name in ("20230501_000000", "20230501_010000", "20000101_000012", "20000103_010012"):
        record(name)
    result = pam("run", "manatee", "--input", "drive", "--timezone", "UTC")
    assert result.status == 0
    assert "probably reset to 2000-01-01" in result.out
    assert "probably reset to 2000-01-01" in Path("pam-results/report.html").read_text("utf-8")
    rows = Path("pam-results/recordings.csv").read_text().splitlines()[1:]
    assert ["reset" in row for row in rows] == [True, True, False, False]


UNLIKELY = {
    "day first": ([f"{day}0524_120000" for day in range(11, 15)], "--time-pattern %d%m%y_%H%M%S"),
    "day first over a month's end": (["a_310524-120000", "a_010624-120000"], "%d%m%y-%H%M%S"),
    "month first": ([f"050{day}24_120000" for day in range(1, 5)], "--time-pattern %m%d%y_%H%M%S"),
    "future": (["20240501_120000", "20490501_120000"], "in the future, from 2049-05-01"),
    "never set": (["20240501_120000", "19700101_000012"], "dated 1970"),
    "reset alone": (["19800101_000012"], "reset to 1980-01-01"),
    "reset west of Greenwich": (["19991231_190012", "20240501_120000"], "reset to 2000-01-01"),
    "reset to the maker's year": (["20150101_000012", "20190501_120000"], "reset to 2015-01-01"),
    "first files lost": (["20000217_030000", "20240501_120000"], "24 years before"),
}


@pytest.mark.parametrize(("names", "cause"), UNLIKELY.values(), ids=UNLIKELY)
def test_the_likely_cause_is_named_once(names, cause, record, survey):
    for name in names:
        record(name, seconds=0.1)
    found = survey(timezone="UTC")
    assert [cause in doubt for doubt in found.doubts] == [True]
    assert any(found.messages)


@pytest.mark.parametrize(
    "names",
    [
        [f"2405{day}_120000" for day in range(11, 15)],
        ["231230_120000", "231231_120000", "240101_120000"],
        ["230601_120000", "240501_120000"],
        ["19991101_120000", "20000101_000000"],
        ["20230101_000000", "20240601_000000"],
        ["7000.230524120000", "7000.240524120000"],
    ],
)
def test_ordinary_dates_give_no_warning(names, record, survey):
    for name in names:
        record(name, seconds=0.1)
    assert survey(timezone="UTC").doubts == []


def test_following_the_advice_ends_the_warning(record, sheet, survey):
    for name in ("a/110524_120000", "a/120524_120000", "b/20000101_000012"):
        record(name)
    assert len(survey().doubts) == 2
    pattern = "%d%m%y_%H%M%S"
    found = survey(time_pattern=pattern, exclude=sheet("file", "b"))
    assert (found.starts[0], found.doubts) == ("2024-05-11T12:00:00", [])
    period = sheet("path,start,end", "b,1999-12-01,2000-02-01")
    assert survey(time_pattern=pattern, deployments=period).doubts == []
