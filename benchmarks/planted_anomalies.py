"""Plant simulated sounds in real recordings, one at a time, and see how they rank as anomalies.

Each argument is a pattern for the recordings of one site.
"""

import argparse
import glob
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile

import seapam
from seapam_blacksea import find_anomalies

SNRS_DB = (10, 20, 30)


def sounds(rng: np.random.Generator, rate_hz: int) -> dict[str, np.ndarray]:
    time_s, hz = np.arange(2 * rate_hz) / rate_hz, rng.uniform(0.05, 0.3) * rate_hz
    hiss = rng.standard_normal(len(time_s))
    made = {
        "tone": np.sin(2 * np.pi * hz * time_s) * np.hanning(len(time_s)) ** 0.25,
        "sweep": np.sin(2 * np.pi * hz * time_s * (1 + time_s / 4)) * (time_s < 1),
        "burst": hiss * (time_s < 1),
        "knocks": hiss * np.exp(-200 * (time_s % 0.25)),
    }
    return {kind: np.trim_zeros(sound, "b") for kind, sound in made.items()}


def at_snr(sound: np.ndarray, sea: np.ndarray, snr_db: float) -> np.ndarray:
    """While it lasts, over the surrounding 20 s of sea, in the decidecade where that is most."""
    edges = np.unique((len(sea) * 10 ** (np.arange(-23, -3) / 10)).astype(int))
    of_sound, around = (
        np.add.reduceat(np.abs(np.fft.rfft(x, len(sea))) ** 2, edges) / len(x)
        for x in (sound, sea * np.hanning(len(sea)) / np.sqrt(0.375))
    )
    return sound * np.sqrt(10 ** (snr_db / 10) / (of_sound / around)[:-1].max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks/anomalies"))
    options = parser.parse_args()
    rng, work = np.random.default_rng(options.seed), options.work
    work.mkdir(parents=True, exist_ok=True)
    for pattern in options.sites:
        parts = [soundfile.read(path) for path in sorted(glob.glob(pattern))]  # noqa: PTH207
        sea, rate_hz = np.concatenate([samples for samples, _ in parts]), parts[0][1]
        ranks = defaultdict(list)
        for snr_db in SNRS_DB:
            for sound in sounds(rng, rate_hz).values():
                start, planted = rng.integers(10 * rate_hz, len(sea) - 10 * rate_hz), sea.copy()
                around = sea[start - 10 * rate_hz : start + 10 * rate_hz]
                planted[start : start + len(sound)] += at_snr(sound, around, snr_db)
                soundfile.write(work / "site.wav", planted, rate_hz, "FLOAT")
                shutil.rmtree(work / "results", ignore_errors=True)
                found = find_anomalies(
                    seapam.run("blacksea", work / "site.wav", work / "results")
                ).moments()
                is_planted = (found.start_s < (start + len(sound)) / rate_hz) & (
                    found.end_s > start / rate_hz
                )
                ranks[snr_db].append(found["rank"][is_planted].min())
        moments = len(sea) // (5 * rate_hz)
        print(f"{pattern}: {moments} moments, so the top 1% is {max(1, moments // 100)}")
        for snr_db, places in ranks.items():
            print(
                f"  {snr_db} dB: tone, sweep, burst and knocks rank {', '.join(map(str, places))}"
            )


if __name__ == "__main__":
    main()
