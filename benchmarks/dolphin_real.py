"""Measure a dolphin model on real whistles: whole stretches, short crops and other sample rates.

    python benchmarks/dolphin_real.py DATA [--model DIR]

The stretches are model-labelled, from spectrograms of the `check` recordings without any traces.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile
import soxr

import seapam

WHISTLING_S = {
    "osmose/sample_220925_223450": [(0, 2.2), (3.9, 6.1), (6.5, 7.7), (8.5, 9.8)],
    "osmose/sample_220925_223500": [(5.0, 5.9), (7.3, 7.55)],
    "osmose/sample_220925_223510": [(0.2, 2.1)],
    "osmose/sample_220925_223520": [(0, 0.35), (0.65, 1.6), (6.3, 7.25)],
    "osmose/sample_220925_223530": [(7.0, 8.0)],
    "osmose/sample_220925_223610": [(0, 0.6)],
    "osmose/sample_220925_223620": [(0.15, 1.1)],
    "osmose/sample_220925_223630": [(6.7, 7.9)],
    "osmose/sample_220925_223640": [(3.8, 4.25)],
    "other/dolphin_whistle": [(1.5, 2.35)],
    "other/FB272_3_04": [(0.1, 1.1), (1.3, 1.85), (2.95, 4.1)],
}
RATES_HZ = (32_000, 44_100, 48_000, 96_000, 192_000)


def cuts(start_s: float, end_s: float) -> Iterator[tuple[str, float, float]]:
    yield "stretch, with 1 s either side", start_s - 1, end_s + 1
    for length_s in (0.9, 0.5):
        edges_s = np.linspace(start_s, end_s, 1 + max(1, int((end_s - start_s) / length_s)))
        for middle_s in (edges_s[:-1] + edges_s[1:]) / 2:
            yield f"crop of {length_s} s", middle_s - length_s / 2, middle_s + length_s / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    files: dict[tuple[str, int], list[str]] = defaultdict(list)
    with TemporaryDirectory() as folder:
        for name, spans in WHISTLING_S.items():
            samples, recorded_hz = soundfile.read(
                options.data / f"audio/{name}.flac", always_2d=True
            )
            for kind, start_s, end_s in (cut for span in spans for cut in cuts(*span)):
                clip = samples[max(0, round(start_s * recorded_hz)) : round(end_s * recorded_hz), 0]
                for rate_hz in RATES_HZ:
                    file = f"{Path(name).name}-{start_s:.2f}-{end_s:.2f}-{rate_hz}.wav"
                    resampled = soxr.resample(clip / 2, recorded_hz, rate_hz)
                    soundfile.write(Path(folder, file), resampled, rate_hz, "PCM_24")
                    files[kind, rate_hz].append(file)
        with TemporaryDirectory() as output:
            results = seapam.run("dolphin", folder, output, model=options.model)
            found = set(results.detections("dolphin").file)
    counts = {
        key: f"{len(found.intersection(group_files))}/{len(group_files)}"
        for key, group_files in files.items()
    }
    print(pd.Series(counts).unstack().to_string())


if __name__ == "__main__":
    main()
