"""From files to resampled blocks."""
