import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from flax import nnx

import seapam
from seapam import Block, Mark
from seapam.models.detector import Detector
from seapam.models.folder import trainable_parameters
from seapam.models.inference import export_graph, load_graph
from seapam.spec.calls import UNSURE
from seapam.training.feature_cache import augmented_frames, window_marks
from seapam_humpback.paper.recipes import RECIPES, PaperVit
from seapam_humpback.study import HUMPBACK

SHAPE = (125, 50, 3)
CNN = HUMPBACK.recipe("paper-cnn")

# The paper's CNN on coarser images, with fewer copies and steps.
QUICK = """
from dataclasses import replace
from seapam import hookimpl
from seapam_humpback.study import HUMPBACK

CNN = HUMPBACK.recipe("paper-cnn")
CNN = replace(
    CNN,
    featuriser=replace(CNN.featuriser, rate_hz=4000, window=512, hop=480, bands=44, high_hz=2000),
    training=replace(CNN.training, copies=1, fewest_examples=200, epochs=5),
)

@hookimpl
def seapam_studies():
    return [replace(HUMPBACK, name="quick", band_hz=(35, 2000), recipes=(CNN,))]
"""


@pytest.mark.parametrize(
    ("name", "count"),
    [
        # Keras's counts for the layers that the paper lists.
        ("paper-cnn", 1744 + 32 + 8224 + 64 + 18_496 + 128 + 36_928 + 45_120 + 130),
        ("paper-vit", 12_352 + 5760 + 4 * (256 + 66_368 + 16_576) + 128 + 2_231_296 + 2050),
        ("paper-mobilenet", 2_223_872 + 81_984 + 130),
    ],
)
def test_the_networks_have_the_size_of_the_papers_layers(name, count):
    recipe = HUMPBACK.recipe(name)
    module = nnx.eval_shape(lambda: recipe.network.build(SHAPE, 1, 0))
    assert trainable_parameters(module, recipe.training) == count


def test_the_experiment_has_twelve_different_cells_and_our_recipe():
    *cells, ours = HUMPBACK.experiments[0].recipes
    assert len({(c.network, c.featuriser, c.augmentations) for c in cells}) == len(cells) == 12
    assert ours is HUMPBACK.recipe()


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.name)
def test_a_recipes_parts_are_rebuilt_from_their_names_and_plain_settings(recipe):
    for kind, part in [("featurisers", recipe.featuriser), ("models", recipe.network)]:
        assert seapam.load_plugins().parts(kind)[part.name](**asdict(part)) == part


def test_the_exported_transformer_agrees_with_jax():
    rng = np.random.default_rng(0)
    module = PaperVit(depth=1, dense_units=(64,)).build(SHAPE, 1, 0)
    module.head.logits.kernel[...] = rng.normal(size=(64, 2))
    module.eval()
    frames = rng.random((2, 3, *SHAPE), np.float32)
    expected = nnx.jit(lambda module, frames: module(frames))(module, frames)
    np.testing.assert_allclose(load_graph(export_graph(module, SHAPE))(frames), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("duration_s", "marks", "expected"),  # . background, + call, ~ somewhere, ? not learned from
    [
        (15, [Mark(7, 8, "humpback")], ".++.?"),
        (15, [Mark(5.8, 8, "humpback")], "?++.?"),
        (13, [Mark(7.5, 8, "humpback")], ".+++?"),  # the last window is from 7 to 13 s
        (15, [Mark(0, 4, UNSURE)], "??..?"),
        (5, [], ".?"),
        (9, [Mark(0, 9, "humpback", loose=True)], "~~?"),
    ],
)
def test_a_frame_is_labelled_by_all_that_its_image_shows(duration_s, marks, expected):
    symbols = ["."] * len(expected)
    for mark in window_marks(Block.of(np.zeros(100 * duration_s), 100), marks, CNN, ["humpback"]):
        symbols[int(mark.start_s / 3)] = "?" if mark.label == UNSURE else "+~"[mark.loose]
    assert "".join(symbols) == expected


def test_a_window_that_is_cut_out_has_the_image_that_a_run_gives_it():
    block = Block.of(np.random.default_rng(0).normal(size=250_000), 22_050)
    frames = augmented_frames(block, [], CNN, lambda samples: samples)
    np.testing.assert_array_equal(frames, CNN.featuriser(block))


def test_a_trained_cnn_finds_calls_in_windows_across_blocks(pam, install_plugin, save):
    def record(name, duration_s, calls_s, seed):
        samples = np.random.default_rng(seed).normal(0, 0.01, 4000 * duration_s)
        time_s = np.arange(8000) / 4000
        for start_s in calls_s:
            call = 0.3 * np.sin(2 * np.pi * (300 + 60 * time_s) * time_s)
            samples[round(4000 * start_s) :][:8000] += call
        table = "".join(f"{start_s}\t{start_s + 2}\thumpback\n" for start_s in calls_s)
        save(name, samples, 4000).with_suffix(".txt").write_text(table)

    install_plugin("quick", QUICK)
    for index in range(4):
        record(f"labelled/{index}.wav", 60, [6.5, 21.5, 36.5, 51.5], index)
    record("new/a.wav", 140, [30.5, 120.5, 135.5], 9)

    assert pam("train", "quick", "--input", "labelled", "--output", "model").status == 0
    assert pam("run", "quick", "--input", "new", "--model", "model").status == 0
    found = pd.read_csv("pam-results/quick/detections.csv")
    assert found[["start_s", "end_s"]].to_numpy().tolist() == [[27, 36], [117, 126], [132, 140]]

    assert (
        pam("evaluate", "quick", "--input", "new", "--model", "model", "--output", "e").status == 0
    )
    windows = json.loads(Path("e/metrics.json").read_text())["by_window"]
    assert (windows["true_positives"], windows["false_positives"]) == (3, 0)


def test_the_weights_that_our_recipe_starts_from_already_find_a_song():
    recipe, time_s = HUMPBACK.recipe(), np.arange(30 * 6000) / 6000
    module = nnx.eval_shape(lambda: recipe.network.build(recipe.featuriser.frame_shape, 1, 0))
    recipe.pretrained.load_into(module)
    module.eval()
    phase = 2 * np.pi * np.cumsum(250 + 80 * np.sin(np.pi * (time_s % 4) / 1.5)) / 6000
    song = sum(np.sin(n * phase) / n for n in (1, 2, 3)) * (time_s % 4 < 1.5) * (time_s > 16)
    block = Block.of(song + np.random.default_rng(0).normal(0, 0.5, len(song)), 6000)
    forward = nnx.jit(lambda module, frames: module(frames))
    detector = Detector(recipe, HUMPBACK.labels, lambda x: np.asarray(forward(module, x)), 0.5)
    assert [round(call.start_s) for call in detector.detect(block)] == [16, 20, 24, 28]
