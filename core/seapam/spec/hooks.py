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

    def parts(self, kind: str) -> Mapping[str, Any]:
        """Every installed part of one kind, by name."""


@dataclass(frozen=True)
class Reporter:
    """A function that writes extra files into the results folder at the end of every run."""

    name: str
    write: Callable[[Any], object]  # is given the `seapam.Results`


@dataclass(frozen=True)
class Command:
    """A function offered as `pam GROUP NAME`. Its signature and docstring give the help."""

    name: str  # "GROUP NAME"
    function: Callable[..., object]


@hookspec
def seapam_readers() -> Iterable[Reader]:
    """Readers, which open audio formats or parse recorders' metadata."""


@hookspec
def seapam_featurisers() -> Iterable[type[Featuriser]]:
    """Featurisers that a model folder may name, besides those in the plugin's own recipes."""


@hookspec
def seapam_models() -> Iterable[type[Network]]:
    """Networks that a model folder may name, besides those in the plugin's own recipes."""


@hookspec
def seapam_reporters() -> Iterable[Reporter]:
    """Reporters, which write extra files at the end of every run."""


@hookspec
def seapam_studies() -> Iterable[Study]:
    """Studies for `pam run` and the other commands."""


@hookspec
def seapam_commands() -> Iterable[Command]:
    """Commands to add to `pam`."""


@dataclass(frozen=True)
class _Deferred:
    """A function that is imported on its first call."""

    target: str

    @cached_property
    def __wrapped__(self) -> Callable[..., Any]:
        """The function itself, under the name that `inspect.unwrap` looks for."""
        module, _, name = self.target.partition(":")
        return getattr(import_module(module), name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)


def deferred(target: str) -> Callable[..., Any]:
    """A stand-in for the function "package.module:name", which imports it on the first call."""
    return _Deferred(target)
