"""A recipe's optimiser, with its schedule."""

from collections import defaultdict
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from seapam.study import Training


def optimiser_for(training: Training, rate: float, steps: int) -> optax.GradientTransformation:
    if training.optimiser == "sgd":
        descent = optax.sgd(optax.cosine_decay_schedule(rate, steps), momentum=0.9)
        return optax.chain(optax.add_decayed_weights(training.weight_decay), descent)
    if training.optimiser == "muon":
        warm_up = max(1, min(steps // 10, 100))
    else:
        warm_up = min(steps * training.warm_up_epochs // training.epochs, steps // 2)
    schedule = rate
    if warm_up:
        schedule = optax.warmup_cosine_decay_schedule(0, rate, warm_up, max(2, steps))
    if training.optimiser == "adamw":
        return optax.adamw(schedule, weight_decay=training.weight_decay)
    if training.optimiser == "adam":
        penalty = optax.add_decayed_weights(2 * training.weight_decay, _head_kernels)
        return optax.chain(penalty, optax.adam(schedule))
    muon = optax.contrib.muon(
        schedule,
        weight_decay=training.weight_decay,
        muon_weight_dimension_numbers=lambda packs: jax.tree.map(_matrix_axes, packs),
        consistent_rms=0.2,
    )
    return _on_packs(optax.chain(optax.clip_by_global_norm(1.0), muon))


def _head_kernels(weights: Any) -> Any:
    return jax.tree.map_with_path(
        lambda path, leaf: str(path[0].key).startswith("head") and leaf.ndim > 1, weights
    )


def _matrix_axes(pack: jax.Array) -> Any:
    return optax.contrib.MuonDimensionNumbers(1, 2) if pack.ndim == 3 else None


def _on_packs(inner: optax.GradientTransformation) -> optax.GradientTransformation:
    """The same updates from far fewer arrays. XLA compiles several loops for each."""

    def update(slopes: Any, state: Any, weights: Any) -> Any:
        updates, state = inner.update(_packed(slopes), state, _packed(weights))
        return jax.linear_transpose(_packed, weights)(updates)[0], state  # that unpacks them

    return optax.GradientTransformation(lambda weights: inner.init(_packed(weights)), update)


def _packed(weights: Any) -> list[jax.Array]:
    """A stack of matrices for each shape of kernel, which Muon orthogonalises one by one.

    Last comes one vector of the biases, scales and narrow outputs, which get Adam.
    """
    kernels, rest = defaultdict(list), []
    for leaf in jax.tree.leaves(weights):
        if leaf.ndim < 2 or leaf.shape[-1] < 16:
            rest.append(leaf)
        else:
            kernels[leaf.shape].append(leaf.reshape(-1, leaf.shape[-1]))
    return [*map(jnp.stack, kernels.values()), ravel_pytree(rest)[0]]
