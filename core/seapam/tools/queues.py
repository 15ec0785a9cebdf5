"""For a study's own queues in `pam review`."""

from seapam.spec.study import Listing, Queue, QueuePlan

__all__ = ["Listing", "Queue", "QueuePlan"]
