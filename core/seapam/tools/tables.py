"""Reading tables as users save them, and writing files atomically."""

from seapam import storage
from seapam.file_names import FileNames, slug
from seapam.sheets.roles import Table, TableRow, read_table

__all__ = ["FileNames", "Table", "TableRow", "read_table", "slug", "storage"]
