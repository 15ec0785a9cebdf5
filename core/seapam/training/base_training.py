"""Pretraining the base model: `pam base rebuild`."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from seapam.base.errors import UsageError
from seapam.base.outputs import claim, replacing_files
from seapam.base.progress import Progress, silent
from seapam.base.storage import digest
from seapam.models.base_model import BaseCallFinder, base_recipe
from seapam.models.call_finder import CallFinder
from seapam.models.card import ModelCard
from seapam.models.detector import Detector
from seapam.models.folder import (
    MODEL_FILES,
    SETTINGS_FILE,
    assign_weights,
    save_model,
    weights_file,
)
from seapam.models.inference import export_graph, load_graph, share_gpu_memory
from seapam.spec.recipe import Recipe, Training
from seapam.training.base_scenes import CALL_TYPES, SCENE_S, BaseScenes
from seapam.training.corpus import CorpusEntry, corpus_entries
from seapam.training.scene_batches import SceneBatches

if TYPE_CHECKING:
    import jax
    from flax import nnx

_STEPS = 28_000
_TRAINING = Training(SCENE_S, batch_size=16, learning_rate=4e-3, weight_decay=0.05, epochs=28)
_MOST_REPLAYED = 12_000
_NOISE_LABELS = ("weather", "vessel", "soundscape", "snapping_shrimp")
_NOISE_RATES_HZ = (500, 1000, 2000, 4000, 8000, 16_000)
_CREDITS = {  # by the start of a site's name in the corpus
    "sanctsound": ("Weather, vessels and shrimp: SanctSound, NOAA and US Navy", "repository MIT"),
    "deepship": ("Vessels: DeepShip (GitHub irfankamboh)", "no terms stated"),
}


@dataclass(frozen=True)
class _PretrainingNetwork(BaseCallFinder):
    """The base network with an output for any call, and then one for each invented call type."""

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        """`CallFinder`'s loss for any call, and the cross-entropy of each call's type."""
        import jax.numpy as jnp
        import optax

        any_call = jnp.concatenate([outputs[..., :1], outputs[..., -2:]], axis=-1)
        types = targets[..., -1].astype(int)
        errors = optax.softmax_cross_entropy_with_integer_labels(
            outputs[..., 1:-2], jnp.maximum(types, 0)
        )
        return (
            CallFinder.loss(self, any_call, targets[..., :-1]) + 2 * (errors * (types >= 0)).mean()
        )


def rebuild(
    *,
    data: Annotated[Path, "The corpus of real recordings: see docs/reference/starters.md."],
    output: Annotated[Path, "The model folder to write."],
    steps: Annotated[int, "Training steps."] = _STEPS,
    progress: Progress = silent,
) -> str:
    """Pretrain the base model afresh, on invented calls in real noise.

    If it is stopped, the same command carries on.

    Example:
      pam base rebuild --data corpus --output model
    """
    from seapam.training.epochs import Checkpoint, run_epochs

    if steps < 1:
        raise UsageError(f"Training needs at least 1 step, not {steps}.")
    entries = _noise_entries(data)
    noises, fingerprints = [], set()
    for entry in entries:
        for rate_hz in (rate_hz for rate_hz in _NOISE_RATES_HZ if rate_hz <= entry.rate_hz):
            block, fingerprint = entry.read(rate_hz)
            noises.append(block.samples)
            fingerprints.add(fingerprint)

    share_gpu_memory()
    recipe = replace(base_recipe((40, 450), 1), training=_TRAINING)
    network = _PretrainingNetwork()
    module = network.build(recipe.featuriser.frame_shape, 1 + CALL_TYPES, 0)
    batches = SceneBatches(
        BaseScenes.of(network, noises).examples, steps, 0, replayed=_MOST_REPLAYED
    )
    with claim(output, SETTINGS_FILE, MODEL_FILES) as work:
        path = work / "base" / f"{digest([steps, sorted(fingerprints)])}.checkpoint"
        pretraining = replace(recipe, network=network)
        module = run_epochs(module, pretraining, batches, None, Checkpoint(path), 0, progress)
        card = replace(_card(entries, steps), training_recordings=sorted(fingerprints))
        with replacing_files(output, MODEL_FILES) as staging:
            _save(staging, recipe, module, card)
        shutil.rmtree(path.parent)
    return f"Wrote {output}."


def _noise_entries(data: Path) -> list[CorpusEntry]:
    """The corpus's training recordings that have no call, and are not suspected of one."""
    entries = [
        entry
        for entry in corpus_entries(data, "train", _NOISE_RATES_HZ[0])
        if entry.label in _NOISE_LABELS and "may be present" not in entry.note
    ]
    if not entries:
        labels = ", ".join(_NOISE_LABELS)
        raise UsageError(
            f"The corpus in {data} has no noise to learn from. It needs any of: {labels}."
        )
    return entries


def _card(entries: Sequence[CorpusEntry], steps: int) -> ModelCard:
    sources = {entry.group.partition("-")[0] for entry in entries}
    return ModelCard(
        summary=(
            f"The base model. It learned to find and tell apart {CALL_TYPES:,} invented types of"
            " simulated call, in real and simulated noise. It met no recording of a whale, dolphin,"
            " seal or manatee, nor any that is labelled as fish."
        ),
        learned_from={
            "sources": dict(_CREDITS.get(name, (name, "not known")) for name in sorted(sources)),
            "recordings": [entry.path for entry in entries],
            "real_calls": 0,
            "background_minutes": round(sum(e.header.duration_s for e in entries) / 60, 1),
            "steps": steps,
        },
        never_tested=["as a detector: it is only a starting point for pam train"],
    )


def _save(folder: Path, recipe: Recipe, trained: "nnx.Module", card: ModelCard) -> None:
    """Write the model folder, without the outputs for the invented types."""
    from safetensors.numpy import load

    tensors, frame_shape = load(weights_file(trained)), recipe.featuriser.frame_shape
    for name in ("head.kernel", "head.bias"):
        tensors[name] = np.take(tensors[name], [0, -2, -1], axis=-1)
    module = _PretrainingNetwork().build(frame_shape, 1, 0)
    assign_weights(module, tensors)
    graph = export_graph(module, frame_shape)
    save_model(
        folder, "base", Detector(recipe, ("call",), load_graph(graph), 0.5), module, graph, card
    )
