"""Building blocks for plugins, by job. With the names in `seapam`, they are all that is public."""
