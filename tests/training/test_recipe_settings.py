from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from flax import nnx

import seapam
from seapam import Mark, Recipe, Stage, Training
from seapam.tools.networks import WindowClassifier
from seapam.tools.sounds import augmentation
from seapam.training.epochs import Checkpoint, run_epochs
from seapam.training.examples import Examples
from seapam.training.feature_cache import FeatureCache, FeatureChunk
from seapam.training.job import settings_for_labels
from seapam_manatee.study import MANATEE

TRAINING = Training(example_s=1, batch_size=16, learning_rate=0.1, optimiser="adamw", epochs=2)


def recipe(**changes):
    featuriser = SimpleNamespace(frame_s=1)
    return Recipe("test", featuriser, WindowClassifier(), replace(TRAINING, **changes))


@pytest.fixture
def chunk(tmp_path):
    """Calls, whose one feature is 1, and then as much background, where it is -1."""

    def make(name, calls):
        np.save(path := tmp_path / f"{name}.npy", np.repeat(np.float16([[1], [-1]]), calls, axis=0))
        labelled = SimpleNamespace(recording=SimpleNamespace(name=name), channel=1)
        marks = tuple(Mark(start_s, start_s + 1, "call") for start_s in range(calls))
        return FeatureChunk(labelled, 0, 0, path, 2 * calls, marks)

    return make


@pytest.mark.parametrize(("even", "ratio"), [(False, 16), (True, 4)])
def test_a_long_recording_can_be_drawn_by_the_square_root_of_its_length(chunk, even, ratio):
    examples = Examples(
        [chunk("long", 64), chunk("short", 4)], recipe(even_recordings=even), ["call"]
    )
    drawn = Counter(point.chunk for point, _ in examples.draw(np.random.default_rng(0), 20_000))
    assert drawn[0] / drawn[1] == pytest.approx(ratio, rel=0.1)


@pytest.mark.parametrize(
    ("mark", "epochs", "expected"),
    [
        (Mark(1, 1.3, "manatee"), None, (2, 10)),
        (Mark(1, 2.3, "manatee"), 3, (4, 3)),
        (Mark(0, 4, "manatee", loose=True), None, (6, 24)),  # a short example could not hold it
    ],
)
def test_training_is_brief_only_where_calls_are_placed(mark, epochs, expected):
    labelled, options = SimpleNamespace(calls=[mark]), seapam.TrainOptions(epochs=epochs)
    training = settings_for_labels(MANATEE.recipe().training, [labelled], options)
    assert (training.example_s, training.epochs) == expected


def test_a_stage_that_does_harm_is_not_kept(chunk, tmp_path):
    plan = recipe(stages=(Stage(), Stage(rate_scale=-5)))  # the second climbs the loss
    examples = Examples([chunk("a", 8)], plan, ["call"])
    checkpoint, module = Checkpoint(tmp_path / "state"), nnx.Linear(1, 2, rngs=nnx.Rngs(0))
    module = run_epochs(module, plan, examples, examples, checkpoint, 0, seapam.silent)
    assert checkpoint.history[-1].validation_loss > 1
    assert module(np.float32([[1], [-1]])).argmax(axis=1).tolist() == [1, 0]


@pytest.mark.parametrize(("rate_hz", "slowest_share"), [(16_000, 0), (48_000, 1)])
def test_nothing_is_added_above_the_band_of_a_slow_recording(
    save, sea, tmp_path, rate_hz, slowest_share
):
    path = save("a.wav", sea(4, [1], rate_hz), rate_hz)
    path.with_suffix(".txt").write_text("1\t1.3\tmanatee\n")
    plan = replace(
        MANATEE.recipe(),
        training=replace(TRAINING, slowest_share=slowest_share),
        augmentations=(augmentation.add_lookalikes(MANATEE.simulator), augmentation.add_noise),
    )
    labelled = seapam.read_labels(MANATEE, path, None, seapam.LabelOptions(), seapam.silent)
    cache = FeatureCache(tmp_path / "cache", MANATEE, seapam.load_plugins())
    _, *copies = cache.chunks(labelled.recordings, plan, 0, seapam.silent)
    frames = np.concatenate([copy.frames(4, 300) for copy in copies]).astype(float)
    assert frames[:, :100].mean() > 0.5  # up to 6.7 kHz
    assert frames[:, 130:].mean() < 0.05  # from 8.6 kHz
