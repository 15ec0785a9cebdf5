"""What a way of counting provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from seapam import Floats, Ints
from seapam_manatee.counting.excerpts import Excerpt


class Description(NamedTuple):
    """One call, measured."""

    values: tuple[float, ...]  # in the order of the method's descriptors
    rivals: tuple[float, ...] = ()  # factors by which the pitch could be out


@dataclass(frozen=True)
class Grouping:
    values: Floats  # (calls, descriptors)
    labels: Ints  # (calls,); negative for a call that is in no cluster
    range: tuple[int, int] | None = None
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # for count.json and the plots
    projection: Floats | None = None  # (calls, 2), if the clusters were found in one


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    descriptors: tuple[str, ...]  # the first two are the pitch and the duration
    describe: Callable[[Excerpt], Description | None]
    group: Callable[[Sequence[Description], int], Grouping]  # the number is a seed
