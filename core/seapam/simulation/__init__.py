"""Simulated calls, noise, scenes and ocean channels."""
