"""Finding the installed plugins, and their parts by name."""

import platform
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache
from importlib.metadata import EntryPoint, distribution, entry_points, version
from pathlib import Path
from traceback import walk_tb
from typing import TYPE_CHECKING, Any, NamedTuple

from seapam.base.errors import PamError, UsageError
from seapam.base.outcome import Line, Outcome
from seapam.base.storage import Location, as_paths
from seapam.models.folder import study_of_model
from seapam.plugins.collecting import (
    Clash,
    check_requirements,
    collect,
    incompatibility,
    reserved_names,
)
from seapam.plugins.custom import custom_study, saved_study
from seapam.plugins.installing import (
    HOST,
    exact_version,
    install_advice,
    install_command,
    local_source,
    official_distributions,
    official_studies,
    origin,
)
from seapam.spec.reader import Reader
from seapam.spec.study import Study

if TYPE_CHECKING:
    import pandas as pd

_LIBRARIES = ("numpy", "onnxruntime", "soundfile", "soxr")


class Installed(NamedTuple):
    """A plugin's entry point and its package's metadata, before it is loaded."""

    point: EntryPoint
    distribution: str
    version: str
    requirements: list[str]


def discover() -> tuple[str, list[Installed]]:
    """The host's version, and the installed plugins: the host's, pam's studies, then the rest."""
    return _discover(tuple((folder, _changed_ns(folder)) for folder in sys.path))


@lru_cache(maxsize=1)
def _discover(_: object) -> tuple[str, list[Installed]]:
    """The cached body of `discover`, whose argument holds the dates of the folders on the path.

    Installing a package changes its folder's date, so a notebook sees a new plugin.
    """
    official = official_distributions()
    found = [
        Installed(point, meta["Name"], meta["Version"], meta.get_all("Requires-Dist") or [])
        for point in entry_points(group=HOST)
        if point.dist and (meta := point.dist.metadata)
    ]
    found.sort(key=lambda each: (each.distribution, each.point.name))
    found.sort(key=lambda each: (each.distribution != HOST, each.distribution not in official))
    return version(HOST), found


def _changed_ns(folder: str) -> int:
    with suppress(OSError):
        return Path(folder).stat().st_mtime_ns
    return 0


def outdated_copy(name: str) -> str:
    """A warning if a package's source folder has changed since it was installed, or else ""."""
    folder = origin(name).get("dir_info")
    if folder is None or folder.get("editable") or not (source := local_source(name)):
        return ""
    installed = distribution(name)
    modules = [Path(file) for file in installed.files or () if file.suffix == ".py"]
    starters = sorted({module.parent / "starter" / "model.json" for module in modules})
    for file in (*modules, *starters):
        edited, copy = source / file, Path(str(installed.locate_file(file)))
        if _content(edited) not in (None, _content(copy)):
            return (
                f"{edited} has changed since {name} was installed, and pam uses the old copy."
                " To have every change count at once, run:\n"
                f"  {install_command(['-e', str(source)])}"
            )
    return ""


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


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
    """The installed plugins, the host's own parts first. Every study is looked up here.

    A custom study has no plugin: `with_results` and `with_models` add those that folders carry.
    """

    plugins: tuple[Plugin, ...]
    custom: Mapping[str, Study] = field(default_factory=dict)  # by name, in lower case
    model_folders: Mapping[str, Path] = field(default_factory=dict)  # by the study's name

    def table(self) -> "pd.DataFrame":
        """A row for each part. A disabled plugin has one row, with its `error`."""
        import pandas as pd

        rows = []
        for plugin in self.plugins:
            parts = [(kind, name) for kind, names in plugin.parts.items() for name in names]
            for part in parts or [("", "")]:
                rows.append((plugin.name, plugin.distribution, plugin.version, *part, plugin.error))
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
        """A warning for each third-party plugin whose folder has changed since its install."""
        others = sorted({plugin.distribution for plugin in self.plugins} - official_distributions())
        return list(filter(None, map(outdated_copy, others)))

    @property
    def broken(self) -> list[Plugin]:
        """The plugins that are disabled."""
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
        """The versions of Python, the plugins and the libraries that results depend on."""
        plugins = {
            p.distribution: exact_version(p.distribution) for p in self.plugins if not p.error
        }
        libraries = {name: exact_version(name) for name in _LIBRARIES}
        return {"python": platform.python_version(), **plugins, **libraries}

    def with_results(self, studies: Mapping[str, Mapping[str, Any]]) -> "Registry":
        """The registry with the custom ones among the `studies` of a `run.json`."""
        saved = (saved_study(name, settings) for name, settings in studies.items())
        return replace(self, custom={**self.custom, **{s.name.lower(): s for s in saved if s}})

    def with_models(self, folders: Location | Iterable[Location] | None) -> "Registry":
        """The registry in which each of these models' names stands for the study that it is for."""
        custom, model_folders = dict(self.custom), dict[str, Path]()
        for folder in as_paths(folders or ()):
            name, definition = study_of_model(folder)
            for other in (other for other in model_folders if other.lower() == name.lower()):
                raise UsageError(
                    f"{model_folders[other]} and {folder} are both for {name}. Give one model for"
                    " each study."
                )
            model_folders[name] = folder
            custom.pop(name.lower(), None)
            if definition:
                custom[name.lower()] = custom_study(name, definition)
        return replace(self, custom=custom, model_folders=model_folders)

    @property
    def known_studies(self) -> dict[str, Study]:
        """The studies by name. A custom one hides a plugin's with its name, whatever the case."""
        installed = {name.lower(): study for name, study in self.parts("studies").items()}
        return {study.name: study for study in {**installed, **self.custom}.values()}

    def studies(self, names: Iterable[str]) -> list[Study]:
        """Each of the named studies once. `all` stands for every one that is known."""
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
                chosen |= self.known_studies
        if not chosen:
            raise UsageError(
                f"Name a study. Installed: {', '.join(self.parts('studies')) or 'none'}."
            )
        return list(chosen.values())

    def study(self, name: str) -> Study:
        """The study with this name, in any case. If it is missing, the error says what to do."""
        studies = {known.lower(): study for known, study in self.known_studies.items()}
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
        installed = ", ".join(self.parts("studies")) or "none"
        advice = (
            f"`pam train {name} --new` makes a study from your labels. Such a study has no"
            " simulator or starter, and is in its model: name that with --model, or with --from"
            " to go on training."
        )
        if self.model_folders:
            advice = " ".join(
                f"The model in {folder} is for {study}."
                for study, folder in self.model_folders.items()
            )
        raise UsageError(
            f"There is no study named {name!r}.{suggestion} Installed: {installed}. {advice}"
        )


def load_plugins() -> Registry:
    """Load every installed plugin. One that fails is listed with its error and provides nothing.

    Of two that want one name, the project's own keeps it, or else the first in the alphabet.
    """
    host_version, installed = discover()
    plugins, owners = [], reserved_names()
    for point, package, package_version, requirements in installed:
        plugin = Plugin(point.name, package, package_version)
        try:
            check_requirements(requirements, host_version)
            parts, owners = collect(point.load(), package, owners)
            plugins.append(replace(plugin, parts=parts))
        except (Exception, SystemExit) as error:
            plugins.append(
                replace(
                    plugin, error=_load_error_message(error, plugin, point.module, host_version)
                )
            )
    return Registry(tuple(plugins))


def _load_error_message(
    error: BaseException, plugin: Plugin, module: str, host_version: str
) -> str:
    """Why a plugin is disabled, and what to do about it."""
    package = f"{plugin.distribution} {plugin.version}"
    if wanted := incompatibility(error):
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
