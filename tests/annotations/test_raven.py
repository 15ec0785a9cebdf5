"""The sequence is a file of 4 s, one of 10 s and one of 6 s, each at 100 samples a second."""

from datetime import datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

NAMES = ("20240501_235950.wav", "20240502_000000.wav", "20240502_000100.wav")
A, B, C = NAMES
STARTS_S, DURATIONS_S = (0, 4, 14), (4, 10, 6)
SAMPLES = ["Beg File Samp (samples)", "End File Samp (samples)"]
LAYOUTS = [
    ["Begin File", "File Offset (s)"],
    ["Begin Path", "End Path", "File Offset (s)"],
    ["Begin File", "End File", *SAMPLES],
    ["Begin Path", *SAMPLES],
    ["Begin File", "Beg File Samp (samples)", "Begin Sample (samples)"],
    ["Begin File", "Begin Clock Time"],
    ["Begin File", "Begin Date Time"],
    ["Begin Date", "Begin Clock Time"],
]


@pytest.fixture(autouse=True)
def _sequence(data):
    for name, duration_s in zip(NAMES, DURATIONS_S, strict=True):
        data.audio(name, duration_s=duration_s)


def measured(columns, begin_s, end_s, rate_hz=100):
    """A row, with what Raven measures of a selection that has these times in the sequence."""
    first, last = (sum(start_s <= at_s for start_s in STARTS_S) - 1 for at_s in (begin_s, end_s))
    offset_s = begin_s - STARTS_S[first]
    clock = datetime.strptime(NAMES[first], "%Y%m%d_%H%M%S.wav") + timedelta(seconds=offset_s)
    cells = {
        "Begin File": NAMES[first],
        "End File": NAMES[last],
        "Begin Path": f"E:\\old\\{NAMES[first]}",
        "End Path": f"E:\\old\\{NAMES[last]}",
        "File Offset (s)": f"{offset_s:.4f}",
        "Beg File Samp (samples)": round(offset_s * rate_hz),
        "End File Samp (samples)": round((end_s - STARTS_S[last]) * rate_hz),
        "Begin Sample (samples)": round(begin_s * rate_hz),
        "Begin Clock Time": f"{clock:%H:%M:%S.%f}"[:-2],
        "Begin Date": f"{clock.year}/{clock.month}/{clock.day}",
        "Begin Date Time": f"{clock:%Y/%m/%d %H:%M:%S.%f}"[:-2],
    }
    return begin_s, end_s, *(cells[column] for column in columns)


def call(start_s, end_s):
    return start_s, end_s, "manatee"


@pytest.mark.parametrize("columns", LAYOUTS, ids=", ".join)
def test_marks_that_are_all_in_a_later_file_land_there(data, columns):
    data.raven("site.selections.txt", columns, measured(columns, 7, 7.3))
    assert data.marks() == {B: [call(3, 3.3)]}
    assert not data.read().doubts


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    columns=st.sampled_from(LAYOUTS),
    places=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 34)), min_size=1, unique=True),
)
def test_every_layout_places_rows_in_any_order(data, columns, places):
    begins_s = [STARTS_S[file] + tenths / 10 for file, tenths in places]
    rows = [measured(columns, begin_s, begin_s + 0.5) for begin_s in begins_s]
    data.raven("site.selections.txt", columns, *rows)
    expected = {}
    for file, tenths in sorted(places):
        expected.setdefault(NAMES[file], []).append(call(tenths / 10, (tenths + 5) / 10))
    assert data.marks() == expected


@pytest.mark.parametrize("rate_hz", [48_000, 44_100, 2530])
@pytest.mark.parametrize("columns", LAYOUTS[2:5], ids=", ".join)
def test_samples_are_counted_at_the_rate_that_the_audio_had_then(data, columns, rate_hz):
    (data.path / B).unlink()
    data.audio(B.replace(".wav", ".flac"))
    data.raven("site.selections.txt", columns, measured(columns, 12, 12.5, rate_hz))
    assert data.marks() == {B.replace(".wav", ".flac"): [call(8, 8.5)]}


@pytest.mark.parametrize("columns", LAYOUTS[1:3], ids=", ".join)
def test_a_call_across_two_files_counts_once_and_its_rest_is_not_background(data, columns):
    data.raven("site.selections.txt", columns, measured(columns, 3.8, 4.6))
    assert data.marks() == {A: [(3.8, 4, "unsure")], B: [call(0, 0.6)]}


def test_a_reviewed_span_covers_every_file_that_it_crosses(data):
    columns = LAYOUTS[2]
    rows = [(*measured(columns, 1, 16), "reviewed"), (*measured(columns, 2, 2.5), "manatee")]
    data.raven("site.selections.txt", [*columns, "Annotation"], *rows)
    reviewed = [each.reviewed for each in data.read().recordings]
    assert reviewed == [((1, 4),), ((0, 10),), ((0, 2),)]


def test_with_only_begin_file_the_lengths_of_the_files_place_the_marks(data):
    data.raven("site.selections.txt", ["Begin File"], (1, 1.5, A), (15, 15.5, C))
    assert data.marks() == {A: [call(1, 1.5)], C: [call(1, 1.5)]}
    assert "File Offset" in data.read().doubts[0]


def test_times_that_fit_two_sequences_are_refused_unless_the_tables_name_tells(data):
    data.raven("site.selections.txt", ["Begin File"], (7, 7.5, B))
    assert "File Offset" in data.refusal()
    for first, start_s in ((A, 3), (B, 7)):
        data.raven(name := f"{first}.Table.1.selections.txt", ["Begin File"], (7, 7.5, B))
        assert data.marks(labels=[name]) == {B: [call(start_s, start_s + 0.5)]}


def test_joined_tables_whose_times_cannot_be_a_sequence_count_from_each_file(data):
    data.raven("site.selections.txt", ["Begin File"], (2, 2.5, A), (1, 1.5, B))
    assert data.marks() == {A: [call(2, 2.5)], B: [call(1, 1.5)]}


@pytest.mark.parametrize("columns", [[], SAMPLES, SAMPLES[:1], ["File Offset (s)"]], ids=str)
def test_a_later_file_that_is_not_named_is_not_guessed(data, columns):
    data.raven(f"{A}.Table.1.selections.txt", columns, measured(columns, 7, 7.3))
    assert "Begin File" in data.refusal()


def test_a_missing_later_file_does_not_give_its_marks_to_the_first(data):
    (data.path / B).unlink()
    data.raven(f"{A}.Table.1.selections.txt", LAYOUTS[2], measured(LAYOUTS[2], 5, 5.3))
    assert B in data.refusal()


def test_a_selection_is_one_mark_on_each_channel_whichever_view_has_its_label(data):
    data.audio("two.wav", channels=2)
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tSpecies\n"
    rows = "1\tWaveform 1\t{0}\t1\t2\t{1}\n1\tSpectrogram 1\t{0}\t1\t2\tmanatee\n"
    data.text("two.txt", header + rows.format(1, "") + rows.format(2, ""))
    found = [(r.channel, [mark.label for mark in r.marks]) for r in data.read().recordings]
    assert found == [(1, ["manatee"]), (2, ["manatee"])]
    data.text("two.txt", header + rows.format(1, "noise"))
    assert "one label in all its views" in data.refusal()
