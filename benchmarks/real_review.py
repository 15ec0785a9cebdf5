"""What 100 verdicts teach the humpback starter, on a drive made of real recordings.

Half of each source makes a first day, and the rest a second. A script stands in for the
person: in the first day's random sample, it confirms what lies in a recording of song and rejects
the rest. Both models are then run on the second day, which nobody reviewed.
"""

import argparse
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from measuring import PAM, measure

import seapam

VERDICTS, LOWEST, WINDOW_S = 100, 0.05, 4
FILE_S, HOUR_HOLDS_S, LONGEST_SONG_S = 30, 150, 300
SONGS = (
    "other/oregon-*",
    "other/glacier-bay-*",
    "sanctsound/*HI01_01_HWsong*",
    "sanctsound/*HI03_01_HWsong*",
    "sanctsound/*OC02_02_HumpbackWhale*",
    "sanctsound/*CI02_04_highambient*",
    "samana/*_200902*",
)
NOISES = ("other/brunswick-minke*", "riptide/*", "morelos/*", "gulf/*", "other/ketos-*")


def pieces(corpus: Path, pattern: str, half: int) -> Iterator[tuple[np.ndarray, int]]:
    """Half of a source: a song's first or second half, or every other clip or half minute."""
    table, is_song = pd.read_csv(corpus / "recordings.csv"), pattern in SONGS
    table = table[(table.use == "train") & (is_song | (table.label != "humpback"))]
    paths = sorted(corpus / path for path in table.path if Path(path).match(pattern))
    if len(paths) > 1 and not is_song:
        yield from map(soundfile.read, paths[half::2])
        return
    samples, rate_hz = soundfile.read(paths[0])
    if is_song:
        samples = np.array_split(samples[: LONGEST_SONG_S * rate_hz], 2)[half]
    starts = range(0, len(samples), FILE_S * rate_hz)
    for first in starts if is_song else starts[half::2]:
        yield samples[first : first + FILE_S * rate_hz], rate_hz


def record(corpus: Path, folder: Path, half: int) -> pd.DataFrame:
    """Write a day on which each hour has a few minutes of one source. Returns each file's truth."""
    folder.mkdir(parents=True)
    hour, rows = datetime(2024, 3, 1 + half), []
    for pattern in (*SONGS, *NOISES):
        at_s = 0.0
        for samples, rate_hz in pieces(corpus, pattern, half):
            if at_s >= HOUR_HOLDS_S:
                hour, at_s = hour + timedelta(hours=1), 0
            name = f"site_{hour + timedelta(seconds=at_s):%Y%m%d_%H%M%S}.wav"
            soundfile.write(folder / name, 0.5 * samples / abs(samples).max(), rate_hz, "PCM_24")
            rows.append((name, f"{hour:%Y-%m-%dT%H}", pattern, len(samples) / rate_hz))
            at_s += np.ceil(len(samples) / rate_hz)
        hour += timedelta(hours=1)
    truth = pd.DataFrame(rows, columns=["file", "hour", "source", "seconds"]).set_index("file")
    return truth.assign(is_song=truth.source.isin(SONGS))


def give_verdicts(results: Path, truth: pd.DataFrame, queue: str) -> None:
    """Judge the first of a queue or, for "top", the highest scores."""
    with seapam.Review(results, "humpback") as review:
        found = review.queue("all" if queue == "top" else queue)
        if queue == "top":
            found = iter(sorted(found, key=lambda each: -each.score))
        for _, each in zip(range(VERDICTS), found, strict=False):
            (review.confirm if truth.is_song[each.file] else review.reject)(each)


def scores(audio: Path, truth: pd.DataFrame, model: Path | None) -> tuple[np.ndarray, np.ndarray]:
    """The best score in each window of song, from the highest, and those of the false alarms."""
    with tempfile.TemporaryDirectory() as results:
        found = seapam.run("humpback", audio, results, model=model, threshold=LOWEST)
        found = found.detections("humpback")
    is_song = found.file.map(truth.is_song).to_numpy(bool)
    song = found[is_song]
    best = song.groupby(["file", (song.start_s + song.end_s) / 2 // WINDOW_S]).score.max()
    return np.sort(best)[::-1], found.score[~is_song].to_numpy()


def detected(audio: Path, model: Path | None) -> tuple[set[str], float]:
    """The hours that read `detected` at a model's own threshold, and that threshold."""
    with tempfile.TemporaryDirectory() as folder:
        results = seapam.run("humpback", audio, folder, model=model)
        presence = pd.read_csv(Path(folder, "humpback", "presence.csv"))
        threshold = results.settings["studies"]["humpback"]["threshold"]
    hours = presence[(presence.period == "hour") & (presence.result == "detected")]
    return set(hours.start_time.str[:13]), threshold


def compare(audio: Path, truth: pd.DataFrame, model: Path) -> None:
    (old_song, old_false), (new_song, new_false) = (scores(audio, truth, m) for m in (None, model))
    (old_hours, old_threshold), (new_hours, own) = (detected(audio, m) for m in (None, model))
    same = new_song[min((old_song >= old_threshold).sum(), len(new_song)) - 1]
    noise_minutes, song_minutes = truth.groupby("is_song").seconds.sum() / 60
    print(f"The second day has {song_minutes:.1f} min of song, {noise_minutes:.1f} of noise.")
    for name, song, false, threshold in (
        ("starter", old_song, old_false, old_threshold),
        ("trained, at the starter's recall", new_song, new_false, same),
        ("trained, at its own threshold", new_song, new_false, own),
    ):
        found = f"{(song >= threshold).sum()} windows of song"
        print(f"{name} ({threshold:.3f}): {found}, {(false >= threshold).sum()} false alarms")
    for is_song, files in truth.groupby("is_song"):
        hours = set(files.hour)
        before, after = hours & old_hours, hours & new_hours
        print(
            f"Of {len(hours)} hours of {'song' if is_song else 'noise'}, {len(before)} were"
            f" detected and {len(after)} are: {len(before - after)} lost, {len(after - before)} new"
        )
        for hour in sorted(before ^ after):
            held = files[files.hour == hour]
            change = "Lost" if hour in before else "New"
            print(f"  {change}: {held.seconds.sum():.0f} s of {held.source.iloc[0]}")


def main(work: Path, corpus: Path, queue: str, swap: bool, seed: int) -> None:
    truth = record(corpus, work / "first", int(swap))
    results = seapam.run("humpback", work / "first", work / "results")
    give_verdicts(results.folder, truth, queue)
    print(results.verdicts("humpback").verdict.value_counts().to_dict(), flush=True)
    options = "--labels", results.folder, "--output", work / "model", "--seed", seed
    cost = measure([*PAM, "train", "humpback", *options])
    print(cost.printed, f"Training took {cost.cpu_s:.0f} s of processor time.", sep="\n")
    compare(work / "second", record(corpus, work / "second", int(not swap)), work / "model")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder with recordings.csv and audio/")
    parser.add_argument("--queue", choices=("sample", "top"), default="sample")
    parser.add_argument("--swap", action="store_true", help="review the second halves")
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
