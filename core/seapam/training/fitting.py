"""Gradient steps on a Flax module."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax.flatten_util import ravel_pytree

from seapam.base.arrays import Floats
from seapam.spec.recipe import Stage, Training

# XLA's older generator of CPU code compiles a step in half the time, and the step is no slower.
_OLDER_GENERATOR = {"xla_cpu_use_fusion_emitters": False}  # JAX 0.11 no longer has it


def optimiser_for(training: Training, rate: float, steps: int) -> optax.GradientTransformation:
    """A recipe's optimiser, with its learning-rate schedule over `steps`.

    One that slows the body, to keep what it has learned, also clips the gradients.
    """
    optimiser = _named_optimiser(training, rate, steps)
    if training.body_rate == 1:
        return optimiser

    def is_body(weights: Any) -> Any:
        return jax.tree.map_with_path(lambda path, _: not _is_head(path), weights)

    slowed = optax.masked(optax.scale(training.body_rate), is_body)
    return optax.chain(optax.clip_by_global_norm(1.0), optimiser, slowed)


def _named_optimiser(training: Training, rate: float, steps: int) -> optax.GradientTransformation:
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
    """A mask of the kernels in the network's head, which alone get Adam's L2 penalty."""
    return jax.tree.map_with_path(lambda path, leaf: _is_head(path) and leaf.ndim > 1, weights)


def _is_head(path: tuple[Any, ...]) -> bool:
    return str(path[0].key).startswith("head")


def _matrix_axes(pack: jax.Array) -> Any:
    """Muon's matrix axes for a stack of kernels. None sends the vector to Adam."""
    return optax.contrib.MuonDimensionNumbers(1, 2) if pack.ndim == 3 else None


def _on_packs(inner: optax.GradientTransformation) -> optax.GradientTransformation:
    """An optimiser that works on `_packed` weights.

    Its updates are the same, from far fewer arrays. XLA compiles several loops for each array.
    """

    def update(gradients: Any, state: Any, weights: Any) -> Any:
        updates, state = inner.update(_packed(gradients), state, _packed(weights))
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


Loss = Callable[[jax.Array, jax.Array], jax.Array]
_jit = partial(jax.jit, compiler_options=_OLDER_GENERATOR if jax.__version_info__ < (0, 11) else {})


class Fitter:
    """Fits a copy of a module over a known number of steps.

    With `half_precision`, the default on a GPU, convolutions and dense layers compute in
    bfloat16 while the weights, the optimiser and the loss stay in float32.
    """

    def __init__(
        self,
        module: nnx.Module,
        loss: Loss,
        training: Training,
        steps: int,
        stage: Stage = Stage(),
        half_precision: bool | None = None,
    ) -> None:
        def learns(path: tuple[Any, ...], variable: Any) -> bool:
            name = ".".join(map(str, path))
            return isinstance(variable, nnx.Param) and name.startswith(stage.trainable)

        module = nnx.clone(module)
        module.eval()
        self._graph: Any = nnx.graphdef(module)
        module.train()
        if jax.default_backend() == "gpu" if half_precision is None else half_precision:
            module.set_attributes(_is_linear, dtype=jnp.bfloat16, raise_if_not_found=False)
        self.plan = training, steps, stage
        training_graph: Any = nnx.graphdef(module)
        optimiser = optimiser_for(training, training.learning_rate * stage.rate_scale, steps)
        weights: Any = nnx.state(module, learns)
        moments = _jit(optimiser.init)(weights)
        self._state = self._first_state = (weights, nnx.state(module, nnx.Not(learns)), moments)

        def losses(outputs: Any, targets: Any) -> Any:
            each: Any = jax.vmap(lambda output, target: loss(output[None], target[None]))
            return each(outputs.astype(jnp.float32), targets)

        def objective(weights: Any, rest: Any, frames: Any, targets: Any, shares: Any) -> Any:
            merged = nnx.merge(training_graph, weights, rest, copy=True)
            value = (losses(merged(frames.astype(jnp.float32)), targets) * shares).mean()
            return value, nnx.state(merged, nnx.Not(learns))

        def step(state: Any, *batch: Any) -> tuple[Any, Any]:
            weights, rest, moments = state
            (value, rest), gradients = jax.value_and_grad(objective, has_aux=True)(
                weights, rest, *batch
            )
            updates, moments = optimiser.update(gradients, moments, weights)
            return (optax.apply_updates(weights, updates), rest, moments), value

        self._step, self._losses = _jit(step), _jit(losses)
        self._forward = _jit(lambda state, x: self._merged(state)(x.astype(jnp.float32)))

    def step(self, frames: Floats, targets: Floats, weights: Floats | float = 1.0) -> jax.Array:
        """Take one gradient step, and return its loss.

        It returns at once, while the device works. Reading the loss waits for it.
        """
        self._state, value = self._step(self._state, frames, targets, weights)
        return value

    def compile_step(self, frames: Floats, targets: Floats, weights: Floats) -> None:
        """Compile the step for batches of this shape, without changing the weights."""
        self._step(self._state, frames, targets, weights)

    def forward(self, frames: Floats) -> Floats:
        """The outputs of the module as it stands. Each new shape is compiled."""
        return np.asarray(self._forward(self._state[:2], frames))

    def loss(self, frames: Floats, targets: Floats, weights: Floats) -> float:
        """The weighted mean loss of a batch, in inference mode."""
        return float(np.mean(np.asarray(self._losses(self.forward(frames), targets)) * weights))

    def module(self) -> nnx.Module:
        """A copy of the module as it stands, ready for inference."""
        return self._merged(self._state)

    def snapshot(self) -> dict[str, Any]:
        """All that `restore` needs to go on exactly from here, as NumPy arrays."""
        return {
            str(index): np.asarray(jax.random.key_data(leaf) if _is_key(leaf) else leaf)
            for index, leaf in enumerate(jax.tree.leaves(self._state))
        }

    def restart(self) -> None:
        """Return the weights and the optimiser to where they were before the first step."""
        self._state = self._first_state

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Return the weights and the optimiser to the state of a `snapshot`."""
        leaves, structure = jax.tree.flatten(self._state)
        self._state = jax.tree.unflatten(
            structure, [_like(leaf, snapshot[str(index)]) for index, leaf in enumerate(leaves)]
        )

    def _merged(self, state: Any) -> Any:
        return nnx.merge(self._graph, state[0], state[1], copy=True)


def _is_linear(path: tuple[Any, ...], module: Any) -> bool:
    return isinstance(module, nnx.Conv | nnx.Linear)


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _like(leaf: Any, values: Any) -> Any:
    """Saved values as a JAX array of the same kind as `leaf`, which may be a random key."""
    if _is_key(leaf):
        return jax.random.wrap_key_data(values, impl=jax.random.key_impl(leaf))
    return jnp.asarray(values)
