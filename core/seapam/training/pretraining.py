"""Fitting a recipe on mixed scenes, returning again and again to what fooled it."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from flax import nnx

from seapam.arrays import Floats
from seapam.audio.blocks import Block
from seapam.models.detector import Detector
from seapam.study import Recipe, Study
from seapam.training.corpus import Corpus
from seapam.training.fitting import Fitter
from seapam.training.mixing import Mixer

_MINE_AT = (0, 0.3, 0.6)  # shares of the way through training
_FOOLED_SCORE = 0.2
_USES = 3  # making a scene costs more than learning from it, so each is used a few times
_KEPT_SCENES = 2000


def pretrain(
    study: Study,
    recipe: Recipe,
    module: nnx.Module,
    corpus: Corpus,
    steps: int,
    seed: int,
    on_step: Callable[[], None],
) -> nnx.Module:
    """A copy of `module`, trained further. With an empty corpus, everything is simulated."""
    featuriser, network, training = recipe.featuriser, recipe.network, recipe.training
    mixer = Mixer(study, corpus, training.example_s)
    fitter = Fitter(module, network.loss, training, steps)

    kept: deque[tuple[Floats, Floats]] = deque(maxlen=_KEPT_SCENES)

    def batch(step: int) -> tuple[Floats, Floats]:
        rng = np.random.default_rng([seed, step])
        fresh = training.batch_size if len(kept) < 200 else -(-training.batch_size // _USES)
        for _ in range(fresh):
            scene = mixer.scene(rng)
            frames = featuriser(Block.of(scene.samples, scene.rate_hz))
            targets = network.targets(scene.marks, study.labels, len(frames), featuriser.frame_s)
            kept.append((frames, targets))
        chosen = [*range(-fresh, 0), *rng.integers(len(kept), size=training.batch_size - fresh)]
        return np.stack([kept[i][0] for i in chosen]), np.stack([kept[i][1] for i in chosen])

    mining_steps = {int(share * steps) for share in _MINE_AT}
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(batch, 0)
        for step in range(steps):
            current = coming.result()
            if step in mining_steps:
                detector = Detector(recipe, study.labels, fitter.forward, _FOOLED_SCORE)
                mixer.dwell_on(_fooling(detector, mixer.backgrounds))
            coming = pool.submit(batch, step + 1)
            fitter.step(*current)
            on_step()
    return fitter.module()


def _fooling(detector: Detector, backgrounds: list[Floats]) -> Iterator[tuple[int, float]]:
    """The false alarms in the backgrounds, taken in pieces of one length so as to compile once."""
    rate_hz = detector.rate_hz
    length = detector.recipe.training.example_s * rate_hz
    for index, samples in enumerate(backgrounds):
        for start in range(0, len(samples), length):
            piece = samples[start : start + length]
            for call in detector.detect(Block.of(np.pad(piece, (0, length - len(piece))), rate_hz)):
                yield index, start / rate_hz + (call.start_s + call.end_s) / 2
