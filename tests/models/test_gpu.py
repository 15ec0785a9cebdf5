import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from flax import nnx

import seapam
from seapam.models import inference as gpu
from seapam.models.card import ModelCard
from seapam.models.detector import Detector
from seapam.models.folder import load_model, save_model
from seapam.models.inference import export_graph, load_graph
from seapam.pipeline import processes
from seapam_manatee.study import MANATEE


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A small CNN of the paper's kind, whose scores differ from window to window."""
    recipe, folder = MANATEE.recipe("paper-cnn"), tmp_path_factory.mktemp("model")
    recipe = replace(recipe, network=replace(recipe.network, depth=2, filters=4))
    module = recipe.network.build(recipe.featuriser.frame_shape, 1, 0)
    kernel = module.head.logits.kernel
    kernel[...] = np.random.default_rng(0).normal(0, 2, kernel.shape).astype(np.float32)
    module.eval()
    graph = export_graph(module, recipe.featuriser.frame_shape)
    detector = Detector(recipe, ("manatee",), load_graph(graph), 1e-9)
    save_model(folder, "manatee", detector, module, graph, ModelCard())
    return load_model(folder, MANATEE, seapam.load_plugins()), detector


@pytest.mark.parametrize("backend", ["any", "gpu"])
def test_jax_gives_the_graphs_scores_and_compiles_once(model, sea, monkeypatch, backend):
    saved, on_cpu = model
    if backend == "any":
        monkeypatch.setattr(gpu, "has_gpu", lambda: True)
    elif not gpu.has_gpu():
        pytest.skip("JAX has no GPU")
    traces, merge = [], nnx.merge
    detector = saved.detector()
    monkeypatch.setattr(nnx, "merge", lambda *a, **k: traces.append(a) or merge(*a, **k))

    for seconds in (2, 35):  # less than a batch, and more
        block = seapam.Block.of(sea(seconds, [1], 44_100), 44_100)
        expected = [found.score for found in on_cpu.detect(block)]
        assert np.ptp(expected) > 1e-3
        assert [f.score for f in detector.detect(block)] == pytest.approx(expected, abs=1e-5)
    assert len(traces) == 1
    assert pickle.loads(pickle.dumps(detector)).detect(block) == on_cpu.detect(block)


def test_a_drive_of_many_files_stays_on_the_gpu(model, save, sea, tmp_path, monkeypatch):
    batches = []
    monkeypatch.setattr(gpu, "has_gpu", lambda: True)
    monkeypatch.setattr(processes, "WORTHWHILE_FILES", 1)
    monkeypatch.setattr(gpu._GpuForward, "__call__", lambda g, x: batches.append(x) or g._on_cpu(x))
    seapam.run("manatee", save("a.wav", sea(2)), tmp_path / "out", model=model[0].folder, workers=2)
    assert batches


def test_jax_is_imported_only_for_a_large_network_with_gpu_support_installed(model, tmp_path):
    script = f"""
import sys, seapam
from seapam.models.card import ModelCard
from seapam.models.folder import load_model
registry = seapam.load_plugins()
def imports_jax(folder):
    load_model(folder, registry.study("manatee"), registry).detector()
    return "jax" in sys.modules
large = {str(model[0].folder)!r}
sys.modules["jax_plugins"] = None
print(imports_jax(large))
del sys.modules["jax_plugins"]
sys.path.append({str(tmp_path / "site")!r})
print(imports_jax(None), imports_jax(large))
"""
    (tmp_path / "site" / "jax_plugins").mkdir(parents=True)
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.split() == ["False", "False", "True"]
