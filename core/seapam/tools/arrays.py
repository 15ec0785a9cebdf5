"""For a plugin's own functions on NumPy arrays: the analysis behind `seapam.detect`."""

from seapam.pipeline.detect import analyse_samples

__all__ = ["analyse_samples"]
