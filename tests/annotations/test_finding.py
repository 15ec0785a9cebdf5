import shutil

import pytest

from seapam import read_labels, simulate

AUDACITY, CALL = "1\t2\tmanatee\n", [(1, 2, "manatee")]
WHOLE = [(0, 10, "manatee~")]
DETECTIONS = (
    "file,channel,start_s,end_s,low_hz,high_hz,label,score,start_time\n"
    "a.wav,1,1,2,2000,8000,manatee,0.9,2024-01-01T00:00:01Z\n"
)


def test_a_simulation_is_read_from_its_folder_or_its_audio(tmp_path):
    ((name, calls),) = simulate("manatee", tmp_path, minutes=0.1).marks.items()
    for given in (tmp_path, tmp_path / "audio", tmp_path / "audio" / name):
        (found,) = read_labels("manatee", given).recordings
        starts_s = [call.start_s for call in calls]
        assert [mark.start_s for mark in found.marks] == pytest.approx(starts_s, abs=0.001)


@pytest.mark.parametrize(
    "name", ["rec1.txt", "rec1.wav.txt", "REC1.Table.1.selections.TXT", "labels/rec1_labels.txt"]
)
def test_a_table_labels_the_recording_that_it_is_named_after(data, name):
    data.audio("rec.wav", "rec1.wav", "rec10.wav")
    data.text(name, AUDACITY)
    assert data.marks() == {"rec1.wav": CALL}
    assert "no labels (2): rec.wav, rec10.wav" in data.notes()


@pytest.mark.parametrize("other", ["rec10", "rec1_2", "rec1_b", "rec1_north"])
def test_a_recording_does_not_claim_the_table_of_a_longer_name(data, other):
    data.audio("rec1.wav", f"{other}.wav")
    data.text(f"{other}.txt", AUDACITY)
    assert "No recording has usable labels" in data.refusal(["rec1.wav"])


def test_an_empty_table_or_row_means_reviewed_and_empty(data):
    data.audio("a.wav", "b.wav", "c.wav", "d.wav")
    data.text("a.txt", "start_s,end_s,label")
    data.raven("b.Table.1.selections.txt", ["Begin File"])
    data.table("c.wav,,,")
    data.text("d.accel.csv", "")
    found = data.read().recordings
    assert [(each.marks, each.reviewed) for each in found] == [((), ((0, 10),))] * 3


def test_a_table_of_0_bytes_is_named_and_is_not_background(data):
    data.audio("a.wav", "b.wav")
    data.text("a.txt", AUDACITY)
    data.text("b.Table.1.selections.txt", "")
    assert data.marks() == {"a.wav": CALL}
    [doubt] = data.read().doubts
    assert "0 bytes" in doubt
    assert "b.Table.1.selections.txt" in doubt
    assert "0 bytes" in data.refusal(["b.wav"], ["b.Table.1.selections.txt"])


def test_other_files_beside_the_audio_are_not_labels(data):
    data.audio("a.wav", "b.wav")
    data.text("a.txt", AUDACITY)
    data.text("README.txt", "Recorded in May.\n1. Calm sea\n")
    data.text("b.txt", "Gain : Medium\nSample rate : 48000\n")
    data.text("b.temp.csv", "unix time, degrees C\r\n1623296235, +11.8\r")
    data.text("curve.txt", "10\t170\n")
    data.text("deployments.csv", "path,site,start,end\nb.wav,bay,2024-01-01,2024-02-01\n")
    assert data.marks() == {"a.wav": CALL}


def test_real_recorders_write_no_labels(data, shared):
    assert "No recording has usable labels" in data.refusal([shared / "formats/soundtrap"])


def test_detections_are_labels_only_when_named_and_checked(data):
    data.audio("a.wav")
    data.text("detections.csv", DETECTIONS)
    data.text("results/run.json", "{}")
    data.table("a.wav,3,4,manatee", name="results/manatee/reviews.csv")
    assert "No recording has usable labels" in data.refusal()
    assert "No recording has usable labels" in data.refusal(checked_exports=True)
    assert "--checked-exports" in data.refusal(labels=["detections.csv"])
    assert data.marks(labels=["detections.csv"], checked_exports=True) == {"a.wav": CALL}


def test_a_name_that_two_recordings_have_needs_its_folder(data):
    data.audio("north/a.wav", "south/a.wav")
    data.table("a.wav,1,2,manatee")
    assert "north/a.wav, south/a.wav" in data.refusal()
    data.table("C:\\field\\south\\a.wav,1,2,manatee")
    assert data.marks() == {"south/a.wav": CALL}


@pytest.mark.parametrize(
    ("audio", "table"),
    [("{}/a.wav", "{}/a.txt"), ("{}/wav/a.wav", "{}/txt/a.txt"), ("wav/{}/a.wav", "txt/{}/a.txt")],
)
def test_each_site_keeps_its_own_tables(data, audio, table):
    data.audio(audio.format("north"), audio.format("south"))
    data.text(table.format("south"), AUDACITY)
    assert data.marks() == {audio.format("south"): CALL}


def test_labels_follow_a_copy_of_their_audio_but_not_a_namesake(data):
    data.audio("north/a.wav", "south/a.wav")
    (data.path / "copy").mkdir()
    shutil.copy(data.path / "north/a.wav", data.path / "copy")
    data.text("north/a.txt", AUDACITY)
    data.table("a.wav,1,2,manatee", name="north/labels.csv")
    data.table("north/a.wav,1,2,manatee")
    for table in ("north/a.txt", "north/labels.csv", "labels.csv"):
        assert data.marks(["copy"], [table]) == {"a.wav": CALL}
        assert "outside the inputs" in data.refusal(["south"], [table])


def test_a_renamed_recording_keeps_the_raven_table_renamed_with_it(data):
    data.audio("new.wav")
    data.raven("new.Table.1.selections.txt", ["Begin File"], (1, 2, "old.wav"))
    assert data.marks() == {"new.wav": CALL}


def test_missing_audio_is_refused(data):
    data.audio("a.wav", "b.wav")
    data.table("a.wav,1,2,manatee", "b.wav,1,2,manatee", "bb.wav,3,4,manatee")
    assert "bb.wav" in data.refusal()
    assert "line 4" in data.refusal()


def test_a_table_for_a_larger_data_set_serves_a_part_of_it(data):
    data.audio("set/test/a.wav", "set/train/b.wav", "copy/c.wav")
    data.table("a.wav,1,2,manatee", "b.wav,3,4,manatee", name="set/labels.csv")
    assert data.marks(["set/test"], ["set/labels.csv"]) == {"a.wav": CALL}
    assert "outside the inputs (1): b.wav" in data.notes(["set/test"], ["set/labels.csv"])
    data.table(*(f"{name}.wav,1,2,manatee" for name in "cde"))
    assert "larger data set (2)" in data.notes(["copy"], ["labels.csv"])


@pytest.mark.parametrize(
    ("calls", "rest"),
    [("manatee", "noise"), ("True vocalizations", "False_vocalization"), ("positive", "negative")],
)
def test_folders_named_after_classes_label_whole_files(data, calls, rest):
    data.audio(f"{calls}/may/a.wav", f"{rest}/b.wav")
    expected = {f"{calls}/may/a.wav": WHOLE, f"{rest}/b.wav": []}
    assert data.marks() == data.marks([calls, rest]) == expected
    assert data.marks([calls]) == {"may/a.wav": WHOLE}


def test_a_project_named_after_the_animal_is_not_a_class(data):
    data.audio("manatee/a.wav", "manatee/b.wav")
    assert "No recording has usable labels" in data.refusal(["manatee"])
    data.text("manatee/a.txt", AUDACITY)
    assert data.marks() == {"manatee/a.wav": CALL}


def test_an_unknown_folder_is_left_out_until_it_is_mapped(data):
    data.audio("manatee/a.wav", "boats/b.wav")
    assert data.marks() == {"manatee/a.wav": WHOLE}
    assert "boats" in data.notes()
    for mapping in ({"boats": "other"}, {"*": "other"}):
        assert data.marks(mapping=mapping)["boats/b.wav"] == []


def test_unreadable_and_slow_recordings_are_left_out_with_a_note(data):
    data.audio("noise/a.wav")
    data.audio("noise/slow.wav", rate_hz=50)
    data.text("noise/broken.wav", "not audio")
    assert list(data.marks()) == ["noise/a.wav"]
    assert "broken.wav" in data.notes()
    assert "slow.wav (50 Hz)" in data.notes()
