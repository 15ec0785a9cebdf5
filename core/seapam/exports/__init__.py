"""A results folder in the formats of other programs."""
