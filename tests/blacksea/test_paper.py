from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seapam
from seapam.models.inference import load_graph

STUDY = seapam.load_plugins().study("blacksea")


def frame(recipe, samples):
    return STUDY.recipe(recipe).featuriser(seapam.Block.of(samples, 44_100))[0]


def test_the_cnn_has_the_parameters_of_table_2():
    import jax
    from flax import nnx

    recipe = STUDY.recipe("paper-cnn")
    module = nnx.eval_shape(lambda: recipe.network.build(recipe.featuriser.frame_shape, 1, 0))
    trained, kept = (
        sum(leaf.size for leaf in jax.tree.leaves(nnx.state(module, kind)))
        for kind in (nnx.Param, nnx.BatchStat)
    )
    assert recipe.featuriser.frame_shape == (128, 431, 1)
    assert (trained + kept, kept) == (12_022_018, 704)


def test_mel_spectrograms_and_mfccs_are_librosas(sounds):
    import librosa

    made = sounds(5, 44_100)
    samples = made.wind() + made.whistles()
    samples -= samples.mean()
    power = librosa.feature.melspectrogram(y=samples, sr=44_100, n_fft=2048, hop_length=512)
    levels_db = librosa.power_to_db(power, ref=np.max)
    scaled = (levels_db - levels_db.min()) / np.ptp(levels_db)
    np.testing.assert_allclose(frame("paper-cnn", samples)[::-1, :, 0], scaled, atol=1e-3)
    mfccs = librosa.feature.mfcc(S=levels_db).mean(axis=1)
    np.testing.assert_allclose(frame("paper-svm-mfcc", samples)[9:], mfccs, atol=0.01)


def test_moments_are_those_of_welchs_spectrum(sounds):
    from scipy import signal, stats

    made = sounds(5, 44_100)
    samples = made.wind() + made.ship()
    hz, density = signal.welch(samples - samples.mean(), 44_100, nperseg=2048, detrend=False)
    edges_hz = [(10, 500), (500, 5000), (5000, 22_050)]
    bands = [10 * np.log10(density[(low <= hz) & (hz < high)]) for low, high in edges_hz]
    expected = np.ravel([(band.mean(), band.var(), stats.skew(band)) for band in bands])
    np.testing.assert_allclose(frame("paper-forest", samples), expected, atol=0.01)


@pytest.mark.parametrize("method", ["forest", "svm", "knn", "xgboost"])
@pytest.mark.parametrize("met", [(0, 2), (1, 2, 3)])
def test_a_saved_classifier_gives_the_probabilities_of_the_fitted_one(method, met):
    rng, network = np.random.default_rng(0), STUDY.recipe(f"paper-{method}").network
    classes = np.resize(met, 90)
    features = (rng.standard_normal((90, 9)) + 0.5 * classes[:, None]).astype(np.float32)
    fitted = network.fit(features[:60], classes[:60], ("a", "b", "c"))
    logits = load_graph(network.graph(fitted, 9))(features[60:].reshape(2, 15, 9))
    expected = np.zeros((30, 4))
    expected[:, met] = fitted.pipeline.predict_proba(features[60:])
    np.testing.assert_allclose(np.exp(logits).reshape(30, 4), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("low_db", "mid_db", "skew", "labels", "said"),
    [
        (111, 91, 1, ("click", "biological", "vessel"), "vessel"),
        (109, 91, 1, ("click", "biological", "vessel"), "biological"),
        (109, 89, 1, ("click", "biological", "vessel"), "click"),
        (109, 89, 0.7, ("click", "biological", "vessel"), "ambient"),
        (109, 91, 1, ("vessel",), "ambient"),
    ],
)
def test_the_first_rule_that_holds_gives_the_label(low_db, mid_db, skew, labels, said):
    rules = STUDY.recipe("paper-rules").network
    moments = np.array([[[low_db, 0, 0, mid_db, 0, 0, 0, 0, skew]]], np.float32)
    logits = load_graph(rules.graph(rules.fit(moments[0], np.zeros(1), labels), 9))(moments)
    assert ("ambient", *labels)[logits.argmax()] == said


def test_the_comparison_has_rules_only_with_a_calibration(pam, save):
    # White noise of this deviation at 44.1 kHz has a density of -83.4 dB, and a vessel 20 dB more.
    for seed in range(8):
        noise = np.random.default_rng(seed).standard_normal(15 * 44_100)
        save(
            f"audio/{('ambient', 'vessel')[seed % 2]}_{seed}.wav",
            noise * (0.01, 0.1)[seed % 2],
            44_100,
        )
    command = ["experiment", "blacksea", "--input", "audio", "--keywords", "--output", "out"]
    command += ["--only", "paper-forest", "paper-rules"]

    plain = pam(*command)
    assert plain.status == 0, plain.err
    assert "--calibration" in plain.out
    assert pd.read_csv("out/comparison.csv").recipe.tolist() == ["paper-forest"]
    ranked = pd.read_csv("out/importance.csv").sort_values("importance").feature
    assert set(ranked[-3:]) == {"low_mean", "mid_mean", "high_mean"}
    assert pd.read_csv("out/learning-curves.csv").windows.is_monotonic_increasing
    assert Path("out/learning-curves.png").read_bytes().startswith(b"\x89PNG")

    for calibration_db, recall in ((180, 1), (170, 0)):
        assert pam(*command, "--calibration", calibration_db).status == 0
        classes = pd.read_csv("out/classes.csv").set_index(["recipe", "class"])
        assert classes.recall["paper-rules"][["vessel", "none"]].tolist() == [recall, 1]
    refused = pam("train", "blacksea", *command[2:5], "--recipe", "paper-rules", "--output", "m")
    assert "pam experiment" in refused.err

    assert (
        pam("train", "blacksea", *command[2:5], "--recipe", "paper-knn", "--output", "m").status
        == 0
    )
    assert pam("run", "blacksea", "--input", "audio", "--model", "m", "--output", "r").status == 0
    table = pd.read_csv("r/blacksea/detections.csv")
    assert table.label.tolist() == ["ambient"] * 4 + ["vessel"] * 4
