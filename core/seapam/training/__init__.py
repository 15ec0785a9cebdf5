"""Simulation, fitting and scoring."""
