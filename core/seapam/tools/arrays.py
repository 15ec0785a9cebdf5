"""For a plugin's own calls on arrays, as `seapam.detect` is the host's."""

from seapam.pipeline.detect import analyse_samples

__all__ = ["analyse_samples"]
