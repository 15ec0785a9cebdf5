"""Time and memory of the bowhead commands on years of results.

A season from `bowhead_season.py` is repeated, as a file every ten minutes, up to a million
detections. The copies share their audio, so the time to read each sample once is not included.
"""

import argparse
import shutil
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path

from measuring import PAM, measure

import seapam
from seapam.base.storage import write_json, write_table
from seapam.results import tables
from seapam.results.refreshing import draft_reviewed

FIRST = datetime(2019, 8, 1)


def repeat(season: Path, folder: Path, detections: int) -> int:
    """Returns the number of files."""
    shutil.copytree(season, folder, ignore=shutil.ignore_patterns("song*", "seasons", "*-names"))
    results = seapam.Results(season)
    names = tables.RECORDINGS_FILE, "bowhead/effort.csv", "bowhead/detections.csv"
    by_file = {name: defaultdict(list) for name in names}
    for name in names:
        for row in results.rows(name):
            by_file[name][row["file"]].append(row)
    copies = []
    for file in cycle(sorted(by_file[names[0]])):
        if (detections := detections - len(by_file[names[2]][file])) < 0:
            break
        start = FIRST + timedelta(minutes=10 * len(copies))
        copies.append((file, {"file": f"{start:%Y%m%dT%H%M%S}Z.wav", "start_time": f"{start}Z"}))
    for name, seed_rows in by_file.items():
        site = {"site": "north"} if name == names[0] else {}
        rows = ((row | new | site).values() for file, new in copies for row in seed_rows[file])
        write_table(folder / name, list(next(results.rows(name))), rows)
    draft_reviewed(folder, "bowhead", results.settings["studies"]["bowhead"])
    write_json(folder / tables.RUN_FILE, results.settings)
    return len(copies)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("season", type=Path, help="the results folder of a simulated season")
    parser.add_argument("folder", type=Path, help="a new one")
    parser.add_argument("--detections", type=int, default=1_000_000)
    given = parser.parse_args()
    print(f"{repeat(given.season, given.folder, given.detections):,} files")
    for command in ("presence", "songs"):
        cost = measure([*PAM, "bowhead", command, given.folder])
        print(f"{command}: {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB")
