"""A results folder keeps the options of its drive, and one study's rerun spares the others."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import seapam

RUN = ("run", "manatee", "--input", "drive")
TEN, ELEVEN = "drive/bay/20240101_100000.wav", "drive/bay/20240101_110000.wav"


@pytest.fixture(autouse=True)
def drive(pam, save, sea):
    save(TEN, sea(6, [1, 4]))
    save(ELEVEN, sea(4, [2], seed=1))
    Path("out.csv").write_text("file,start_s,end_s\nbay/20240101_100000.wav,0,3\n")
    Path("sites.csv").write_text("path,site\nbay,Lagoon\n")


def custom_model(name="model", threshold=0.5, chunks=14):
    shutil.copytree(seapam.load_plugins().study("manatee").starter, name, dirs_exist_ok=True)
    settings = json.loads(Path(name, "model.json").read_bytes())
    settings["threshold"], settings["featuriser"]["settings"]["chunks_before"] = threshold, chunks
    Path(name, "model.json").write_text(json.dumps(settings))
    return name


def files(study="*", folder="pam-results"):
    return {path.name: path.read_bytes() for path in Path(folder).glob(f"{study}/*.csv")}


def manatee(folder="pam-results"):
    return seapam.Results(folder).settings["studies"]["manatee"]


def test_a_later_run_keeps_every_option_and_says_so(pam):
    options = {"--exclude": "out.csv", "--deployments": "sites.csv", "--timezone": "UTC-5"}
    options |= {"--calibration": 175, "--model": custom_model(), "--threshold": 0.8, "--channel": 1}
    options |= {"--time-pattern": "%Y%m%d_%H%M%S"}
    assert "Kept" not in pam(*RUN, *(word for pair in options.items() for word in pair)).out
    first = files()
    again = pam(*RUN)
    assert (again.status, files()) == (0, first)
    assert all(option in again.out for option in options)
    assert ("Changed" in again.out, Path("pam-results/earlier").exists()) == (False, False)
    assert f"{Path('model').absolute()} (" in again.out


def test_new_cards_at_a_new_mount_point_get_the_same_options(save, sea):
    seapam.run("manatee", "drive", timezone="UTC-5", exclude="out.csv")
    save("drive/bay/20240101_120000.wav", sea(3, [1], seed=2))
    calls = seapam.run("manatee", Path("drive").rename("mounted")).calls("manatee")
    assert calls.start_time.dt.hour.tolist() == [15, 16, 17]


@pytest.mark.parametrize("folder", ["other", "drive"])
def test_another_drive_inherits_nothing_even_at_the_same_path(pam, save, sea, folder):
    pam(*RUN, "--timezone", "UTC-5", "--threshold", 1, "--exclude", "out.csv")
    shutil.rmtree("drive")
    save(f"{folder}/bay/20240101_100000.wav", sea(6, [1], seed=7))
    result = pam("run", "manatee", "--input", folder)
    assert ("no option was kept" in result.out, "Kept" in result.out) == (True, False)
    [start] = seapam.Results("pam-results").calls("manatee").start_time
    assert (start.hour, start.tzinfo) == (10, None)
    assert manatee("pam-results/earlier/1")["threshold"] == 1


def test_an_option_given_anew_or_forgotten_is_named_as_changed(pam):
    pam(*RUN, "--timezone", "UTC-5", "--exclude", "out.csv", "--threshold", 0.8)
    result = pam(*RUN, "--timezone", "UTC", "--forget", "exclude")
    assert "--timezone UTC (was UTC-5)" in result.out
    assert "no --exclude (was " in result.out
    assert (len(seapam.Results("pam-results").calls("manatee")), manatee()["threshold"]) == (3, 0.8)
    assert "Kept" not in pam(*RUN, "--forget", "all").out
    assert files() == files(folder=seapam.run("manatee", "drive", "fresh").folder)
    assert "timezone" in pam(*RUN, "--forget", "zone").err


def test_a_new_model_brings_its_own_threshold_and_the_same_one_does_not(pam):
    starters = seapam.run("manatee", "drive").settings["studies"]["manatee"]["threshold"]
    pam(*RUN, "--threshold", 0.99)
    pam(*RUN, "--model", custom_model())
    assert manatee()["threshold"] == 0.5
    pam(*RUN, "--threshold", 0.7)
    pam(*RUN, "--model", "model")
    assert manatee()["threshold"] == 0.7
    custom_model(threshold=0.6, chunks=13)  # trained again, into the same folder
    assert "another model in the same place" in pam(*RUN).out
    assert manatee()["threshold"] == 0.6
    assert "the starter (" in pam(*RUN, "--model", "starter").out
    assert manatee()["threshold"] == starters


@pytest.mark.parametrize(("option", "path"), [("model", "model"), ("exclude", "out.csv")])
def test_what_is_remembered_and_gone_stops_the_run(pam, option, path):
    custom_model()
    pam(*RUN, f"--{option}", path)
    first = files()
    Path(path).rename("elsewhere")
    result = pam(*RUN)
    assert (result.status, "remembers" in result.err, "--forget" in result.err) == (2, True, True)
    assert files() == first


def test_an_edited_table_is_read_again_also_when_the_project_has_moved(pam, monkeypatch, tmp_path):
    pam(*RUN, "--exclude", "out.csv")
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy")))
    (tmp_path / "out.csv").unlink()
    Path("out.csv").write_text("file\nbay/20240101_100000.wav\n")
    assert "the content of the exclude table" in pam(*RUN).out
    assert len(seapam.Results("pam-results").calls("manatee")) == 1


def test_redoing_one_study_leaves_the_others_alone(pam, save, sea):
    pam("run", "manatee,humpback", "--input", "drive")
    Path("pam-results/manatee/individuals.csv").write_text("a count")
    humpback = files("humpback")
    save("drive/bay/20240101_120000.wav", sea(3, [1], seed=2))
    result = pam(*RUN, "--threshold", 0.99)
    assert (files("humpback"), "individuals.csv" in files("manatee")) == (humpback, False)
    assert "must be made again: individuals.csv" in result.out
    assert "humpback study has not been run on 1 newer recording" in result.out
    assert "Humpback" in Path("pam-results/report.html").read_text(encoding="utf-8")
    earlier = seapam.Results("pam-results/earlier/1")
    assert (earlier.studies, len(earlier.calls("manatee"))) == (["manatee"], 3)


@pytest.mark.parametrize("change", [{"timezone": "UTC+2"}, {"exclude": "out.csv"}])
def test_other_studies_follow_a_change_to_the_drive_with_their_own_options(change):
    seapam.run("manatee", "drive", threshold=0.8, channel=1)
    seapam.run("humpback", "drive", **change)
    fresh = seapam.run("manatee", "drive", "fresh", threshold=0.8, **change).folder
    assert files("manatee") == files("manatee", fresh)
    assert len(seapam.Results("pam-results/earlier/1").calls("manatee")) == 3


def test_a_study_that_cannot_follow_is_moved_aside_whole():
    seapam.run("manatee", "drive", model=custom_model())
    shutil.rmtree("model")
    results = seapam.run("humpback", "drive", timezone="UTC")
    assert (results.studies, "not a model folder" in repr(results)) == (["humpback"], True)
    assert len(seapam.Results("pam-results/earlier/1").calls("manatee")) == 3
    with pytest.raises(seapam.UsageError, match="remembers that model"):
        seapam.run("manatee", "drive")


def test_a_silent_file_does_not_make_two_drives_one(pam, save, sea):
    save("drive/dead.wav", np.zeros(48_000))
    pam(*RUN, "--timezone", "UTC-5")
    shutil.rmtree("drive/bay")
    save(TEN, sea(2, seed=7))
    assert "no option was kept" in pam(*RUN).out


def test_an_inspection_beside_a_run_goes_by_its_options():
    seapam.run("manatee", "drive", deployments="sites.csv")
    assert seapam.inspect("drive").sites().site.tolist() == ["Lagoon"]


@pytest.mark.parametrize("stage", ["Reading headers", "Listening for manatee"])
def test_a_drive_that_is_unplugged_during_a_rerun_replaces_nothing(save, sea, stage):
    seapam.run("manatee", "drive")
    first = files()
    save(ELEVEN, sea(4, [2], seed=1), format="WAVEX")  # so that it is read again

    def unplug(step):
        if step.stage == stage and Path("drive").exists():
            Path("drive").rename("unplugged")

    with pytest.raises(seapam.PamError, match="unplugged"):
        seapam.run("manatee", "drive", progress=unplug, workers=1)
    assert (files(), Path("pam-results/earlier").exists()) == (first, False)


def test_a_run_that_can_read_nothing_replaces_nothing(pam):
    pam(*RUN)
    first = files()
    for path in (TEN, ELEVEN):
        Path(path).write_bytes(bytes(500))
    result = pam(*RUN)
    assert (result.status, "No recording could be read" in result.err, files()) == (1, True, first)


def test_the_results_of_a_file_that_has_gone_bad_are_kept(pam):
    pam(*RUN, "--timezone", "UTC")
    Path(ELEVEN).write_bytes(bytes(500))
    result = pam(*RUN)
    assert (result.status, "--timezone UTC" in result.out) == (3, True)
    assert len(seapam.Results("pam-results/earlier/1").calls("manatee")) == 3


@pytest.mark.parametrize("content", [b'{"format_version": 2, "comp', b"", b"[]", None])
@pytest.mark.parametrize("has_cache", [True, False])
def test_a_damaged_run_file_loses_no_verdict(pam, content, has_cache):
    pam(*RUN, "--timezone", "UTC")
    with seapam.Review("pam-results", "manatee") as review:
        review.reject(next(review.queue("all")))
    Path("pam-results/run.json").unlink()
    if content is not None:
        Path("pam-results/run.json").write_bytes(content)
    if has_cache:
        assert len(seapam.Results("pam-results").calls("manatee")) == 2
    else:
        shutil.rmtree("pam-results/.cache")
        assert "Your verdicts are kept" in pam("report", "pam-results").err
    result = pam(*RUN)
    assert (result.status, len(seapam.Results("pam-results").calls("manatee"))) == (0, 2)
    assert ("--timezone UTC" if has_cache else "options are not known") in result.out
