"""Whether a plugin was built for this host, and what to tell the user if it was not."""

import re
from collections.abc import Iterable

from seapam.errors import PamError
from seapam.plugins.installing import HOST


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
