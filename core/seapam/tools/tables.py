"""Reading tables as users save them or as DataFrames, writing files atomically, and caches."""

from seapam import caching, storage
from seapam.file_names import FileNames, slug
from seapam.frames import read_frame
from seapam.outputs import replacing_files
from seapam.sheets.grids import plain
from seapam.sheets.roles import Table, TableRow, read_table
from seapam.sheets.workbooks import WORKBOOK_SUFFIXES

__all__ = [
    "WORKBOOK_SUFFIXES",
    "FileNames",
    "Table",
    "TableRow",
    "caching",
    "plain",
    "read_frame",
    "read_table",
    "replacing_files",
    "slug",
    "storage",
]
