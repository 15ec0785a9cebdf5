"""Finding the installed plugins, and their parts by name."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from importlib.metadata import EntryPoint, entry_points
from itertools import chain
from typing import Any

import pluggy

from seapam.audio.reader import Reader
from seapam.errors import PamError, UsageError
from seapam.plugins import hooks
from seapam.plugins.installing import HOST, exact_version, install_advice, official_studies
from seapam.study import Study

_LIBRARIES = ("numpy", "onnxruntime", "soundfile", "soxr")
_KINDS: dict[str, type] = {
    "studies": Study,
    "readers": Reader,
    "featurisers": type,
    "models": type,
    "reporters": hooks.Reporter,
    "commands": hooks.Command,
}


@dataclass(frozen=True)
class Plugin:
    name: str
    distribution: str
    version: str
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)  # by kind, then by name
    error: str = ""  # why it is disabled


@dataclass(frozen=True)
class Registry:
    plugins: tuple[Plugin, ...]

    @property
    def broken(self) -> list[Plugin]:
        return [plugin for plugin in self.plugins if plugin.error]

    @property
    def readers(self) -> list[Reader]:
        return list(self.parts("readers").values())

    def parts(self, kind: str) -> dict[str, Any]:
        """Every part of one kind by name, the host's first."""
        return {
            name: part
            for plugin in self.plugins
            for name, part in plugin.parts.get(kind, {}).items()
        }

    def software(self) -> dict[str, str]:
        """The versions of all that the numbers depend on."""
        plugins = {
            p.distribution: exact_version(p.distribution) for p in self.plugins if not p.error
        }
        libraries = {name: exact_version(name) for name in _LIBRARIES}
        return {"python": platform.python_version(), **plugins, **libraries}

    def studies(self, names: Iterable[str]) -> list[Study]:
        """Each of the named studies once. `all` stands for every one that is installed."""
        chosen: dict[str, Study] = {}
        for name in names:
            if name.strip().lower() != "all":
                study = self.study(name)
                chosen[study.name] = study
            elif self.broken:  # it may be a study, which must not be left out unnoticed
                plugin = self.broken[0]
                raise PamError(
                    f"The {plugin.name} plugin failed to load: {plugin.error}. Repair or remove it,"
                    " or name the studies."
                )
            else:
                chosen |= self.parts("studies")
        if not chosen:
            raise UsageError(
                f"Name a study. Installed: {', '.join(self.parts('studies')) or 'none'}."
            )
        return list(chosen.values())

    def study(self, name: str) -> Study:
        studies: dict[str, Study] = {k.lower(): v for k, v in self.parts("studies").items()}
        wanted = name.strip().lower()
        if wanted in studies:
            return studies[wanted]
        for plugin in self.broken:
            if plugin.name.lower() == wanted:
                raise PamError(f"The {plugin.name} plugin failed to load: {plugin.error}")
        if wanted in official_studies():
            raise UsageError(f"The {wanted} study is not installed. {install_advice(wanted)}")
        close = get_close_matches(wanted, [*studies, *official_studies()], n=1)
        suggestion = f" Did you mean {close[0]}?" if close else ""
        installed = ", ".join(studies) or "none"
        raise UsageError(f"There is no study named {name!r}.{suggestion} Installed: {installed}.")


def load_plugins() -> Registry:
    """Load every installed plugin. One that fails is listed with its error and provides nothing."""
    registry = Registry(())
    points = [(point, point.dist.name if point.dist else "") for point in entry_points(group=HOST)]
    for point, distribution in sorted(points, key=lambda p: (p[1] != HOST, p[1], p[0].name)):
        version = point.dist.version if point.dist else ""
        try:
            plugin = Plugin(point.name, distribution, version, _parts_of(point, registry))
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            plugin = Plugin(point.name, distribution, version, error=cause)
        registry = Registry((*registry.plugins, plugin))
    return registry


def _parts_of(point: EntryPoint, earlier: Registry) -> dict[str, dict[str, Any]]:
    # A manager of its own means that a hook that raises cannot interrupt another plugin's.
    manager = pluggy.PluginManager(HOST)
    manager.add_hookspecs(hooks)
    manager.register(point.load(), point.name)
    manager.check_pending()
    parts: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS}

    def add(kind: str, part: Any) -> None:
        if not isinstance(part, _KINDS[kind]):
            raise TypeError(f"seapam_{kind} must give {_KINDS[kind].__name__} objects")
        name = part.name  # type: ignore[attr-defined]
        known = earlier.parts(kind).get(name)
        if known is None:
            parts[kind][name] = part
        elif not (known is part and isinstance(part, type)):  # a recipe may use another's class
            raise ValueError(f"another plugin already has {name!r} among its {kind}")

    for kind in _KINDS:
        for part in chain.from_iterable(getattr(manager.hook, f"seapam_{kind}")()):
            add(kind, part)
    for study in parts["studies"].values():
        for recipe in study.every_recipe.values():
            add("featurisers", type(recipe.featuriser))
            add("models", type(recipe.network))
    return parts
