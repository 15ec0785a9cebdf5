"""A plugin that was installed as a copy of a folder, which has been edited since."""

from importlib.metadata import distribution
from pathlib import Path

from seapam.plugins.installing import install_command, local_source, origin


def outdated_copy(name: str) -> str:
    """What to tell the author of this distribution, or nothing if it is up to date."""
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
