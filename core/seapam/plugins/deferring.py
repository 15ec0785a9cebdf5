"""Naming a function without importing it, so that registering a plugin costs next to nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any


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
