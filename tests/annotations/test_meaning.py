import shutil
from dataclasses import replace

import pytest


@pytest.fixture(autouse=True)
def _one_recording(data):
    data.audio("a.wav")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (" MANATEE", "manatee"),
        ("Manatee call", "manatee"),
        ("Background noise", "other"),
        ("not_manatee", "other"),
        ("manatee?", "unsure"),
        ("possible manatee", "unsure"),
        ("Unsure", "unsure"),
    ],
)
def test_evident_words_need_no_map(data, theirs, ours):
    data.table(f"a.wav,1,2,{theirs}")
    assert data.marks() == {"a.wav": [(1, 2, ours)]}


def test_unknown_labels_stop_everything_until_they_are_mapped(data):
    labels = ["squeak", "squeak", "manatee_faint", "boat", "", "manatee?"]
    data.table(*(f"a.wav,{n},{n + 1},{label}" for n, label in enumerate(labels)))
    message = data.refusal()
    assert '"squeak" (2), "manatee_faint" (1), "boat" (1), no label (1)' in message
    assert '--map "squeak=manatee"' in message
    mapping = {"Squeak": "Manatee", "manatee*": "manatee", "": "unsure", "*": "other"}
    meanings = [label for _, _, label in data.marks(mapping=mapping)["a.wav"]]
    assert meanings == ["manatee"] * 3 + ["other", "unsure", "unsure"]
    assert '"boat" (1)' in data.notes(mapping=mapping)
    assert "never used (1): sqeak" in data.notes(mapping={"sqeak": "manatee", "*": "other"})
    assert 'no label "dugong"' in data.refusal(mapping={"squeak": "dugong"})


def test_selections_without_labels_are_calls_only_in_a_study_of_one_label(data, study):
    data.raven("a.txt", [], (1, 2))
    assert data.marks() == {"a.wav": [(1, 2, "manatee")]}
    two = replace(study, labels=("whistle", "click"))
    assert '--map "=whistle"' in data.refusal(study=two)
    assert data.marks(study=two, mapping={"": "click"}) == {"a.wav": [(1, 2, "click")]}


def test_reviewed_spans_limit_the_background(data):
    data.table("a.wav,0,3,reviewed", "a.wav,1,2,manatee", "a.wav,5,6,manatee", "a.wav,7,8,unsure")
    (found,) = data.read().recordings
    assert found.reviewed == ((0, 3), (5, 6))
    assert len(found.marks) == 3


def test_only_marks_leaves_the_rest_unknown(data):
    data.table("a.wav,0,1,manatee", "a.wav,4,8,noise", "a.wav,9,10,unsure")
    assert data.read().recordings[0].reviewed == ((0, 10),)
    assert data.read(only_marks=True).recordings[0].reviewed == ((0, 1.25), (4, 8))


def test_a_whole_file_is_labelled_by_no_times_or_by_all_of_them(data):
    data.audio("b.wav", "c.wav")
    data.table("a.wav,,,manatee", "b.wav,0.01,10.02,manatee", "c.wav,NA,NA,noise")
    whole = [(0, 10, "manatee~")]
    assert data.marks(only_marks=True) == {"a.wav": whole, "b.wav": whole, "c.wav": []}


@pytest.mark.parametrize(
    ("times", "cause"), [("1,4", "longer than"), ("9.5,11", "outside"), ("-1,1", "outside")]
)
def test_a_span_that_cannot_be_a_call_is_refused(data, times, cause):
    data.table(f"a.wav,{times},manatee")
    assert cause in data.refusal()
    assert "labels.csv, line 2" in data.refusal()


def test_a_call_that_hangs_a_little_over_the_end_is_cut_there(data):
    data.table("a.wav,9,10.5,manatee")
    assert data.marks()["a.wav"] == [(9, 10, "manatee")]


def test_labels_beyond_the_end_of_a_cut_file_are_dropped_with_a_note(data):
    path = data.path / "a.wav"
    path.write_bytes(path.read_bytes()[:1044])
    data.table("a.wav,1,2,manatee", "a.wav,8,9,manatee")
    assert data.marks() == {"a.wav": [(1, 2, "manatee")]}
    assert "damaged" in data.notes()


def test_a_call_in_two_tables_counts_once_but_overlapping_calls_do_not(data):
    data.table("a.wav,1,2,manatee", "a.wav,1.1,2.1,manatee", "a.wav,,,manatee")
    data.text("a.txt", "1.0004\t2.05\tmanatee\n5\t6\tmanatee\n")
    assert [start_s for start_s, _, _ in data.marks()["a.wav"]] == [1, 1.1, 5]


def test_only_labelled_channels_are_used(data):
    def channels(**options):
        return [(each.channel, len(each.marks)) for each in data.read(**options).recordings]

    data.audio("a.wav", channels=3)
    data.table("a.wav,1,2,manatee,3", "a.wav,1,2,manatee,2", more=",channel")
    assert channels() == [(2, 1), (3, 1)]
    assert channels(channel=3) == [(3, 1)]
    assert "no labelled channel 1" in data.refusal(channel=1)
    data.table("a.wav,1,2,manatee,4", more=",channel")
    assert "has only 3" in data.refusal()
    data.table("a.wav,1,2,manatee")
    assert (channels(), channels(channel=2)) == ([(1, 1)], [(2, 1)])


def test_groups_come_from_the_table_or_the_option_and_copies_join_them(data):
    def groups(**options):
        return [each.group for each in data.read(**options).recordings]

    data.audio("x/b.wav", "x/c.wav", "y/d.wav", "y/e.wav")
    data.table("a.wav,,,,bay", "b.wav", "c.wav", "d.wav", "e.wav", more=",group")
    assert groups() == ["bay", "x/b.wav", "x/c.wav", "y/d.wav", "y/e.wav"]
    assert groups(group_by="folder") == ["bay", "x", "x", "y", "y"]
    shutil.copy(data.path / "x/c.wav", data.path / "y/d.wav")
    assert groups(group_by="folder") == ["bay", "x", "x", "x"]
    assert "recording or folder" in data.refusal(group_by="site")


def test_class_folders_do_not_part_one_recorders_files(data):
    data.audio(
        "north/manatee/b.wav", "north/noise/c.wav", "manatee/south/d.wav", "noise/south/e.wav"
    )
    inputs = ["north", "manatee", "noise"]
    groups = {
        r.recording.path.stem: r.group for r in data.read(inputs, group_by="folder").recordings
    }
    assert groups == {"b": "north", "c": "north", "d": "south", "e": "south"}
