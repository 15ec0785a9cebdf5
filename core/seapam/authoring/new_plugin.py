"""`new_plugin`: a complete package for a new study."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from unicodedata import normalize

from seapam.base.errors import UsageError
from seapam.base.outcome import Line, Outcome
from seapam.base.outputs import contents
from seapam.base.storage import Location, as_path, write_text
from seapam.plugins.collecting import host_requirement
from seapam.plugins.installing import HOST, install_command, official_studies
from seapam.plugins.registry import load_plugins
from seapam.plugins.validation import OWN_COMMANDS, label_faults, name_faults

_TEMPLATE = Path(__file__).with_name("template")
_FILES = {
    "pyproject.toml": "pyproject.toml.txt",
    "README.md": "README.md.txt",
    ".gitignore": "gitignore.txt",
    ".github/workflows/publish.yml": "publish.yml.txt",
    "%MODULE%/__init__.py": "init.py.txt",
    "%MODULE%/study.py": "study.py.txt",
    "tests/test_contract.py": "test_contract.py.txt",
}


@dataclass(frozen=True, repr=False)
class NewPlugin(Outcome):
    """The package that `new_plugin` wrote."""

    folder: Path
    study_file: Path

    def lines(self) -> Iterator[Line]:
        yield "Package", str(self.folder)
        yield "Describe", f"your species and its call in {self.study_file}"
        yield "Install", install_command(["-e", str(self.folder.absolute())])
        yield "Then", f"train, test and publish it as {self.folder / 'README.md'} says"


def new_plugin(name: str, output: Location | None = None) -> NewPlugin:
    """Write a package with the study `name`, which works as it is and is meant to be edited.

    `output` is the package's root: a new or empty folder, by default one called `name`.
    """
    if fault := next(_faults(name), ""):
        ascii_only = normalize("NFKD", name).encode("ascii", "ignore").decode()
        plain = "-".join(re.findall(r"[a-z0-9]+", ascii_only.lower()))
        hint = next((n for n in (plain, f"my-{plain}") if not any(_faults(n))), "right-whale")
        raise UsageError(f"The name {name!r} cannot be used: {fault}. Try one such as {hint}.")
    module = f"{HOST}_{_folded(name)}"
    words = {
        "NAME": name,
        "MODULE": module,
        "PACKAGE": module.replace("_", "-"),
        "HOST": host_requirement(version(HOST)),
    }

    def filled(text: str) -> str:
        """The text with each %PLACEHOLDER% filled in."""
        return re.sub(r"%([A-Z]+)%", lambda found: words[found[1]], text)

    folder = as_path(name if output is None else output)
    files = {folder / filled(path): _TEMPLATE / source for path, source in _FILES.items()}
    if folder.is_file():
        raise UsageError(f"The output {folder} is a file. Give a new or empty folder.")
    if found := [*contents(folder), *filter(Path.exists, files)]:
        raise UsageError(
            f"{folder} already holds {found[0].relative_to(folder)}, and nothing is overwritten."
            " Give a new or empty folder as the output."
        )
    for path, source in files.items():
        write_text(path, filled(source.read_text("utf-8")))
    return NewPlugin(folder, folder / module / "study.py")


def _faults(name: str) -> Iterator[str]:
    """The reasons why a new plugin cannot have this name."""
    yield from name_faults(name)
    yield from label_faults((name,))  # it is also the label of the study's calls
    wanted = _folded(name)
    if wanted in map(_folded, OWN_COMMANDS):
        yield "pam has a command of that name, so the plugin could have none of its own"
    if wanted == "cli":
        yield f"pam itself has a module {HOST}_cli"
    if wanted in official_studies():
        yield "one of pam's own studies has it"
    for plugin in load_plugins().plugins:
        names = plugin.name, plugin.distribution.removeprefix(f"{HOST}-")
        if wanted in map(_folded, (*names, *plugin.parts.get("studies", ()))):
            yield f"{plugin.distribution}, which is installed, has it"


def _folded(name: str) -> str:
    """The name as installers compare it: in lower case, with hyphens as underscores."""
    return name.lower().replace("-", "_")
