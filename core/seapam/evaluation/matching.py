"""Which detection found which call."""

from collections.abc import Sequence

import numpy as np

from seapam.arrays import Ints
from seapam.calls import Detection, Mark


def match(detections: Sequence[Detection], marks: Sequence[Mark]) -> Ints:
    """For each detection, the index of the mark that it found, or -1.

    Highest score first, each takes the free mark that it overlaps best. A mark is found once, so
    a second detection of one call is a false alarm, and the result holds at any threshold.
    """
    starts_s = np.array([mark.start_s for mark in marks])
    ends_s = np.array([mark.end_s for mark in marks])
    free = np.ones(len(marks), bool)
    found = np.full(len(detections), -1)
    for index in sorted(range(len(detections)), key=lambda i: -detections[i].score):
        start_s, end_s = detections[index].start_s, detections[index].end_s
        shared_s = np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s)
        fit = free * shared_s / (np.maximum(ends_s, end_s) - np.minimum(starts_s, start_s))
        if len(marks) and fit.max() > 0:
            found[index] = fit.argmax()
            free[found[index]] = False
    return found
