import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import seapam
from seapam.models.folder import load_model, trainable_parameters
from seapam.tools.tables import storage
from seapam.training import epochs
from seapam.training.epochs import Epoch

STUDY = seapam.load_plugins().study("bowhead")
PAPER = STUDY.recipe("paper-cnn")


def test_the_spectrogram_is_librosas_as_z_scores_with_zeros_after_a_short_file():
    import librosa

    samples = np.random.default_rng(0).standard_normal(5000 * 20).astype(np.float32)
    samples += 30 * np.sin(np.arange(len(samples)) / 3)
    [frame] = PAPER.featuriser(seapam.Block.of(samples, 5000))
    assert frame.shape == (779, 2143, 1)

    spectra = np.abs(librosa.stft(samples, n_fft=4096, win_length=2800, hop_length=1400))
    hz = librosa.fft_frequencies(sr=5000, n_fft=4096)
    decibels = librosa.amplitude_to_db(spectra[(hz >= 50) & (hz <= 1000)], ref=np.max)
    expected = (decibels - decibels.mean()) / decibels.std()
    np.testing.assert_allclose(frame[::-1, : expected.shape[1], 0], expected, atol=5e-3)
    assert not frame[:, expected.shape[1] :].any()


def test_the_network_has_the_papers_last_map_and_the_parameters_of_its_layers():
    import jax
    from flax import nnx

    module = nnx.eval_shape(lambda: PAPER.network.build(PAPER.featuriser.frame_shape, 1, 0))
    module.eval()
    assert trainable_parameters(module, PAPER.training) == 167_899
    images = jax.ShapeDtypeStruct((1, 779, 2143, 1), np.float32)
    maps = nnx.eval_shape(lambda body, x: body(x), module.network.body, images)
    assert maps.shape == (1, 11, 32, 100)


def stopped(rates, patience=3):
    """The history at which training ends, and the epoch that is kept, counted from 1."""
    training, history, faults = replace(PAPER.training, patience=patience), [], []
    for pair in rates:
        history.append(Epoch(0, 1, 1, None, *pair))
        faults.append(history[-1].selection_error(training.goal))
        if epochs._is_over(faults, training):
            break
    return history, len(faults) - epochs._epochs_since_best(faults)


def test_a_model_is_saved_for_fewer_false_positives_once_it_meets_the_rule():
    rates = [(0.99, 0.01), (0.9, 0.009), (0.8, 0.0089), (0.79, 0), (1, 0.0089), (1, 0.02), (1, 0)]
    history, kept = stopped(rates)
    assert (len(history), kept) == (6, 3)
    assert not epochs.goal_notes(history, PAPER.training.goal)


def test_if_the_rule_never_fires_training_goes_on_and_the_nearest_is_kept_with_a_note():
    history, kept = stopped([(0, 0), (0.75, 0.02), *[(1, 0.5)] * 6])
    assert (len(history), kept) == (8, 2)
    [note] = epochs.goal_notes(history, PAPER.training.goal)
    assert "epoch 2, with a sensitivity of 75.0% and a false-positive rate of 2.0%" in note


@pytest.fixture
def recorders(save, tmp_path, moans):
    """Four recorders, each with two files in one hour and one in the next. The first has a call."""
    rows = []
    for number, recorder in enumerate("abcd"):
        for index, time in enumerate(("100000", "101000", "110000")):
            name = f"{recorder}/20230104_{time}.wav"
            samples = moans(12, [5] * (not index), 2000, seed=3 * number + index)
            save(f"audio/{name}", samples, 2000)
            rows.append((name, "no" if index else "yes", recorder))
    storage.write_table(tmp_path / "labels.csv", ("file", "label", "group"), rows)
    return ["--input", "audio", "--labels", "labels.csv"]


def test_the_papers_recipe_caches_in_zarr_and_says_when_it_missed_its_rule(pam, recorders):
    import zarr

    options = ["--recipe", "paper-cnn-60s", "--epochs", 1, "--learning-rate", 1e-9]
    result = pam("train", "bowhead", *recorders, *options, "--cache", "kept", "--output", "m")
    assert result.status == 0, result.err
    assert "No epoch met the rule" in result.out
    model = json.loads(storage.as_path("m/model.json").read_bytes())
    assert (model["threshold"], model["trainable_parameters"]) == (0.5, 167_899)
    arrays = [zarr.open_array(path) for path in storage.as_path("kept").glob("*.zarr")]
    assert {array.shape for array in arrays} == {(1, 779, 215, 1)}
    labels = {array.attrs["file"]: array.attrs["labels"] for array in arrays}
    assert (len(labels), labels["c/20230104_100000.wav"]) == (12, ["bowhead"])


def test_each_recorder_is_scored_by_file_and_by_clock_hour(pam, recorders, save, moans):
    save(
        "audio/a/20230104_101000.wav", moans(12, [5], 2000, seed=50), 2000
    )  # in an hour with calls
    save("audio/b/20230104_110000.wav", moans(12, [5], 2000, seed=51), 2000)
    save("audio/c/20230104_100000.wav", moans(12, [], 2000, seed=52), 2000)
    assert pam("evaluate", "bowhead", *recorders, "--output", "e").status == 0
    table = pd.read_csv("e/recorders.csv").set_index(["unit", "recorder"]).sort_index()
    assert table.loc["file"].false_positive_rate.tolist() == [0.5, 0.5, 0, 0]
    assert table.loc["hour"].false_positive_rate.tolist() == [0, 1, 0, 0]
    assert table.loc["hour"].sensitivity.tolist() == [1, 1, 0, 1]


def test_the_experiment_tests_on_a_recorder_that_it_left_out(pam, recorders, monkeypatch):
    from flax import nnx

    starter = load_model(None, STUDY, seapam.load_plugins()).detector()
    learned = SimpleNamespace(detector=starter, module=nnx.Module(), history=[], notes=["Late."])
    monkeypatch.setattr("seapam.training.detection.train_detector", lambda *job: learned)
    result = pam("experiment", "bowhead", *recorders, "--only", "default", "--output", "x")
    assert result.status == 0, result.err
    assert "Sensitivity" in result.out
    assert "default, fold 1: Late." in result.out
    sides = pd.read_csv("x/split.csv").groupby("group").side.unique()
    assert sides.map(len).eq(1).all()
    table = pd.read_csv("x/recorders.csv")
    assert set(table.recorder) == set(sides.index[sides.str[0] == "test"])
    assert table.set_index("unit").without_calls.to_dict() == {"file": 2, "hour": 1}
    [row] = pd.read_csv("x/comparison.csv").itertuples()
    assert (row.sensitivity, row.false_positive_rate) == (1, 0)
