from datetime import date, time, timedelta

import pytest
from openpyxl import Workbook

HEADER = ("file", "start_s", "end_s", "label")
ROW = ("a.wav", 1.5, 2, "manatee")
CALL = {"a.wav": [(1.5, 2.0, "manatee")]}


@pytest.fixture
def save(data):
    data.audio("a.wav", duration_s=100)

    def save(name="labels.xlsx", hidden=(), **sheets):
        book = Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(data.path / name)

    return save


def test_the_sheet_with_labels_is_found_among_the_others(data, save):
    save(
        about=[["Listened to by the crew"], [1, 2, "x"]],
        old=[HEADER, ("a.wav", 5, 6, "manatee")],
        calls=[["Survey"], [], (None, *HEADER), (None, *ROW, "a remark\nin the margin")],
        hidden=["old"],
    )
    assert data.marks() == CALL


def test_two_sheets_of_labels_are_refused_unless_one_is_named_so(data, save):
    draft = [HEADER, ("a.wav", 5, 6, "manatee")]
    save(draft=draft, checked=[HEADER, ROW])
    assert '"draft", "checked"' in data.refusal()
    save(draft=draft, Labels=[HEADER, ROW])
    assert data.marks() == CALL


def test_cells_typed_as_times_and_durations_are_seconds(data, save):
    save(calls=[HEADER, ("a.wav", time(0, 1, 23, 500_000), timedelta(seconds=84.25), "manatee")])
    assert data.marks() == {"a.wav": [(83.5, 84.25, "manatee")]}


@pytest.mark.parametrize(
    ("cell", "cause"),
    [(time(0, 1), "hours and minutes"), (date(2024, 5, 1), "not a time"), ("#REF!", "#REF!")],
)
def test_times_that_the_spreadsheet_reinterpreted_are_refused_with_their_row(
    data, save, cell, cause
):
    save(calls=[[], HEADER, ("a.wav", cell, cell, "manatee")])
    assert cause in data.refusal()
    assert "line 3" in data.refusal()


def test_other_workbooks_beside_the_audio_are_passed_over(data, save):
    data.table("a.wav,1.5,2,manatee")
    save("labels.xlsx", stale=[HEADER, ("a.wav", 5, 6, "manatee")])
    save("budget.xlsx", costs=[(1, 2, "boat")])
    save("deployments.xlsx", sites=[("path", "site", "start", "end"), ("*", "A", 45000, 45001)])
    data.text("broken.xlsx", "PK")
    assert data.marks() == CALL
    assert "cannot be read as a workbook" in data.refusal(labels=["broken.xlsx"])
