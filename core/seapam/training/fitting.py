"""Gradient steps on a Flax module."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax
from flax import nnx

from seapam.arrays import Floats
from seapam.study import Training

Loss = Callable[[jax.Array, jax.Array], jax.Array]

_NOT_TRAINED = nnx.Not(nnx.Param)


class Fitter:
    """Fits a module over a known number of steps: a short warm-up, then a cosine decay."""

    def __init__(self, module: nnx.Module, loss: Loss, training: Training, steps: int) -> None:
        module = nnx.clone(module)
        module.train()
        self._graph: Any = nnx.graphdef(module)
        self._parameters: Any = nnx.state(module, nnx.Param)
        self._state: Any = nnx.state(module, _NOT_TRAINED)
        optimiser = _optimiser(training, steps)
        self._moments = optimiser.init(self._parameters)

        def forward(parameters: Any, state: Any, inputs: Any, targets: Any) -> tuple[Any, Any]:
            merged = nnx.merge(self._graph, parameters, state, copy=True)
            value = loss(merged(inputs), targets)
            return value, nnx.state(merged, _NOT_TRAINED)

        def step(parameters: Any, state: Any, moments: Any, *batch: Any) -> tuple[Any, ...]:
            (value, state), slopes = jax.value_and_grad(forward, has_aux=True)(
                parameters, state, *batch
            )
            updates, moments = optimiser.update(slopes, moments, parameters)
            return optax.apply_updates(parameters, updates), state, moments, value

        def infer(parameters: Any, state: Any, inputs: Any) -> Any:
            return self._merged(parameters, state)(inputs)

        self._step, self._infer = jax.jit(step), jax.jit(infer)

    def step(self, inputs: Floats, targets: Floats) -> float:
        self._parameters, self._state, self._moments, value = self._step(
            self._parameters, self._state, self._moments, inputs, targets
        )
        return float(value)

    def forward(self, inputs: Floats) -> Floats:
        """The outputs of the module as it stands. Each new shape is compiled."""
        return np.asarray(self._infer(self._parameters, self._state, inputs))

    def module(self) -> nnx.Module:
        """A copy of the module as it stands, ready for inference."""
        return self._merged(self._parameters, self._state)

    def _merged(self, parameters: Any, state: Any) -> nnx.Module:
        module = nnx.merge(self._graph, parameters, state, copy=True)
        module.eval()
        return module


def _optimiser(training: Training, steps: int) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(
        0, training.learning_rate, max(1, min(steps // 10, 100)), max(2, steps)
    )

    # Muon orthogonalises each kernel's update. Biases, scales and the narrow head get Adam.
    def axes(parameters: Any) -> Any:
        return jax.tree.map(
            lambda p: (
                optax.contrib.MuonDimensionNumbers(tuple(range(p.ndim - 1)), p.ndim - 1)
                if p.ndim > 1 and p.shape[-1] >= 16
                else None
            ),
            parameters,
        )

    return optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.contrib.muon(
            rate,
            weight_decay=training.weight_decay,
            muon_weight_dimension_numbers=axes,
            consistent_rms=0.2,
        ),
    )
