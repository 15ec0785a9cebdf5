"""A results folder in the formats of other programs."""

# The list is here, where the command line can read it without importing the writers.
EXPORT_FORMATS = ("raven", "audacity", "pars", "clips")
