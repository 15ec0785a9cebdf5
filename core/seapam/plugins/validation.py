"""Checks of what a plugin declares, made before any of it runs.

Each `*_faults` function yields a message for each mistake that it finds.
"""

import re
from collections.abc import Iterable, Iterator
from math import inf
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from seapam.base.errors import PamError

if TYPE_CHECKING:
    from seapam.spec.hooks import Command
    from seapam.spec.reader import Reader
    from seapam.spec.recipe import Recipe
    from seapam.spec.study import Simulator, Study

OWN_COMMANDS = (
    *("inspect", "run", "review", "report", "export", "listen", "simulate", "train", "evaluate"),
    *("experiment", "list-plugins", "new-plugin", "ship"),
)
_NAME = r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*"
_LONGEST_NAME = 40
_RESULTS_FOLDERS = ("earlier", "figures", "inspection", "reviews")
_WINDOWS_DEVICES = r"con|prn|aux|nul|com\d|lpt\d"
_RESERVED_LABELS = ("any", "other", "reviewed", "unsure")


class BadDeclaration(PamError):
    """A plugin's part cannot be used as it is declared."""


def refuse(subject: str, faults: Iterable[str]) -> None:
    """Raise BadDeclaration for the first fault, if any. Later checks rely on earlier ones."""
    if fault := next(iter(faults), ""):
        raise BadDeclaration(f"{subject}: {fault}.")


def name_faults(name: object) -> Iterator[str]:
    """Faults in a study's name, which is typed in commands and names a folder on any system."""
    if not isinstance(name, str) or not re.fullmatch(_NAME, name):
        yield (
            "a study's name is also a folder's, so it may hold only the letters A to Z and digits,"
            " with single hyphens or underscores between them"
        )
    elif len(name) > _LONGEST_NAME:
        yield f"a study's name may have at most {_LONGEST_NAME} characters"
    elif name.lower() == "all":
        yield "`all` stands for every study, so no study can have that name"
    elif name.lower() in _RESULTS_FOLDERS:
        yield f"the results have a folder {name.lower()} of their own, so no study can be named so"
    elif re.fullmatch(_WINDOWS_DEVICES, name.lower()):
        yield "Windows allows no folder of that name, and each study has one in the results"


def label_faults(labels: object) -> Iterator[str]:
    """Faults in a study's labels, which must be distinct and not reserved."""
    if not isinstance(labels, tuple):
        yield f'labels must be a tuple, such as ("call",) with its comma, not {labels!r}'
    elif not labels or not all(isinstance(label, str) and label.strip() for label in labels):
        yield f"labels must be one or more words, not {labels!r}"
    elif len({label.casefold() for label in labels}) < len(labels):
        yield f"two of the labels {labels!r} are the same, or differ only in their case"
    elif taken := [label for label in labels if label.casefold() in _RESERVED_LABELS]:
        yield f"the label {taken[0]!r} has a meaning of its own in pam's tables"


def extent_faults(band_hz: object, **lengths: object) -> Iterator[str]:
    """Faults in a frequency band, and in named numbers that must be positive."""
    match band_hz:
        case tuple([Real() as low, Real() as high]) if 0 <= float(low) < float(high) < inf:
            pass
        case _:
            yield f"band_hz must be a tuple (lowest, highest), such as (50, 400), not {band_hz!r}"
    for name, value in lengths.items():
        if not (isinstance(value, Real) and 0 < float(value) < inf):
            yield f"{name} must be a number above 0, not {value!r}"


def study_faults(study: "Study") -> Iterator[str]:
    """Faults in a study's fields, its recipes and its simulator."""
    yield from name_faults(study.name)
    yield from label_faults(study.labels)
    numbers = ("longest_call_s", "window_s", "min_rate_hz")
    yield from extent_faults(study.band_hz, **{name: getattr(study, name) for name in numbers})
    if study.min_rate_hz <= 2 * study.band_hz[0]:
        yield (
            f"a recording at min_rate_hz ({study.min_rate_hz}) holds nothing of a band that starts"
            f" at {study.band_hz[0]} Hz, and would count as absence. Raise min_rate_hz"
        )
    if not isinstance(study.starter, Path | None):
        yield 'starter must be a Path, such as Path(__file__).parent / "starter"'
    for name in ("recipes", "experiments", "queues"):
        if not isinstance(getattr(study, name), tuple):
            yield f"{name} must be a tuple. One item needs a comma: (item,)"
    if not study.recipes:
        yield "it has no recipes. seapam.default_recipe makes one from a band and a call's length"
    for recipe in (*study.recipes, *(r for each in study.experiments for r in each.recipes)):
        yield from _recipe_faults(recipe)
    if len({recipe.name for recipe in study.recipes}) < len(study.recipes):
        yield "two of its recipes have the same name"
    rates_hz = {
        **({"simulator": study.simulator.rate_hz} if study.simulator else {}),
        "default recipe's featuriser": study.recipes[0].featuriser.rate_hz,
    }
    for part, rate_hz in rates_hz.items():
        if study.band_hz[1] > rate_hz / 2:
            yield (
                f"its band reaches {study.band_hz[1]} Hz, but its {part} works at {rate_hz} Hz,"
                f" which holds nothing above {rate_hz / 2:g} Hz. Raise rate_hz, or narrow the band"
            )
    if study.simulator:
        yield from _simulator_faults(study.simulator, study.labels)


def calls_faults(calls: object) -> Iterator[str]:
    """Faults in a simulator's `calls`, which must map labels to functions."""
    if not isinstance(calls, dict) or not all(map(callable, calls.values())):
        yield 'calls must give a function for each label, as in {"upcall": upcall}'


def _simulator_faults(simulator: "Simulator", labels: tuple[str, ...]) -> Iterator[str]:
    yield from calls_faults(simulator.calls)
    if unknown := [label for label in simulator.calls if label not in labels]:
        yield f"its simulator makes {unknown[0]!r}, which is not among its labels {labels!r}"
    if simulator.scene:
        return
    if not simulator.calls or not simulator.calls_per_minute > 0:
        yield "its simulator makes no calls. Give it calls, and calls_per_minute above 0"
    lookalikes = simulator.lookalikes
    if not (isinstance(lookalikes, dict) and lookalikes and all(map(callable, lookalikes))):
        yield (
            "its simulator's lookalikes must give how often each function's sound occurs, as in"
            " {knock: 1}. seapam.tools.sounds.stock_lookalikes makes some for any band"
        )


def _recipe_faults(recipe: "Recipe") -> Iterator[str]:
    if not hasattr(recipe, "featuriser"):
        yield f"recipes must be Recipe objects, not {recipe!r}"
    for role, part in (("featuriser", recipe.featuriser), ("network", recipe.network)):
        if isinstance(part, type):
            yield f"the {role} of {recipe.name!r} is a class. Call it: {part.__name__}(...)"
        elif not hasattr(part, "__dataclass_fields__") or not hasattr(type(part), "name"):
            yield f"the {role} of {recipe.name!r} must be a frozen dataclass whose class has a name"
    if not isinstance(recipe.augmentations, tuple):
        yield f"the augmentations of {recipe.name!r} must be a tuple. One needs a comma: (item,)"


def reader_faults(reader: "Reader") -> Iterator[str]:
    """Faults in a reader's suffixes and functions."""
    suffixes = reader.suffixes
    if not isinstance(suffixes, tuple) or not all(
        isinstance(suffix, str) and re.fullmatch(r"\.[^.A-Z]+", suffix) for suffix in suffixes
    ):
        yield f'suffixes must be a tuple in lower case, such as (".raw",), not {suffixes!r}'
    if bool(suffixes) != bool(reader.open):
        yield "it needs both suffixes and an open function, or neither"
    if not (reader.open or reader.describe):
        yield "it needs an open function, a describe function or both"


def command_faults(command: "Command") -> Iterator[str]:
    """Faults in a command's name."""
    if not re.fullmatch(f"{_NAME} {_NAME}", command.name):
        yield 'its name must be two words, "GROUP NAME"'
