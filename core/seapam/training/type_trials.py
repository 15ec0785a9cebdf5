"""One recipe on one fold of an experiment that compares the types given to marked calls."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seapam.arrays import Floats
from seapam.evaluation.by_clip import type_figures
from seapam.evaluation.hearing import Heard, hear
from seapam.evaluation.matching import match
from seapam.evaluation.type_comparison import BOTH, ORIGINAL, SIMULATED
from seapam.labels.labelled import Labelled
from seapam.models.folder import trainable_parameters
from seapam.ocean.augmenting import Ocean
from seapam.progress import Progress
from seapam.storage import digest
from seapam.study import Study
from seapam.training.clips import ClipReader, Clips, Variant, typed
from seapam.training.feature_cache import FeatureCache
from seapam.training.learning import Learned, Lesson, learn
from seapam.training.type_learning import LearnedTypes, learn_types, type_scores


@dataclass(frozen=True)
class TypeTrial:
    """Called like `experiment`'s own trial. With an ocean, it trains and tests in each way."""

    types: tuple[str, ...]
    ocean: Ocean | None

    def __call__(
        self,
        lesson: Lesson,
        test: Sequence[Labelled],
        cache: FeatureCache,
        work: Path,
        progress: Progress,
    ) -> dict[str, Any]:
        trial = self._typing if lesson.recipe.types_only else self._detecting
        return {"types": self.types, "tests": list(trial(lesson, test, cache, work, progress))}

    @property
    def _sets(self) -> dict[str, list[int]]:
        """Each set of clips, as indices into `_echoes`."""
        return {ORIGINAL: [0], SIMULATED: [1], BOTH: [0, 1]} if self.ocean else {ORIGINAL: [0]}

    @property
    def _echoes(self) -> list[Variant]:
        return [(), (self.ocean.through,)] if self.ocean and self.ocean.through else [()]

    def _noises(self) -> Iterator[tuple[float | None, Variant]]:
        yield None, ()
        if self.ocean:
            for snr_db in self.ocean.amid.snrs_db:
                yield snr_db, (replace(self.ocean.amid, snrs_db=(snr_db,)),)

    def _typing(
        self,
        lesson: Lesson,
        test: Sequence[Labelled],
        cache: FeatureCache,
        work: Path,
        progress: Progress,
    ) -> Iterator[dict[str, Any]]:
        recipe, seed = lesson.recipe, lesson.options.seed
        reader = ClipReader(cache.study, cache.registry.readers, recipe, self.types, seed, progress)
        sides = [reader.read(side, self._echoes) for side in (lesson.learning, lesson.validation)]
        tests = {
            snr_db: reader.read(test, [(*echoes, *noise) for echoes in self._echoes])
            for snr_db, noise in self._noises()
        }
        for trained_on, own in self._sets.items():
            started = time.perf_counter()
            learning, validation = (replace(side, frames=side.frames[own]) for side in sides)
            place = work / cache.version / f"{trained_on}-{self.signature}"
            learned = learn_types(lesson, self.types, (learning, validation), place, progress)
            costs = _costs(lesson, learned, started) | {"trained_on": trained_on}
            for snr_db, clips in tests.items():
                scores = np.stack([type_scores(learned.detector, each) for each in clips.frames])
                for tested_on, figures in self._figures(clips, scores):
                    yield {**costs, "tested_on": tested_on, "snr_db": snr_db, **figures}

    @property
    def signature(self) -> str:
        sea = (self.ocean.through, self.ocean.amid) if self.ocean else ()
        return digest([self.types, [a.__name__ for a in sea if a]])

    def _figures(self, clips: Clips, scores: Floats) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, own in self._sets.items():
            targets = np.tile(clips.targets, (len(own), 1))
            yield name, type_figures(targets, np.concatenate(scores[own]), self.types)

    def _detecting(
        self,
        lesson: Lesson,
        test: Sequence[Labelled],
        cache: FeatureCache,
        work: Path,
        progress: Progress,
    ) -> Iterator[dict[str, Any]]:
        started = time.perf_counter()
        learned = learn(lesson, cache, work, progress)
        costs = _costs(lesson, learned, started)
        heard = hear(learned.detector, cache.study, test, cache.registry.readers, progress)
        as_recorded = {"trained_on": ORIGINAL, "tested_on": ORIGINAL, "snr_db": None}
        yield {**costs, **as_recorded, **detected_types(heard, self.types, cache.study)}


def detected_types(heard: Sequence[Heard], types: Sequence[str], study: Study) -> dict[str, Any]:
    """A detector's figures by clip. It must find each call, and scores only the type it gives."""
    names, targets, scores = np.array(types), [], []
    for each in heard:
        marks = typed(each.labelled, types, study)
        found = dict(zip(match(each.detections, marks).tolist(), each.detections, strict=True))
        for index, mark in enumerate(marks):
            label, score = (found[index].label, found[index].score) if index in found else ("", 0)
            targets.append(names == mark.label)
            scores.append((names == label) * score)
    return type_figures(np.array(targets, float), np.array(scores, float), types)


def _costs(lesson: Lesson, learned: Learned | LearnedTypes, started: float) -> dict[str, Any]:
    return {
        "epochs": len(learned.history),
        "trainable_parameters": trainable_parameters(learned.module, lesson.recipe.training),
        "training_s": round(time.perf_counter() - started, 1),
    }
