"""For commands that make something from a finished run: its folder, its stamp and its audio."""

from seapam.results.derived import derived_folder, stamp, why_outdated, with_audio

__all__ = ["derived_folder", "stamp", "why_outdated", "with_audio"]
