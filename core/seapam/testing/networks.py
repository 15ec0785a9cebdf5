"""The contract of a network."""

from math import ceil, isclose
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from seapam.base.arrays import Floats
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.detector import Forward
from seapam.models.inference import export_graph, load_graph
from seapam.models.window_classifier import Estimator
from seapam.spec.block import Block
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.spec.recipe import Featuriser, Network
from seapam.testing.assertions import Part, alike
from seapam.testing.featurisers import changing_sound

if TYPE_CHECKING:
    from flax import nnx

_LOW_THRESHOLD = 1e-3
_RUN_ONCE = {"xla_backend_optimization_level": 0}  # compiling is all of the cost


def check_network(
    network: Network, featuriser: Featuriser, labels: tuple[str, ...] = ("call",)
) -> None:
    """Check a network's settings, shapes, reach, loss and events, and its ONNX export."""
    part = Part(f"The network {type(network).__name__}")
    part.require_settings(network)
    if isinstance(network, Estimator):
        _check_estimator(part, network, featuriser, labels)
        return
    with part.must_not_raise("to build"):
        module = network.build(featuriser.frame_shape, len(labels), 0)
        _randomise_zero_weights(module)
        module.eval()
    with part.must_not_raise(
        "to be exported", "Use layers that jax2onnx knows, on any number of frames"
    ):
        graph = load_graph(export_graph(module, featuriser.frame_shape))
    check_module(part, network, featuriser, labels, module, graph)


def check_module(
    part: Part,
    network: Network,
    featuriser: Featuriser,
    labels: tuple[str, ...],
    module: "nnx.Module",
    graph: Forward,
) -> None:
    """Check a built module against its network's declarations, and against its ONNX graph."""
    from flax import nnx

    frame_s, stride = featuriser.frame_s, network.stride
    step_s = stride * frame_s
    per_grid = ceil(frame_s) / step_s
    part.require(
        isinstance(network, ClipClassifier) or isclose(per_grid, round(per_grid)),
        f"has steps of {step_s:g} s, which would fall differently in each block",
        "Choose stride and the featuriser's frame_s so that a second holds whole steps",
    )
    before_s, after_s = network.reach_s(frame_s)
    before, after = ceil(before_s / step_s), ceil(min(after_s, network.lag_s(frame_s)) / step_s)
    middle = before + max(1, before // 2)
    steps = middle + 2 * after + 2
    frames = np.stack([_frames(featuriser, steps * stride, seed) for seed in (0, 1)])
    within = slice((middle - before) * stride, (middle + 1 + after) * stride)
    frames[1, within] = frames[0, within]

    with part.must_not_raise(f"on frames of the shape {frames.shape}"):
        outputs = np.asarray(nnx.jit(lambda model, batch: model(batch))(module, frames))
    part.require(
        outputs.ndim == 3 and outputs.shape[:2] == (2, steps) and np.isfinite(outputs).all(),
        f"gives outputs of the shape {outputs.shape}, or some that are not finite",
        f"For {steps * stride} frames and a stride of {stride}, give (2, {steps}, outputs)",
    )
    part.require(
        alike(outputs[0, middle], outputs[1, middle]),
        "gives outputs that depend on frames beyond its reach, and so on block size",
        "Declare in reach_s and lag_s all that its layers see, and pool over no whole block",
    )
    with part.must_not_raise(
        "as an ONNX graph", "It must take any batch size and number of frames"
    ):
        exported = np.concatenate([graph(frames[:1]), graph(frames[1:])])
        shortest = graph(frames[:1, :stride])
    part.require(
        alike(outputs, exported),
        "gives other outputs in ONNX, one example at a time, than in JAX",
        "Let no example depend on its batch or on chance. If it is a saved model, train it again",
    )
    part.require(
        shortest.shape[:2] == (1, 1) and np.isfinite(shortest).all(),
        "gives no single, finite step for the frames of a very short file",
        "Pad its convolutions, so that they keep the length",
    )
    _check_loss(part, network, labels, outputs, frame_s)
    _check_events(part, network, labels, outputs[0], frame_s)


def _frames(featuriser: Featuriser, count: int, seed: int) -> Floats:
    """`count` frames of a test sound."""
    sound = changing_sound(count * featuriser.frame_s, featuriser.rate_hz, seed)
    return featuriser(Block.of(sound, featuriser.rate_hz))[:count]


def _randomise_zero_weights(module: "nnx.Module") -> None:
    """Give random values to weights that start at zero, which would hide all earlier layers."""
    from flax import nnx

    rng = np.random.default_rng(0)
    for _, node in nnx.iter_graph(module):
        if isinstance(node, nnx.Param) and not np.any(node[...]):
            node[...] = rng.normal(0, 0.1, node.shape).astype(node.dtype)


def _check_loss(
    part: Part, network: Network, labels: tuple[str, ...], outputs: Floats, frame_s: float
) -> None:
    """Check that the loss and its gradients are finite, and that the gradients are not all zero."""
    import jax

    frames = outputs.shape[1] * network.stride
    fifth_s = frames * frame_s / 5
    call = Mark(2 * fifth_s, 3 * fifth_s, labels[0])
    examples = [[call], [Mark(-fifth_s, fifth_s, UNSURE), Mark(4 * fifth_s, 6 * fifth_s, OTHER)]]
    if isinstance(network, ClipClassifier):
        examples = [[call] * frames] * 2
    with part.must_not_raise("to make its targets or its loss"):
        targets: Any = np.stack([network.targets(m, labels, frames, frame_s) for m in examples])
        loss_and_gradients = jax.jit(jax.value_and_grad(network.loss), compiler_options=_RUN_ONCE)
        loss, gradients = loss_and_gradients(outputs, targets)
    part.require(
        np.isfinite(loss) and np.isfinite(gradients).all() and np.any(gradients),
        "has a loss that it cannot learn from: it or its gradient is not finite, or that is zero",
        "Compute it from the outputs with JAX, and guard each division and logarithm",
    )


def _check_events(
    part: Part, network: Network, labels: tuple[str, ...], outputs: Floats, frame_s: float
) -> None:
    """Check that decoded events are valid, and that the threshold only filters them by score."""
    with part.must_not_raise("to decode its outputs"):
        events = network.decode(outputs, frame_s, _LOW_THRESHOLD)
        scores = sorted(event.score for event in events) or [1.0]
        threshold = (scores[0] + scores[-1]) / 2
        strong = network.decode(outputs, frame_s, threshold)
    for event in events:
        part.require(
            event.start_s < event.end_s and 0 <= event.label_index < len(labels),
            f"decodes {event}",
            "An event must end after it starts, and have the index of one of the labels",
        )
    part.require(
        scores[-1] <= 1 and strong == [event for event in events if event.score >= threshold],
        "has scores above 1, or a threshold that does more than drop the events under it",
        "A run decodes once, at a low threshold, and filters by score. Both ways must agree",
    )


def _check_estimator(
    part: Part, network: Estimator, featuriser: Featuriser, labels: tuple[str, ...]
) -> None:
    """Fit an estimator to random features, and check its ONNX graph's outputs and events."""
    rng, size = np.random.default_rng(0), featuriser.frame_shape[0]
    classes = np.arange(20 * (1 + len(labels))) % (1 + len(labels))
    features = (rng.standard_normal((len(classes), size)) + classes[:, None]).astype(np.float32)
    with part.must_not_raise("to be fitted and run as an ONNX graph"):
        graph = network.graph(network.fit(features, classes, labels), size)
        outputs = load_graph(graph)(features[None])
    shape = (1, len(classes), 1 + len(labels))
    part.require(
        outputs.shape == shape and np.isfinite(outputs).all(),
        f"gives outputs of the shape {outputs.shape}, or some that are not finite",
        f"Give {shape}: for each frame, a logit for the background and for each label",
    )
    _check_events(part, cast(Network, network), labels, outputs[0], featuriser.frame_s)
