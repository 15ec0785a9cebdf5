"""The results folder: writing and reading it, and applying a person's verdicts to its tables."""
