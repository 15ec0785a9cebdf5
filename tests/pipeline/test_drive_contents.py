"""What lies on a drive beside the recordings: pam's own outputs, links, pipes and devices."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

import seapam
from seapam.audio.files import find_recordings, open_recording

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
RECORDING = "reef/20240501_120000.wav"


def found(*inputs):
    return find_recordings(list(map(Path, inputs)), seapam.load_plugins().readers)


@pytest.fixture
def exported(pam, save, sea):
    """A project with a recording of two calls, its results, and their clips in `out`."""
    save(RECORDING, sea(4, [1, 2.5]))
    results = seapam.run("manatee", "reef")
    _, *clips = seapam.export(results, "clips", "out").files
    assert len(clips) == 2
    return clips


def test_exported_clips_are_not_recordings_and_the_summary_says_so(pam, exported):
    done = pam("run", "manatee", "--input", ".", "--output", "again")
    assert done.status == 0
    assert "2 files: clips that pam exported (out/manatee/manatee)" in done.out
    assert "clips that pam exported" in Path("again/report.html").read_text("utf-8")
    assert seapam.Results("again").calls("manatee").file.tolist() == [RECORDING] * 2


def test_clips_are_known_however_they_have_been_moved(exported):
    shutil.copytree("out/manatee", "reef/sent to Ana")
    Path("best").mkdir()
    shutil.copy(exported[0], "best")
    shutil.copy(exported[1], f"reef/Copy of {exported[1].stem} (2).wav")
    assert list(found(".").files) == [RECORDING]
    assert sum(found(".").passed_over.values()) == 6


def test_clips_that_are_given_as_the_input_are_read(exported, save, sea):
    shutil.copytree("out/manatee/manatee", "sorted/manatee")
    save("sorted/noise/boat.wav", sea(1))
    save("out/manatee/noise/boat.wav", sea(1))
    expected = {"out": 3, "out/manatee": 3, "out/manatee/manatee": 2, exported[0]: 1, "sorted": 3}
    assert {given: len(found(given).files) for given in expected} == expected
    assert len(found("reef", "out").files) == 4
    assert len(found("reef", "sorted/manatee").files) == 3
    labelled = seapam.read_labels("manatee", "sorted").recordings
    assert sum(any(mark.label == "manatee" for mark in each.marks) for each in labelled) == 2


def test_a_folder_with_only_an_export_under_it_says_how_to_use_the_clips(pam, exported):
    shutil.rmtree("reef")
    done = pam("inspect", "--input", ".", "--output", "seen")
    assert done.status == 2
    assert "clips that pam exported" in done.err
    assert "give that folder as the input" in done.err


def test_audio_in_a_results_folder_is_passed_over_unless_it_is_given(exported, save, sea):
    save("pam-results/examples/a.wav", sea(1))
    assert found(".").passed_over["audio in a results folder (pam-results/examples)"] == 1
    assert list(found("pam-results/examples").files) == ["a.wav"]


def test_look_alikes_from_other_programs_are_recordings(pam, save, sea):
    names = ["drive/a/b/buoy_ch1_12.500s.wav", "drive/a/b/c.wav"]
    for name in names:
        save(name, sea(1))
    Path("drive/a/run.json").write_text(json.dumps({"format_version": 2}))
    Path("drive/a/clips.csv").write_text("clip,species\n")
    assert len(found("drive").files) == 2
    assert not found("drive").passed_over


@posix_only
def test_dangling_links_and_pipes_named_as_audio_are_problems(pam, save, sea):
    save("drive/a.wav", sea(2, [1]))
    Path("drive/card2").symlink_to("../unplugged/card2")
    Path("drive/b.wav").symlink_to("gone.wav")
    Path("drive/loop.wav").symlink_to("loop.wav")
    Path("drive/null.wav").symlink_to(os.devnull)
    os.mkfifo("drive/live.wav")
    for command in (("inspect",), ("run", "manatee")):
        done = pam(*command, "--input", "drive")
        assert done.status == 3
        assert "link to ../unplugged/card2, which is not there" in done.out
    results = seapam.Results("pam-results")
    messages = results.recordings().set_index("file").message
    causes = {"b.wav": "gone.wav", "live.wav": "pipe", "loop.wav": "itself", "null.wav": "device"}
    for name, cause in causes.items():
        assert cause in messages[name]
    assert len(results.calls("manatee")) == 1


@posix_only
def test_what_cannot_hide_audio_is_named_and_is_no_problem(pam, save, sea):
    save("drive/a.wav", sea(1))
    Path("drive/loop").symlink_to("loop")
    Path("drive/up").symlink_to("..")
    Path("drive/.#notes").symlink_to("an editor's lock")
    Path("drive/north").mkdir()
    os.mkfifo("drive/north/run.json")
    save("drive/north/b.wav", sea(1, seed=1))
    with socket.socket(socket.AF_UNIX) as control:
        control.bind("drive/control")
    done = pam("inspect", "--input", "drive")
    assert done.status == 0
    for words in ("itself (loop)", "above it (up)", "pipe (north/run.json)", "socket (control)"):
        assert words in done.out


@posix_only
def test_pipes_are_never_opened(pam, save, sea):
    save("drive/5678.240501120000.wav", sea(1))
    for name in ("drive/5678.240501120000.log.xml", "drive/labels.csv", "live.wav"):
        os.mkfifo(name)
    [message] = seapam.inspect("drive").recordings().message
    assert "named pipe" in message
    with pytest.raises(seapam.UnreadableAudio, match="named pipe"):
        open_recording(Path("live.wav"), seapam.load_plugins().readers)
    with pytest.raises(seapam.UsageError, match="named pipe"):
        seapam.inspect("drive", deployments="drive/labels.csv")
    done = pam("evaluate", "manatee", "--input", "drive", "--output", "scores")
    assert "labels.csv" in done.out + done.err


@posix_only
def test_an_input_that_is_a_dangling_link_names_its_target(pam):
    Path("drive").symlink_to("unplugged")
    done = pam("run", "manatee", "--input", "drive")
    assert done.status == 2
    assert "link to unplugged" in done.err


@posix_only
def test_folders_may_be_nested_deeper_than_python_can_recurse(pam, save, sea):
    deep = save("drive/" + "d/" * 300 + "a.wav", sea(1))
    readers, limit = seapam.load_plugins().readers, sys.getrecursionlimit()
    sys.setrecursionlimit(250)
    try:
        assert list(find_recordings([Path("drive")], readers).files.values()) == [deep]
    finally:
        sys.setrecursionlimit(limit)
