"""A results folder for a simulated year, or a part of one.

Half an hour of simulated audio is really analysed. Every recording of the year is a link to it,
and keeps a share of its detections that follows the season and the time of day.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
from numpy.typing import ArrayLike

import seapam
from seapam.base.storage import file_hash, table_writer, write_json
from seapam.results import tables
from seapam.results.refreshing import draft_reviewed

_SITE, _POSITION = "simulated-lagoon", (27.5, -80.3)
_FILE_S = 1800
_FIRST = np.datetime64("2023-01-01T00:00:00", "ms")


def write_year(folder: Path, study: str, detections: int, days: int) -> None:
    """Writes `audio` and `results` into a new folder."""
    rng = np.random.default_rng(0)
    seed, results = _analysed(folder, study), folder / "results"
    [recording], calls = seed.rows(tables.RECORDINGS_FILE), seed.detections(study)
    [noise, *_] = seed.rows(study, tables.NOISE_FILE)
    starts_s = np.arange(0, days * 86_400, _FILE_S)
    starts_s = starts_s[np.abs(starts_s / starts_s[-1] - 0.8) > 0.015]  # a change of batteries
    activity, noise_db = _season(starts_s / 86_400, days, rng)
    counts = np.minimum(rng.poisson(activity * detections / activity.sum() + 0.1), len(calls))
    while (short := detections - counts.sum()) > 0 and (counts < len(calls)).any():
        counts = np.minimum(counts + rng.multinomial(short, activity / activity.sum()), len(calls))

    columns = {
        tables.RECORDINGS_FILE: tables.RECORDING_COLUMNS,
        f"{study}/{tables.DETECTIONS_FILE}": tables.DETECTION_COLUMNS,
        f"{study}/{tables.EFFORT_FILE}": tables.EFFORT_COLUMNS,
        f"{study}/{tables.NOISE_FILE}": tables.NOISE_COLUMNS,
    }
    paths = {name: results / name for name in [*columns, f"{study}/{tables.PRESENCE_FILE}"]}
    cells, calls_s = calls[list(tables.DETECTION_COLUMNS[1:7])].to_numpy().tolist(), calls.start_s
    settings, minutes_s = seed.settings, np.arange(0, _FILE_S, 60)
    threshold = settings["studies"][study]["threshold"]
    (folder / "audio" / _SITE).mkdir(parents=True)
    with ExitStack() as stack:
        add_recording, add_call, add_effort, add_noise = (
            stack.enter_context(table_writer(paths[name], header))
            for name, header in columns.items()
        )
        for start_s, count, level_db in zip(starts_s, counts, noise_db, strict=True):
            [start] = _times(start_s, [0], "s")
            file = f"{_SITE}/{start.replace('-', '').replace(':', '')}.wav"
            (folder / "audio" / file).symlink_to(folder.absolute() / "seed.wav")
            changes = {"file": file, "site": _SITE, "start_time": start}
            changes |= {"time_source": "file name", "time_uncertainty_s": 0, "message": ""}
            changes |= dict(zip(("latitude", "longitude"), _POSITION, strict=True))
            add_recording((recording | changes).values())
            add_effort((file, 1, 0, _FILE_S, tables.ANALYSED, "", start))
            kept = np.sort(rng.choice(len(calls), count, replace=False))
            scores = (threshold + (1 - threshold) * rng.beta(1.5, 0.7, count)).round(4).tolist()
            times = _times(start_s, calls_s.to_numpy()[kept], "ms")
            for index, score, time in zip(kept, scores, times, strict=True):
                add_call((file, *cells[index], score, time, 0))
            levels_db = float(noise["level_db"]) + level_db + rng.normal(0, 1, len(minutes_s))
            times, band = _times(start_s, minutes_s, "s"), list(noise.values())[-3:]
            for at_s, time, level in zip(minutes_s, times, levels_db.round(1), strict=True):
                add_noise((file, 1, at_s, 60, time, level, *band))

    draft_reviewed(results, study, settings["studies"][study])
    settings["inputs"] = [{"path": str(folder.absolute() / "audio"), "prefix": ""}]
    settings["notes"] = []
    settings["sha256"] = {name: file_hash(path) for name, path in paths.items()}
    write_json(results / tables.RUN_FILE, settings)
    (results / tables.REPORT_FILE).unlink()


def _analysed(folder: Path, study: str) -> seapam.Results:
    seapam.simulate(study, folder / "simulated", minutes=3, seed=7)
    parts = [soundfile.read(path) for path in sorted((folder / "simulated").rglob("*.wav"))]
    with soundfile.SoundFile(folder / "seed.wav", "w", parts[0][1], 1, "PCM_16") as file:
        for minute in range(_FILE_S // 60):
            file.write(parts[minute % len(parts)][0])
    return seapam.run(study, folder / "seed.wav", folder / "results", workers=1)


def _season(day: np.ndarray, days: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """How much the animals call, mostly at night and in mid-year, and how loud the sea is."""
    night = np.cos(2 * np.pi * (day + _POSITION[1] / 360))
    weather = np.interp(day, np.arange(0, days + 3, 3), rng.normal(size=len(range(0, days + 3, 3))))
    noise_db = 4 * weather - 2 * night
    season = np.maximum(0, np.cos(2 * np.pi * (day / days - 0.5)) + 0.4)
    visits = rng.random(len(day)) < 0.6 * season * (1 + 0.7 * night) * (noise_db < 6)
    return visits * rng.gamma(2, size=len(day)), noise_db


def _times(file_s: int, offsets_s: ArrayLike, unit: Literal["s", "ms"]) -> list[str]:
    times = _FIRST + np.round(1000 * (file_s + np.asarray(offsets_s))).astype("timedelta64[ms]")
    return np.datetime_as_string(times, unit, "UTC").tolist()
