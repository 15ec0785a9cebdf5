"""Measure a dolphin model through `pam run`, on the synthetic set of `dolphin_data.py`.

python benchmarks/dolphin_starter.py DATA [--model DIR] [--split test]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from dolphin_data import CLEAN_DB, clips, write
from sklearn.metrics import average_precision_score

import seapam
from seapam_dolphin.calls import TYPES, type_shares
from seapam_dolphin.starter_training.corpus import SPLITS, load_contours, load_recordings
from seapam_dolphin.study import DOLPHIN

CONDITIONS = ((CLEAN_DB, False), (0, False), (-10, False), (-20, False), (CLEAN_DB, True))


def measure(folder: Path, model: Path | None) -> dict[str, float]:
    """A clip's class scores come from its best detection, and are 0 if it has none."""
    results = seapam.run("dolphin", folder / "audio", folder / "results", model=model)
    found = dict(list(results.detections("dolphin").groupby("file")))
    traces = dict(list(results.contours("dolphin").groupby("detection")))
    truth, contours = pd.read_csv(folder / "labels.csv"), np.load(folder / "contours.npz")
    graded, written = np.zeros((2, len(truth), len(TYPES)))
    errors_hz, right = [], 0
    for index, clip in enumerate(truth.itertuples()):
        if (in_clip := found.get(clip.file)) is None:
            continue
        best = in_clip.loc[in_clip.score.idxmax()]
        trace, true_hz = traces[best.detection], contours[clip.file]
        graded[index] = best.score * type_shares(trace.frequency_hz.to_numpy())[: len(TYPES)]
        written[index] = best.score * (np.array(TYPES) == best.label)
        right += len(in_clip) == 1 and best.label == clip.label
        along_s = np.linspace(clip.start_s, clip.end_s, len(true_hz))
        errors_hz.append(np.abs(trace.frequency_hz - np.interp(trace.time_s, along_s, true_hz)))
    wanted = truth.label.to_numpy()[:, None] == np.array(TYPES)
    return {
        "whistles": len(truth),
        "found": len(found) / len(truth),
        "one of the right type": right / len(truth),
        "mAP, graded": average_precision_score(wanted, graded),
        "mAP, label only": average_precision_score(wanted, written),
        "median error, Hz": np.median(np.concatenate(errors_hz)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="test")
    options = parser.parse_args()
    contours, noise = load_contours(options.data), load_recordings(options.data, DOLPHIN, "train")
    rows = {}
    for snr_db, ambiguous in CONDITIONS:
        with TemporaryDirectory() as folder:
            write(Path(folder), clips(contours, noise, options.split, snr_db, ambiguous=ambiguous))
            name = f"{snr_db} dB{', with borderline contours' * ambiguous}"
            rows[name] = measure(Path(folder), options.model)
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
