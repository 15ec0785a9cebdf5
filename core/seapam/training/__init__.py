"""Fitting a recipe to labels or to simulated scenes, and comparing recipes."""
