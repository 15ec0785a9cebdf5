"""Finding, validating and loading the installed plugins. Their contract is in `seapam.spec`."""
