"""What a study declares to put detections before a person in an order of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from seapam.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Listing:
    """Calls, with one element in each array, by site and then by time."""

    site: Ints  # a recording without a start time is a site of its own
    is_dated: Mask
    start_s: Floats  # since 1970, in UTC or by the recorder's clock; if not dated, in the file
    end_s: Floats
    score: Floats
    kind: Ints  # differs between labels that can be heard at once, such as rain and a vessel


@dataclass(frozen=True)
class Plan:
    """The order in which a queue offers the detections, and what a confirmed one settles."""

    order: Ints  # indices into the listing
    # For each of those, a number. A confirmed call passes over the later ones that share its
    # number, unless that is negative.
    groups: Ints | None = None
    # Instead: given all the confirmed and marked calls, the groups that are wholly passed over.
    settled_by: Callable[[Listing], Ints] | None = None


@dataclass(frozen=True)
class Queue:
    """One way to go through the detections in `pam review`."""

    name: str
    summary: str
    plan: Callable[..., Plan]  # takes a Listing, and `settings` by keyword. May raise UsageError
    settings: Mapping[str, str] = field(default_factory=dict)  # the defaults, which a user may edit
