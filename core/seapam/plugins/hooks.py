"""The whole plugin contract. A plugin is a module in the `seapam` entry-point group."""
# mypy: disable-error-code="empty-body"

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pluggy

from seapam.audio.reader import Reader
from seapam.features.featuriser import Featuriser
from seapam.models.network import Network
from seapam.study import Study

if TYPE_CHECKING:
    from seapam.results.folder import Results

hookspec = pluggy.HookspecMarker("seapam")
hookimpl = pluggy.HookimplMarker("seapam")


@dataclass(frozen=True)
class Reporter:
    """Runs at the end of every run, on the results folder."""

    name: str
    write: Callable[["Results"], object]


@dataclass(frozen=True)
class Command:
    """`pam GROUP NAME`. The function's signature gives the options, its docstring the help."""

    name: str  # "GROUP NAME"
    function: Callable[..., object]


@hookspec
def seapam_readers() -> Iterable[Reader]:
    """Ways to open recordings."""


@hookspec
def seapam_featurisers() -> Iterable[type[Featuriser]]:
    """Featurisers that a model folder may name, besides those in the plugin's own recipes."""


@hookspec
def seapam_models() -> Iterable[type[Network]]:
    """Networks that a model folder may name, besides those in the plugin's own recipes."""


@hookspec
def seapam_reporters() -> Iterable[Reporter]:
    """Things to make from a results folder."""


@hookspec
def seapam_studies() -> Iterable[Study]:
    """Studies for `pam run` and the other commands."""


@hookspec
def seapam_commands() -> Iterable[Command]:
    """Commands of a plugin's own."""
