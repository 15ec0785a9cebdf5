"""Reading tables as users save them or as DataFrames, writing files atomically, and caches."""

from seapam.base import storage
from seapam.base.frames import read_frame
from seapam.base.outputs import edited_files, file_hashes, replacing_files
from seapam.base.paths import FileNames, slug
from seapam.tables.grids import plain
from seapam.tables.pages import WORKBOOK_SUFFIXES
from seapam.tables.schema import Schema, Table, TableRow, read_table

__all__ = [
    "WORKBOOK_SUFFIXES",
    "FileNames",
    "Schema",
    "Table",
    "TableRow",
    "edited_files",
    "file_hashes",
    "plain",
    "read_frame",
    "read_table",
    "replacing_files",
    "slug",
    "storage",
]
