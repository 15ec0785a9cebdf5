"""Measure a dolphin model through `pam run`, on synthetic whistles and on encoder noise.

    python benchmarks/dolphin_starter.py DATA [--model DIR] [--split test] [--trials NAME...]

`types` uses the set of `dolphin_data.py`. `fades` has whistles that fade, and pairs that should
stay two. `encoders` has upsampled baleen whales in MP3 and Ogg files, without any whistle.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile
from dolphin_data import CLEAN_DB, RATE_HZ, clips, write
from dolphin_trials import (
    ENCODERS,
    Sound,
    clips_of,
    fading,
    pairs,
    simulated_contours,
    write_encoded,
)
from sklearn.metrics import average_precision_score

import seapam
from seapam import Floats
from seapam.tools.starters import CorpusRecording
from seapam_dolphin.calls import TYPES, inflections, type_of, type_shares
from seapam_dolphin.starter_training.corpus import (
    SPLITS,
    TracedContour,
    load_contours,
    load_recordings,
)
from seapam_dolphin.study import DOLPHIN

CONDITIONS = ((CLEAN_DB, False), (0, False), (-10, False), (-20, False), (CLEAN_DB, True))

Contours, Noise = list[TracedContour], list[CorpusRecording]
Detected = list[tuple[list[Sound], pd.DataFrame]]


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


def detections_in(made: Iterable[tuple[list[Sound], Floats]], model: Path | None) -> Detected:
    """Each clip's whistles, with the detections that `pam run` gives for it."""
    with TemporaryDirectory() as audio, TemporaryDirectory() as output:
        truth = {}
        for number, (sounds, samples) in enumerate(made):
            soundfile.write(Path(audio, f"{number}.wav"), samples, RATE_HZ, "PCM_24")
            truth[f"{number}.wav"] = sounds
        found = seapam.run("dolphin", audio, output, model=model).detections("dolphin")
    return [(sounds, found[found.file == file]) for file, sounds in truth.items()]


def fade_figures(detected: Detected) -> pd.DataFrame:
    """The shares of fading whistles that are one detection, and one of the right type."""
    rows = [
        {
            "fade": "up to 0.3 s" if sound.fade_s <= 0.3 else "over 0.3 s",
            "turns": "at most one" if inflections(sound.traced.contour_hz) <= 1 else "more",
            "one": len(found) == 1,
            "of the right type": found.label.tolist() == [type_of(sound.traced.contour_hz)],
        }
        for [sound], found in detected
    ]
    table = pd.DataFrame(rows)
    kinds = pd.concat([table, table.assign(fade="all", turns="all")]).groupby(["fade", "turns"])
    return kinds.mean().assign(whistles=kinds.size())


def joined_share(detected: Detected) -> float:
    """The share of pairs of whistles in which one detection reaches well into both."""
    joined = [
        ((found.start_s < first.end_s - 0.05) & (found.end_s > second.start_s + 0.05)).any()
        for (first, second), found in detected
    ]
    return float(np.mean(joined))


def types_trial(options: argparse.Namespace, contours: Contours, noise: Noise) -> None:
    rows = {}
    for snr_db, ambiguous in CONDITIONS:
        with TemporaryDirectory() as folder:
            write(Path(folder), clips(contours, noise, options.split, snr_db, ambiguous=ambiguous))
            name = f"{snr_db} dB{', with borderline contours' * ambiguous}"
            rows[name] = measure(Path(folder), options.model)
    print(pd.DataFrame(rows).T.round(3).to_string())


def fades_trial(options: argparse.Namespace, contours: Contours, noise: Noise) -> None:
    rng = np.random.default_rng(0)
    sources = {
        "Real contours": [traced for traced in contours if traced.split == options.split],
        "The simulator's contours": simulated_contours(rng, 2000),
    }

    def detected(made: Iterator[list[Sound]], count: int) -> Detected:
        return detections_in(clips_of(rng, made, noise, options.split, count), options.model)

    for source, shapes in sources.items():
        print(source)
        print(fade_figures(detected(fading(rng, shapes), 600)).round(3).to_string())
        for name, alike in (("different whistles", False), ("a whistle and its repeat", True)):
            share = joined_share(detected(pairs(rng, shapes, alike), 300))
            print(f"Joined, of 300 pairs of {name}: {share:.3f}")


def encoders_trial(options: argparse.Namespace, contours: Contours, noise: Noise) -> None:
    with TemporaryDirectory() as audio, TemporaryDirectory() as output:
        encoders = write_encoded(np.random.default_rng(0), options.data, Path(audio), each=4)
        results = seapam.run("dolphin", audio, output, model=options.model)
        counts = results.detections("dolphin").file.map(encoders).value_counts()
        effort = results.effort("dolphin").query("status == 'analysed'")
    minutes = (effort.end_s - effort.start_s).sum() / 60
    print(f"Detections in {minutes:.1f} analysed minutes of encoded audio: {counts.sum()}")
    print(counts.reindex(list(ENCODERS), fill_value=0).to_string(header=False))


TRIALS = {"types": types_trial, "fades": fades_trial, "encoders": encoders_trial}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="test")
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=list(TRIALS))
    options = parser.parse_args()
    contours, noise = load_contours(options.data), load_recordings(options.data, DOLPHIN, "train")
    for name in options.trials:
        TRIALS[name](options, contours, noise)


if __name__ == "__main__":
    main()
