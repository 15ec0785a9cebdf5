"""The starter's examples: one pool of scenes, made once, from which every model draws."""

import io
from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam import Floats, Step
from seapam.tools.recordings import in_order, usable_cores
from seapam.tools.starters import CorpusRecording, SceneSource, StarterJob
from seapam.tools.tables import storage
from seapam_blacksea.starter_training import scenes
from seapam_blacksea.starter_training.scenes import TrainingWindows, WindowMixer

if TYPE_CHECKING:
    from flax import nnx

_USES = 20  # of each scene, in training on all sites
_CLOSE_SHARE = 0.065
_JITTER = 0.35  # of each feature's deviation, so that no fine detail of one is relied on


class ScenePool(SceneSource):
    """Batches of the scenes that hold no real audio but that of `clips`."""

    workers = 1  # drawing from the pool costs less than sending a batch between processes

    def __init__(self, job: StarterJob, clips: Sequence[CorpusRecording]) -> None:
        pool, allowed = _pool(job), {clip.path for clip in clips}
        is_unseen = np.array([clip.path not in allowed for clip in job.corpus])
        chosen = ~pool.clips[:, is_unseen].any(axis=1)
        self._features, self._holds = pool.features[chosen, None], pool.holds[chosen, None]
        self._deviation = np.maximum(self._features.std(axis=(0, 1)), 0.1)
        self._batch_size = job.recipe.training.batch_size

    def prepared(self, module: "nnx.Module") -> "nnx.Module":
        """A copy of the network that standardises the features of these scenes."""
        from flax import nnx

        copy: Any = nnx.clone(module)
        copy.mean[...], copy.deviation[...] = self._features.mean(axis=(0, 1)), self._deviation
        return copy

    def examples(self, seed: tuple[int, int]) -> list[tuple[Floats, Floats]]:
        """A whole batch of scenes, with noise added to their features."""
        rng = np.random.default_rng(seed)
        rows = rng.integers(len(self._holds), size=self._batch_size)
        features = self._features[rows]
        features += _JITTER * self._deviation * rng.standard_normal(features.shape, np.float32)
        return list(zip(features, self._holds[rows], strict=True))


def _pool(job: StarterJob) -> TrainingWindows:
    """All the scenes of a build. They are made on all cores, and kept in its work folder."""
    count = ceil(job.steps * job.recipe.training.batch_size / _USES / scenes.SCENES_PER_SET)
    first_close = count - round(_CLOSE_SHARE * count)

    def one_set(number: int) -> TrainingWindows:
        path = job.work / f"scenes-{number}.npz"
        if (content := storage.load_bytes(path)) is None:
            windows = WindowMixer(job.corpus, [0, number], number >= first_close).windows()
            np.savez(file := io.BytesIO(), allow_pickle=False, **windows._asdict())
            storage.save_bytes(path, content := file.getvalue())
        return TrainingWindows(**np.load(io.BytesIO(content)))

    sets = []
    for made in in_order(one_set, range(count), usable_cores()):
        sets.append(made)
        job.progress(Step("Making scenes", len(sets), count))
    return TrainingWindows(*map(np.concatenate, zip(*sets, strict=True)))
