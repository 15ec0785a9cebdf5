"""Networks that classify each frame alone, where a frame is the image of a window of audio."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from seapam.base.arrays import Floats, Ints
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.spec.recipe import Event

if TYPE_CHECKING:
    import jax
    from flax import nnx

_TOUCH_S = 1e-6  # a mark that ends on a window's edge is not in it, however its time was rounded


@dataclass(frozen=True)
class WindowClassifier:
    """The base of networks that classify windows. A subclass adds `name` and `build`.

    Its outputs are logits: the background, then each label.
    """

    joins: ClassVar[bool] = True
    stride: ClassVar[int] = 1

    # The frames that a window covers, from its own on. If windows overlap, the featuriser moves
    # those that would run past a block's end back, so that they end with it.
    span: int = field(default=1, kw_only=True)

    def reach_s(self, frame_s: float) -> tuple[float, float]:
        return 0.0, 0.0

    def lag_s(self, frame_s: float) -> float:
        return 0.0

    @staticmethod
    def with_head(
        body: "nnx.Module", sizes: Sequence[int], labels: int, dropout: float, rngs: "nnx.Rngs"
    ) -> "nnx.Module":
        """The module for `build`, from a `body` that turns (images, *frame_shape) into maps.

        `sizes` are the number of those maps, then the units of each hidden dense layer.
        """
        from seapam.models.layers import DenseHead, WindowModule

        return WindowModule(body, DenseHead(sizes, 1 + labels, dropout, rngs))

    def targets(
        self, marks: Sequence[Mark], labels: Sequence[str], frames: int, frame_s: float
    ) -> Floats:
        """Per window: each class's share of it, then whether a weak label of each kind is on it.

        A window with no share in any class is left out of the loss.
        """
        starts_s, window_s = np.arange(frames) * frame_s, self.span * frame_s
        present, weak = np.zeros((2, frames, len(labels)), bool)
        background = np.ones(frames, bool)
        for mark in marks:
            if mark.label == OTHER:
                continue
            length_s = max(mark.end_s - mark.start_s, 4 * _TOUCH_S)
            ends_s = np.minimum(starts_s + window_s, mark.start_s + length_s)
            shared_s = ends_s - np.maximum(starts_s, mark.start_s)
            background &= shared_s <= _TOUCH_S
            if mark.label != UNSURE:
                mostly = shared_s >= min(length_s, window_s) / 2 - _TOUCH_S
                (weak if mark.loose else present)[mostly, labels.index(mark.label)] = True
        shares = present / np.maximum(present.sum(axis=1, keepdims=True), 1)
        return np.column_stack([background, shares, weak]).astype(np.float32)

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        """Cross-entropy, over the labelled windows and the best window under each weak label."""
        import jax
        import jax.numpy as jnp

        classes = outputs.shape[-1]
        negative_log_p = -jax.nn.log_softmax(outputs.astype(jnp.float32))
        shares, weak = targets[..., :classes], targets[..., classes:] > 0
        marked = weak.any(axis=-2)
        best = jnp.where(weak, negative_log_p[..., 1:], jnp.inf).min(axis=-2)
        total = (shares * negative_log_p).sum(axis=(-2, -1)) + jnp.where(marked, best, 0).sum(
            axis=-1
        )
        labelled = shares.sum(axis=(-2, -1)) + marked.sum(axis=-1)
        return (total / jnp.maximum(labelled, 1)).mean()

    def decode(self, outputs: Floats, frame_s: float, threshold: float) -> list[Event]:
        """The windows that reach the threshold. A score is the probability of not background."""
        logits = outputs.astype(float)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        scores = odds[:, 1:].sum(axis=1) / odds.sum(axis=1)
        return [
            Event(
                window * frame_s,
                window * frame_s,
                (window + self.span) * frame_s,
                int(logits[window, 1:].argmax()),
                float(scores[window]),
            )
            for window in np.flatnonzero(scores >= threshold).tolist()
        ]


@dataclass(frozen=True)
class Estimator(WindowClassifier):
    """The base of classical classifiers, such as trees, whose frames are rows of features.

    A subclass adds `name`, `fit` and `graph`.
    """

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        """An empty module: an estimator's parameters are all in its graph."""
        from flax import nnx

        return nnx.Module()

    def fit(self, features: Floats, classes: Ints, labels: Sequence[str]) -> Any:
        """The estimator, fitted to rows of features.

        Class 0 is the background, and the others follow `labels`. Some may be missing.
        """
        raise NotImplementedError

    def graph(self, fitted: Any, features: int) -> bytes:
        """ONNX, from (batch, frames, features) to a logit for the background and each label."""
        raise NotImplementedError

    def importances(self, fitted: Any) -> Floats | None:
        """Each feature's share in the decisions, where the method has such a thing."""
        return None


def max_pooled(maps: "jax.Array", training: bool) -> "jax.Array":
    """2 × 2 max pooling of (images, height, width, maps). An odd last row or column is dropped.

    One result in two ways: the first exports well, and the second trains faster on a CPU.
    """
    from flax import nnx

    if not training:
        return nnx.max_pool(maps, window_shape=(2, 2), strides=(2, 2))
    images, rows, columns = len(maps), maps.shape[1] // 2, maps.shape[2] // 2
    squares = maps[:, : 2 * rows, : 2 * columns].reshape(images, rows, 2, columns, 2, -1)
    return squares.max(axis=(2, 4))
