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

# By the end of the hook's name: what one part is called, its type and its faults.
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
    """What a plugin made today requires, as build tools write it. Any minor version may break."""
    major, minor = map(int, re.findall(r"\d+", version)[:2])
    return f"{HOST}<{major}.{minor + 1},>={major}.{minor}"


def check_requirements(requirements: Iterable[str], host_version: str) -> None:
    for text in requirements:
        # Importing `packaging` would slow every command, so the usual requirement is spared it.
        if not re.match(rf"{HOST}(?![\w.-])", text, re.I) or text == host_requirement(host_version):
            continue
        from packaging.requirements import Requirement

        wanted = Requirement(text)
        applies = not wanted.marker or wanted.marker.evaluate({"extra": ""})
        if applies and not wanted.specifier.contains(host_version, prereleases=True):
            raise Incompatible(f"requires {HOST}{wanted.specifier}")


def lacking(error: BaseException) -> str:
    """What the plugin wanted of the host, if that is why it raised this."""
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
"""By kind, then by name."""


Owners = dict[tuple[str, str], tuple[str, Any]]
"""The package and the part that have each name: by what one is called, and its folded name."""


class Clash(PamError):
    """Another package has the name of one of this plugin's parts."""


def host_names() -> Owners:
    return {(_GROUP, command): (HOST, None) for command in OWN_COMMANDS}


def collect(module: object, package: str, earlier: Owners) -> tuple[Parts, Owners]:
    """A plugin's parts, and all the names that are taken once it has joined."""
    parts: Parts = {kind: {} for kind in _KINDS}
    own: Owners = {}

    def is_new(noun: str, name: str, part: Any, may_repeat: bool) -> bool:
        key = noun, name.casefold()  # users type names in any case, and so do file systems
        if not (known := own.get(key) or earlier.get(key)):
            own[key] = package, part
        elif not (may_repeat and known[1] == part):
            if key in own:
                raise BadDeclaration(f"it gives the name {name!r} to more than one {noun}.")
            raise Clash(f"a {noun} named {name!r}, but {known[0]} already has that name")
        return not known

    functions = tuple(getattr(module, f"seapam_{kind}", None) for kind in _KINDS)
    for kind, part in _declared_once(module, functions):
        # A recipe may use a class that another recipe or plugin has.
        if is_new(_KINDS[kind][0], part.name, part, may_repeat=isinstance(part, type)):
            parts[kind][part.name] = part
        if kind == "commands":
            group = part.name.split()[0]
            is_new(_GROUP, group, (package, group), may_repeat=True)
    if not own:
        raise BadDeclaration("it provides nothing. Check its entry point and its hooks.")
    return parts, earlier | own


@lru_cache(maxsize=64)
def _declared_once(module: object, functions: object) -> list[tuple[str, Any]]:
    """A module that is reloaded, as in a notebook, has new `functions`, and so is asked again."""
    return list(_declared(module))


def _declared(module: object) -> Iterator[tuple[str, Any]]:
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
    """One for each plugin, so that a hook that raises cannot interrupt another plugin's."""
    manager = pluggy.PluginManager(HOST)
    manager.add_hookspecs(hooks)
    try:
        manager.register(module)
    except pluggy.PluginValidationError as error:
        raise Incompatible("expects arguments in a hook") from error
    known = [f"seapam_{kind}" for kind in _KINDS]
    for hook in manager.get_hookcallers(module) or ():
        if not hook.has_spec() and not hook.get_hookimpls()[0].optionalhook:
            close = "".join(
                f" (is {n} meant?)" for n in get_close_matches(hook.name, known, 1, 0.8)
            )
            raise Incompatible(f"implements the hook {hook.name}{close}")
    for name in known:
        if hasattr(module, name) and not getattr(manager.hook, name).get_hookimpls():
            raise BadDeclaration(f"{name} is not marked with @seapam.hookimpl.")
    return manager
