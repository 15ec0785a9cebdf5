"""Deployments and exclusions, as spreadsheets save them."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from pathlib import Path
from unicodedata import normalize

import pytest
from openpyxl import Workbook, load_workbook

from seapam import UsageError
from seapam.deployments import path_patterns as patterns
from seapam.deployments.calibrations import CalibrationEntry
from seapam.deployments.exclusions import Exclusion, read_exclusions
from seapam.deployments.table import Deployment, read_deployments
from seapam.tools.recordings import Calibration

START, END = datetime(2024, 5, 3, 10, 30), datetime(2024, 6, 1)
BAY = (
    "north",
    "Baía",
    -12.5,
    -38.75,
    timezone(timedelta(hours=-3)),
    (CalibrationEntry(0, "", Calibration(176.5)),),
    START,
    END,
)


@pytest.fixture
def save(tmp_path):
    def save(content, encoding="utf-8"):
        if isinstance(content, str):
            (tmp_path / "table.csv").write_bytes(content.encode(encoding))
            return tmp_path / "table.csv"
        book = Workbook()
        for title, rows in content.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return save


@pytest.fixture
def sites(save, tmp_path):
    """The sites of a recording under the input folder `drive`, given rows of path and site."""

    def sites(rows, name):
        table = read_deployments(save("\n".join(["path,site,start,end", *rows])))
        return [row.site for row in table.matching(name, tmp_path / "trip/drive" / name)]

    return sites


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("line", "content"),
    [
        (
            2,
            "path,site,latitude,longitude,timezone,calibration_db,start,end\n"
            "north,Baía,-12.5,-38.75,-3,176.5,2024-05-03T10:30,2024-05-31",
        ),
        (
            5,
            "sep=;\r\nSite;all;;\r\n;;;\r\nFolder;Station;Lat;Lon;Time zone;Cal (dB);Deployed;"
            "Recovered;Altitude\r\n"
            "north;Baía;12,5 S;38,75 W;UTC-3;176,5;3/5/24 10:30;31/5/24;NA\r\n",
        ),
        (
            3,
            'Path\tSite ID\tSite name\t"Latitude\n(°S)"\tLon_W\tUTC offset\tCalibration\tStart time'
            '\tStart date\tEnd date\tEnd time\nnorth\t7\tBaía\t"12°30\'00"""\t38 45\t-03:00\t176.5'
            "\t10:30 AM\tMay 3, 2024\t31-May-24\t",
        ),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(save, line, content, encoding):
    assert read_deployments(save(content, encoding)).rows == (Deployment(line, *BAY),)


def test_one_workbook_holds_both_tables_in_typed_cells(save):
    header = ["Folder", "Site", "Lat", "Long", "TZ", "Calibration", "Deployment date"]
    header += ["Deployment time", "Recovery date", "Recovery time"]
    row = [*BAY[:4], -3, 176.5, START.date(), START.time(), END.date(), time(0)]
    noise = [("site", "start", "end"), ("Baía", START, START + timedelta(hours=1))]
    book = save({"Read me": [["Site"]], "Deployments": [[], header, row], "Exclusions": noise})
    assert read_deployments(book).rows == (Deployment(3, *BAY),)
    assert read_exclusions(book) == [Exclusion(2, "Baía", "", *noise[1][1:])]


def test_a_merged_cell_speaks_for_all_its_rows(save):
    path = save({"a": [("site", "path"), ("North", "card1"), (None, "card2")]})
    book = load_workbook(path)
    book["a"].merge_cells("A2:A3")
    book.save(path)
    assert [row.site for row in read_deployments(path).rows] == ["North", "North"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [((START, END), "2024-05-31 23:59:59"), ((date(2024, 3, 5), "31/05/2024"), "swapped")],
)
def test_dates_that_a_workbook_has_made_doubtful_are_refused(save, row, cause):
    with pytest.raises(UsageError, match=f"line 2: .*{cause}"):
        read_deployments(save({"a": [("path", "start", "end"), ("*", *row)]}))


@pytest.mark.parametrize(
    ("headings", "cells", "start"),
    [
        ("start_utc", "2024-05-03 10:30", START.replace(tzinfo=UTC)),
        ("Start (UTC-3)", "2024-05-03 07:30", START.replace(tzinfo=UTC)),
        ("Start date,Start time (GMT)", "2024-05-03,1030", START.replace(tzinfo=UTC)),
        (
            "Start (local),Start (UTC)",
            "2024-05-03 7:30,2024-05-03 10:30",
            START.replace(tzinfo=UTC),
        ),
        ("Start (America/Bahia)", "2024-05-03 07:30", START.replace(tzinfo=UTC)),
        ("Start (Date/Time)", "2024-05-03 10:30", START),
        ("Start (local time)", "2024-05-03 10:30", START),
        ("Start (mm/dd/yyyy hh:mm)", "05/03/2024 10:30", START),
        ("Start (dd/mm/yyyy)", "03/05/2024 10:30", START),
        ("Date in,Time in", "45415,0.4375", START),
        ("DATE DEPLOYED,DEPLOYED BY", "2024-05-03 10:30,AB", START),
    ],
)
def test_a_heading_can_give_the_zone_and_the_order(save, headings, cells, start):
    assert read_deployments(save(f"path,{headings}\n*,{cells}")).rows[0].start == start


def test_a_curve_is_named_from_the_tables_folder(save, tmp_path):
    (tmp_path / "curves").mkdir()
    (tmp_path / "curves/6247.csv").write_text("10,170\n1000,171")
    table = read_deployments(save("path,calibration_db\na,curves\\6247.csv\nb,n/a"))
    texts = [[entry.calibration.text for entry in row.calibration_entries] for row in table.rows]
    assert texts == [[str(tmp_path / "curves/6247.csv")], []]


def test_sites_that_differ_only_in_case_are_one(save):
    table = read_deployments(save(f"path,site\na,Baía\nb,{normalize('NFD', 'BAÍA')}"))
    assert {row.site for row in table.rows} == {"Baía"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("carpeta,sitio\na,b", "no header"),
        ("site,lat,lon\nA,1,2", "line 1: There is no path"),
        ("path,sitio\na,b", "Only the path"),
        ("path,site", "no rows"),
        ("path,site\n,A", "line 2: The path is empty"),
        ("path,site,timezon\na,A,2", '"timezon" looks like timezone'),
        ("path,site,Lattitude,lon\na,A,1,2", "looks like latitude"),
        ("path,site,Start of survey\na,A,2024-05-03", "looks like start"),
        ("path,start date,strat time\na,2024-05-03,10:30", "looks like start_time"),
        ("path,start date,Start time (ship's clock)\na,2024-05-03,10:30", "looks like start_time"),
        ("path,lat deg,lat min,lon\na,1,30,2", "part of a position"),
        ("path,deployed,recording start\na,2024-05-03,2024-05-02", "could both be start"),
        ("path,Start (EST)\na,2024-05-03", "line 1: .*abbreviation"),
        ("path,lat,lon\na,12,5,38,7", "line 2: there are 5 cells"),
        ("path,lat,lon\na,12,", "line 2: Half of the position"),
        ("path,timezone\n\na,CST", "line 3: .*CST"),
        ("path,calibration\na,high", "line 2: .*no file"),
        ("path,start\na,03/05/2024", 'line 2: "03/05/2024" may be'),
        ("path,start time\na,10:30", "has no date"),
        ("path,start,end\na,2024-05-03,2024-05-01", "not after the start"),
        ("path,site,start,end\na,A,,2024-05-03\nA/,B,2024-05-03,", "lines 2 and 3: .*site"),
    ],
)
def test_doubtful_deployments_are_refused_with_their_cause(save, content, cause):
    with pytest.raises(UsageError, match=f"table.csv.*{cause}"):
        read_deployments(save(content))


def test_a_file_past_the_limit_is_refused_by_its_size(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(101_000_000)
    with pytest.raises(UsageError, match="limit for such a table is 100 MB"):
        read_deployments(tmp_path / "big.csv")


NAME = "Baía [1]/site1/6741.240503.wav"


@pytest.mark.parametrize(
    "cell",
    [
        *(".", "*", "./", "**", "*.WAV", "6741*", "6741.240503", NAME, "Baía [1]", "baía [1]/*"),
        *(".\\BAÍA [1]\\Site1\\", normalize("NFD", "Baía [1]"), "drive", "drive/Baía [1]", "site1"),
        *("trip/drive/Baía [1]", "{top}/trip/drive/Baía [1]/", "trip/../trip", "*/site?"),
        *("Baía [1]/*.wav", "**/site1/*.wav", "Baía [1]/**/6741*", "*[1]"),
    ],
)
def test_a_path_matches_as_people_type_it(sites, tmp_path, cell):
    assert sites([f"{cell.format(top=tmp_path)},A"], NAME) == ["A"]


@pytest.mark.parametrize(
    "cell", ["site", "site10", "Baía 1", "6741", "6742*", "*.flac", "/site1", "dr*", "other/site1"]
)
def test_a_path_does_not_match_its_lookalikes(sites, cell):
    assert sites([f"{cell},A"], NAME) == []


def test_a_folder_at_the_top_of_the_input_is_not_its_namesake_further_down(sites, tmp_path):
    (tmp_path / "trip/drive/site1").mkdir(parents=True)
    assert sites(["site1,A"], "site1/a.wav") == ["A"]
    assert sites(["site1,A"], "2023/site1/a.wav") == []


def test_the_most_specific_path_wins():
    def closest(cells):
        index = patterns.PathPatterns(cells, Path("/tables"))
        return index.closest("a/b/6741.1.wav", Path("/drive/a/b/6741.1.wav"))

    ladder = ["*", "*.wav", "drive", "a", "a/b*", "a/b", "a/b/*.wav", "a/b/67*", "a/b/6741*"]
    ladder.append("6741.1.wav")
    for count, cell in enumerate(ladder, 1):
        assert closest(ladder[:count]) == {cell}


def test_equally_specific_paths_must_agree_or_take_turns(sites):
    assert sites(["a,A", "6741*,A"], "a/6741.wav") == ["A", "A"]
    assert sites(["a,A,,2024-05-02", "6741*,B,2024-05-03"], "a/6741.wav") == ["A", "B"]
    with pytest.raises(UsageError, match=r"lines 2 and 3.*a/6741\.wav.*site"):
        sites(["a,A", "6741*,B"], "a/6741.wav")


def test_a_recording_is_tried_against_few_of_many_patterns(save, tmp_path, monkeypatch):
    tried, match = [], patterns.fnmatchcase
    monkeypatch.setattr(patterns, "fnmatchcase", lambda *both: tried.append(both) or match(*both))
    table = read_deployments(
        save("path,site\n" + "".join(f"*{n}_*,{n}\n" for n in range(1000, 2000)))
    )
    assert [row.site for row in table.matching("st1500_a.wav", tmp_path / "st1500_a.wav")] == [
        "1500"
    ]
    assert len(tried) < 10


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "Site;start_time;end_time;Reason\nA;03.05.2024 10:30;31.05.2024;ice",
            Exclusion(2, "A", "", START, END, reason="ice"),
        ),
        (
            "date,from,to\n2024-05-03,10:30,11:00",
            Exclusion(2, start=START, end=datetime(2024, 5, 3, 11)),
        ),
        (
            "start,end\n2024-05-03T10:30Z,11:00",
            Exclusion(2, "", "", START.replace(tzinfo=UTC), datetime(2024, 5, 3, 11, tzinfo=UTC)),
        ),
        ("site,date\nA,2024-05-31", Exclusion(2, "A", "", datetime(2024, 5, 31), END)),
        ("site,start,end\nA,2024-05-03 10:30,", Exclusion(2, "A", "", START)),
        (
            "start,end,timezone\n2024-05-03 12:30,,+2",
            Exclusion(2, start=START.replace(tzinfo=UTC)),
        ),
        (
            "file,start_s,end_s,label\na.wav,0,1:30,boat",
            Exclusion(2, "", "a.wav", None, None, 0, 90, "boat"),
        ),
        ("folder;file;start;end\nn;a.wav;1,5;20", Exclusion(2, "", "n/a.wav", None, None, 1.5, 20)),
        (
            "file,channel,start_s,end_s,start_time\na.wav,1,1,2,2024-05-03T10:30Z",
            Exclusion(2, "", "a.wav", None, None, 1, 2),
        ),
        ("file\na.wav\n", Exclusion(2, file="a.wav")),
    ],
)
def test_an_exclusion_is_a_period_or_seconds_or_a_file(save, content, expected):
    assert read_exclusions(save(content)) == [expected]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("site,start,end\nA,,", "line 2: The row names no time and no file"),
        ("site,start\nA,2024-05-03", "lack a start or an end"),
        ("file,start_ms,end_ms\na.wav,1,2", "start"),
        ("file,inicio,fin\na.wav,1,2", '"inicio" is not known'),
        ("recorder,start,end\n6741,2024-05-03,2024-05-04", '"recorder" is not known'),
        ("start_s,end_s\n1,2", "need a file"),
        ("file,start_s,end_s\na.wav,2,1", "not a span"),
        ("file,start,end\na.wav,45415,45416", "seconds or a date"),
        ("date,start,end\n2024-05-03,23:00,01:00", "passes midnight"),
        ("file,start,end,start_s,end_s\na.wav,2024-05-03,2024-05-04,1,2", "both"),
        ("Selection\tBegin Time (s)\tEnd Time (s)\tFile\n1\t1\t2\ta.wav", "Raven"),
    ],
)
def test_doubtful_exclusions_are_refused_with_their_cause(save, content, cause):
    with pytest.raises(UsageError, match=f"table.csv.*{cause}"):
        read_exclusions(save(content))


def test_every_exclusion_that_names_a_recording_covers_it(save, tmp_path):
    cells = ("", "site1", "site10", "SITE1\\A.wav", "b*")
    rows = read_exclusions(save("file,start,end\n" + "".join(f"{c},2024-05-03,\n" for c in cells)))
    for name, expected in (("site1/a.wav", [2, 3, 5]), ("site10/b.wav", [2, 4, 6])):
        assert [row.line for row in rows if row.covers(name, tmp_path / name)] == expected
