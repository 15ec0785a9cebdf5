"""Marks are (start, end, label) here, and a weak label ends in ~."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from seapam import LabelOptions, UsageError, read_labels

CALL = [(1.5, 2.0, "manatee")]
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    ("pattern", "selections", "column"),
    [
        ("raven/67674121*", 773, None),
        ("raven/EmptyExample*", 0, None),
        ("raven/MSD-0003*", 10, None),
        ("raven/Samana*", 39, "Prediction/Comments"),
        ("raven/raven_with*", 1, None),
        ("audacity/405*", 61, None),
        ("audacity/spinetail.txt", 18, None),
    ],
)
def test_real_tables_give_all_their_selections(data, shared, study, pattern, selections, column):
    data.audio("67674121.181018013806.wav", duration_s=1800)
    marks = data.marks(
        labels=list((shared / "formats").glob(pattern)),
        study=replace(study, longest_call_s=60),
        mapping={"*": "manatee"},
        column=column,
    )
    assert [len(in_file) for in_file in marks.values()] == [selections]


def test_a_real_sequence_is_shared_among_its_files(data, shared):
    data.audio(*(f"Phae.long{n}.wav" for n in (1, 2, 3, 4)), duration_s=4)
    marks = data.marks(labels=list(shared.glob("formats/raven/multi-file*")))
    assert [len(in_file) for in_file in marks.values()] == [3, 2, 3, 3]
    assert marks["Phae.long2.wav"][0][0] < 1


def test_a_real_table_finds_its_recording_despite_a_prefix(shared, study):
    found = read_labels(study, shared / "formats/amar", None, LabelOptions(None, {"FS": "manatee"}))
    assert [len(each.marks) for each in found.recordings] == [14]
    assert "names differ" in found.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "file;start_s;end_s;label\r\na.wav;1,5;2;manatee\r\n",
        "\ufeffsep=;\nFile;Start (s);End (s);Species\na.wav;1.5;2;Manatee\n;;;\n",
        "Survey of 2024\n\nfilename\tonset\toffset\tclass\n\nA.WAV\t1.5\t2\t manatee \n",
        "path, start, duration, label\nD:\\field\\a.wav, 0:01.5, 0.5, MANATEE",
        '"","file","start_time","end_time","annotation"\r"1","a","00:00:01.5","2","manatee"\r',
        "start_s,end_s\n1.5,2\nstart_s,end_s\n# checked twice\n",
        'file,start_s,end_s,label,notes\na.flac,"1,5",2,manatee,"two\nlines"\n',
        "1,500000\t2,000000\tmanatee\n\\\t2000,0\t8000,0\n",
        "1.5\t2\n",
        "file,start_s,end_s,label\n,s,s,\na.wav,1.5,2,manatee\n",
        "file;start;end;low;label\n-;[s];(hh:mm:ss);Hz;-\na.wav;1.5;2;2000;manatee\n",
        'file\t"start\n(s)"\tend\tlabel\tnotes\na.wav\t1.5\t2\tmanatee\t"two\nlines"\n',
        "file,start_s,end_s,label,,\na.wav,1.5,2,manatee,,a remark in the margin\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data, content):
    data.audio("a.wav")
    data.text("a.csv", content)
    assert data.marks() == {"a.wav": CALL}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,start_s,end_s,label\na.wav,1,5,2,0,manatee", "line 2: there are 6 cells"),
        ("file,start_s,end_s,label\n\na.wav,soon,2,manatee", 'line 3: "soon" is not a time'),
        ("file,start_s,end_s,label\na.wav,1,inf,manatee", '"inf" is not a time'),
        ("file,start_s,end_s,label\na.wav,1,,manatee", "end is missing"),
        ("file,start_s,end_s,label\na.wav,3,2,manatee", "before the start"),
        ("file,start_s,end_s,label\na.wav,1,2,manatee\n,3,4,manatee", "line 3: No file"),
        ('file,start_s,end_s,label\na.wav,"1,234","1,235",manatee', "decimals or thousands"),
        ('file,start_s,end_s,label\na.wav,1,2,"manatee\na.wav,3,4,manatee', "quotation"),
        ("file;start_s;end_s;label\na.wav;1,5;1.700;manatee", "one decimal mark"),
        ("file,start,end,label\n,ms,ms,\na.wav,1,2,manatee", 'line 2: "ms" is not a time'),
        ("file,start_ms,end_ms,label\na.wav,1,2,manatee", "no start and end in seconds"),
        ("file,offset,duration,label\na.wav,1,2,manatee", "no start and end in seconds"),
        ("file,inicio,fin,label\na.wav,1,2,manatee\na.wav,3,4,manatee", "has no times"),
        ("start,end,label,Label\n1,2,manatee,noise", "two columns"),
        ("start,end,label,channel\n1,2,manatee,0", "count from 1"),
        ("first_ms\tlast_ms\twhat\n1\t2\tmanatee", "needs a header"),
        ("1,2,manatee", "needs a header"),
        ("NaN\t2\tmanatee\n3\t4\tmanatee\n5\t6\tmanatee", "NaN"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(data, content, cause):
    data.audio("a.wav")
    data.text("a.csv", content)
    assert cause in data.refusal()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_the_encodings_that_excel_saves_keep_their_accents(data, encoding):
    data.audio("Baía.wav")
    data.text("README.txt", "Bahía", encoding)
    data.text("calls.txt", "file\tstart\tend\tlabel\r\nBaía.wav\t1.5\t2\tmanatí\r\n", encoding)
    assert data.marks(mapping={"manatí": "manatee"}) == {"Baía.wav": CALL}


def test_bytes_that_are_not_text_are_refused_in_a_table_but_not_beside_it(data):
    data.audio("a.wav")
    data.text("dump.txt", "\0\1\2")
    data.text("a.txt", "1.5\t2\tmanatee\n")
    assert data.marks() == {"a.wav": CALL}
    data.text("a.txt", "1.5\t2\tmanatee\n", "utf-32-le")
    assert "UTF-8" in data.refusal(labels=["a.txt"])


def test_accents_survive_where_the_head_of_a_long_table_ends_inside_one(data):
    data.audio("a.wav")
    for pad in ("", " "):
        data.text("a.csv", f"start,end,Espécie,notes{pad}\n1.5,2,manatee,{'é' * 40_000}")
        assert data.marks(column="espécie") == {"a.wav": CALL}


def test_a_quotation_mark_in_a_raven_comment_swallows_no_rows(data):
    data.audio("a.wav")
    data.raven("a.txt", ["Species", "Notes"], (1, 2, "manatee", '"odd'), (3, 4, "manatee", '5"'))
    assert len(data.marks()["a.wav"]) == 2


def test_raven_times_in_a_sequence_count_from_each_file(data):
    data.audio("a.wav", "b.wav", "c.wav")
    rows = [(9.5, 10.5, "E:\\old\\a.wav", 9.5), (11.5, 12, "E:\\old\\b.wav", 1.5)]
    data.raven("a.Table.1.selections.txt", ["Begin Path", "File Offset (s)"], *rows)
    assert data.marks() == {"a.wav": [(9.5, 10, "manatee")], "b.wav": [(0, 0.5, "unsure"), *CALL]}
    data.raven("a.Table.1.selections.txt", ["Begin Path"], *(row[:3] for row in rows))
    assert data.marks() == {"a.wav": [(9.5, 10, "manatee")], "b.wav": [(0, 0.5, "unsure"), *CALL]}
    data.raven("a.Table.1.selections.txt", ["File Offset (s)"], (11.5, 12, 1.5))
    assert "Begin File" in data.refusal()


def test_the_label_column_is_asked_for_when_it_is_not_evident(data):
    data.audio("a.wav")
    data.raven("a.txt", ["Peak Freq (Hz)", "Who", "Verdict"], (1.5, 2, 3000, "JS", "manatee"))
    assert 'one of: "Who", "Verdict"' in data.refusal()
    assert "Verdict" in data.refusal(column="Verdikt")
    assert data.marks(column="verdict") == {"a.wav": CALL}
    data.raven("a.txt", ["Species", "Annotation"], (1.5, 2, "manatee", "noise"))
    assert "--label-column" in data.refusal()


def test_a_table_without_the_wanted_column_is_not_passed_over(data):
    data.audio("a.wav")
    data.table("a.wav,1,2,manatee", name="may.csv")
    assert 'no column "verdict"' in data.refusal(column="verdict")


@pytest.mark.parametrize("start", ["1,234.5", "1.234,5", "1\xa0234,5"])
def test_thousands_are_read_where_the_decimals_make_them_plain(data, start):
    data.audio("a.wav", duration_s=1300)
    data.text("a.csv", f"start;end\n{start};1235")
    assert data.marks() == {"a.wav": [(1234.5, 1235, "manatee")]}


def test_a_point_is_the_middle_of_a_short_call(data):
    data.audio("a.wav")
    data.text("a.txt", "5\t5\tmanatee\n")
    assert data.marks() == {"a.wav": [(4.8, 5.2, "manatee")]}


@in_one_folder
@given(
    spans_ms=st.sets(
        st.tuples(st.integers(0, 190_000), st.integers(1, 2000)), min_size=1, max_size=6
    ),
    layout=st.sampled_from(["audacity", "raven", ",", ";", "\t"]),
    has_commas=st.booleans(),
    has_minutes=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_written_times_are_read_back(data, spans_ms, layout, has_commas, has_minutes, ending):
    def spelled(ms):
        text = f"{ms // 60_000}:{ms % 60_000 / 1000:06.3f}" if has_minutes else str(ms / 1000)
        return text.replace(".", ",") if has_commas and layout != "," else text

    data.audio("a.wav", duration_s=200)
    rows = [(spelled(start), spelled(start + length), "manatee") for start, length in spans_ms]
    if layout == "raven":
        data.raven("a.txt", ["Species"], *rows)
    else:
        header = [] if layout == "audacity" else [("start", "end", "label")]
        data.text("a.txt", ending.join(map((layout if header else "\t").join, header + rows)))
    expected = sorted((start / 1000, (start + ms) / 1000, "manatee") for start, ms in spans_ms)
    assert data.marks() == {"a.wav": expected}


CELLS = st.sampled_from(
    ["a.wav", "1", "1.5", "-1", "11", "1e99", "", '"', "manatee", "?", "/", "."]
)


@in_one_folder
@given(st.lists(st.lists(CELLS | st.text(max_size=2), min_size=3, max_size=5), max_size=2))
def test_any_cells_give_marks_inside_the_recording_or_a_message(data, rows):
    data.audio("a.wav")
    data.table(*map(",".join, rows), "a.wav,1,2,manatee", more=",channel")
    try:
        marks = data.marks(mapping={"*": "other"})
    except UsageError:
        return
    assert all(0 <= start_s < end_s <= 10 for start_s, end_s, _ in marks["a.wav"])
