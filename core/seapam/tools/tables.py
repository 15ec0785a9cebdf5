"""Reading tables as users save them, and writing files atomically."""

from seapam import storage
from seapam.sheets.roles import Table, TableRow, read_table

__all__ = ["Table", "TableRow", "read_table", "storage"]
