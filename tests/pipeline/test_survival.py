"""Whatever breaks or dies on the way, the tables come out the same or name the cause."""

import errno
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import seapam
from seapam.models.detector import Detector
from seapam.pipeline import processes
from seapam.results import refreshing

pytestmark = pytest.mark.usefixtures("pam")
RUN = [sys.executable, "-m", "seapam_cli", "run", "manatee", "--input", "drive"]

# Stalls once a stage of the run is partly done, so that a kill is sure to land in that stage.
STALLING_RUN = """
import sys, time, seapam

def progress(step):
    if step.stage.startswith(sys.argv[1]) and step.done >= float(sys.argv[2]) * step.total:
        print("stalled", flush=True)
        time.sleep(60)

seapam.run("manatee", "drive", "killed", progress=progress)
"""

# Ends its process when it reads a file named for it: always, or until a marker exists.
DEADLY_READER = """
import os, pathlib, seapam
from seapam.tools.recordings import open_recording

def open_file(path):
    if path.stem not in ("always", "once"):
        raise seapam.UnreadableAudio("not mine")
    audio = open_recording(path, seapam.load_plugins().readers[:1])
    marker, read = path.with_suffix(".died"), audio.read

    def deadly(start, stop):
        is_analysis = stop - start > 10_000
        if is_analysis and (path.stem == "always" or not marker.exists()):
            marker.touch()
            os._exit(70)
        return read(start, stop)

    audio.read = deadly
    return audio

@seapam.hookimpl
def seapam_readers():
    return [seapam.Reader("deadly", (".wav",), open_file)]
"""


@pytest.fixture
def drive(save, sea):
    for n in range(4):
        samples = sea(130 if n == 0 else 9, [2, 5.5], 16_000, n, 2400)
        save(f"drive/{'ab'[n % 2]}/20240101T0{n}0000Z.wav", samples, 16_000)


@pytest.fixture
def deadly(install_plugin, monkeypatch, tmp_path):
    install_plugin("deadly", DEADLY_READER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))


def tables(folder):
    paths = [Path(folder, "recordings.csv"), *Path(folder, "manatee").glob("*.csv")]
    return {path.name: path.read_bytes() for path in paths}


@pytest.mark.parametrize("stage", ["Reading headers", "Listening"])
def test_a_run_that_is_killed_and_run_again_ends_with_the_same_tables(drive, stage):
    seapam.run("manatee", "drive", "whole", workers=1)
    for share in ("0.01", "0.95"):
        command = [sys.executable, "-c", STALLING_RUN, stage, share]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            assert run.stdout.readline() == "stalled\n"
            run.kill()
        assert run.returncode != 0
        assert not Path("killed/run.json").exists()
    seapam.run("manatee", "drive", "killed", workers=2)
    assert tables("killed") == tables("whole")


def test_a_file_that_crashes_the_process_is_named_and_left_out_next_time(drive, deadly, save, sea):
    save("drive/a/always.wav", sea(2))
    first, second = (subprocess.run(RUN, capture_output=True, text=True) for _ in range(2))
    assert (first.returncode, second.returncode) == (70, 3)
    assert "always.wav is unreadable: reading it crashes the decoder" in second.stdout
    assert len(seapam.Results("pam-results").detections("manatee")) == 8


def test_many_files_go_to_processes_which_give_the_same_tables_and_outlive_a_crash(
    pam, drive, deadly, save, sea, monkeypatch
):
    monkeypatch.setattr(processes, "WORTHWHILE_FILES", 4)
    save("drive/a/once.wav", sea(2, [1]))
    assert pam(*RUN[3:], "--output", "apart", "--workers", "2").status == 0
    assert Path("drive/a/once.died").exists()
    seapam.run("manatee", "drive", "here", workers=1)
    assert tables("apart") == tables("here")

    save("drive/a/always.wav", sea(2, [1], seed=9))
    result = pam(*RUN[3:], "--workers", "2")
    assert (result.status, "the process that analysed it died" in result.out) == (3, True)
    assert len(seapam.Results("pam-results").detections("manatee")) == 9


def test_unlike_files_in_one_batch_each_get_their_results(save, sea, monkeypatch):
    """The file that only one study can use is finished first, although it is not the first."""
    monkeypatch.setattr(processes, "WORTHWHILE_FILES", 3)
    for n, rate_hz in enumerate([48_000, 4000, 16_000]):
        save(f"drive/20240101T0{n}0000Z.wav", sea(2 + n, [n + 0.5], rate_hz, n), rate_hz)
    seapam.run("manatee,humpback", "drive", "apart", workers=2)
    seapam.run("manatee,humpback", "drive", "here", workers=1)
    assert tables("apart") == tables("here")
    assert b"sample_rate_too_low" in tables("apart")["effort.csv"]


def test_a_worker_whose_parent_dies_within_a_message_ends_without_a_word():
    command = [sys.executable, "-c", processes._PROGRAM]
    ended = subprocess.run(command, input=pickle.dumps(bytes(99))[:50], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(pam, drive, deadly, save, sea):
    from distributed import LocalCluster

    save("drive/a/once.wav", sea(2, [1]))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        result = pam(*RUN[3:], "--output", "cluster", "--scheduler", cluster.scheduler_address)
        assert result.status == 0
        assert Path("drive/a/once.died").exists()
        seapam.run("manatee", "drive", "here")
        assert tables("cluster") == tables("here")
        assert tables("here")["detections.csv"].count(b"manatee") == 9

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(seapam.Registry, "software", lambda _: {"numpy": "0.1"})
            result = pam(*RUN[3:], "--output", "other", "--scheduler", cluster.scheduler_address)
        assert (result.status, "same versions" in result.err) == (1, True)


def test_an_address_that_is_not_one_is_explained(pam, drive):
    result = pam(*RUN[3:], "--scheduler", "nonsense://127.0.0.1:1")
    assert (result.status, "No Dask scheduler" in result.err) == (1, True)


def test_a_chunk_whose_analysis_fails_is_no_effort_and_is_tried_again(pam, drive, monkeypatch):
    detect = Detector.detect

    def short_of_memory(self, block, *span):
        if block.duration_s > 100:
            raise MemoryError
        return detect(self, block, *span)

    with monkeypatch.context() as patch:
        patch.setattr(Detector, "detect", short_of_memory)
        result = pam(*RUN[3:])
    assert (result.status, "MemoryError" in result.out) == (3, True)
    assert seapam.Results("pam-results").totals("manatee").effort_s == 37
    assert seapam.run("manatee", "drive").totals("manatee").effort_s == 157


def test_a_full_disk_is_named_and_leaves_the_last_results(pam, drive, monkeypatch):
    seapam.run("manatee", "drive")
    before = tables("pam-results")

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(refreshing, "presence_rows", full)
    result = pam(*RUN[3:], "--threshold", "1")
    assert (result.status, "is full" in result.err) == (1, True)
    assert tables("pam-results") == before


def test_clipped_audio_is_analysed_and_said_to_be_clipped(save, sea):
    samples = sea(6, [1])
    samples[3 * 48_000 : 5 * 48_000] = np.sin(np.arange(2 * 48_000) / 30) * 1.5
    save("drive/clipped.wav", samples.clip(-1, 1))
    save("drive/loud.wav", samples, subtype="FLOAT")
    results = seapam.run("manatee", "drive")
    assert results.recordings().message.tolist() == ["2.00 s of it is clipped", ""]
    assert results.totals("manatee").effort_s == 12


def test_garbled_floating_point_is_damage_and_not_sound(save, sea):
    samples = sea(6, [1])
    samples[3 * 48_000 : 4 * 48_000 : 7] = 1e30
    save("drive/a.wav", samples, subtype="FLOAT")
    results = seapam.run("manatee", "drive")
    assert results.effort("manatee").status.tolist() == ["analysed", "unreadable", "analysed"]
    assert len(results.detections("manatee")) == 1
