"""Reading tables as users save them or as DataFrames, and writing files atomically."""

from seapam import storage
from seapam.file_names import FileNames, slug
from seapam.frames import read_frame
from seapam.sheets.grids import plain
from seapam.sheets.roles import Table, TableRow, read_table
from seapam.sheets.workbooks import WORKBOOK_SUFFIXES

__all__ = [
    "WORKBOOK_SUFFIXES",
    "FileNames",
    "Table",
    "TableRow",
    "plain",
    "read_frame",
    "read_table",
    "slug",
    "storage",
]
