"""Which detection found which call."""

from collections.abc import Sequence

import numpy as np

from seapam.arrays import Ints
from seapam.calls import Detection, Mark
from seapam.timeline import overlapping, shared_s


def match(detections: Sequence[Detection], marks: Sequence[Mark]) -> Ints:
    """For each detection, the index of the mark that it found, or -1.

    Highest score first, each takes the free mark that it overlaps best. A mark is found once, so
    a second detection of one call is a false alarm, and the result holds at any threshold.
    """
    candidates = overlapping(detections, marks)
    taken: set[int] = set()
    found = np.full(len(detections), -1)
    for index in sorted(range(len(detections)), key=lambda i: -detections[i].score):
        fits = {i: _fit(detections[index], marks[i]) for i in candidates[index] if i not in taken}
        if fits:
            found[index] = best = max(fits, key=fits.__getitem__)
            taken.add(best)
    return found


def _fit(detection: Detection, mark: Mark) -> float:
    either_s = max(detection.end_s, mark.end_s) - min(detection.start_s, mark.start_s)
    return shared_s(detection, mark) / either_s
