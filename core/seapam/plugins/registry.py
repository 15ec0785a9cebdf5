"""Finding the installed plugins, and their parts by name."""

import platform
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from traceback import walk_tb
from typing import TYPE_CHECKING, Any

from seapam.audio.reader import Reader
from seapam.errors import PamError, UsageError
from seapam.outcome import Line, Outcome
from seapam.plugins.collecting import Clash, collect, host_names
from seapam.plugins.compatibility import check_requirements, lacking
from seapam.plugins.copies import outdated_copy
from seapam.plugins.discovery import discover
from seapam.plugins.installing import (
    HOST,
    exact_version,
    install_advice,
    official_distributions,
    official_studies,
)
from seapam.study import Study

if TYPE_CHECKING:
    import pandas as pd

_LIBRARIES = ("numpy", "onnxruntime", "soundfile", "soxr")


@dataclass(frozen=True)
class Plugin:
    """One installed plugin, with what it provides."""

    name: str
    distribution: str
    version: str
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)  # by kind, then by name
    error: str = ""  # why it is disabled


@dataclass(frozen=True, repr=False)
class Registry(Outcome):
    """The installed plugins, the host's own parts first."""

    plugins: tuple[Plugin, ...]

    def table(self) -> "pd.DataFrame":
        """A row for each part. A disabled plugin has one row, with its `error`."""
        import pandas as pd

        rows = [
            (plugin.name, plugin.distribution, plugin.version, *part, plugin.error)
            for plugin in self.plugins
            for part in [(k, n) for k in plugin.parts for n in plugin.parts[k]] or [("", "")]
        ]
        columns = ["plugin", "distribution", "version", "kind", "name", "error"]
        return pd.DataFrame(rows, columns=columns)

    def lines(self) -> Iterator[Line]:
        for plugin in self.plugins:
            yield plugin.name, f"{plugin.distribution} {plugin.version}"
            for kind, parts in plugin.parts.items():
                if parts:
                    yield "", f"{kind}: {', '.join(parts)}"
            if plugin.error:
                yield "", f"disabled: {plugin.error}"

    def outdated(self) -> list[str]:
        """A warning for each plugin, but pam's own, whose folder has changed since its install."""
        others = sorted({plugin.distribution for plugin in self.plugins} - official_distributions())
        return list(filter(None, map(outdated_copy, others)))

    @property
    def broken(self) -> list[Plugin]:
        """Those that are disabled."""
        return [plugin for plugin in self.plugins if plugin.error]

    @property
    def readers(self) -> list[Reader]:
        """Every plugin's readers, the host's first."""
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
                    f"The {plugin.name} plugin failed to load: {plugin.error} Until then, name the"
                    " studies."
                )
            else:
                chosen |= self.parts("studies")
        if not chosen:
            raise UsageError(
                f"Name a study. Installed: {', '.join(self.parts('studies')) or 'none'}."
            )
        return list(chosen.values())

    def study(self, name: str) -> Study:
        """By name, in any case. A UsageError says what to do about one that is missing."""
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
    """Load every installed plugin. One that fails is listed with its error and provides nothing.

    Of two that want one name, the project's own keeps it, or else the first in the alphabet.
    """
    host_version, installed = discover()
    plugins, owners = [], host_names()
    for point, distribution, version, requirements in installed:
        plugin = Plugin(point.name, distribution, version)
        try:
            check_requirements(requirements, host_version)
            parts, owners = collect(point.load(), distribution, owners)
            plugins.append(replace(plugin, parts=parts))
        except (Exception, SystemExit) as error:
            plugins.append(
                replace(plugin, error=_explained(error, plugin, point.module, host_version))
            )
    return Registry(tuple(plugins))


def _explained(error: BaseException, plugin: Plugin, module: str, host_version: str) -> str:
    package = f"{plugin.distribution} {plugin.version}"
    if wanted := lacking(error):
        return (
            f"{package} was built for another pam: it {wanted}, and this is {HOST} {host_version}."
            f" Install versions of the two that match, or uninstall {plugin.distribution}."
        )
    if isinstance(error, Clash):
        return f"{package} has {error}. Uninstall {plugin.distribution}, or rename that in it."
    cause = error if isinstance(error, PamError) else f"{type(error).__name__}: {error}"
    places = [
        f" (in {name}, line {line})"
        for frame, line in walk_tb(error.__traceback__)
        if (name := frame.f_globals.get("__name__", "")).split(".")[0] == module.split(".")[0]
    ]
    return f"{str(cause).rstrip('.')}{''.join(places[-1:])}. Correct {package}, or uninstall it."
