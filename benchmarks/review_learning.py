"""What 100 verdicts teach, at a simulated site with a sound that fools the manatee starter.

A script stands in for the person: it goes through the random sample, and confirms what overlaps a
simulated call. Both models are then run on fresh audio from the site.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from measuring import PAM, measure

import seapam
from seapam import Scene
from seapam.results.snapshot import Candidate
from seapam.tools.sounds import sea_sounds

RATE_HZ, VERDICTS, LOWEST = 48_000, 100, 0.05
Calls = dict[str, list[tuple[float, float]]]


def tone(pitch_hz: np.ndarray, partials: list[float]) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ
    sound = sum(size * np.sin(n * phase) for n, size in enumerate(partials, 1))
    return (sound * (1 - np.linspace(-1, 1, len(phase)) ** 8)).astype(np.float32)


def pulley(rng: np.random.Generator) -> np.ndarray:
    """A squeal with harmonics, which falls and shudders."""
    time_s = np.arange(round(rng.uniform(0.2, 0.5) * RATE_HZ)) / RATE_HZ
    shudder = 0.02 * np.sin(2 * np.pi * rng.uniform(14, 20) * time_s)
    fall = rng.uniform(0.05, 0.15) * time_s / time_s[-1]
    return tone(rng.uniform(2200, 3200) * (1 - fall + shudder), [1, 0.8, 0.7, 0.4])


def shackle(rng: np.random.Generator) -> np.ndarray:
    """An arch like a call's and at a call's pitch, but with weak even harmonics."""
    arch = (
        1
        - rng.uniform(0.04, 0.1) * np.linspace(-1, 1, round(rng.uniform(0.15, 0.4) * RATE_HZ)) ** 2
    )
    return tone(rng.uniform(1900, 2700) * arch, [1, 0.05, 0.8, 0.05, 0.5])


SOUNDS = {"pulley": pulley, "shackle": shackle}


def record(folder: Path, sound: str, minutes: int, seed: int) -> Calls:
    """Every 4 s or so, a call or the new sound, 12 to 28 dB above the sea."""
    study, calls = seapam.load_plugins().study("manatee"), {}
    folder.mkdir(parents=True)
    for minute in range(minutes):
        rng = np.random.default_rng([seed, minute])
        scene = Scene(sea_sounds.sea_noise(rng, 60 * RATE_HZ, RATE_HZ), RATE_HZ, study.band_hz)
        for start_s in np.arange(0, 57, 4) + rng.uniform(0.2, 2, 15):
            if rng.random() < 0.5:
                label, call = study.simulator.some_call(rng, RATE_HZ)
                scene.add_call(rng, call, label, start_s, rng.uniform(12, 28))
            else:
                scene.add_other(rng, SOUNDS[sound](rng), start_s, rng.uniform(12, 28))
        soundfile.write(
            folder / f"{minute}.wav", 0.7 * scene.samples / abs(scene.samples).max(), RATE_HZ
        )
        calls[f"{minute}.wav"] = [(mark.start_s, mark.end_s) for mark in scene.marks]
    return calls


def under(calls: Calls, found: Candidate) -> list[tuple[str, float]]:
    true_spans = calls[found.file]
    return [
        (found.file, start)
        for start, end in true_spans
        if start < found.end_s and found.start_s < end
    ]


def scores(audio: Path, calls: Calls, model: Path | None) -> tuple[np.ndarray, np.ndarray, float]:
    """Each call's best score from the highest, those of the false alarms, and the threshold."""
    results = seapam.run("manatee", audio, audio.parent / "tried", model=model, threshold=LOWEST)
    best, false = {(file, start): 0.0 for file in calls for start, _ in calls[file]}, []
    for found in results.detections("manatee").itertuples():
        for call in (hit := under(calls, found)):
            best[call] = max(best[call], found.score)
        false += [] if hit else [found.score]
    threshold = results.settings["studies"]["manatee"]["model"]["threshold"]
    return np.sort(list(best.values()))[::-1], np.array(false), threshold


def main(work: Path, sound: str, seed: int) -> None:
    calls = record(work / "site", sound, 12, 2 * seed)
    results = seapam.run("manatee", work / "site", work / "results")
    with seapam.Review(results.folder, "manatee") as review:
        for _, found in zip(range(VERDICTS), review.queue("sample"), strict=False):
            (review.confirm if under(calls, found) else review.reject)(found)
    print(results.verdicts("manatee").verdict.value_counts().to_dict(), flush=True)
    measure([*PAM, "train", "manatee", "--labels", results.folder, "--output", work / "model"])

    calls = record(work / "fresh", sound, 30, 2 * seed + 1)
    before, after = (scores(work / "fresh", calls, model) for model in (None, work / "model"))
    same = max(after[0][(before[0] >= before[2]).sum() - 1], LOWEST)
    for name, (true, false, threshold) in {
        "starter": before,
        "trained, at the starter's recall": (*after[:2], same),
        "trained, at its own threshold": after,
    }.items():
        found = f"{(true >= threshold).sum()} of {len(true)} calls"
        print(f"{name} ({threshold:.3f}): {found}, {(false >= threshold).sum()} false alarms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", choices=SOUNDS)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
