import json
import shutil

import numpy as np
import pytest
from flax import nnx
from safetensors.numpy import load, save

import seapam
from seapam.models.folder import WEIGHTS_FILE, assign_weights, load_model
from seapam.models.inference import load_graph
from seapam.training.graphs import KnownGraph, refilled_graph


@pytest.fixture
def copy(tmp_path, save, sea):
    save("audio/a.wav", sea(2, [1]))
    return shutil.copytree(seapam.load_plugins().study("manatee").starter, tmp_path / "model")


def edit(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize("name", ["manatee", "humpback", "dolphin", "bowhead", "blacksea"])
def test_a_starters_graph_takes_new_weights_without_exporting(name):
    registry, rng = seapam.load_plugins(), np.random.default_rng(0)
    model = load_model(None, registry.study(name), registry)
    module, weights = model.module(), load(model.files[WEIGHTS_FILE])
    assign_weights(module, {k: w * rng.uniform(0.9, 1.1, w.shape) for k, w in weights.items()})
    frames = rng.random((1, 16, *model.recipe.featuriser.frame_shape), np.float32)
    expected = nnx.jit(lambda module: module(frames))(module)
    assert not np.allclose(model.detector().forward(frames), expected, atol=0.01)
    known = KnownGraph(model.files["model.onnx"], model.files[WEIGHTS_FILE])
    refilled = load_graph(refilled_graph(known, module))
    np.testing.assert_allclose(refilled(frames), expected, rtol=1e-3, atol=1e-3)

    first = next(iter(weights))
    strange = save({**weights, first: weights[first] + 1})
    assert refilled_graph(known._replace(weights=strange), module) is None


def test_a_copied_model_runs_with_its_own_threshold(pam, copy):
    edit(copy, threshold=0.61)
    assert pam("run", "manatee", "--input", "audio", "--model", copy).status == 0
    assert seapam.Results("pam-results").settings["studies"]["manatee"]["threshold"] == 0.61


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda m: (m / "model.onnx").write_bytes(b"cut"), "model.onnx is not the file"),
        (lambda m: (m / "weights.safetensors").unlink(), "damaged"),
        (lambda m: (m / "model.json").write_text("{"), "damaged"),
        (lambda m: (m / "model.json").unlink(), "not a model folder"),
        (lambda m: edit(m, card=["summary"]), "damaged: its card"),
        (lambda m: edit(m, card={"never_tested": [3]}), "damaged: its card's never_tested"),
        (lambda m: edit(m, card={"noise": [{"source": "bay"}]}), "damaged: its card's noise"),
        (lambda m: edit(m, format_version=99), "newer pam"),
        (lambda m: edit(m, study="walrus"), "is for walrus"),
        (lambda m: edit(m, network={"name": "os.system", "settings": {}}), "no working plugin"),
    ],
)
def test_an_unusable_model_is_refused_with_its_cause(pam, copy, spoil, words):
    spoil(copy)
    result = pam("run", "manatee", "--input", "audio", "--model", copy)
    assert result.status in (1, 2)
    assert words in result.err
