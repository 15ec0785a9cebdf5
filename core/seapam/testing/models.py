"""The contract of a trained model: its card, its graph, and what its detections depend on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import soxr

from seapam.base.arrays import Floats
from seapam.base.storage import Location
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE
from seapam.models.folder import GRAPH_FILE, Model, load_model
from seapam.models.inference import load_graph
from seapam.models.window_classifier import Estimator
from seapam.plugins.registry import load_plugins
from seapam.simulation.simulate import simulated_scene
from seapam.spec.block import Block
from seapam.spec.calls import Detection
from seapam.spec.study import Study
from seapam.testing.assertions import Part
from seapam.testing.networks import check_module

_LOCAL_PATH = re.compile(r"""(?<![^\s"'(])(/[\w.-]+/|~[/\\]|[A-Za-z]:[/\\]|\\\\\w)\S*""")
_SAME_SCORE, _SAME_S = 0.01, 0.01


def check_model(study: Study | str, model: Location | None = None) -> None:
    """Check a model folder, by default the study's starter.

    Its card must be complete and hold no local path, its ONNX graph must agree with its weights,
    and its detections in any simulator's audio must depend on neither blocks nor level.
    """
    registry = load_plugins().with_models(model)
    study = registry.study(study) if isinstance(study, str) else study
    part = Part(f"The {study.name} model in {model or study.starter}")
    with part.must_not_raise("to load", "Make it with `pam train`, and copy it with `pam ship`"):
        loaded = load_model(model, study, registry)
        detector = loaded.detector()
    known = set(study.task.classes(study.labels, loaded.labels))
    part.require(
        known.issuperset(map(study.confirmed_label, loaded.labels)),
        f"has the labels {loaded.labels}, but its study now has {study.labels}",
        "Train it again",
    )
    _check_card(part, loaded)
    if study.simulator:
        _check_detections(part, study, detector)
    recipe = loaded.recipe
    if not isinstance(recipe.network, Estimator):  # which is only a graph
        with part.must_not_raise(
            "to load its weights", "If its network has changed, train it again"
        ):
            module = loaded.module()
        graph = load_graph(loaded.files[GRAPH_FILE])
        check_module(part, recipe.network, recipe.featuriser, loaded.labels, module, graph)


def _check_card(part: Part, model: Model) -> None:
    """Check that the card is complete, matches the threshold, and holds no local path."""
    card = model.model_card
    tests = card.validation or card.other.get("sites_left_out")
    for entry, keys, meaning in (
        (card.summary, "summary", "what it is"),
        (card.learned_from, "learned_from", "what it learned from"),
        (tests, "validation or sites_left_out", "how it did on audio that it had not learned from"),
        (card.noise or card.caveat, "noise or caveat", "the false alarms that presence allows for"),
        (card.never_tested, "never_tested", "what was never tested"),
        (card.training_recordings, "training_recordings", "which recordings cannot test it"),
    ):
        part.require(
            bool(entry),
            f"has a card that does not say {meaning}",
            f"Train it with `pam train`, or add {keys} to the card in model.json",
        )
    part.require(
        card.threshold == model.threshold,
        "has a threshold other than the one that its card's figures were measured at",
        "Put it back, and let users choose another with --threshold",
    )
    paths = [found[0] for text in _texts(card.as_json()) if (found := _LOCAL_PATH.search(text))]
    part.require(
        not paths,
        f"has a card that names a path on somebody's computer: {', '.join(paths[:3])}",
        "Copy it with `pam ship`, which leaves such names out",
    )


def _texts(content: Any) -> Iterator[str]:
    """Every string in nested dictionaries and lists, including the keys."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict):
        yield from _texts([*content, *content.values()])
    elif isinstance(content, list):
        for item in content:
            yield from _texts(item)


def _check_detections(part: Part, study: Study, detector: Detector) -> None:
    """Check that detections are the same in blocks and at a lower level as in a whole file."""
    sensitive = replace(detector, threshold=min(LOWEST_SCORE, detector.threshold)).for_scoring()
    rate_hz, grid_s, (before_s, after_s) = sensitive.rate_hz, sensitive.grid_s, sensitive.context_s
    block_s = grid_s * ceil(max(before_s, 4) / grid_s)
    duration_s = 3 * block_s + grid_s * ceil(2 * study.longest_call_s / grid_s)
    scene = simulated_scene(np.random.default_rng(0), study, duration_s)
    samples = soxr.resample(0.1 * scene.samples / scene.samples.std(), scene.rate_hz, rate_hz)

    def detect(audio: Floats, trial: str, *owned_s: float) -> list[Detection]:
        with part.must_not_raise(f"on {trial}"):
            return sensitive.detect(Block.of(audio, rate_hz), *owned_s)

    whole = detect(samples, "simulated audio")
    part.require(
        whole,
        f"finds nothing in {duration_s} s of its study's simulated calls, even at a low threshold",
        "Train it for longer, or make the simulator's calls like those that it learned",
    )
    in_blocks = []
    for start_s in range(0, duration_s, block_s):
        first_s, stop_s = sensitive.block_start_s(start_s - before_s), start_s + block_s
        owned_s = start_s - first_s, stop_s - first_s if stop_s < duration_s else np.inf
        block = samples[first_s * rate_hz : (stop_s + after_s) * rate_hz]
        in_blocks += [
            call.shifted(first_s, duration_s) for call in detect(block, "a block", *owned_s)
        ]
    part.require(
        _agree(whole, in_blocks),
        "finds other calls in blocks than in a whole file",
        "The reach_s of its featuriser and its network must cover all that a call depends on",
    )
    part.require(
        _agree(whole, detect(samples / 1024, "a faint recording")),
        "finds other calls when the recording is 60 dB fainter",
        "Its featuriser must take out the level",
    )
    detect(np.zeros(block_s * rate_hz, np.float32), "digital silence")
    for count in (1, rate_hz // 2):
        detect(samples[:count], f"a file of {count:,} samples")


def _agree(first: Sequence[Detection], second: Sequence[Detection]) -> bool:
    """Whether two lists hold the same calls, apart from any within rounding of the threshold."""

    def has(calls: Sequence[Detection], call: Detection) -> bool:
        return call.score < LOWEST_SCORE + _SAME_SCORE or any(
            other.label == call.label
            and abs(other.score - call.score) < _SAME_SCORE
            and max(abs(other.start_s - call.start_s), abs(other.end_s - call.end_s)) < _SAME_S
            and np.allclose(other[2:4], call[2:4], rtol=0.01)
            for other in calls
        )

    return all(has(second, call) for call in first) and all(has(first, call) for call in second)
