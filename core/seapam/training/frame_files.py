"""Frames on disk in float16, as a NumPy file or a Zarr array, to be read a few at a time."""

import io
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from seapam.arrays import Floats
from seapam.storage import digest, file_hash, write_bytes, writing_to

NUMPY, ZARR = ".npy", ".zarr"

Read = Callable[[int, int], Floats]
"""From the first frame and a count, to those frames."""


def write(path: Path, frames: Floats, origin: dict[str, Any]) -> None:
    """A Zarr array is a folder, so it cannot be put in place at once. It also keeps `origin`."""
    halves = frames.astype(np.float16)
    if path.suffix == ZARR:
        import zarr

        chunks = (1, *frames.shape[1:])
        with writing_to(path.parent):
            zarr.create_array(path, data=halves, chunks=chunks, attributes=origin, overwrite=True)
        return
    content = io.BytesIO()  # NumPy's own error for a full disk does not give the cause
    np.save(content, halves)
    write_bytes(path, content.getvalue())


def checksum(path: Path) -> str:
    """Of the file, or of all the files of a Zarr array."""
    return digest([file_hash(part) for part in (path, *sorted(path.rglob("*"))) if part.is_file()])


def reader(path: Path) -> Read:
    """It holds no file open, as a data set has more of them than a process may."""
    if path.suffix == ZARR:
        import zarr

        array = zarr.open_array(path, mode="r")
        return lambda first, count: np.asarray(array[first : first + count])
    mapped = np.load(path, mmap_mode="r")
    start, shape, size = mapped.offset, mapped.shape[1:], prod(mapped.shape[1:])

    def read(first: int, count: int) -> Floats:
        values = np.fromfile(path, np.float16, count * size, offset=start + 2 * first * size)
        return values.reshape(count, *shape)

    return read
