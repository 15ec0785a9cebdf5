"""Processor time for a day's ice grid, from copies of a real 6.25 km NetCDF file in each form.

The 3.125 km copies repeat each cell four times.
"""

import argparse
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import rasterio

from seapam_bowhead.ice.series import measure_ice

DAYS = 10
POSITIONS = {"near the edge": (81.5, 7), "far from it": (71.4, -156.5)}


def write(path, percent, cell_m):
    """`percent` has its rows from south to north on the map, as the NetCDF files do."""
    if path.suffix == ".nc":
        with h5py.File(path, "w") as file:
            file["x"] = -3_850_000 + cell_m * (np.arange(percent.shape[1]) + 0.5)
            file["y"] = -5_350_000 + cell_m * (np.arange(percent.shape[0]) + 0.5)
            file.create_dataset("z", data=percent, chunks=(1, percent.shape[1]), compression="gzip")
        return
    transform = rasterio.Affine(cell_m, 0, -3_850_000, 0, -cell_m, 5_850_000)
    layout = *percent.shape[::-1], 1, "EPSG:3413", transform, "uint8"
    with rasterio.open(path, "w", "GTiff", *layout, compress="lzw") as file:
        file.write(np.nan_to_num(percent[::-1], nan=120).round().astype(np.uint8), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid", type=Path)
    with h5py.File(parser.parse_args().grid) as real:
        coarse = real["z"][:]
    for cell_m, percent in ((6250, coarse), (3125, coarse.repeat(2, 0).repeat(2, 1))):
        for suffix in (".nc", ".tif"):
            with tempfile.TemporaryDirectory() as folder:
                names = (f"asi-n{cell_m}-202001{day + 1:02}{suffix}" for day in range(DAYS))
                first, *others = (Path(folder, name) for name in names)
                write(first, percent, cell_m)
                for path in others:
                    path.write_bytes(first.read_bytes())
                for name, position in POSITIONS.items():
                    start_s = time.process_time()
                    _, mean, edge_km = measure_ice([Path(folder)], *position).days[0]
                    day_s = (time.process_time() - start_s) / DAYS
                    print(f"{cell_m} {suffix} {name}: {mean:.1f}%, {edge_km:.0f} km, {day_s:.3f} s")
