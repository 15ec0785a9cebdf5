"""Calling one plugin's hooks, and refusing parts that are faulty or whose names are taken."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import pluggy

from seapam.base.errors import PamError
from seapam.plugins.installing import HOST
from seapam.plugins.validation import (
    OWN_COMMANDS,
    BadDeclaration,
    command_faults,
    reader_faults,
    refuse,
    study_faults,
)
from seapam.spec import hooks
from seapam.spec.reader import Reader
from seapam.spec.study import Study

# By the end of the hook's name: the noun for one part, its type, and the function that checks it.
_KINDS: dict[str, tuple[str, type, Any]] = {
    "studies": ("study", Study, study_faults),
    "readers": ("reader", Reader, reader_faults),
    "featurisers": ("featuriser", type, None),
    "models": ("network", type, None),
    "reporters": ("reporter", hooks.Reporter, None),
    "commands": ("command", hooks.Command, command_faults),
}
_GROUP = "command group"


class Incompatible(PamError):
    """A plugin was built for another version of the host. The message is what it wants."""


def host_requirement(version: str) -> str:
    """The requirement on the host that a new plugin declares, as build tools write it.

    It allows one minor version, since any other may break the plugin.
    """
    major, minor = map(int, re.findall(r"\d+", version)[:2])
    return f"{HOST}<{major}.{minor + 1},>={major}.{minor}"


def check_requirements(requirements: Iterable[str], host_version: str) -> None:
    """Raise Incompatible if a plugin's requirements rule out this version of the host."""
    for text in requirements:
        # Importing `packaging` would slow every command, so the usual requirement is spared it.
        if not re.match(rf"{HOST}(?![\w.-])", text, re.I) or text == host_requirement(host_version):
            continue
        from packaging.requirements import Requirement

        wanted = Requirement(text)
        applies = not wanted.marker or wanted.marker.evaluate({"extra": ""})
        if applies and not wanted.specifier.contains(host_version, prereleases=True):
            raise Incompatible(f"requires {HOST}{wanted.specifier}")


def incompatibility(error: BaseException) -> str:
    """What the plugin needs that this host lacks, if that caused the error. Otherwise ""."""
    if isinstance(error, Incompatible):
        return str(error)
    module = None
    if isinstance(error, ImportError):
        module = error.name
    elif isinstance(error, AttributeError):
        module = getattr(error.obj, "__name__", None)
    if not isinstance(module, str) or module.partition(".")[0] != HOST:
        return ""
    if isinstance(error, AttributeError):
        module += f".{error.name}"
    elif name := re.match(r"cannot import name '(\w+)'", str(error)):
        module += f".{name[1]}"
    return f"uses {module}"


Parts = dict[str, dict[str, Any]]
"""A plugin's parts, by kind and then by name."""


Owners = dict[tuple[str, str], tuple[str, Any]]
"""The package and the part that hold each name, by the part's noun and its case-folded name."""


class Clash(PamError):
    """Another package has the name of one of this plugin's parts."""


def reserved_names() -> Owners:
    """The names that are taken before any plugin loads: those of pam's commands."""
    return {(_GROUP, command): (HOST, None) for command in OWN_COMMANDS}


def collect(module: object, package: str, earlier: Owners) -> tuple[Parts, Owners]:
    """A plugin's parts, and the `earlier` names together with those that it takes."""
    parts: Parts = {kind: {} for kind in _KINDS}
    claimed: Owners = {}

    def is_new(noun: str, name: str, part: Any, may_repeat: bool) -> bool:
        """Claim a name, and say whether it was free. Raise if another part holds it."""
        key = noun, name.casefold()  # users type names in any case, and so do file systems
        if not (known := claimed.get(key) or earlier.get(key)):
            claimed[key] = package, part
        elif not (may_repeat and known[1] == part):
            if key in claimed:
                raise BadDeclaration(f"it gives the name {name!r} to more than one {noun}.")
            raise Clash(f"a {noun} named {name!r}, but {known[0]} already has that name")
        return not known

    functions = tuple(getattr(module, f"seapam_{kind}", None) for kind in _KINDS)
    for kind, part in _cached_parts(module, functions):
        # A recipe may use a class that another recipe or plugin has.
        if is_new(_KINDS[kind][0], part.name, part, may_repeat=isinstance(part, type)):
            parts[kind][part.name] = part
        if kind == "commands":
            group = part.name.split()[0]
            is_new(_GROUP, group, (package, group), may_repeat=True)
    if not claimed:
        raise BadDeclaration("it provides nothing. Check its entry point and its hooks.")
    return parts, earlier | claimed


@lru_cache(maxsize=64)
def _cached_parts(module: object, functions: object) -> list[tuple[str, Any]]:
    """The module's declared parts, cached.

    `functions` is only a cache key: a module that is reloaded, as in a notebook, has new hook
    functions, and so is asked again.
    """
    return list(_declared_parts(module))


def _declared_parts(module: object) -> Iterator[tuple[str, Any]]:
    """Call each hook, and yield (kind, part) for each valid part, with its recipes' classes."""
    manager = _manager(module)
    for kind, (noun, expected, faults) in _KINDS.items():
        for given in getattr(manager.hook, f"seapam_{kind}")():
            if isinstance(given, str) or not isinstance(given, Iterable):
                raise BadDeclaration(f"seapam_{kind} must return a list, even of one {noun}.")
            for part in given:
                if not isinstance(part, expected):
                    what = "classes" if expected is type else f"{expected.__name__} objects"
                    raise BadDeclaration(f"seapam_{kind} must give {what}, not {part!r:.60}.")
                if not isinstance(name := getattr(part, "name", None), str):
                    raise BadDeclaration(f"the {noun} {part!r:.60} needs a name, as text.")
                refuse(f"the {noun} {name!r}", faults(part) if faults else ())
                yield kind, part
                for recipe in part.every_recipe.values() if isinstance(part, Study) else ():
                    yield "featurisers", type(recipe.featuriser)
                    yield "models", type(recipe.network)


def _manager(module: object) -> pluggy.PluginManager:
    """A pluggy manager that holds only this plugin, once its hooks have been checked.

    Each plugin has its own, so that a hook that raises cannot interrupt another plugin's.
    """
    manager = pluggy.PluginManager(HOST)
    manager.add_hookspecs(hooks)
    try:
        manager.register(module)
    except pluggy.PluginValidationError as error:
        raise Incompatible("expects arguments in a hook") from error
    known = [f"seapam_{kind}" for kind in _KINDS]
    for hook in manager.get_hookcallers(module) or ():
        if not hook.has_spec() and not hook.get_hookimpls()[0].optionalhook:
            close = get_close_matches(hook.name, known, 1, 0.8)
            hint = f" (is {close[0]} meant?)" if close else ""
            raise Incompatible(f"implements the hook {hook.name}{hint}")
    for name in known:
        if hasattr(module, name) and not getattr(manager.hook, name).get_hookimpls():
            raise BadDeclaration(f"{name} is not marked with @seapam.hookimpl.")
    return manager
