"""Time `pam train` beside OpenSoundscape's ResNet-18, to the same F1 on the same labels.

Both learn from seven simulated minutes of manatees, and are judged by one-second windows on ten
others. `pam` is timed as a whole command, with nothing kept from an earlier one, and is judged at
the threshold that it chose. The peer starts from ImageNet weights, learns from all seven minutes,
and gets the threshold that suits the test best. Its clock stops at the first epoch that reaches
our F1, and does not run while it scores the test.
"""

import argparse
import json
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from measuring import PAM, measure, peer_python
from safetensors.numpy import load_file

import seapam
from seapam.tools.tables import storage

PEER = "opensoundscape==0.13.2"
PEER_WEIGHTS = "timm/resnet18.a1_in1k"
PEER_EPOCHS = 10
COLLAR_S = 0.1


class Race(NamedTuple):
    start: str  # "afresh", or "starter", which has met this simulator
    seconds: float
    peak_mb: float
    f1: float
    peer_seconds: float  # to our F1 or, if it never got there, to its best
    peer_f1: float
    peer_epochs: int

    @property
    def reached(self) -> bool:
        return self.peer_f1 >= self.f1

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def write_windows(folder: Path, minutes: int, seed: int) -> list[int]:
    """Simulate, and label each second as `pam evaluate` does. Returns the labels."""
    seapam.simulate("manatee", folder, minutes=minutes, seed=seed)
    marks, rows = list(storage.read_rows(folder / "labels.csv")), []
    for path in sorted((folder / "audio").glob("*.wav")):
        spans_s = [(mark["start_s"], mark["end_s"]) for mark in marks if mark["file"] == path.name]
        starts_s, ends_s = np.array(spans_s, float).T
        for second in range(60):
            shared_s = np.minimum(ends_s, second + 1) - np.maximum(starts_s, second)
            holds = (shared_s >= np.minimum(ends_s - starts_s, 1) / 2 - 1e-6).any()
            if holds or (shared_s <= 1e-6 - COLLAR_S).all():
                rows.append((path.resolve(), second, second + 1, int(holds)))
    storage.write_table(folder / "windows.csv", ("file", "start_time", "end_time", "call"), rows)
    return [row[-1] for row in rows]


def peer_epochs(work: Path, python: Path, f1: float) -> list[tuple[float, float]]:
    """The seconds from its launch to the end of each epoch, and the F1 there."""
    weights, record = work / "resnet18.npz", work / "peer.json"
    np.savez(weights, **load_file(hf_hub_download(PEER_WEIGHTS, "model.safetensors")))
    script = Path(__file__).with_name("opensoundscape_train.py")
    measure([python, script, "--help"])  # its first start fills caches
    tables = (work / side / "windows.csv" for side in ("learning", "test"))
    launched = time.time()
    measure([python, script, *tables, weights, record, "--f1", f1, "--epochs", PEER_EPOCHS])
    return [(epoch["clock"] - launched, epoch["f1"]) for epoch in json.loads(record.read_text())]


def training_races(work: Path, python: Path) -> list[Race]:
    """Afresh, then from the starter. `python` is that of the peer's environment."""
    work = work / "training"
    shutil.rmtree(work, ignore_errors=True)
    write_windows(work / "learning", minutes=7, seed=31)
    labels = write_windows(work / "test", minutes=10, seed=32)
    inputs, test = (
        (work / side / "audio", work / side / "labels.csv") for side in ("learning", "test")
    )
    ours = {}
    for start, flags in (("afresh", []), ("starter", ["--from", "starter"])):
        train = [*PAM, "train", "manatee", "--input", inputs[0], "--labels", inputs[1]]
        cost = measure([*train, "--output", work / start, *flags])
        scores = seapam.evaluate(
            "manatee", test[0], work / f"{start}-scores", labels=test[1], model=work / start
        )["by_window"]
        calls = scores["true_positives"] + scores["false_negatives"]
        quiet = scores["false_positives"] + scores["true_negatives"]
        assert (calls, quiet) == (labels.count(1), labels.count(0)), "the windows differ"
        ours[start] = cost.seconds, cost.peak_mb, scores["f1"]
    epochs = peer_epochs(work, python, max(f1 for *_, f1 in ours.values()))
    races = []
    for start, (seconds, peak_mb, f1) in ours.items():
        index = int(np.argmax([min(peer_f1, f1) for _, peer_f1 in epochs]))
        races.append(Race(start, seconds, peak_mb, f1, *epochs[index], index + 1))
    return races


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--peer-environment", type=Path, help="default: under --work")
    options = parser.parse_args()
    python = peer_python(options.peer_environment or options.work / "peer", PEER)
    for race in training_races(options.work, python):
        outcome = "to reach it" if race.reached else f"to its best in {PEER_EPOCHS} epochs, less"
        print(f"pam train, {race.start}: {race.seconds:.1f} s, {race.peak_mb:.0f} MB")
        print(f"  F1 by window: {race.f1:.3f}")
        print(
            f"  OpenSoundscape: {race.peer_seconds:.1f} s {outcome}:"
            f" F1 {race.peer_f1:.3f} at epoch {race.peer_epochs}"
        )
        print(f"  ratio: {race.ratio:.1f}")


if __name__ == "__main__":
    main()
