"""The dolphin paper's recipes and ours on one split of the set that `dolphin_data.py` writes.

    python benchmarks/dolphin_data.py DATA set --splits train
    python benchmarks/dolphin_data.py DATA set --splits validation --per-type 30
    python benchmarks/dolphin_data.py DATA set --splits test --per-type 100
    python benchmarks/dolphin_data.py DATA set/0-db --splits test --per-type 100 --snr-db 0
    python benchmarks/dolphin_paper.py set starter paper-mobilenet --epochs 3

It is synthetic audio, so the metrics cannot be compared with the paper's.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import seapam
from seapam.evaluation.clips import detected_types
from seapam.evaluation.predictions import predict_recordings
from seapam.models.folder import load_model, trainable_parameters
from seapam.spec.task import ClipClassification
from seapam.training.call_types import CallTypePipeline, train_classifier
from seapam.training.clips import ClipReader
from seapam.training.job import TrainingJob
from seapam_dolphin.calls import TYPES

SIDES = ("train", "validation", "test", "0-db/test")
REGISTRY = seapam.load_plugins()
STUDY = REGISTRY.study("dolphin")
TASK = ClipClassification(types=TYPES, longest_mark_s=STUDY.longest_call_s)
PIPELINE = CallTypePipeline(STUDY, (), TASK)


def starter(sides: list) -> dict:
    detector = load_model(STUDY.starter, STUDY, REGISTRY).detector()
    heard = (predict_recordings(detector, STUDY, side, REGISTRY.readers) for side in sides[2:])
    return tested([PIPELINE.metrics(list(detected_types(each, TASK)), detector) for each in heard])


def trained(recipe: seapam.Recipe, sides: list, options: seapam.TrainOptions, cut: dict) -> dict:
    reader = ClipReader(STUDY, REGISTRY.readers, recipe, TASK, options.seed, seapam.silent)
    if recipe.featuriser not in cut:
        cut[recipe.featuriser] = [reader.read(side, [()]) for side in sides]
    learning, validation, *tests = cut[recipe.featuriser]
    job, started = TrainingJob(recipe, *sides[:2], options), time.process_time()
    with tempfile.TemporaryDirectory() as work:
        learned = train_classifier(job, TYPES, (learning, validation), Path(work), seapam.silent)
    return {
        "cpu_s": round(time.process_time() - started),
        "parameters": trainable_parameters(learned.module, recipe.training),
        "training_loss": [round(epoch.training_loss, 2) for epoch in learned.history],
        "validation_accuracy": [round(epoch.validation_accuracy, 2) for epoch in learned.history],
        **tested(
            [
                PIPELINE.metrics(*PIPELINE.predict(learned.detector, side, clips), learned.detector)
                for side, clips in zip(sides[2:], tests, strict=True)
            ]
        ),
    }


def tested(metrics: list[dict]) -> dict:
    return {
        name: {key: each[key] for key in ("calls", "map", "accuracy", "ap")}
        for name, each in zip(("clean", "0_db"), metrics, strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("recipes", nargs="+", help="the paper's, or starter")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--batch-size", type=int)
    given = parser.parse_args()
    options, cut = seapam.TrainOptions(given.epochs, given.batch_size), {}
    folders = [given.folder / side for side in SIDES]
    sides = [seapam.read_labels(STUDY, f / "audio", f / "labels.csv").recordings for f in folders]
    for name in given.recipes:
        if name == "starter":
            metrics = starter(sides)
        else:
            metrics = trained(options.applied_to(STUDY.recipe(name)), sides, options, cut)
        print(json.dumps({"recipe": name, **metrics}), flush=True)


if __name__ == "__main__":
    main()
