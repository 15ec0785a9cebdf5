"""A simulated winter, through `pam run bowhead`, against what was planted in it.

At `north`, songs come and go and overlap. One shares a unit with the song before it, and one has
another's units in the opposite order. At `strait` there are only calls. Both have gaps, and look-
alike sounds. Each rendition differs in pitch, pace, repeats, level and echoes, and skips units.
"""

import argparse
import csv
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

import seapam
from seapam.simulation.scenes import Scene, TimedSound
from seapam.tools.sounds import sea_sounds, synthesis
from seapam_bowhead import presence, song_types
from seapam_bowhead.study import BOWHEAD

RATE_HZ, FILE_S = 5000, 60
FIRST = datetime(2022, 10, 1)
SNR_DB = (12, 30)  # in the strongest 10 Hz of a typical unit
SKIPPED = 0.1  # of a song's units
GAP, EXCLUDED = (0.28, 0.33), (0.72, 0.76)  # as shares of the season


class Planted(NamedTuple):
    site: str
    time: datetime
    song: int | None  # -1 for calls without song, and None for no whale

    @property
    def file(self):
        return f"{self.site}/{self.time:%Y%m%dT%H%M%S}Z.wav"


def sound(rng, pitch_hz):
    """One of the simulator's calls or units, with most of its energy in this range."""
    while True:
        made = BOWHEAD.simulator.some_call(rng, RATE_HZ)[1]
        energy = np.cumsum(np.abs(np.fft.rfft(made)) ** 2)
        middle_hz = np.searchsorted(energy, energy[-1] / 2) * RATE_HZ / len(made)
        if pitch_hz[0] < middle_hz < pitch_hz[1] and len(made) < 2.5 * RATE_HZ:
            return made / made.std()


def compose(rng, count):
    """Each song is a phrase: units, each with its usual number of repeats."""

    def unit(pitch_hz=(100, 2000)):
        return sound(rng, pitch_hz) * 10 ** (rng.normal(0, 2) / 20), rng.choice([1, 1, 2, 3])

    songs = [[unit((500, 2000))] + [unit() for _ in range(rng.integers(3))] for _ in range(count)]
    if count > 2:
        songs[2] = [songs[1][0], unit()]
    if count > 4:
        songs[3] = [(made, 1) for made, _ in (unit((500, 2000)), unit(), unit())]
        songs[4] = songs[3][::-1]
    return songs


def plan(rng, days, every_h, songs):
    weather = np.interp(np.arange(days), np.linspace(0, days, 30), rng.uniform(0.4, 1.3, 30))
    for day in range(days):
        share = (day + 0.5) / days
        stage = (share - 0.08) / 0.84 * songs
        current = [song for song in range(songs) if song - 0.3 <= stage < song + 1.7]
        today = [song for song in current if rng.random() < 0.7] or current[-1:]
        activity = weather[day] * np.sin(np.pi * np.clip((share - 0.05) / 0.9, 0, 1)) ** 0.5
        for hour in range(0, 24, every_h):
            time = FIRST + timedelta(days=day, hours=hour)
            if not GAP[0] < share < GAP[1]:
                song = int(rng.choice(today)) if today and rng.random() < 0.85 else -1
                yield Planted("north", time, song if rng.random() < activity else None)
            if 0.1 < share < 0.9:
                is_calling = rng.random() < 0.8 * (activity - 0.55)
                yield Planted("strait", time, -1 if is_calling else None)


def sing(rng, phrase):
    start_s, speed, gap_s = rng.uniform(-5, 8), 1 + rng.normal(0, 0.02), rng.uniform(0.6, 1.6)
    while start_s < FILE_S:
        for made, repeats in phrase:
            for _ in range(max(1, repeats + rng.integers(-1, 2) * (repeats > 1))):
                varied = synthesis.at_speed(made, speed + rng.normal(0, 0.012))
                if rng.random() > SKIPPED:
                    yield TimedSound(start_s, "bowhead", varied * 10 ** (rng.normal(0, 2) / 20))
                start_s += len(varied) / RATE_HZ + gap_s * rng.uniform(0.85, 1.15)


def call(rng, calls):
    """Unlike calls, or a sequence of one."""
    order = rng.permutation(len(calls))[: 1 if rng.random() < 0.4 else None]
    for index, start_s in enumerate(np.linspace(2, FILE_S - 5, rng.integers(5, 13))):
        made = synthesis.at_speed(calls[order[index % len(order)]], 1 + rng.normal(0, 0.02))
        yield TimedSound(start_s + rng.uniform(-1, 1), "bowhead", made)


def simulate(folder, seed, days, every_h, song_count):
    rng = np.random.default_rng(seed)
    songs, calls = compose(rng, song_count), [sound(rng, (50, 350)) for _ in range(60)]
    planted = list(plan(rng, days, every_h, song_count))
    seas = [sea_sounds.sea_noise(rng, 2 * FILE_S * RATE_HZ, RATE_HZ) for _ in range(20)]
    others = [BOWHEAD.simulator.some_lookalike(rng)(rng, RATE_HZ) for _ in range(min(days, 60))]
    for each in planted:
        sea = seas[rng.integers(len(seas))][rng.integers(FILE_S * RATE_HZ) :][: FILE_S * RATE_HZ]
        scene = Scene(sea, RATE_HZ, (35, 2400))
        if rng.random() < 0.3:
            other = others[rng.integers(len(others))]
            scene.add_other(rng, other, rng.uniform(0, FILE_S), rng.uniform(10, 25))
        if each.song is not None:
            bout = call(rng, calls) if each.song < 0 else sing(rng, songs[each.song])
            scene.add_bout(rng, list(bout), rng.uniform(*SNR_DB))
        if each.song is not None and rng.random() < 0.3:
            stray = calls[rng.integers(len(calls))]
            scene.add_call(rng, stray, "bowhead", rng.uniform(0, FILE_S), rng.uniform(*SNR_DB))
        path = folder / "audio" / each.file
        path.parent.mkdir(parents=True, exist_ok=True)
        level = rng.uniform(0.02, 0.9) / np.abs(scene.samples).max()
        soundfile.write(path, level * scene.samples, RATE_HZ)
    start, end = (FIRST + timedelta(days=round(days * share)) for share in EXCLUDED)
    write(folder / "excluded.csv", "site start end", [("north", f"{start}Z", f"{end}Z")])
    planted = [p for p in planted if p.site != "north" or not start <= p.time < end]
    hours = [(p.site, f"{p.time}Z", int(p.song is not None)) for p in planted]
    write(folder / "planted.csv", "site time presence", hours)
    for site, usual_km in (("north", -90), ("strait", 60)):
        edge_km = usual_km + 35 * synthesis.wander(rng, days, 14) + rng.normal(0, 4, days)
        percent = np.clip(15 - 1.6 * edge_km, 0, 97 + rng.normal(0, 1, days).clip(-3, 3))
        dates = [(FIRST + timedelta(days=day)).date() for day in range(days)]
        rows = zip(dates, percent.round(1), edge_km.round(1), strict=True)
        write(folder / f"ice-{site}.csv", "date concentration_percent edge_distance_km", rows)
    return planted


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def score_songs(songs, planted):
    """Each suggested song stands for the planted one that most of its samples hold."""
    truth = {each.file: each for each in planted}
    sung = [each for each in planted if each.song is not None and each.song >= 0]
    meant = {
        song.name: Counter(truth[each.sample.file].song for each in song.samples).most_common(1)[0][
            0
        ]
        for song in sorted(songs.found, key=lambda song: -len(song.samples))
    }
    names = {song: name for name, song in reversed(meant.items())}  # the largest, if it was split
    said = {each.sample.file: each.names for each in songs.named}
    right = [each for each in sung if said.get(each.file) == (names.get(each.song),)]
    unsung = [each for each in planted if each.song is None or each.song < 0]
    suggested = {(meant[song.name], day) for song in songs.found for day in song.days()}
    days = {(each.song, (each.time - datetime(1970, 1, 1)).days) for each in sung}
    return {
        "songs planted": len({each.song for each in sung}),
        "songs suggested": len(songs.found),
        "planted songs with a separate suggestion": len(names.keys() - {None, -1}),
        "song files": len(sung),
        "  given the right song": len(right),
        "  given another song": sum(said.get(e.file, [""])[0] in meant for e in sung) - len(right),
        "files without song": len(unsung),
        "  given a song": sum(said.get(each.file, [""])[0] in meant for each in unsung),
        "days of a song, planted": len(days),
        "  found": len(days & suggested),
        "  added": len(suggested - days),
    }


def trial(folder, seed, days, every_h, song_count):
    planted = simulate(folder, seed, days, every_h, song_count)
    exclude, ice = (
        folder / "excluded.csv",
        [f"{s}={folder}/ice-{s}.csv" for s in ("north", "strait")],
    )
    results = seapam.run("bowhead", folder / "audio", folder / "results", exclude=exclude)
    found = presence(results, ice=ice, compare=[folder / "planted.csv"])
    return planted, found, song_types(results, ice=ice)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--days", type=int, default=120)
    parser.add_argument("--every-h", type=int, default=4, help="one minute is recorded this often")
    parser.add_argument("--songs", type=int, default=8)
    given = parser.parse_args()
    for seed in given.seeds:
        options = seed, given.days, given.every_h, given.songs
        planted, found, songs = trial(given.folder / str(seed), *options)
        print(f"Seed {seed}. The other detector is what was planted.\n{found}")
        for name, figure in score_songs(songs, planted).items():
            print(f"{figure:>6,} {name}")
