"""Small simulated stand-ins for what a reader has already. A page asks for them by name."""

import os
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import dask
import h5py
import numpy as np
import pandas as pd
import pytest
from pyproj import Transformer

import seapam

from .pages import ROOT

_DRIVES = ["recordings", "labelled", "held-out"]


def give(name, study, monkeypatch):
    match name:
        case _ if name in _DRIVES:
            _drive(Path(name), study, seed=_DRIVES.index(name))
        case "pam-results":
            _results(study)
        case "amsr2":
            _ice_grid(Path(name))
        case "site.arr":
            shutil.copy(ROOT / "plugins/dolphin/seapam_dolphin/paper/shelf.arr", name)
        case "sbatch":
            _slurm(monkeypatch)
        case _:
            raise ValueError(f"tests/docs/givens.py has no stand-in for {name!r}")


def _drive(folder, study, seed):
    """Two sites, `north` and `south`, with times in their files' names; and `labels.csv`."""
    made = Path(".simulated")
    minutes = 3.05 if study == "blacksea" else 1.05  # each of its classes needs three files
    seapam.simulate(study, made, minutes=minutes, seed=seed)
    names = {}
    for index, file in enumerate(sorted(made.glob("audio/*"))):
        site = ("north", "south")[index % 2]
        start = datetime(2024, 5, 4, 12) + timedelta(days=seed, hours=index // 2)
        names[file.name] = f"{site}/{start:%Y%m%d_%H%M%S}.wav"
        (folder / site).mkdir(parents=True, exist_ok=True)
        file.rename(folder / names[file.name])
    labels = pd.read_csv(made / "labels.csv")
    labels.assign(file=labels.file.map(names)).to_csv(folder / "labels.csv", index=False)
    shutil.rmtree(made)


def _results(study):
    if not Path("recordings").exists():
        _drive(Path("recordings"), study, seed=0)
    seapam.run(study, "recordings", "pam-results", timezone="UTC")


def _ice_grid(folder):
    """One day, with ice to the north of 81.5°N 7°E."""
    x_m, y_m = Transformer.from_crs("EPSG:4326", "EPSG:3413").transform(81.5, 7)
    steps_m = 6250.0 * np.arange(-30, 31)
    folder.mkdir()
    with h5py.File(folder / "asi-AMSR2-n6250-20240504-v5.4.nc", "w") as file:
        file["x"], file["y"] = x_m + steps_m, y_m + steps_m
        file["z"] = np.float32(90 * (np.meshgrid(steps_m, steps_m)[1] > 0))
        file["polar_stereographic"] = 0
        file["polar_stereographic"].attrs["spatial_ref"] = np.bytes_("EPSG:3413")


def _slurm(monkeypatch):
    """`sbatch` starts its job on this machine, and the scheduler listens only to this machine."""
    if os.name != "posix":
        pytest.skip("SLURM's jobs are shell scripts")
    folder = Path(".slurm").absolute()
    folder.mkdir()
    for name, script in {
        "sbatch": 'set -m; bash -c "$(cat "$1")" &>job.log & echo "Submitted batch job $!"',
        "scancel": 'kill -- "-$1" 2>/dev/null; true',
    }.items():
        (folder / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    local = {"scheduler-options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}}
    monkeypatch.setitem(dask.config.config, "jobqueue", {"slurm": local})
