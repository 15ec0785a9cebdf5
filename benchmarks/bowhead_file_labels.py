"""Train bowhead recipes on one yes or no a file, and test them on a third that was left out.

The corpus is that of the starter.
plugins/bowhead/docs/paper.md explains the two sets of files.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.random import Generator

import seapam
from seapam import Floats
from seapam.simulation.ocean import band_power
from seapam.tools.sounds import synthesis
from seapam.tools.tables import storage
from seapam.training.corpus import part_from_stand_ins
from seapam_bowhead.calls import call
from seapam_bowhead.rebuild import PLAN
from seapam_bowhead.study import BOWHEAD

FOLDS = 3
BAND_HZ = (50, 500)
SHORTEST_NOISE_S = 10  # a shorter clip would be one sound, over and over
UPCALL_FILE_S = 30


class File(NamedTuple):
    fold: int
    group: str
    samples: Floats
    rate_hz: int
    calls: list[tuple[float, float]]  # no recipe is told these


def low_call(rng: Generator, rate_hz: int) -> Floats:
    """A simulated call, as received, with at least 80% of its power in the band."""
    while True:
        sound = call(rng, rate_hz)
        sound = synthesis.propagate(rng, sound, rate_hz, synthesis.log_uniform(rng, 0.05, 0.5))
        if band_power(sound, rate_hz, BAND_HZ) >= 0.8 * np.mean(sound**2):
            return sound


def simulated(corpus: Path, count: int, file_s: int) -> Iterator[File]:
    """Every other file has one to three calls, at one ratio from 0 to 10 dB."""
    noise, _ = part_from_stand_ins(corpus, BOWHEAD, PLAN.stand_ins)
    rate_hz = BOWHEAD.recipe().featuriser.rate_hz
    length = file_s * rate_hz
    sources = [
        s for s in noise if s.path not in PLAN.doubted and s.block.duration_s >= SHORTEST_NOISE_S
    ]
    site_s: Counter[str] = Counter()
    for source in sources:
        site_s[source.group] += int(source.block.duration_s)
    folds: list[list[str]] = [[] for _ in range(FOLDS)]
    for site, _ in site_s.most_common():
        min(folds, key=lambda fold: sum(site_s[s] for s in fold)).append(site)
    for fold, sites in enumerate(folds):
        in_fold = [source for source in sources if source.group in sites]
        seconds = np.array([source.block.duration_s for source in in_fold])
        print(f"Fold {fold}: {seconds.sum() / 60:.1f} min, {len(in_fold)} recordings, {sites}")
        for index in range(count):
            rng = np.random.default_rng([fold, index])
            source = in_fold[rng.choice(len(in_fold), p=seconds / seconds.sum())]
            speed = synthesis.log_uniform(rng, 0.8, 1.25)
            samples = synthesis.at_speed(source.block.samples, speed)
            samples = np.pad(samples - samples.mean(), (0, length), "reflect")
            samples = samples[rng.integers(len(samples) - length) :][:length]
            spans, snr_db = [], rng.uniform(0, 10)
            slots = rng.choice(file_s // 10, index % 2 * rng.integers(1, 4), replace=False)
            for slot in slots:
                sound = low_call(rng, rate_hz)
                first = 10 * rate_hz * slot + rng.integers(10 * rate_hz - len(sound))
                under = samples[first : first + len(sound)]
                powers = [band_power(each, rate_hz, BAND_HZ) for each in (under, sound)]
                under += sound * np.sqrt(10 ** (snr_db / 10) * powers[0] / powers[1])
                spans.append((first / rate_hz, (first + len(sound)) / rate_hz))
            yield File(fold, source.group, samples, rate_hz, spans)


def upcalls(corpus: Path) -> Iterator[File]:
    """Each fold is 15 minutes of each recorder. Files that cut a call are left out."""
    events = list(storage.read_rows(corpus / "events.csv"))
    for index, path in enumerate(sorted((corpus / "audio" / "dclde").iterdir())):
        samples, rate_hz = soundfile.read(path, dtype="float32")
        marks = [(float(e["start_s"]), float(e["end_s"])) for e in events if path.name in e["path"]]
        for start_s in range(0, len(samples) // rate_hz, UPCALL_FILE_S):
            spans = [(a - start_s, b - start_s) for a, b in marks]
            spans = [(a, b) for a, b in spans if a < UPCALL_FILE_S and b > 0]
            if not spans or any(a >= 0 and b <= UPCALL_FILE_S for a, b in spans):
                part = samples[start_s * rate_hz :][: UPCALL_FILE_S * rate_hz]
                yield File(index % FOLDS, f"{path.stem}-{start_s // 300}", part, rate_hz, spans)


def write(files: Iterator[File], folder: Path, labelled: int) -> None:
    """Only the first files of each fold are labelled for training. All are tested on."""
    rows, truth, written = [], {}, Counter[int]()
    for index, file in enumerate(files):
        name = f"fold-{file.fold}/{index:04}.wav"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        samples = 0.5 * file.samples / np.abs(file.samples).max()
        soundfile.write(folder / name, samples, file.rate_hz, "PCM_16")
        written[file.fold] += 1
        if written[file.fold] <= labelled:
            rows.append((name, "yes" if file.calls else "no", file.group))
        truth[name] = file.calls
    storage.write_table(folder / "labels.csv", ("file", "label", "group"), rows)
    storage.write_json(folder / "truth.json", truth)


def trial(folder: Path, recipe: str, fold: int, epochs: int | None) -> Counter[str]:
    """A file is placed if its strongest detection has its middle within 0.5 s of a call."""
    others = [folder / f"fold-{other}" for other in range(FOLDS) if other != fold]
    model = seapam.train(
        "bowhead",
        others,
        folder / f"{recipe}-{fold}",
        labels=folder / "labels.csv",
        recipe=recipe,
        training=seapam.TrainOptions(epochs=epochs),
    )
    test, results = folder / f"fold-{fold}", folder / f"{recipe}-{fold}-results"
    found = seapam.run("bowhead", test, results, model=model.folder).detections("bowhead")
    best = found.sort_values("score").groupby("file").last()
    counts: Counter[str] = Counter()
    for name, spans in storage.read_record(folder / "truth.json").items():
        if (path := Path(name)).parent.name != test.name:
            continue
        counts["with calls" if spans else "without"] += 1
        if path.name in best.index:
            middle_s = best.loc[path.name, ["start_s", "end_s"]].mean()
            counts["found" if spans else "false"] += 1
            counts["placed"] += any(a - 0.5 <= middle_s <= b + 0.5 for a, b in spans)
    print(f"{recipe}, fold {fold}, threshold {model.threshold}: {dict(counts)}", flush=True)
    for note in (note for note in model.card["notes"] if note.startswith("No epoch")):
        print(note)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("calls", choices=["simulated", "upcalls"])
    parser.add_argument("recipes", nargs="*", default=["default"])
    parser.add_argument("--files", type=int, default=300, help="simulated ones in each fold")
    parser.add_argument("--labelled", type=int, default=100, help="those of them to train on")
    parser.add_argument("--file-s", type=int, default=60, help="their length")
    parser.add_argument("--folds", type=int, nargs="+", default=range(FOLDS))
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    if options.calls == "simulated":
        folder = options.work / f"simulated-{options.labelled}-{options.files}-{options.file_s}"
        files = simulated(options.corpus, options.files, options.file_s)
    else:
        folder, files = options.work / "upcalls", upcalls(options.corpus)
    if not (folder / "truth.json").exists():
        write(files, folder, options.labelled)
    for recipe in options.recipes:
        total = sum((trial(folder, recipe, f, options.epochs) for f in options.folds), Counter())
        print(
            f"{recipe}: sensitivity {total['found'] / total['with calls']:.1%},"
            f" false positives {total['false'] / total['without']:.1%}, {dict(total)}"
        )


if __name__ == "__main__":
    main()
