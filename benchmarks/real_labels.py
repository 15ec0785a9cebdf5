"""How well `pam train --new` learns from real labels, with default settings.

docs/accuracy.md has the figures and describes the three tasks. DATA is the corpus of real
recordings, which is not part of the project.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import pandas as pd
import soundfile
from measuring import PAM, Cost, measure, peer_python
from sklearn.metrics import roc_auc_score
from timing.peers import OPENSOUNDSCAPE

UPCALL_BAND_HZ = (40, 450)
PEER_EPOCHS = {200: 60, 2000: 16}  # its default is 64,000 examples: 320 and 32 epochs
LOWEST_SCORE = 0.0001  # tables have four decimal places
KILLER_WHALE_RATE_HZ = 22_050  # of the slowest killer whale recordings
KILLER_WHALE_BAND_HZ = (400, 11_000)  # as much as those hold


@dataclass(frozen=True)
class Bench:
    """Where the corpus is, where to work, and what to repeat."""

    data: Path
    work: Path
    seeds: int
    sizes: list[int]
    peer: Path

    def train(self, name: str, seed: int, *options: object) -> tuple[Path, Cost]:
        """A new model, and what training it cost."""
        model = self.emptied("model")
        command = [*PAM, "train", name, "--new", "--seed", seed, "--output", model, *options]
        return model, measure(command)

    def detections(self, name: str, model: Path, *inputs: Path) -> pd.DataFrame:
        """All that a model detects, however low the score. Files go by their last name."""
        results = self.emptied("results")
        options = "--model", model, "--threshold", LOWEST_SCORE, "--output", results
        measure([*PAM, "run", name, "--input", *inputs, *options])
        found = pd.read_csv(results / name / "detections.csv")
        return found.assign(file=found.file.str.rpartition("/")[2])

    def metrics(self, name: str, model: Path, *options: object) -> dict:
        """What `pam evaluate` writes."""
        scores = self.emptied("scores")
        measure([*PAM, "evaluate", name, "--model", model, "--output", scores, *options])
        return json.loads((scores / "metrics.json").read_text("utf-8"))

    def emptied(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def table(self, name: str) -> pd.DataFrame:
        """One of the corpus's tables, with each recording's `file` name."""
        rows = pd.read_csv(self.data / name)
        return rows.assign(file=rows.path.str.rpartition("/")[2])

    def cornell_clips(self) -> Path:
        if not (clips := self.work / "cornell").exists():
            subprocess.run([sys.executable, self.data / "cornell/unpack.py", clips], check=True)
        return clips

    def learn_upcalls(self, size: int, seed: int) -> tuple[Path, Cost, float]:
        """A model from so many Cornell clips, its cost, and its AUC on the `check` clips."""
        clips = self.cornell_clips()
        options = "--input", clips / f"train-{size}", "--band", *UPCALL_BAND_HZ
        model, cost = self.train("upcall", seed, *options)
        metrics = self.metrics("upcall", model, "--input", clips / "check")
        return model, cost, metrics["by_file"]["roc_auc"]


def cornell(bench: Bench) -> None:
    """Right whale upcalls from 2 s clips, scored on other clips and on continuous audio."""
    files = bench.table("recordings.csv").query("path.str.startswith('audio/dclde/')")
    marks = files[["file"]].merge(bench.table("events.csv"), how="left", on="file")
    marks["label"] = marks.label.replace("right_whale_upcall", "upcall")
    marks[["file", "start_s", "end_s", "label"]].to_csv(
        table := bench.work / "dclde.csv", index=False
    )
    for size in bench.sizes:
        rows = []
        for seed in range(bench.seeds):
            model, cost, auc = bench.learn_upcalls(size, seed)
            options = "--input", bench.data / "audio/dclde", "--labels", table
            precision = bench.metrics("upcall", model, *options)["by_call"]["ap"]
            rows.append((auc, precision, cost.seconds, cost.cpu_s, cost.peak_mb))
        names = "AUC", "continuous AP", "seconds", "CPU seconds", "MB"
        for name, values in zip(names, zip(*rows, strict=True), strict=True):
            print(f"{size} clips, {name}: {_summary(values)}", flush=True)


def peer(bench: Bench) -> None:
    """OpenSoundscape and pam on the same Cornell clips, one after the other."""
    python = peer_python(bench.peer, OPENSOUNDSCAPE, "huggingface_hub", "safetensors")
    clips = bench.cornell_clips()
    script, record = Path(__file__).with_name("opensoundscape_clips.py"), bench.work / "peer.json"
    for size, epochs in PEER_EPOCHS.items():
        folders = clips / f"train-{size}", clips / "check"
        theirs = measure([python, script, *folders, record, "--epochs", epochs])
        their_figures = json.loads(record.read_text("utf-8"))
        _, ours, auc = bench.learn_upcalls(size, 0)
        print(
            f"{size} clips. OpenSoundscape: AUC {their_figures['auc']:.4f},"
            f" {their_figures['seconds']:.1f} s, {theirs.peak_mb:.0f} MB."
            f" pam: AUC {auc:.4f}, {ours.seconds:.1f} s, {ours.peak_mb:.0f} MB."
            f" Share of the time: {ours.seconds / their_figures['seconds']:.2f}",
            flush=True,
        )


def samana(bench: Bench) -> None:
    """Humpback song from labelled windows. Each day that has noise windows is left out in turn."""
    days = bench.table("recordings.csv")[["file", "group"]]
    windows = bench.table("events.csv").query("path.str.contains('samana')").merge(days)
    windows["label"] = windows.label.replace("humpback", "song")
    audio, table = bench.data / "audio/samana", bench.work / "samana.csv"
    for day in sorted(set(windows.query("label == 'noise'").group)):
        # The other days' few noise windows lie in one file, so files are the groups in training.
        learned = windows.query("group != @day")[["file", "start_s", "end_s", "label"]]
        learned.to_csv(table, index=False)
        tested, aucs = windows.query("group == @day and label != 'unsure'"), []
        for seed in range(bench.seeds):
            options = "--input", audio, "--labels", table, "--only-marks"
            model, _ = bench.train("song", seed, *options)
            found = bench.detections("song", model, *(audio / name for name in set(tested.file)))
            scores = [_best_score(found, row) for row in tested.itertuples()]
            aucs.append(roc_auc_score(tested.label == "song", scores))
        print(f"{day} left out, AUC by window: {_summary(aucs)}", flush=True)


def killer_whale(bench: Bench) -> None:
    """Killer whales against other sounds. Half the sites teach, and half test."""
    files = bench.table("recordings.csv").query(
        "use == 'train' and sample_rate >= @KILLER_WHALE_RATE_HZ and 1 <= seconds <= 30"
        " and group != 'gulf-of-mexico' and not note.fillna('').str.contains('killer')"
    )
    files["label"] = files.label.where(files.label == "killer_whale", "other")
    sites = sorted(set(files.query("label == 'other'").group))
    halves = files.group.isin(["riptide-biggs", *sites[::2]])
    for name, is_learned in ("Bigg's", halves), ("residents", ~halves):
        for side, rows in ("learned", files[is_learned]), ("tested", files[~is_learned]):
            folder = bench.emptied(side)
            for row in rows.itertuples():
                _write_clips(bench.data / row.path, folder / row.label)
        clips, aucs = sorted(bench.work.glob("tested/*/*.wav")), []
        for seed in range(bench.seeds):
            model, _ = bench.train(
                "orca", seed, "--input", bench.work / "learned", "--band", *KILLER_WHALE_BAND_HZ
            )
            best = (
                bench.detections("orca", model, bench.work / "tested").groupby("file").score.max()
            )
            is_call = [clip.parent.name == "killer_whale" for clip in clips]
            aucs.append(roc_auc_score(is_call, [best.get(clip.name, 0) for clip in clips]))
        print(f"Learned from {name}, AUC by clip: {_summary(aucs)}", flush=True)


def _write_clips(path: Path, folder: Path) -> None:
    """A recording's first three clips of up to 3 s, so that length says nothing of the class."""
    samples, rate_hz = soundfile.read(path, always_2d=True)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(3):
        clip = samples[number * 3 * rate_hz :][: 3 * rate_hz, 0]
        if len(clip) >= (2 if number else 1) * rate_hz:
            soundfile.write(folder / f"{path.stem}-{number}.wav", clip, rate_hz, "FLOAT")


def _best_score(found: pd.DataFrame, window) -> float:
    """The highest score of the detections whose middle is in a window."""
    middles_s = (found.start_s + found.end_s) / 2
    is_inside = (found.file == window.file) & middles_s.between(window.start_s, window.end_s)
    return max(found.score[is_inside], default=0)


def _summary(values) -> str:
    return f"median {median(values):.4g} of {', '.join(f'{value:.4g}' for value in values)}"


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "cornell": cornell,
    "samana": samana,
    "killer-whale": killer_whale,
    "peer": peer,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks/real-labels"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 200, 2000, 6000])
    parser.add_argument("--opensoundscape", type=Path, default=Path("build/benchmarks/peer"))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.data, options.work, options.seeds, options.sizes, options.opensoundscape)
    for name in options.sections:
        SECTIONS[name](bench)


if __name__ == "__main__":
    main()
