"""Fine-tune the starter on about 100 calls in seven minutes, and test on other recordings.

The calls are simulated, and most kinds are unlike any manatee's. With `--backgrounds`, the noise
is real, and the test's noise comes from other files than the training's.
"""

import argparse
import shutil
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from measuring import measure

import seapam
from seapam.simulation.scenes import Scene
from seapam.tools.sounds import sea_sounds, synthesis
from seapam.tools.tables import storage

RATE_HZ = 48_000


def tone(rng, points_hz, duration_s, levels_db):
    samples = int(duration_s * rng.uniform(0.85, 1.15) * RATE_HZ)
    pitch_hz = synthesis.stretch(np.array(points_hz, float), samples) * rng.uniform(0.92, 1.08)
    sound = synthesis.harmonics(rng, pitch_hz, np.array(levels_db, float), RATE_HZ)
    return sound * synthesis.fade(samples, 0.1, 0.1)


def pulses(rng):
    pulse = tone(rng, [6000, 6000], 0.02, [0])
    return np.tile(np.pad(pulse, (0, len(pulse))), rng.integers(8, 13))[: -len(pulse)]


KINDS = {
    "manatee": lambda rng: (
        seapam.load_plugins().study("manatee").simulator.some_call(rng, RATE_HZ)[1]
    ),
    "downsweep": lambda rng: tone(rng, [11_000, 6000], 0.35, [0]),
    "low-moan": lambda rng: tone(rng, [800, 1000, 900], 0.7, [0, -4, -8, -12]),
    "long-warble": lambda rng: tone(rng, [7000, 8500] * 5, 1.3, [0]),
    "pulses": pulses,
}


def write_set(folder, rng, make_call, backgrounds):
    (folder / "audio").mkdir(parents=True)
    rows = []
    for minute in range(7):
        noise = sea_sounds.sea_noise(rng, 60 * RATE_HZ, RATE_HZ)
        if backgrounds:
            samples, rate_hz = soundfile.read(backgrounds[minute], always_2d=True)
            noise = soxr.resample(samples[: 60 * rate_hz, 0], rate_hz, RATE_HZ)
        scene = Scene(noise, RATE_HZ, (500, 14_500))
        for start_s in np.arange(1, scene.duration_s - 4, 4):
            start_s += rng.uniform(0, 2)
            scene.add_call(rng, make_call(rng), "manatee", start_s, rng.uniform(14, 28))
        scaled = 0.7 * scene.samples / np.abs(scene.samples).max()
        soundfile.write(folder / "audio" / f"{minute}.wav", scaled, RATE_HZ)
        rows += [(f"{minute}.wav", mark.start_s, mark.end_s, mark.label) for mark in scene.marks]
    storage.write_table(folder / "labels.csv", ("file", "start_s", "end_s", "label"), rows)
    return len(rows)


def real_backgrounds(folder, rng):
    infos = [(path, soundfile.info(path)) for path in sorted(folder.iterdir())]
    paths = [path for path, info in infos if info.duration >= 55 and info.samplerate >= 32_000]
    chosen = [paths[index] for index in rng.permutation(len(paths))]
    return chosen[:7], chosen[7:14]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--backgrounds", type=Path, help="a folder of 14 or more minute-long files")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for kind in options.kinds:
        rng, work = np.random.default_rng(options.seed), options.work / f"own-{kind}"
        shutil.rmtree(work, ignore_errors=True)
        noise = real_backgrounds(options.backgrounds, rng) if options.backgrounds else ([], [])
        calls = write_set(work / "train", rng, KINDS[kind], noise[0])
        write_set(work / "test", rng, KINDS[kind], noise[1])
        train = [sys.executable, "-m", "seapam_cli", "train", "manatee", "--from", "starter"]
        cost = measure([*train, "--input", work / "train", "--output", work / "model"])
        before = seapam.evaluate("manatee", work / "test", work / "before")
        after = seapam.evaluate("manatee", work / "test", work / "after", model=work / "model")
        print(
            f"{kind:12} {calls} calls, {cost.seconds:3.0f} s, {cost.peak_mb:.0f} MB:"
            f" F1 {before['f1']:.3f} to {after['f1']:.3f}"
            f" (precision {after['precision']:.3f}, recall {after['recall']:.3f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
