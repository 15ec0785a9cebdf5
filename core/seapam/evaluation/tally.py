"""One recording's part in the figures. Tallies add up, so recordings can be resampled."""

from dataclasses import dataclass

import numpy as np

from seapam.arrays import Floats, Ints, Mask

COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")


@dataclass(frozen=True)
class Tally:
    counts: Ints  # (labels, COUNTS)
    chances: Floats  # (labels,): how much there was to raise a false alarm on, in any unit
    alarms: Ints  # (labels,): the false alarms in `hours`
    hours: float
    # (n, 4): a label's index, a score, and the true and false positives gained by going down to it
    steps: Floats
    confusion: Ints  # (truth, verdict) over the labels and then "none"
    units: int = 0  # windows or files
    right: int = 0  # units with every label right


def tally_units(
    truth: Mask, scores: Floats, threshold: float, hours: float, alarms: Ints | None = None
) -> Tally:
    """For things that can be listed beforehand, as windows and files can: (units, labels)."""
    labels = truth.shape[1]
    said = scores >= threshold
    counts = np.stack([truth & said, ~truth & said, truth & ~said, ~truth & ~said], -1).sum(0)
    steps = []
    for label in range(labels):
        levels, level = np.unique(scores[:, label], return_inverse=True)
        true, false = (np.bincount(level, is_so) for is_so in (truth[:, label], ~truth[:, label]))
        steps.append(np.column_stack([np.full(len(levels), label), levels, true, false]))
    # A unit with several true labels has no one row.
    single = truth.sum(1) <= 1
    rows = np.where(truth.any(1), truth.argmax(1), labels)
    columns = np.where(said.any(1), scores.argmax(1), labels)
    confusion = np.zeros((labels + 1, labels + 1), int)
    np.add.at(confusion, (rows[single], columns[single]), 1)
    return Tally(
        counts,
        (~truth).sum(0).astype(float),
        counts[:, 1] if alarms is None else alarms,
        hours,
        np.concatenate(steps),
        confusion,
        len(truth),
        int((truth == said).all(1).sum()),
    )
