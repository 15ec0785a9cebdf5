"""Naming a function without importing it, so that registering a plugin costs next to nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class _Deferred:
    target: str

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """The function itself, under the name that `inspect.unwrap` looks for."""
        return resolve_name(self.target)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)


def deferred(target: str) -> Callable[..., Any]:
    """Stands for the function "package.module:name", which is imported when it is first called."""
    return _Deferred(target)
