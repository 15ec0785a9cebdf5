"""Writing a NetCDF file on a disk that may fill up.

The HDF5 library does not recover from a failed write: closing the file then crashes the process.
So it writes through a Python file that never fails, and the error is raised outside the library.
"""

import io
from pathlib import Path
from typing import Any

from seapam.tools.tables import storage


class NetcdfWriter:
    """A new NetCDF file. `file` is its `h5netcdf.File`."""

    def __init__(self, path: Path) -> None:
        import h5netcdf

        self._path, self._disk = path, _UnfailingFile(path, "w+")
        self.file = h5netcdf.File(self._disk, "w")

    def check(self) -> None:
        """Raise the error of any write that has failed. Until then, later ones fill memory."""
        if self._disk.error:
            with storage.writing_to(self._path.parent):
                raise self._disk.error

    def close(self) -> None:
        if not self._disk.closed:
            with self._disk:
                self.file.close()
            self.check()


class _UnfailingFile(io.FileIO):
    """After a failed write, it holds what is written in memory, where HDF5 can read it back."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self.error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []  # by offset, oldest first

    def write(self, data: Any) -> int:
        content, offset = memoryview(data).cast("B"), self.tell()
        written = 0
        try:
            while written < len(content) and not self.error:
                written += super().write(content[written:])
        except OSError as error:
            self.error = error.with_traceback(None)
        if self.error:
            self._unwritten.append((offset, bytes(content)))
            self.seek(offset + len(content))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        target, start = memoryview(buffer).cast("B"), self.tell()
        count = super().readinto(target) or 0
        target[count:] = bytes(len(target) - count)  # HDF5 expects zeros beyond the end
        for offset, content in self._unwritten:
            first, stop = max(offset, start), min(offset + len(content), start + len(target))
            if first < stop:
                target[first - start : stop - start] = content[first - offset : stop - offset]
        return len(target)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error.with_traceback(None)
            return 0
