"""A rerun redoes only what changed, never mixes settings, and loses nothing."""

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import seapam
from seapam.models.detector import Detector


@pytest.fixture
def blocks_analysed(monkeypatch, tmp_path, save, sea):
    monkeypatch.chdir(tmp_path)
    save("audio/a.wav", sea(3, [1]))
    save("audio/b.wav", sea(4, [1, 2]))
    durations_s, detect = [], Detector.detect

    def counting(self, block, *span):
        durations_s.append(block.duration_s)
        return detect(self, block, *span)

    monkeypatch.setattr(Detector, "detect", counting)
    return durations_s


def tables():
    return {path: path.read_bytes() for path in Path("pam-results").rglob("*.csv")}


def test_only_new_and_changed_files_are_analysed_again(blocks_analysed, save, sea):
    seapam.run("manatee", "audio")
    first = tables()
    seapam.run("manatee", "audio")
    assert (tables(), sorted(blocks_analysed)) == (first, [3, 4])

    save("audio/b.wav", sea(5))
    save("audio/c.wav", sea(6, [2]))
    results = seapam.run("manatee", "audio")
    assert sorted(blocks_analysed) == [3, 4, 5, 6]
    assert results.detections("manatee").file.tolist() == ["a.wav", "c.wav"]


def test_a_new_threshold_or_zone_applies_to_every_file_without_new_analysis(blocks_analysed):
    assert seapam.run("manatee", "audio", threshold=1).detections("manatee").empty
    assert (
        len(seapam.run("manatee", "audio", timezone="UTC", threshold=0.9).detections("manatee"))
        == 3
    )
    seapam.run("manatee", "audio", threshold=0.1)
    assert sorted(blocks_analysed) == [3, 4]
    reused = list(tables().values())
    shutil.rmtree("pam-results")
    seapam.run("manatee", "audio", threshold=0.1)
    assert sorted(tables().values()) == sorted(reused)


def test_another_input_or_mount_point_redoes_nothing(blocks_analysed, save, sea):
    seapam.run("manatee", "audio")
    seapam.run("manatee", ["audio", save("more/c.wav", sea(5)).parent])
    seapam.run("manatee", Path("audio").rename("moved"), "pam-results")
    assert sorted(blocks_analysed) == [3, 4, 5]
    assert [path.name for path in Path("pam-results/earlier").iterdir()] == ["1"]


def test_another_model_analyses_everything_again(blocks_analysed):
    seapam.run("manatee", "audio")
    shutil.copytree(seapam.load_plugins().study("manatee").starter, "model")
    settings = Path("model/model.json")
    settings.write_text(settings.read_text().replace('"chunks_before": 15', '"chunks_before": 14'))
    seapam.run("manatee", "audio", model="model")
    assert sorted(blocks_analysed) == [3, 3, 4, 4]


def test_a_stopped_run_leaves_the_old_results_and_keeps_its_work(blocks_analysed, save, sea):
    seapam.run("manatee", "audio")
    first = tables()
    save("audio/c.wav", sea(6, [2]))

    def interrupt(step):
        if step.is_audio and step.done == step.total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        seapam.run("manatee", "audio", progress=interrupt)
    assert tables() == first
    assert len(seapam.run("manatee", "audio").detections("manatee")) == 4
    assert sorted(blocks_analysed) == [3, 4, 6]


def test_results_for_other_recordings_are_set_aside_not_overwritten(blocks_analysed, save, sea):
    seapam.run("manatee", "audio")
    Path("pam-results/notes.txt").write_text("mine")
    assert seapam.run("manatee", save("other/a.wav", sea(2)).parent).detections("manatee").empty
    assert len(seapam.Results("pam-results/earlier/1").detections("manatee")) == 3
    assert Path("pam-results/notes.txt").read_text() == "mine"


def test_what_was_made_from_the_detections_never_outlives_them(blocks_analysed):
    seapam.run("manatee", "audio")
    Path("pam-results/manatee/individuals.csv").write_text("derived")
    seapam.run("manatee", "audio")
    assert Path("pam-results/manatee/individuals.csv").exists()
    seapam.run("manatee", "audio", threshold=1)
    assert not Path("pam-results/manatee/individuals.csv").exists()
    assert Path("pam-results/earlier/1/manatee/individuals.csv").read_text() == "derived"


def test_another_card_with_the_same_names_sizes_and_dates_is_another_recording(
    blocks_analysed, save, sea
):
    seapam.run("manatee", "audio")
    before = Path("audio/b.wav").stat()
    os.utime(save("audio/b.wav", sea(4, seed=5)), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert seapam.run("manatee", "audio").detections("manatee").file.tolist() == ["a.wav"]
    assert len(seapam.Results("pam-results/earlier/1").detections("manatee")) == 3


def test_a_table_held_open_elsewhere_leaves_the_old_results_whole(blocks_analysed, monkeypatch):
    seapam.run("manatee", "audio")
    first, replace = tables(), Path.replace

    def as_on_windows(source, target):
        if "recordings.csv" in (source.name, target.name):
            raise PermissionError
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(seapam.PamError, match="close it"):
        seapam.run("manatee", "audio/a.wav")
    assert tables() == first


def test_a_damaged_cache_costs_only_time(blocks_analysed):
    seapam.run("manatee", "audio")
    first = tables()
    Path("pam-results/.cache/memo.sqlite").write_bytes(b"rubbish" * 999)
    seapam.run("manatee", "audio")
    assert tables() == first


def test_a_users_own_table_is_not_overwritten(blocks_analysed):
    Path("audio/recordings.csv").write_text("mine")
    with pytest.raises(seapam.UsageError, match="not from this command"):
        seapam.run("manatee", "audio", "audio")
    assert Path("audio/recordings.csv").read_text() == "mine"


def test_two_runs_cannot_share_a_folder(blocks_analysed):
    seapam.run("manatee", "audio")
    with FileLock("pam-results/.cache/lock"), pytest.raises(seapam.PamError, match="Another run"):
        seapam.run("manatee", "audio")
