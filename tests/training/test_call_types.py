"""A call-type classifier after a detector, with a study whose calls differ only in pitch."""

import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import seapam
from seapam.evaluation.clips import clip_predictions, detected_types
from seapam.evaluation.predictions import Predictions
from seapam.models.detector import Detector
from seapam.spec.task import ClipClassification
from seapam.training.call_types import CallTypePipeline
from seapam.training.clips import Clips

PITCHES_HZ = {"low": 2600, "high": 3600}

# The manatee starter finds the calls, and one dense layer types them.
PITCHED = """
from dataclasses import dataclass, replace
from pathlib import Path
from seapam import *
from seapam.tools.networks import ClipClassifier
from seapam_dolphin.paper.front_end import LogMel
from seapam_manatee.study import MANATEE

@dataclass(frozen=True)
class Dense(ClipClassifier):
    name = "dense"

    def build(self, frame_shape, labels, seed):
        from flax import nnx

        layer = nnx.Linear(64, labels, kernel_init=nnx.initializers.zeros, rngs=nnx.Rngs(seed))
        return nnx.Sequential(lambda frames: frames[..., 30:46, 0].mean(-1), layer)

TYPING = Recipe("typing", LogMel(), Dense(untyped=("manatee",)), Training(1, 8, 0.02, "sgd", epochs=2))
GRID = Experiment("types", "", (TYPING,), folds=5, by_clip=True)
ROBUST = replace(GRID, name="robustness", arrivals=Path("sea.arr"))

@hookimpl
def seapam_studies():
    return [replace(
        MANATEE,
        name="pitched",
        labels=("low", "high", "rare", "manatee"),
        recipes=(MANATEE.recipes[0], TYPING),
        starter=Path("starter"),
        experiments=(GRID, ROBUST),
    )]

@hookimpl
def seapam_models():
    return [Dense]
"""  # noqa: E501


@pytest.fixture
def pitched(pam, install_plugin, save, sea):
    """Ten recordings under `audio`, each with a low call at 1 s and a high one at 3 s."""
    install_plugin("pitched", PITCHED)
    shutil.copytree(seapam.load_plugins().study("manatee").starter, "starter")
    settings = json.loads(Path("starter/model.json").read_text())
    Path("starter/model.json").write_text(json.dumps(settings | {"study": "pitched"}))
    Path("sea.arr").write_text("'2D' 1e3 1 5 1 5 1 750 2 2 1 0 .5 0 0 0 0 0 .5 180 .6 0 0 0 1 0")
    for seed in range(10):
        halves = [sea(2, [1], seed=2 * seed + hz, pitch_hz=hz) for hz in PITCHES_HZ.values()]
        table = save(f"audio/{seed}.wav", np.concatenate(halves)).with_suffix(".txt")
        table.write_text("1\t1.3\tlow\n3\t3.3\thigh\n")


def test_a_call_type_classifier_relabels_the_starters_calls_and_changes_nothing_else(
    pam, pitched, save, sea
):
    Path("audio/0.txt").write_text("1\t1.3\tlow\n3\t3.3\tmanatee\n")
    result = pam("train", "pitched", "--input", "audio", "--output", "m", "--recipe", "typing")
    assert "Labels that are not learned (1): manatee (1)" in result.out
    card = json.loads(Path("m/model.json").read_text())["card"]
    assert card["learned_from"]["calls"] + card["validation"]["calls"] == 19
    # The last call lies across the edge of two blocks.
    starts_s = {"low": [0.05, 5], "high": [8, 119.9]}
    samples = sum(sea(122, starts_s[k], seed=hz, pitch_hz=hz) for k, hz in PITCHES_HZ.items())
    path = save("new/20240101_120000.wav", samples)
    found = seapam.run("pitched", path, "found").detections("pitched")
    shutil.rmtree("starter")

    typed = seapam.run("pitched", path, "typed", model="m").detections("pitched")

    assert typed.label.tolist() == ["low", "low", "high", "high"]
    pd.testing.assert_frame_equal(
        typed.drop(columns="label"), found.drop(columns="label"), atol=2e-3
    )
    runs = [
        json.loads(Path(name, "run.json").read_text())["studies"] for name in ("found", "typed")
    ]
    of_found, of_typed = (run["pitched"]["presence_rule"]["false_alarms"] for run in runs)
    assert of_typed["any"]
    assert of_typed["any"] in of_found.values()
    assert set(pd.read_csv("typed/pitched/presence.csv").label) == {"low", "high", "any"}

    pcm = io.BytesIO(soundfile.read(path, 9 * 48_000, dtype="<i2")[0].tobytes())
    live = seapam.listen("pitched", pcm, 48_000, model="m")
    assert [call.label for call in live] == ["low", "low", "high"]
    scores = seapam.evaluate("pitched", "audio/1.wav", "scores", model="m")
    assert scores["f1"] == 1
    assert scores["training_overlap"] == ["1.wav"]


def test_a_typed_model_holds_its_detector_and_is_known_by_both(pam, pitched):
    shutil.copytree("starter", "other")
    settings = json.loads(Path("other/model.json").read_text())
    settings["featuriser"]["settings"]["chunks_before"] = 7
    Path("other/model.json").write_text(json.dumps(settings))
    first, second = (
        seapam.train("pitched", "audio", f"after-{start}", recipe="typing", start=start)
        for start in ("starter", "other")
    )
    assert first.files["weights.safetensors"] == second.files["weights.safetensors"]
    assert first.fingerprint != second.fingerprint

    ocean = seapam.OceanOptions("sea.arr", snr_db=[10])
    tuned = seapam.train("pitched", "audio", "after-other", start="after-other", ocean=ocean)
    assert tuned.detector_model.fingerprint == second.detector_model.fingerprint
    assert tuned.card["started_from"]["fingerprint"] == second.fingerprint
    assert tuned.card["validation"]["map"] == 1

    shutil.copytree("other", "after-starter/detector", dirs_exist_ok=True)
    result = pam("run", "pitched", "--input", "audio", "--model", "after-starter")
    assert "not the detector that was saved" in result.err


def test_folders_of_clips_are_enough_but_one_type_is_not(pam, pitched, save, sea):
    for seed, (name, hz) in enumerate(list(PITCHES_HZ.items()) * 3):
        save(f"clips/{name}/{seed}.wav", sea(0.5, [0.1], seed=seed, pitch_hz=hz))
    save("clips/low/long.wav", sea(9, [0.1]))
    command = "train", "pitched", "--recipe", "typing", "--output", "m", "--input"
    assert "at least two of low, high, rare" in pam(*command, "clips", "--map", "high=low").err
    result = pam(*command, "clips")
    assert "accuracy 1.00" in result.out
    assert "too long to say where the call is (1): low/long.wav" in result.out


def test_five_folds_are_8_1_1_by_recording_and_give_each_types_precision(pam, pitched):
    assert pam("experiment", "pitched", "--input", "audio", "--output", "out").status == 0
    split = pd.read_csv("out/split.csv")
    sizes = pd.crosstab(split.fold, split.side)[["training", "validation", "test"]]
    assert sizes.to_numpy().tolist() == [[8, 1, 1]] * 5
    assert not split.duplicated(["fold", "file"]).any()
    assert split[split.side != "training"].file.is_unique
    [row] = pd.read_csv("out/comparison.csv").to_dict("records")
    assert (row["folds"], row["map"], row["ap_low"], row["ap_high"]) == (5, 1, 1, 1)
    assert pd.read_csv("out/types.csv")[["low", "high"]].to_numpy().tolist() == [[5, 0], [0, 5]]


def test_robustness_crosses_what_is_trained_on_with_what_is_tested_on(pam, pitched, save, sea):
    command = "experiment", "pitched", "robustness", "--input", "audio", "--output", "out"
    assert "noise is simulated" in pam(*command, "--folds", 1).out
    table = pd.read_csv("out/comparison.csv")
    sets = ["original", "simulated", "both"]
    assert list(zip(table.tested_on, table.trained_on, strict=True)) == [
        (tested, trained) for tested in sets for trained in sets
    ]
    assert list(table.filter(regex="_db$")) == [f"map_{db}_db" for db in (40, 30, 20, 10, 0)]

    save("hum.wav", 0.1 * np.sin(2 * np.pi * 3600 * np.arange(96_000) / 48_000))
    result = pam(*command, "--folds", 1, "--noise", "hum.wav", "--snr", 40, -60)
    assert "An earlier comparison was moved" in result.out
    accuracy = pd.read_csv("out/folds.csv").groupby("snr_db").accuracy.mean()
    assert accuracy.to_dict() == {40: 1, -60: 0.5}


def test_an_experiment_without_an_ocean_refuses_one(pam):
    result = pam("experiment", "dolphin", "--input", ".", "--output", "out", "--snr", 0)
    assert (result.status, "takes no arrivals" in result.err) == (2, True)


def measured(predictions, task):
    study = seapam.load_plugins().study("pitched")
    detector = Detector(study.recipe(), study.labels, None, 0.5)
    return CallTypePipeline(study, (), task).metrics(list(predictions), detector)


def test_average_precision_is_the_mean_precision_at_each_true_call(pitched):
    [labelled] = seapam.read_labels("pitched", "audio/0.wav").recordings
    marks = [seapam.Mark(n, n + 0.3, label) for n, label in enumerate("abab")]
    task = ClipClassification(types=("a", "b", "c"))
    scores = np.array([[0.9, 0.1, 0], [0.8, 0.2, 0], [0.7, 0.3, 0], [0, 0, 0]])
    figures = measured(clip_predictions([replace(labelled, marks=marks)], scores, task), task)
    assert figures["ap"] == {"a": pytest.approx((1 + 2 / 3) / 2), "b": 0.5, "c": None}
    assert figures["map"] == pytest.approx(2 / 3)
    assert figures["confusion"] == [[2, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("balance", "share"), [("none", 0.1), ("weights", 0.5), ("bootstrap", 0.5)]
)
def test_balancing_gives_a_rare_type_its_half(balance, share):
    clips = Clips(np.zeros((2, 10, 1)), np.eye(2)[[1] + [0] * 9], balance)
    rng = np.random.default_rng(0)
    batch = clips.batch(rng, clips.draw(rng, 2000))
    assert np.mean(batch.targets[:, 0, 1] * batch.weights) == pytest.approx(share, abs=0.04)


def test_a_detector_scores_only_the_type_that_it_gives_and_a_miss_scores_nothing(pitched):
    study = seapam.load_plugins().study("pitched")
    first, second = seapam.read_labels(study, ["audio/0.wav", "audio/1.wav"]).recordings
    said = [(1, "low", 0.9), (3, "low", 0.8), (2, "high", 0.99), (3, "high", 0.7)]
    calls = [seapam.Detection(at_s, at_s + 0.3, 0, 0, label, score) for at_s, label, score in said]
    heard = [Predictions(first, calls[:2], ()), Predictions(second, calls[2:], ())]
    task = ClipClassification(types=("low", "high"))
    figures = measured(detected_types(heard, task), task)
    assert figures["confusion"] == [[1, 0, 1], [1, 1, 0]]
    assert figures["ap"] == {"low": 0.75, "high": 0.75}
