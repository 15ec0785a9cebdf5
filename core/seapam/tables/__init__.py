"""Reading the tables that users type or save.

`schema.read_table(path, schema)` is the way in. It reads a file into `pages`, finds each page's
header to make one of the `grids`, and gives the `headings` their roles. Cells are then parsed by
`values`, `dates` and `periods`, which refuse anything that could be read in two ways.
"""
