"""Keeping the layout of the user's computer out of a page that will be forwarded."""

import os
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath

from seapam.results.folder import Results

_GIVEN = ("deployments", "exclude", "calibration")


def path_hider(results: Results) -> Callable[[object], str]:
    """Takes out of any text the folders above those that the run used, and the home folder."""
    settings = results.settings
    paths = [given["path"] for given in settings["inputs"]]
    paths += [str(results.folder.absolute()), os.path.expanduser("~/_")]  # noqa: PTH111 - no raise
    for own in settings["studies"].values():
        paths += [own["model"]["folder"], *(str(own.get(name)) for name in _GIVEN)]
    paths.append(str(Path.cwd() / "_"))
    # The run may have been made on another system.
    parents = (kind(path).parent for path in paths for kind in (PurePosixPath, PureWindowsPath))
    folders = {parent.parts for parent in parents if parent.is_absolute() and parent.name}
    patterns = (
        r"[\\/]+".join(re.escape(part.strip("\\/")) for part in (*parts, ""))
        for parts in sorted(folders, key=len, reverse=True)
    )
    pattern = re.compile(rf"(?<![\w.])(?:{'|'.join(patterns)}|(?!))")
    return lambda text: pattern.sub("", str(text))
