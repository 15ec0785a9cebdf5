"""For a study's own queues in `pam review`."""

from seapam.review.queue import Listing, Plan, Queue

__all__ = ["Listing", "Plan", "Queue"]
