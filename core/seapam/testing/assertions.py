"""What the checks share: their error, their assertions and their tolerance."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from seapam.base.arrays import Floats
from seapam.models.folder import from_settings

_TOLERANCE = 1e-3  # of the largest value
_STRAY_SHARE = 1e-3  # of the values: rounding can tip one of an image's pixels to the next colour


class BrokenContract(AssertionError):
    """A part does not do what the host relies on."""


@dataclass(frozen=True)
class Part:
    """The plugin part being checked, with assertions that name it by its `title`."""

    title: str

    def require(self, holds: object, fault: str, remedy: str) -> None:
        """Raise BrokenContract, with the fault and its remedy, unless the condition holds."""
        if not holds:
            raise BrokenContract(f"{self.title} {fault}. {remedy}.")

    @contextmanager
    def must_not_raise(
        self, trial: str, remedy: str = "The traceback above shows where"
    ) -> Iterator[None]:
        """Turn any exception in the block into a BrokenContract that says what was tried."""
        try:
            yield
        except BrokenContract:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".rstrip(".")
            raise BrokenContract(f"{self.title} fails {trial}: {cause}. {remedy}.") from error

    def require_settings(self, settings: Any) -> None:
        """Require that a featuriser or a network is the same after saving as JSON and loading."""
        kind: Any = type(settings)
        frozen = hasattr(kind, "__dataclass_params__") and kind.__dataclass_params__.frozen
        self.require(
            frozen and hasattr(kind, "name"),
            "is not an instance of a frozen dataclass with a name",
            "Use @dataclass(frozen=True), with `name: ClassVar[str]`",
        )
        remedy = "Keep its fields to numbers, text, None and flat tuples of them"
        with self.must_not_raise("to be saved with a model", remedy):
            rebuilt = from_settings(kind, json.loads(json.dumps(asdict(settings))))
        self.require(rebuilt == settings, "changes when it is saved and loaded", remedy)


def alike(first: Floats, second: Floats) -> bool:
    """Whether two arrays have one shape, and nearly all their values agree within rounding."""
    if first.shape != second.shape:
        return False
    near = np.abs(first - second) <= _TOLERANCE * np.abs(first).max(initial=0)
    return bool((~near).sum() <= _STRAY_SHARE * near.size)
