"""Simulated results folders and ice grids, made once and kept."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np

import seapam
from seapam.base.storage import write_table
from seapam.exports.pars_details import FIELDS
from timing.audio import Audio, kept
from timing.years import write_year


def year(work: Path, study: str, detections: int, days: int) -> Path:
    folder = work / "results" / f"{study}-{detections}-in-{days}-days"
    return kept(folder, lambda _: write_year(folder, study, detections, days)) / "results"


def soundscape(work: Path, minutes: int) -> Path:
    audio = Audio("blacksea", 5, 48_000, copies=minutes // 5).folder(work)
    folder = work / "results" / f"blacksea-{minutes}min"
    return kept(folder, lambda _: seapam.run("blacksea", audio, folder))


def song_season(work: Path, days: int) -> Path:
    """A minute every four hours at two sites."""

    def make(folder: Path) -> None:
        from bowhead_season import simulate

        simulate(folder, seed=101, days=days, every_h=4, song_count=4)
        seapam.run("bowhead", folder / "audio", folder / "results")

    return kept(work / "results" / f"songs-{days}-days", make) / "results"


def ice_grids(work: Path, days: int) -> Path:
    """6.25 km NetCDF grids of the north, with a ragged cap of ice that ends near 81°N."""

    def make(folder: Path) -> None:
        import h5py

        x_m, y_m = 3125 + 6250 * np.arange(-616, 600), 3125 + 6250 * np.arange(-856, 936)
        inside_km = 1000 - np.hypot(x_m, y_m[:, None]) / 1000
        percent = inside_km + np.random.default_rng(0).normal(0, 10, inside_km.shape)
        first, *others = (
            folder / f"asi-AMSR2-n6250-{date(2020, 1, 1) + timedelta(day):%Y%m%d}-v5.4.nc"
            for day in range(days)
        )
        with h5py.File(first, "w") as file:
            file["x"], file["y"], z = x_m, y_m, percent.clip(0, 100).astype(np.float32)
            file.create_dataset("z", data=z, chunks=(1, len(x_m)), compression="gzip")
        for path in others:
            path.hardlink_to(first)

    return kept(work / "ice" / f"{days}-days", make)


def pars_details(work: Path) -> Path:
    """A placeholder for each thing that only a person could say."""
    known = ("latitude", "longitude", "khz", "channels", "secs")
    rows = [(name, "all", "1") for name in FIELDS if not name.endswith(known)]
    rows += [(f"recording_{name}_secs", "all", "1800") for name in ("duration", "interval")]
    write_table(path := work / "pars-details.csv", ("field", "for", "value"), rows)
    return path
