"""Manatee call detection and counting for pam."""

from seapam_manatee.counting.command import count
from seapam_manatee.counting.estimate import Count

__all__ = ["Count", "count"]
