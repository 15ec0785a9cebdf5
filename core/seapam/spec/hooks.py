"""The whole plugin contract. A plugin is a module in the `seapam` entry-point group."""
# mypy: disable-error-code="empty-body"

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Protocol

import pluggy

from seapam.spec.reader import Reader
from seapam.spec.recipe import Featuriser, Network
from seapam.spec.study import Study

hookspec = pluggy.HookspecMarker("seapam")
hookimpl = pluggy.HookimplMarker("seapam")


class InstalledParts(Protocol):
    """What the installed plugins provide, by kind (such as "models") and then by name."""

    def parts(self, kind: str) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class Reporter:
    """Runs at the end of every run, on the results folder."""

    name: str
    write: Callable[[Any], object]  # is given the `seapam.Results`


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


@dataclass(frozen=True)
class _Deferred:
    target: str

    @cached_property
    def __wrapped__(self) -> Callable[..., Any]:
        """The function itself, under the name that `inspect.unwrap` looks for."""
        module, _, name = self.target.partition(":")
        return getattr(import_module(module), name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)


def deferred(target: str) -> Callable[..., Any]:
    """Stands for the function "package.module:name", which is imported when it is first called."""
    return _Deferred(target)
