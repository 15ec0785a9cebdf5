"""The peer's side of the training benchmark. Runs in an environment that has OpenSoundscape.

It fine-tunes ResNet-18 with the library's own preprocessing, augmentation and optimiser, and after
each epoch scores the test windows with the clock stopped. It saves no model.
"""

import argparse
import json
import time
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from opensoundscape import CNN
from opensoundscape.ml.cnn_architectures import change_conv2d_channels, resnet18
from sklearn.metrics import precision_recall_curve

BATCH_SIZE = 16
RATE_HZ = 32_000  # as pam's manatee recipe


def imagenet_resnet(weights: Path) -> torch.nn.Module:
    """As the library makes it, but from a file."""
    network = resnet18(num_classes=1, weights=None)
    body = {name: torch.from_numpy(tensor) for name, tensor in np.load(weights).items()}
    head = {name: tensor for name, tensor in network.state_dict().items() if name.startswith("fc.")}
    network.load_state_dict(body | head)
    network.conv1 = change_conv2d_channels(network.conv1, num_channels=1)
    return network


def best_f1(labels: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, _ = precision_recall_curve(labels, scores)
    return float(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("learning", "test", "weights", "record"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--f1", type=float, required=True, help="stop on reaching this")
    parser.add_argument("--epochs", type=int, required=True)
    options = parser.parse_args()
    torch.manual_seed(0)
    learning, test = (
        pd.read_csv(table, index_col=["file", "start_time", "end_time"])
        for table in (options.learning, options.test)
    )
    model = CNN(imagenet_resnet(options.weights), ["call"], sample_duration=1, sample_rate=RATE_HZ)
    steps = ceil(len(learning) / BATCH_SIZE)
    model.lr_scheduler_params["kwargs"]["max_steps"] = options.epochs * steps
    epochs, stopped_s = [], 0.0

    def evaluate_epoch(*_: object, **__: object) -> dict[str, float]:
        nonlocal stopped_s
        if model.current_step:
            now = time.time()
            scores = model.predict(test, batch_size=BATCH_SIZE, progress_bar=False)["call"]
            epochs.append({"clock": now - stopped_s, "f1": best_f1(test["call"], scores)})
            options.record.write_text(json.dumps(epochs))
            if epochs[-1]["f1"] >= options.f1 or len(epochs) == options.epochs:
                raise SystemExit
            stopped_s += time.time() - now
        return {model.score_metric: -np.inf}  # never its best yet, so nothing is saved

    model.run_evaluation = evaluate_epoch
    model.train(
        learning,
        test,
        steps=options.epochs * steps + 1,
        batch_size=BATCH_SIZE,
        validation_interval=steps,
        progress_bar=False,
    )


if __name__ == "__main__":
    main()
