import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from flax import nnx

import seapam
from seapam.models.detector import Detector
from seapam.models.folder import trainable_parameters
from seapam.models.inference import export_graph, load_graph
from seapam_manatee.paper.recipes import RECIPES, SEARCH

BY_NAME = {recipe.name: recipe for recipe in (*RECIPES, *SEARCH)}
SHAPE = (128, 128, 3)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("paper-cnn", [106_306]),
        ("paper-vgg16", [65_922, 7_145_346]),
        ("paper-vgg19", [65_922, 9_505_154]),
    ],
)
def test_each_stage_trains_as_many_parameters_as_the_paper_says(name, counts):
    recipe = BY_NAME[name]
    module = nnx.eval_shape(lambda: recipe.network.build(SHAPE, 1, 0))
    stages = [replace(recipe.training, stages=(stage,)) for stage in recipe.training.stages]
    assert [trainable_parameters(module, stage) for stage in stages] == counts


def test_the_search_has_81_shapes_with_the_chosen_one_among_them():
    assert len({recipe.network for recipe in SEARCH}) == len(BY_NAME) - len(RECIPES) == 81
    assert BY_NAME["paper-cnn-d4-k3-f16-u64"].network == BY_NAME["paper-cnn"].network


def test_the_deepest_shape_with_the_widest_kernel_fits_the_image():
    network = BY_NAME["paper-cnn-d6-k7-f32-u128"].network
    outputs = nnx.eval_shape(lambda x: network.build(SHAPE, 1, 0)(x), np.zeros((2, 3, *SHAPE), "f"))
    assert outputs.shape == (2, 3, 2)


@pytest.fixture(scope="module")
def small():
    recipe = BY_NAME["paper-cnn-d2-k3-f8-u32"]
    module = recipe.network.build(SHAPE, 1, 0)
    module.head.logits.kernel[...] = np.random.default_rng(0).normal(size=(32, 2))
    module.eval()
    return recipe, module


def test_training_and_inference_pool_alike(small):
    images = np.random.default_rng(0).random((2, 16, 16, 3), np.float32)
    body = nnx.clone(small[1].body)
    for layer in body.layers:
        layer.norm.momentum = 0.0  # so that it remembers exactly this batch
    run = nnx.jit(lambda body, images: body(images))
    body.train()
    in_training = run(body, images)
    body.eval()
    np.testing.assert_allclose(run(body, images), in_training, atol=1e-4)


def test_the_exported_cnn_agrees_with_jax_and_its_windows_join_into_a_call(small, sea):
    recipe, module = small
    detector = Detector(recipe, ("manatee",), load_graph(export_graph(module, SHAPE)), 0.0)
    block = seapam.Block.of(sea(2.3, [0.9], 44_100), 44_100)
    frames = recipe.featuriser(block)[None]
    expected = nnx.jit(lambda module, frames: module(frames))(module, frames)
    np.testing.assert_allclose(detector.forward(frames), expected, atol=1e-4)
    assert [call[:2] for call in detector.join(detector.detect(block))] == [(0, 2.3)]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.name)
def test_a_recipes_parts_are_rebuilt_from_their_names_and_plain_settings(recipe):
    registry = seapam.load_plugins()
    for kind, part in [("featurisers", recipe.featuriser), ("models", recipe.network)]:
        assert registry.parts(kind)[part.name](**json.loads(json.dumps(asdict(part)))) == part
