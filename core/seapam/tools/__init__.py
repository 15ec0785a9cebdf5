"""Building blocks for plugins, grouped by job.

These and the names in `seapam` are all that is public. docs/reference/tools.md lists them, and a
test keeps that page complete.
"""
