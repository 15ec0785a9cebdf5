"""Results, models and an experiment that the released commit wrote must open whole."""

import json
import os
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import seapam
import seapam_blacksea
import seapam_bowhead
from seapam.base.storage import file_hash, read_rows

HERE = Path(__file__).parent
OPTIONS = {
    "all": (
        *("all", "--input", "drive", "--timezone", "Europe/Sofia", "--calibration", 175),
        *("--deployments", "deployments.csv", "--exclude", "exclusions.csv"),
    ),
    "own": ("manatee", "--input", "drive/lagoon", "--model", "model-1", "--threshold", 0.6),
}


def verdicts_of(results, study):
    verdicts = results.verdicts(study)
    return {"verdicts": Counter(verdicts.verdict), "verdict_ids": sorted(verdicts.id)}


def answers_of(results, study):
    columns = "site", "start_time", "detections", "result", "verified"
    hours = results.overall_presence(study, "hour")
    return {
        **verdicts_of(results, study),
        "detections": len(results.detections(study)),
        "calls": len(results.calls(study)),
        "presence": [[row[c] for c in columns] for row in hours if row["result"] != "no_effort"],
    }


def without_results(answers):
    """A run judges presence afresh, in all but the hours that a person settled."""
    hours = [hour if hour[-1] else hour[:3] for hour in answers["presence"]]
    return answers | {"presence": hours}


def song_names(folder):
    songs = seapam_bowhead.song_types(folder)
    return {each.sample.file: list(each.names) for each in songs.named if each.decision}


def hashes(folder):
    return {path.name: file_hash(path) for path in Path(folder).glob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("folder", OPTIONS)
def test_results_open_with_the_same_verdicts_calls_and_presence(answers, folder):
    results = seapam.Results(folder)
    assert {s: answers_of(results, s) for s in results.studies} == answers["results"][folder]
    assert results.problems() == results.doubts() == []


def test_levels_contours_and_the_sample_open(answers):
    levels = seapam_blacksea.read_levels("all")
    assert set(levels.levels().reference) == {"1 uPa"}
    assert levels.spectra(site="Reef").psd.notnull().any()
    results = seapam.Results("all")
    traced = set(results.contours("dolphin").detection)
    assert traced == set(results.detections("dolphin").detection)
    assert seapam.estimate_precision(results, "manatee").sampled == 4


def test_a_copys_report_shows_the_count_the_seasons_the_songs_and_the_anomalies(
    pam, answers, undrawn
):
    for journal in Path("all/reviews").iterdir():
        os.utime(journal)  # as if it had been copied last
    assert pam("report", "all").status == pam("report", "own").status == 0
    page = Path("all/report.html").read_text(encoding="utf-8")
    count = json.loads(Path("all/manatee/count.json").read_bytes())
    assert f"suggests {count['animals']} animals" in page
    assert "Each site and year, above the sea ice there" in page
    assert "Winter" in page
    assert "Most unusual band" in page


@pytest.mark.parametrize("folder", OPTIONS)
def test_an_export_has_every_call_and_mark(pam, answers, folder):
    for kind in ("raven", "audacity"):
        assert pam("export", folder, "--format", kind, "--output", kind).status == 0
    tables = [pd.read_csv(path, sep="\t") for path in Path("raven/manatee").rglob("*.txt")]
    stored = answers["results"][folder]["manatee"]
    assert sum(map(len, tables)) == stored["calls"] + stored["verdicts"]["missed"]


@pytest.mark.parametrize("folder", OPTIONS)
def test_a_rerun_keeps_every_verdict_and_song_name(pam, answers, undrawn, folder):
    """A starter may have been retrained since. Only with the same model must all else agree."""
    before = json.loads(Path(folder, "run.json").read_bytes())["studies"]
    journals = hashes(f"{folder}/reviews")
    assert pam("run", *OPTIONS[folder], "--output", folder).status == 0
    results = seapam.Results(folder)
    for study, stored in answers["results"][folder].items():
        assert verdicts_of(results, study).items() <= stored.items()
        model = results.settings["studies"][study]["model"]
        if folder == "own" or model["fingerprint"] == before[study]["model"]["fingerprint"]:
            assert without_results(answers_of(results, study)) == without_results(stored)
    assert hashes(f"{folder}/reviews") == journals
    if folder == "all":
        assert song_names(folder) == answers["song_names"]


def test_song_names_are_read_from_the_stored_sheets(answers, undrawn):
    assert song_names("all") == answers["song_names"]


@pytest.mark.parametrize(
    ("model", "version", "study", "audio"),
    [("model-1", 1, "manatee", "drive/lagoon"), ("model-2", 2, "dolphin", "drive/reef")],
)
def test_a_model_gives_the_same_detections(answers, install_plugin, model, version, study, audio):
    install_plugin("typing", (HERE / "small_typing.py").read_text(encoding="utf-8"))
    assert json.loads(Path(model, "model.json").read_bytes())["format_version"] == version
    stored = pd.DataFrame(answers["models"][model])
    found = seapam.run(study, audio, "found", model=model).detections(study)
    pd.testing.assert_frame_equal(found[stored.columns], stored, check_dtype=False, atol=2e-3)


def test_an_experiment_opens(answers):
    [stored] = read_rows(Path("experiment/comparison.csv"))
    compared = seapam.Comparison(Path("experiment"), [], {}, {})
    assert compared.recipes().f1.tolist() == compared.folds().f1.tolist() == [float(stored["f1"])]
    assert set(compared.split().side) == {"training", "validation", "test"}
    assert "default" in str(compared)
