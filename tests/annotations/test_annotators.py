"""Several people's marks, and several copies of a table or a recording."""

import shutil
from dataclasses import replace

import pytest
import soundfile


@pytest.fixture(params=["one table", "a table each"])
def annotate(request, data):
    """Each argument is one annotator's rows of a.wav: a start, an end and perhaps a label."""
    data.audio("a.wav")

    def write(*people):
        rows = [
            [f"a.wav,{start},{end},{(*label, 'manatee')[0]}" for start, end, *label in by_person]
            for by_person in people
        ]
        if request.param == "one table":
            joined = [f"{row},person{n}" for n, by_person in enumerate(rows) for row in by_person]
            data.table(*joined, more=",annotator")
        else:
            for n, by_person in enumerate(rows):
                data.table(*by_person, name=f"person{n}.csv")

    return write


def test_boxes_around_one_call_are_one_call_however_generous(data, annotate):
    annotate([(2, 2.3), (6, 6.3)], [(1.7, 2.7), (6.2, 6.5), (8, 8.3)])
    assert [mark[:2] for mark in data.marks()["a.wav"]] == [(2, 2.3), (6, 6.3), (8, 8.3)]
    assert not data.read().doubts


def test_one_persons_overlapping_calls_stay_two(data, annotate):
    annotate([(2, 3), (2.2, 3.2), (5, 5.3), (5.4, 5.7)], [(2.05, 3.05), (2.25, 3.25), (5, 5.7)])
    assert [mark[0] for mark in data.marks()["a.wav"]] == [2, 2.2, 5, 5.4]


def test_of_three_boxes_the_middle_one_is_kept(data, annotate):
    annotate([(1.9, 2.3)], [(2, 2.4)], [(2.1, 2.5)])
    assert data.marks() == {"a.wav": [(2, 2.4, "manatee")]}


def test_a_label_needs_a_majority(data, annotate):
    annotate([(2, 3), (5, 6)], [(2, 3.1, "noise"), (5, 6, "noise")], [(5, 6)])
    assert data.marks() == {"a.wav": [(2, 3.1, "unsure"), (5, 6, "manatee")]}
    assert "disagree (1): a.wav at 2 s" in data.read().doubts[0]


def test_a_call_given_two_types_is_not_two_calls(data, annotate, study):
    annotate([(2, 3, "upsweep")], [(2, 3, "sine")])
    two = replace(study, labels=("upsweep", "sine"))
    assert data.marks(study=two) == {"a.wav": [(2, 3, "unsure")]}


def test_a_long_noise_does_not_dispute_a_call_within_it(data, annotate):
    annotate([(2, 3)], [(0, 9, "noise")])
    assert data.marks() == {"a.wav": [(0, 9, "other"), (2, 3, "manatee")]}


def test_a_yes_or_no_for_a_whole_file_goes_by_the_majority(data):
    data.audio("a.wav")
    data.text("labels.csv", "file,label,analyst\na.wav,yes,AB\na.wav,no,CD\na.wav,no,EF\n")
    assert data.marks() == {"a.wav": []}


def test_a_backup_of_a_table_is_no_second_vote(data):
    data.audio("a.wav")
    for name in ("a.ann.txt", "backup/a.ann.txt", "Copy of a.ann.txt"):
        data.text(name, "2\t3\tmanatee\n5\t6\tmanatee\n")
    data.text("a_annotator2.txt", "2\t3\tnoise\n")
    assert data.marks() == {"a.wav": [(2, 3, "unsure"), (5, 6, "manatee")]}


def test_a_backup_of_audio_and_labels_is_one_recording(data):
    data.audio("set/audio/a.wav", "set/audio/b.wav")
    data.table("a.wav,1,2,manatee", "b.wav,,,", name="set/labels.csv")
    shutil.copytree(data.path / "set", data.path / "backup")
    shutil.move(data.path / "backup", data.path / "set")
    data.table("a.wav,1.1,2,manatee", "a.wav,5,6,manatee", "b.wav,,,", name="set/labels.csv")
    marks = data.marks(["set"])
    assert marks == {"audio/a.wav": [(1.1, 2, "manatee"), (5, 6, "manatee")], "audio/b.wav": []}
    assert "backup/audio/a.wav = audio/a.wav" in data.notes(["set"])


def test_a_converted_or_cut_copy_is_the_recording_but_one_changed_sample_is_another(data):
    data.audio("noise/a.wav", duration_s=1000)
    samples, rate_hz = soundfile.read(data.path / "noise/a.wav", dtype="int16")
    soundfile.write(data.path / "noise/same.flac", samples, rate_hz)
    (data.path / "noise/cut").mkdir()
    (data.path / "noise/cut/a.wav").write_bytes((data.path / "noise/a.wav").read_bytes()[:9044])
    samples[10_000] += 1
    soundfile.write(data.path / "noise/other.wav", samples, rate_hz)
    assert list(data.marks()) == ["noise/a.wav", "noise/other.wav"]


def test_a_clip_that_lies_in_two_class_folders_teaches_neither(data):
    data.audio("manatee/a.wav", "noise/b.wav")
    shutil.copy(data.path / "manatee/a.wav", data.path / "noise")
    assert data.marks() == {"noise/a.wav": [(0, 10, "unsure")], "noise/b.wav": []}
