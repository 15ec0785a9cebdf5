"""Hook specifications and the discovery of plugins."""
