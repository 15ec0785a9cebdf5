"""Labelled calls as clips, to train a call-type classifier on."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from seapam.annotations.labelled import LabelledRecording
from seapam.audio.blocks import read_blocks
from seapam.audio.files import open_recording
from seapam.base.arrays import Floats
from seapam.base.errors import PamError, UnreadableAudio, UsageError
from seapam.base.parallel import in_order, usable_cores
from seapam.base.phrases import noted
from seapam.base.progress import Progress, Step
from seapam.models.call_types import MARGIN_S, centred_clip, frame_of
from seapam.models.clip_classifier import ClipClassifier, probabilities
from seapam.models.detector import Forward
from seapam.simulation.scenes import Scene
from seapam.spec.calls import Mark
from seapam.spec.reader import Reader
from seapam.spec.recipe import Augmentation, Recipe, Training
from seapam.spec.study import Study
from seapam.spec.task import ClipClassification
from seapam.training.batches import (
    Batch,
    Schedule,
    ValidationMetrics,
    drawn_batches,
    schedule_for_size,
)

if TYPE_CHECKING:
    from seapam.training.fitting import Fitter

Variant = Sequence[Augmentation]
"""What is done to every clip, in order. With nothing, it is as recorded."""


def clip_task(
    recordings: Sequence[LabelledRecording], study: Study, recipe: Recipe
) -> ClipClassification:
    """The task of telling apart the types that have examples here. There must be at least two."""
    assert isinstance(recipe.network, ClipClassifier)
    known = tuple(label for label in study.labels if label not in recipe.network.untyped)
    task = ClipClassification(types=known, longest_mark_s=study.longest_call_s)
    marked = {mark.label for labelled in recordings for mark in task.examples(labelled.marks)}
    if len(marked) < 2:
        raise UsageError(
            f"{recipe.name} tells types apart, so it must learn from at least two of"
            f" {', '.join(known)}, but has {', '.join(marked) or 'none'}. Mark each call with its"
            " type, or put clips of single calls in folders named after their types."
        )
    return replace(task, types=tuple(label for label in known if label in marked))


def call_type_notes(recordings: Sequence[LabelledRecording], task: ClipClassification) -> list[str]:
    """Notes for the user on labels that a call-type classifier leaves out or guesses at."""
    calls = [(each.recording.name, mark) for each in recordings for mark in each.calls]
    others = Counter(mark.label for _, mark in calls if mark.label not in task.types)
    weak = [(name, mark) for name, mark in calls if mark.loose and mark.label in task.types]
    short = [name for name, mark in weak if task.examples([mark])]
    long = [name for name, mark in weak if not task.examples([mark])]
    return [
        *noted("Labels that are not learned", [f"{k} ({n:,})" for k, n in others.items()], 20),
        *noted("Files taken to have one call, in their middle", short),
        *noted("Files left out, as they are too long to say where the call is", long),
    ]


@dataclass(frozen=True)
class Clips:
    """The features and types of some calls, in memory. It is drawn from as `Examples` is."""

    frames: Floats  # (variants, calls, *frame_shape), in float16
    targets: Floats  # (calls, types)
    balance: str

    @property
    def per_epoch(self) -> int:
        return self.frames.shape[0] * self.frames.shape[1]

    def draw(self, rng: Generator, count: int) -> list[tuple[int, float]]:
        """Clip indices with loss weights: each in turn, or with `bootstrap` each type as often."""
        sizes = self.targets.sum(axis=0)
        rarity = 1 / np.tile(sizes[self.targets.argmax(axis=1)], len(self.frames)).astype(float)
        if self.balance == "bootstrap":
            chosen = rng.choice(self.per_epoch, count, p=rarity / rarity.sum())
        else:
            chosen = np.resize(rng.permutation(self.per_epoch), count)
        weights = rarity / rarity.mean() if self.balance == "weights" else np.ones_like(rarity)
        return list(zip(chosen.tolist(), weights[chosen].tolist(), strict=True))

    def batch(self, rng: Generator, drawn: Sequence[tuple[int, float]]) -> Batch:
        """The batch of the drawn clips."""
        indices, weights = zip(*drawn, strict=True)
        variants, calls = np.divmod(indices, len(self.targets))
        frames, targets = self.frames[variants, calls, None], self.targets[calls, None]
        return Batch(frames, targets, np.array(weights, np.float32))

    def schedule(self, training: Training) -> Schedule:
        """The settings that suit this many clips, and the steps in an epoch."""
        return schedule_for_size(training, self.per_epoch)

    def batches(
        self, schedule: Schedule, epoch: int, forward: Forward, rng: Generator
    ) -> Iterator[Batch]:
        """One epoch's batches."""
        return drawn_batches(self, schedule, rng)

    def state(self) -> None:
        """Nothing: clips do not change during training."""

    def restore(self, state: None) -> None:
        """Clips have no state to restore."""

    def validate(self, fitter: "Fitter", training: Training) -> ValidationMetrics:
        """Cross-entropy and accuracy. Batches are of one size, so the network is compiled once."""
        forward, size = fitter.forward, training.batch_size
        frames = self.frames.reshape(self.per_epoch, 1, *self.frames.shape[2:])
        firsts = range(0, len(frames), size)
        batches = (frames.take(range(first, first + size), 0, mode="wrap") for first in firsts)
        logits = np.concatenate([forward(batch)[:, 0] for batch in batches])[: len(frames)]
        scores, truth = probabilities(logits), np.tile(self.targets, (len(self.frames), 1)) > 0
        right = scores.argmax(axis=1) == truth.argmax(axis=1)
        return ValidationMetrics(float(-np.log(scores[truth] + 1e-30).mean()), float(right.mean()))


@dataclass(frozen=True)
class ClipReader:
    """Cuts a clip around each marked call, and turns it into features."""

    study: Study
    readers: Sequence[Reader]
    recipe: Recipe
    task: ClipClassification
    seed: int
    progress: Progress

    def read(self, recordings: Sequence[LabelledRecording], variants: Sequence[Variant]) -> Clips:
        """The typed calls of these recordings, each in every variant."""
        featuriser, types = self.recipe.featuriser, self.task.types
        calls = [(r, mark) for r in recordings for mark in self.task.examples(r.marks)]
        if not calls:  # only when the types are those of a model to go on from
            raise UsageError(
                f"Too few recordings have the model's types: {', '.join(types)}. Label more,"
                " or train afresh."
            )
        frames = np.empty((len(variants), len(calls), *featuriser.frame_shape), np.float16)
        made = in_order(lambda call: self._frames(*call, variants), calls, usable_cores())
        for index, call_frames in enumerate(made):
            frames[:, index] = call_frames
            self.progress(Step("Cutting clips", index + 1, len(calls)))
        marks = [mark for _, mark in calls]
        targets = self.recipe.network.targets(marks, types, len(marks), featuriser.frame_s)
        return Clips(frames, targets, self.recipe.training.balance)

    def _frames(
        self, labelled: LabelledRecording, mark: Mark, variants: Sequence[Variant]
    ) -> list[Floats]:
        """One call's frame of features in each variant."""
        featuriser, clip = self.recipe.featuriser, self._clip(labelled, mark)
        call = zlib.crc32(f"{labelled.fingerprint} {labelled.channel} {mark.start_s}".encode())
        frames = []
        for variant in variants:
            samples = clip
            for augment in variant:
                # By kind alone, so that a call meets the same echoes and noise at every ratio.
                kind = zlib.crc32(augment.__name__.partition("-")[0].encode())
                scene = Scene(samples, featuriser.rate_hz, self.study.band_hz)
                augment(np.random.default_rng([self.seed, call, kind]), scene)
                samples = scene.samples
            frames.append(frame_of(samples, featuriser))
        return frames

    def _clip(self, labelled: LabelledRecording, mark: Mark) -> Floats:
        """The samples of a clip that is centred on a mark."""
        featuriser, path = self.recipe.featuriser, labelled.recording.path
        centre_s, reach_s = (mark.start_s + mark.end_s) / 2, featuriser.frame_s / 2 + 2 * MARGIN_S
        span_s = max(0, int(centre_s - reach_s)), ceil(centre_s + reach_s)
        try:
            with closing(open_recording(path, self.readers)) as audio:
                [block] = read_blocks(audio, [labelled.channel], *span_s, featuriser.rate_hz)
        except UnreadableAudio as error:
            raise PamError(f"{path} can no longer be read: {error}.") from error
        return centred_clip(block, centre_s - span_s[0], featuriser)
