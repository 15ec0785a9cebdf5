"""The base model: what it knows before any label, how it learns from few, and rebuilding it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, strategies as st
from sklearn.metrics import roc_auc_score

import seapam
from seapam import testing
from seapam.annotations.reading import read_labels
from seapam.base.progress import silent
from seapam.features.scaled import ScaledSpectrogram
from seapam.models.base_model import BASE_FOLDER, BaseCallFinder, base_recipe
from seapam.models.inference import load_graph
from seapam.simulation.augmentation import mix_backgrounds, shift_frequencies
from seapam.spec.block import Block
from seapam.spec.calls import Mark
from seapam.training.base_scenes import BaseScenes
from seapam.training.examples import Examples
from seapam.training.feature_cache import FeatureCache
from seapam.training.job import settings_for_labels

RATE_HZ = 2000
SWEEPS_HZ = {"rising": (100, 200), "falling": (200, 100), "other": None}


def clip(rng, ends_hz, duration_s=2):
    """Noise with a faint sweep of 0.8 s, at a random time and pitch."""
    samples = 0.01 * rng.standard_normal(duration_s * RATE_HZ)
    if ends_hz:
        pitch_hz = np.linspace(*ends_hz, 1600) * rng.uniform(0.9, 1.1)
        sweep = 0.012 * np.sin(2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ) * np.hanning(1600) ** 0.3
        samples[rng.integers(200, len(samples) - 1800) :][:1600] += sweep
    return samples


def class_folders(folder, count, seed):
    rng = np.random.default_rng(seed)
    for name, ends_hz in SWEEPS_HZ.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            soundfile.write(folder / name / f"{name}-{number}.wav", clip(rng, ends_hz), RATE_HZ)
    return folder


def test_the_shipped_graph_is_the_shipped_weights_and_finds_a_call_with_no_training():
    recipe, rng = base_recipe((40, 450), 1), np.random.default_rng(0)
    featuriser = recipe.featuriser

    def frames(ends_hz):
        times_s = np.arange(2 * featuriser.rate_hz) / featuriser.rate_hz
        samples = np.interp(times_s, np.arange(2 * RATE_HZ) / RATE_HZ, clip(rng, ends_hz))
        return featuriser(Block.of(samples, featuriser.rate_hz))

    batch = np.stack([frames(ends_hz) for ends_hz in [(100, 200), None] * 10])
    outputs = load_graph((BASE_FOLDER / "model.onnx").read_bytes())(batch)
    assert roc_auc_score([1, 0] * 10, outputs[..., 0].max(axis=1)) > 0.95
    module = recipe.network.build(featuriser.frame_shape, labels=2, seed=0)
    np.testing.assert_allclose(module(batch)[..., -2:], outputs[..., -2:], atol=1e-4)


def test_its_card_lists_its_sources_and_none_of_the_test_recordings():
    learned_from = json.loads((BASE_FOLDER / "model.json").read_text("utf-8"))["card"][
        "learned_from"
    ]
    assert len(learned_from["sources"]) == 2
    assert {path.split("/")[1] for path in learned_from["recordings"]} == {"deepship", "sanctsound"}


def test_two_calls_that_differ_only_in_direction_are_learned_from_a_few_clips(tmp_path):
    learned, tested = (class_folders(tmp_path / str(seed), 9, seed) for seed in (0, 1))
    model = seapam.train("sweeps", learned, tmp_path / "model", new=True, band_hz=(40, 450))
    split = model.split()
    assert split.groupby("side").file.nunique().tolist() == [27, 27]  # none is spared
    assert sum(record["duration_s"] for record in model.card["noise"]) == pytest.approx(18, abs=1)

    seapam.run("sweeps", tested, tmp_path / "results", model=model, threshold=0.05)
    found = pd.read_csv(tmp_path / "results/sweeps/detections.csv")
    best = found.loc[found.groupby("file").score.idxmax()].set_index("file")
    calls = best[~best.index.str.startswith("other")]
    assert len(calls) == 18
    assert (calls.label == calls.index.str.partition("/").get_level_values(0)).mean() > 0.85
    assert calls.score.median() > best.score[best.index.str.startswith("other")].to_numpy().max(
        initial=0
    )
    assert (calls.end_s - calls.start_s).median() == pytest.approx(0.8, abs=0.3)  # never labelled


@pytest.mark.parametrize("call_s", [1, 12])
def test_the_network_sees_no_further_than_it_declares(call_s):
    recipe = base_recipe((10, 100), call_s)
    network, frame_s = recipe.network, recipe.featuriser.frame_s
    module = network.build(recipe.featuriser.frame_shape, 1, 0)
    for layer in module.context[2:]:  # added layers start at zero, and would see nothing
        layer.kernel[...] += 0.01
    frames = np.random.default_rng(0).random((2, 320, 64), np.float32)
    frames[1, :160] = frames[0, :160]
    outputs = np.asarray(module(frames))
    first_changed = np.flatnonzero(np.abs(outputs[0] - outputs[1]).max(axis=1) > 1e-4)[0]
    assert 0 < (160 - 4 * first_changed) * frame_s <= network.lag_s(frame_s)


@given(st.floats(1, 5.3), st.floats(0, 0.83), st.floats(0.12, 15))
def test_any_band_and_length_gives_64_bins_that_span_the_band(top, low_share, call_s):
    band_hz = low_share * 10**top, 10**top
    featuriser = ScaledSpectrogram.for_call(band_hz, call_s)
    assert featuriser.to_hz(np.array([0, 1])) == pytest.approx(band_hz)
    noise = np.random.default_rng(0).standard_normal(8 * featuriser.hop)
    frames = featuriser(Block.of(noise, featuriser.rate_hz))
    assert frames.shape == (8, 64)
    assert (frames > 0).all()


def test_the_scaled_spectrogram_keeps_the_contract_and_places_a_tone():
    featuriser = ScaledSpectrogram.for_call((40, 450), 1)
    testing.check_featuriser(featuriser)
    times_s = np.arange(10 * featuriser.rate_hz) / featuriser.rate_hz
    noise = 0.01 * np.random.default_rng(0).standard_normal(len(times_s))
    tone = np.sin(2 * np.pi * 300 * times_s) * (abs(times_s - 5) < 0.5) / 20
    low_hz, high_hz = featuriser.band_hz(
        featuriser(Block.of(noise + tone, featuriser.rate_hz))[110:130]
    )
    assert 280 < low_hz < 300 < high_hz < 320


def test_augmented_frames_keep_most_of_a_calls_power_and_stay_near_its_pitch():
    rng = np.random.default_rng(0)
    background = np.full((200, 20, 64), np.log(2), np.float32)
    examples = background.copy()
    examples[:, 4:16, 30] = np.log1p(1000)
    excess = np.expm1(shift_frequencies(rng, mix_backgrounds(rng, examples, background)))[:, 10]
    assert np.sqrt(0.7) * 1000 <= excess.max(axis=1).min() < 900
    assert np.abs(excess.argmax(axis=1) - 30).max() <= 9
    np.testing.assert_allclose(np.median(excess, axis=1), 1, rtol=1e-3)


@pytest.mark.parametrize("window_s", [2, 10])
def test_every_example_drawn_at_a_labelled_window_holds_all_of_it(tmp_path, window_s):
    for number in range(2):
        samples = clip(np.random.default_rng(number), None, 100)
        soundfile.write(tmp_path / f"{number}.wav", samples, RATE_HZ)
        (tmp_path / f"{number}.csv").write_text("start_s,end_s,label\n30,31,manatee\n")
    registry = seapam.load_plugins()
    study = replace(registry.study("manatee"), min_rate_hz=1000)
    window = Mark(30, 30 + window_s, "manatee", loose=True)
    labelled = [replace(each, marks=(window,)) for each in read_labels(study, tmp_path).recordings]
    recipe = base_recipe((40, 450), 1)
    training = settings_for_labels(recipe.training, labelled, seapam.TrainOptions())
    recipe = replace(recipe, training=replace(training, augment_frames=True))
    chunks = FeatureCache(tmp_path / "cache", study, registry).chunks(
        labelled, recipe, None, silent
    )
    examples, rng = Examples(chunks, recipe, study.labels), np.random.default_rng(0)
    points = [drawn for drawn in examples.draw(rng, 100) if drawn[0].label == "manatee"]
    weak_ids = examples.batch(rng, points).targets[..., 1]
    assert len(points) == 50
    assert weak_ids.any(axis=1).all()


def test_pretraining_scenes_are_of_one_shape_in_every_band_and_name_their_calls_types():
    scenes = BaseScenes.of(BaseCallFinder(), [])
    frames, targets = zip(
        *(each for n in range(15) for each in scenes.examples((0, n))), strict=True
    )
    assert np.stack(frames).shape == (60, 192, 64)
    is_call, has_type = np.stack(targets)[..., 0] > 0, np.stack(targets)[..., -1] >= 0
    assert is_call.any(axis=1).mean() > 0.9
    assert (is_call == has_type).mean() > 0.99


def test_a_rebuild_learns_from_noise_alone(pam, tmp_path):
    rows = ["path,label,group,use,note"]
    for name, label, use, note in [
        ("rain", "weather", "train", ""),
        ("kept", "weather", "check", ""),
        ("whale", "humpback", "train", ""),
        ("boat", "vessel", "train", "humpback may be present"),
    ]:
        samples = clip(np.random.default_rng(len(rows)), None, 20)
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE_HZ)
        rows.append(f"{name}.wav,{label},bay,{use},{note}")
    (tmp_path / "recordings.csv").write_text("\n".join(rows))
    pam("base", "rebuild", "--data", tmp_path, "--output", tmp_path / "base", "--steps", 2)
    saved = json.loads((tmp_path / "base/model.json").read_text("utf-8"))
    assert saved["card"]["learned_from"]["recordings"] == ["rain.wav"]
    forward = load_graph((tmp_path / "base/model.onnx").read_bytes())
    assert forward(np.ones((1, 48, 64), np.float32)).shape == (1, 12, 3)
