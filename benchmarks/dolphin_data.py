"""Write the labelled set on which the dolphin recipes are compared. It is synthetic audio.

Real contours are synthesised into real noise, one whistle to a clip. Days of contours and sites of
noise are each kept to one of train, validation and test. Types are model-labelled, by rule.

    python benchmarks/dolphin_data.py DATA OUTPUT [--snr-db 0] [--per-type 300]

OUTPUT/SPLIT/ holds audio/, labels.csv and contours.npz. The same clips, with the same whistles and
noise, are written at every SNR.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from seapam import Floats
from seapam.tools.starters import CorpusRecording
from seapam.tools.tables import storage
from seapam_dolphin.calls import TYPES, is_unambiguous, type_of, whistle
from seapam_dolphin.starter_training.corpus import (
    SPLITS,
    TracedContour,
    load_contours,
    load_recordings,
)
from seapam_dolphin.study import DOLPHIN

RATE_HZ = 48_000
CLEAN_DB = 40
PAPER_CLIP_S = 0.75
_MARGIN_S = 0.5
_SPLIT_OF_SITE = {  # any other is for training
    **{f"sanctsound-{site}": "validation" for site in ("CI04", "HI01", "OC03", "SB02")},
    **{f"sanctsound-{site}": "test" for site in ("CI02", "FK03", "HI04", "SB03")},
}


class WhistleClip(NamedTuple):
    samples: Floats
    start_s: float
    label: str
    traced: TracedContour
    site: str


def clips(
    contours: Sequence[TracedContour],
    noise: Sequence[CorpusRecording],
    split: str,
    snr_db: float = CLEAN_DB,
    per_type: int = 300,
    ambiguous: bool = False,
) -> Iterator[WhistleClip]:
    """The SNR is whistle power over noise power, at all frequencies, in the central 0.75 s."""
    rng, counts = np.random.default_rng(SPLITS.index(split)), Counter[str]()
    in_split = [traced for traced in contours if traced.split == split]
    beds = [bed for bed in noise if _SPLIT_OF_SITE.get(bed.group, "train") == split]
    beds = [bed for bed in beds if bed.kind != "manatee"]
    for index in rng.permutation(len(in_split)):
        traced = in_split[index]
        label = type_of(traced.contour_hz)
        length = round((traced.duration_s + 2 * _MARGIN_S) * RATE_HZ)
        fit = [
            b for b in beds if b.top_hz > traced.contour_hz.max() and len(b.block.samples) > length
        ]
        if label not in TYPES or counts[label] >= per_type or not fit:
            continue
        if not (ambiguous or is_unambiguous(traced.contour_hz)):
            continue
        counts[label] += 1
        bed = fit[rng.integers(len(fit))]
        samples = bed.block.samples - bed.block.samples.mean()
        background = samples[rng.integers(len(samples) - length) :][:length]
        sound = np.zeros(length, np.float32)
        tone = whistle(rng, traced.contour_hz, traced.duration_s, RATE_HZ)
        sound[round(_MARGIN_S * RATE_HZ) :][: len(tone)] = tone
        half = round(PAPER_CLIP_S * RATE_HZ / 2)
        middle = slice(length // 2 - half, length // 2 + half)
        scale = sound[middle].std() / background[middle].std() / 10 ** (snr_db / 20)
        mixed = sound + scale * background
        yield WhistleClip(0.9 * mixed / np.abs(mixed).max(), _MARGIN_S, label, traced, bed.group)


def write(folder: Path, made: Iterator[WhistleClip]) -> Counter[str]:
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    rows, contours = [], {}
    for index, clip in enumerate(made):
        name = f"{folder.name}-{index:04}.wav"
        soundfile.write(folder / "audio" / name, clip.samples, RATE_HZ, "PCM_24")
        end_s = round(clip.start_s + clip.traced.duration_s, 3)
        rows.append((name, clip.start_s, end_s, clip.label, clip.traced.day, clip.site))
        contours[name] = clip.traced.contour_hz
    columns = ("file", "start_s", "end_s", "label", "day", "noise_site")
    storage.write_table(folder / "labels.csv", columns, rows)
    np.savez(folder / "contours.npz", allow_pickle=False, **contours)
    return Counter(row[3] for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--snr-db", type=float, default=CLEAN_DB, help="40 is called clean")
    parser.add_argument("--per-type", type=int, default=300, help="at most, in each split")
    parser.add_argument("--splits", nargs="+", choices=SPLITS, default=SPLITS)
    parser.add_argument("--ambiguous", action="store_true", help="keep borderline contours too")
    options = parser.parse_args()
    contours, noise = load_contours(options.data), load_recordings(options.data, DOLPHIN, "train")
    for split in options.splits:
        made = clips(contours, noise, split, options.snr_db, options.per_type, options.ambiguous)
        print(split, dict(write(options.output / split, made)))


if __name__ == "__main__":
    main()
