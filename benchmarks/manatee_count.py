"""How often `pam manatee count` is right, on simulated audio with 1 to 6 animals.

Each trial simulates a recording, detects its calls with the starter model, and counts the same
detections by each method.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import seapam
from seapam.simulation.scenes import Scene
from seapam.tools.sounds import sea_sounds
from seapam_manatee.calls import Voice, call
from seapam_manatee.counting.estimate import estimate
from seapam_manatee.counting.periods import Division

RATE_HZ = 48_000
ANIMALS = range(1, 7)
CALLS = (8, 24)  # of each animal
PITCH_VARIATION = (0.005, 0.03)  # an animal's standard deviation from call to call
LEAST_PITCH_RATIO = {"distinct": 1.15, "free": 1.0}  # between any two animals
SNR_DB = (18, 36)  # an animal's usual level; each call is up to 4 dB from it
LOOKALIKES_PER_MINUTE = 6


def draw_voices(rng, animals, least_ratio):
    while True:
        voices = [Voice.random(rng) for _ in range(animals)]
        pitches_hz = np.sort([voice.pitch_hz for voice in voices])
        if (pitches_hz[1:] >= least_ratio * pitches_hz[:-1]).all():
            return voices


def simulate(rng, voices, path):
    study = seapam.load_plugins().study("manatee")
    calls = []
    for voice in voices:
        variation, usual_db = rng.uniform(*PITCH_VARIATION), rng.uniform(*SNR_DB)
        for _ in range(rng.integers(*CALLS, endpoint=True)):
            varied = replace(voice, pitch_hz=voice.pitch_hz * rng.lognormal(0, variation))
            calls.append((call(rng, RATE_HZ, varied), usual_db + rng.uniform(-4, 4)))
    calls = [calls[index] for index in rng.permutation(len(calls))]
    slots_s = [len(sound) / RATE_HZ + rng.uniform(0.6, 1.2) for sound, _ in calls]
    *starts_s, duration_s = np.cumsum([1, *slots_s])
    noise = sea_sounds.sea_noise(rng, round(duration_s * RATE_HZ), RATE_HZ)
    scene = Scene(noise, RATE_HZ, study.band_hz)
    for _ in range(rng.poisson(LOOKALIKES_PER_MINUTE * duration_s / 60)):
        sound = study.simulator.some_lookalike(rng)(rng, RATE_HZ)
        scene.add_other(rng, sound, rng.uniform(0, duration_s), rng.uniform(10, 25))
    for (sound, snr_db), start_s in zip(calls, starts_s, strict=True):
        scene.add_call(rng, sound, "manatee", start_s, snr_db)  # with echoes of its own
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.7 * scene.samples / np.abs(scene.samples).max(), RATE_HZ)


def trial(condition, animals, seed, methods, work):
    folder = work / f"{condition}-{animals}-{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    rng = np.random.default_rng([seed, animals])
    simulate(rng, draw_voices(rng, animals, LEAST_PITCH_RATIO[condition]), folder / "trial.wav")
    results = seapam.run("manatee", folder / "trial.wav", folder / "results", workers=1)
    outcome = {"trials": 1}
    for method in methods:
        count = estimate(results, method, Division())
        outcome[f"{method} right"] = count.animals == animals
        outcome[f"{method} over"] = count.animals > animals
        if count.range:
            outcome["range holds"] = count.range[0] <= animals <= count.range[1]
    return outcome, folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voices", choices=LEAST_PITCH_RATIO, default="distinct")
    parser.add_argument("--trials", type=int, default=10, help="for each number of animals")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--methods", nargs="+", default=["default", "paper"])
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks/manatee-count"))
    parser.add_argument("--keep", action="store_true", help="keep the audio and detections")
    options = parser.parse_args()
    rows = []
    for animals in ANIMALS:
        for seed in range(options.first_seed, options.first_seed + options.trials):
            outcome, folder = trial(options.voices, animals, seed, options.methods, options.work)
            rows.append({"animals": animals, **outcome})
            if not options.keep:
                shutil.rmtree(folder)
    table = pd.DataFrame(rows).groupby("animals").sum()
    table.loc["all"] = table.sum()
    print(f"Simulated trials, {options.voices} voices\n{table.to_string()}")
