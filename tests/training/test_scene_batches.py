from types import SimpleNamespace

import numpy as np
import pytest
from flax import nnx

import seapam
from seapam import Recipe, Training
from seapam.training.epochs import Checkpoint, run_epochs
from seapam.training.scene_batches import SceneBatches

TRAINING = Training(example_s=1, batch_size=6, learning_rate=0.1, optimiser="sgd", epochs=5)


class Lines:
    """Points on the line y = 3x, spread as widely as mining last found the network to be wrong."""

    mining_at = (0, 0.4)
    spread = 1.0

    def examples(self, seed):
        inputs = self.spread * np.random.default_rng(seed).uniform(-1, 1, (2, 1, 1))
        return [(np.float32(x), np.float32(3 * x)) for x in inputs]

    def find_errors(self, forward):
        return abs(3 - forward(np.ones((6, 1, 1), np.float32)).item(0))

    def dwell_on(self, errors):
        self.spread += errors / 10


def trained(path, progress=seapam.silent):
    network = SimpleNamespace(loss=lambda outputs, targets: ((outputs - targets) ** 2).mean())
    lines, module = Lines(), nnx.Linear(1, 1, rngs=nnx.Rngs(0))
    batches = SceneBatches(lines.examples, 60, 0, lines, workers=1, replayed=31)
    recipe = Recipe("line", None, network, TRAINING)
    return run_epochs(module, recipe, batches, None, Checkpoint(path), 0, progress).kernel.item()


def test_training_on_scenes_resumes_to_the_same_weights(tmp_path):
    def stop(step):
        if step.done == 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "stopped", stop)
    steps = []
    resumed = trained(tmp_path / "stopped", steps.append)

    assert steps[0].done == 37
    assert resumed == trained(tmp_path / "whole") == pytest.approx(3, abs=0.3)
