import shutil
from datetime import date, datetime

import numpy as np
import openpyxl
import pytest

import seapam_bowhead
from seapam import Review
from seapam_bowhead.seasons.calendar import Panel
from seapam_bowhead.seasons.hours import Season, date_of

# One recording of 10 s in each of these hours of November 2022, with this many calls.
CALLS = {(1, 0): 6, (1, 1): 1, (1, 2): 0, (2, 0): 2, (2, 1): 0, (4, 0): 0, (5, 13): 5}
HOURLY = "2022-11-01 00:00,1\n2022-11-01 01:00,0\n2022-11-01 02:00,1\n2022-11-02 01:00,0\n"


def name(day, hour, site="north"):
    return f"{site}/202211{day:02}T{hour:02}0000Z.wav"


@pytest.fixture(scope="module")
def made(tmp_path_factory, results_with):
    folder, rng = tmp_path_factory.mktemp("season"), np.random.default_rng(0)
    files = {
        name(*when): (rng.normal(0, 0.01, 40_000), [(s, s + 0.5) for s in range(calls)])
        for when, calls in CALLS.items()
    }
    (folder / "out.csv").write_text("start,end\n2022-11-04T00:00Z,2022-11-05T00:00Z\n")
    return results_with(folder, files, exclude=folder / "out.csv")


@pytest.fixture
def results(made, tmp_path):
    return shutil.copytree(made, tmp_path / "results")


@pytest.fixture
def compare(pam, results, tmp_path, table, undrawn):
    """Gives the other detector's answer in each hour in which both listened."""

    def run(text, *options, file="other.csv"):
        if text:
            (tmp_path / file).write_text(text)
        done = pam("bowhead", "presence", results, "--compare", file, *options)
        if not done.status:
            rows = table(results / "bowhead/seasons/agreement_hours.csv")
            done.hours = {row["start_time"][8:13]: row["other"] == "present" for row in rows}
        return done

    return run


def test_in_python_a_day_without_effort_is_missing_and_not_zero(results, undrawn):
    days = seapam_bowhead.presence(results).days()
    assert days.date.dt.day.tolist() == [1, 2, 3, 4, 5]
    assert days.hours_possible_few.isna().tolist() == [False, False, True, True, False]


def test_days_tell_weak_evidence_from_strong_and_silence_from_no_effort(pam, results, table):
    assert pam("bowhead", "presence", results).status == 0
    folder = results / "bowhead/seasons"
    kinds = "listened", "excluded", "detected", "possible_many", "possible_few"
    assert [[row[f"hours_{kind}"] for kind in kinds] for row in table(folder / "days.csv")] == [
        ["3", "0", "0", "1", "1"],
        ["2", "0", "0", "0", "1"],
        ["0", "0", "", "", ""],
        ["0", "1", "", "", ""],
        ["1", "0", "0", "1", "0"],
    ]
    [totals] = table(folder / "totals.csv")
    assert [totals[f"hours_{kind}"] for kind in kinds] == ["6", "1", "0", "2", "2"]
    assert [totals[f"days_{kind}"] for kind in kinds[2:]] == ["0", "2", "1"]
    assert (folder / "presence.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "presence.pdf").read_bytes().startswith(b"%PDF")


def test_the_least_number_of_calls_can_be_stated(pam, results, table, undrawn):
    pam("bowhead", "presence", results, "--min-calls", 6)
    [totals] = table(results / "bowhead/seasons/totals.csv")
    assert (totals["hours_possible_many"], totals["many"]) == ("1", "6 or more calls")


def test_many_calls_are_more_than_ten_false_alarms_an_hour_give():
    from scipy.stats import poisson

    from seapam_bowhead.seasons.hours import many_calls

    for effort_s in (600, 1800, 3600):
        assert many_calls(effort_s) == poisson.isf(1e-3, effort_s / 360) + 1


def test_hours_follow_a_persons_verdicts(pam, results, table, undrawn):
    with Review(results, "bowhead") as review:
        for call in review.queue("all"):
            if call.file == name(2, 0):
                review.confirm(call)
            elif call.file == name(1, 1):
                review.reject(call)
    pam("bowhead", "presence", results)
    [totals] = table(results / "bowhead/seasons/totals.csv")
    hours = [totals[f"hours_{kind}"] for kind in ("detected", "possible_many", "possible_few")]
    assert hours == ["1", "2", "0"]


@pytest.mark.parametrize("own", ["presence.csv", "detections.csv"])
def test_a_run_agrees_with_its_own_tables(compare, own):
    hours = compare("", file=f"results/bowhead/{own}").hours
    assert hours == {f"{d:02}T{h:02}": n > 0 for (d, h), n in CALLS.items() if d != 4}


def test_the_figure_shows_the_bars_and_breaks_the_ice_at_a_missing_day(pam, results, undrawn):
    ice = results.parent / "ice.csv"
    ice.write_text(
        "date;concentration_percent;edge_distance_km\n01.11.2022;90;-7,5\n03.11.2022;0;12\n"
    )
    assert pam("bowhead", "presence", results, "--ice", ice).status == 0
    bars, edge, concentration = undrawn[0].axes
    heights = {patch.get_label(): patch.get_data().values.tolist() for patch in bars.patches}
    assert heights["Possibly detected: 4 or more calls"] == [1, 0, 0, 0, 1]
    assert heights["No data"] == pytest.approx([1, 2 / 3, 0, 0, 1 / 3])
    np.testing.assert_equal(edge.lines[0].get_ydata()[:3], [-7.5, np.nan, 12])
    np.testing.assert_equal(concentration.lines[0].get_ydata()[:3], [90, np.nan, 0])


def test_ice_of_another_year_or_site_is_refused(pam, results):
    ice = results.parent / "ice.csv"
    ice.write_text("date,concentration_percent,edge_distance_km\n2020-11-01,90,-7\n")
    assert "no day from 2022-11-01" in pam("bowhead", "presence", results, "--ice", ice).err
    assert "no site south" in pam("bowhead", "presence", results, "--ice", f"south={ice}").err


def test_years_are_cut_in_july_and_their_months_aligned():
    first = (date(2019, 9, 1) - date(1970, 1, 1)).days
    season = Season("north", True, first, np.full((1000, 24), 2), "")
    panels = Panel.aligned(Panel.of(season))
    starts = [date_of(panel.days[0]) for panel in panels]
    assert starts == [date(2019, 7, 1), date(2020, 7, 1), date(2021, 7, 1)]


def test_agreement_counts_only_hours_in_which_both_listened(compare, results, table):
    compare(f"Time (UTC),Bowhead\n{HOURLY}2022-11-02 00:00,NA\n2022-11-03 00:00,1\n")
    rows = table(results / "bowhead/seasons/agreement.csv")
    cells = "both", "pam_only", "other_only", "neither", "kappa"
    assert [[float(row[cell]) for cell in cells] for row in rows] == [
        [0, 0, 2, 2, 0],
        [1, 0, 1, 2, 0.5],
        [1, 1, 1, 1, 0],
    ]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"datetime,presence\n{HOURLY}", ("--compare-timezone", "UTC")),
        (
            "Date (dd/mm/yyyy);Hour;Calls\n01/11/2022;1;12\n01/11/2022;2;0\n01/11/2022;3;1\n"
            "02/11/2022;2;0\n",
            ("--compare-timezone", "UTC+1"),
        ),
        (
            "year,month,day,hour (UTC),present\n2022,11,1,0,yes\n2022,11,1,1,no\n2022,11,1,2,yes\n"
            "2022,11,2,1,no\n",
            (),
        ),
        (
            "file,label\n20221101T000000Z.wav,bowhead\n20221101T010000Z.wav,noise\n"
            "20221101T020000Z.wav,Bowhead\n20221102T010000Z.wav,seal\n",
            (),
        ),
        (
            "site,start_time,result\nNorth,2022-11-01T00:00Z,DETECTED\n"
            "north,2022-11-01T01:00Z,NOT_DETECTED\nnorth,2022-11-01T02:00Z,DETECTED\n"
            "north,2022-11-02T00:00Z,NOT_AVAILABLE\nnorth,2022-11-02T01:00Z,NOT_DETECTED\n"
            "south,2022-11-02T01:00Z,DETECTED\n",
            (),
        ),
    ],
)
def test_tables_of_hours_or_files_are_read_alike(compare, text, options):
    hours = {"01T00": True, "01T01": False, "01T02": True, "02T01": False}
    assert compare(text, *options).hours == hours


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            "UTC,species\n2022-11-01 01:00:03.5,Bm\n2022-11-02 00:00:04,Eb\n",
            ("--compare-label", "bm"),
        ),
        (
            "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n"
            "1\t13\t14\t20221101T010000Z.wav\t3\tbowhead\n"
            "2\t34\t35\t20221102T000000Z.wav\t4\tseal\n",
            (),
        ),
        (
            "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tBeg File Samp (samples)"
            "\tEnd File Samp (samples)\tSpecies\n"
            "1\t3603\t3604\t20221101T010000Z.wav\t144000\t192000\tbowhead\n"
            "2\t9004\t9005\t20221102T000000Z.wav\t192000\t240000\tseal\n",
            (),
        ),
    ],
)
def test_a_list_of_calls_listens_from_its_first_day_to_its_last(compare, text, options):
    done = compare(text, *options)
    assert done.hours == dict.fromkeys(["01T00", "01T02", "02T00", "02T01"], False) | {
        "01T01": True
    }
    assert "2022-11-01 to 2022-11-02" in done.out


def test_raven_tables_named_after_recordings_cover_only_those(compare, tmp_path):
    (tmp_path / "raven").mkdir()
    for hour, rows in ((0, "1\t2\t3\n"), (2, "")):
        path = tmp_path / f"raven/20221101T{hour:02}0000Z.Table.1.selections.txt"
        path.write_text(f"Selection\tBegin Time (s)\tEnd Time (s)\n{rows}")
    assert compare("", file="raven").hours == {"01T00": True, "01T02": False}


def test_a_workbook_keeps_its_midnights(compare, tmp_path):
    book = openpyxl.Workbook()
    for row in (("Time (UTC)", "Presence"), *((datetime(2022, 11, 1, h), 1 - h) for h in (0, 1))):
        book.active.append(row)
    book.save(tmp_path / "other.xlsx")
    assert compare("", file="other.xlsx").hours == {"01T00": True, "01T01": False}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"time,presence\n{HOURLY}", "--compare-timezone"),
        (f"time (UTC),LFDCS\n{HOURLY}", 'column "LFDCS"'),
        ("time (UTC),presence\n2022-11-01 00:00,0.7\n", '"0.7"'),
        ("time (UTC),presence\n2022-11-01 00:00,1\n2022-11-01 01:00,\n", "Write 0"),
        ("date (UTC),presence\n2022-11-01,1\n2022-11-02,0\n", "no hours"),
        ("date,hour (UTC),presence\n2022-11-01,24,1\n", "0 to 23"),
        ("time (UTC),presence\n01/11/2022 00:00,1\n", "may be"),
        ("time (UTC),presence\n2021-11-01 00:00,1\n", "no hour in which both"),
        ("time (UTC),species\n2022-11-01 00:00:01,Bm\n", "--compare-label"),
        ("depth,salinity\n1,2\n", "needs the columns"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(compare, text, cause):
    done = compare(text)
    assert (done.status, cause in done.err) == (2, True), done.err


def test_a_rerun_drops_stale_files_and_keeps_edited_ones(pam, compare, results):
    compare(f"time (UTC),presence\n{HOURLY}")
    folder = results / "bowhead/seasons"
    (folder / "totals.csv").write_text("my sums")
    (folder / "mine.txt").write_text("my notes")
    pam("bowhead", "presence", results)
    assert not list(folder.glob("agreement*"))
    assert (results / "earlier/1/bowhead/seasons/totals.csv").read_text() == "my sums"
    assert (folder / "mine.txt").exists()
