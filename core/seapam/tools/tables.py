"""Reading tables as users save them or as DataFrames, and writing files atomically."""

from seapam import storage
from seapam.file_names import FileNames, slug
from seapam.frames import read_frame
from seapam.sheets.roles import Table, TableRow, read_table

__all__ = ["FileNames", "Table", "TableRow", "read_frame", "read_table", "slug", "storage"]
