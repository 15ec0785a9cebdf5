"""Where packages were installed from, and the command that installs one of pam's studies.

The project is on no package index, so a bare name would fetch nothing, or a stranger's package.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

HOST = "seapam"


def official_studies() -> list[str]:
    """The names of the studies that come with pam, read from the host's extras."""
    requirements = "\n".join(distribution(HOST).requires or [])
    return sorted(set(re.findall(rf"^{HOST}-(\w+)", requirements, re.MULTILINE)))


def official_distributions() -> set[str]:
    """The package names of the host and of the studies that come with it."""
    return {HOST, *(f"{HOST}-{study}" for study in official_studies())}


def exact_version(name: str) -> str:
    """A package's version, with the commit if it came from git, where versions repeat."""
    commit = origin(name).get("vcs_info", {}).get("commit_id", "")
    return distribution(name).version + (commit and f"+{commit[:12]}")


def install_advice(study: str) -> str:
    """A sentence and a command that install one of pam's studies from the host's source."""
    if source := _source(study):
        return f"Install it with:\n  {install_command(source)}"
    return f"In a clone of pam's repository, run:\n  {install_command([f'./plugins/{study}'])}"


def origin(name: str) -> dict[str, Any]:
    """Where a distribution came from, in the record that PEP 610 has installers keep."""
    return json.loads(distribution(name).read_text("direct_url.json") or "{}")


def local_source(name: str) -> Path | None:
    """The folder or the archive on this computer that a distribution was installed from."""
    if not (url := origin(name).get("url", "")).startswith("file:"):
        return None
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(url).path))


def _source(study: str) -> list[str]:
    """The installer's arguments that fetch a study from the host's source. Empty if unknown."""
    host = origin(HOST)
    url = host.get("url", "")
    if vcs := host.get("vcs_info"):
        return [f"{vcs['vcs']}+{url}@{vcs['commit_id']}#subdirectory=plugins/{study}"]
    if path := local_source(HOST):
        if (folder := path / "plugins" / study).is_dir():
            editable = host.get("dir_info", {}).get("editable")
            return ["-e", str(folder)] if editable else [str(folder)]
        if wheels := sorted(path.parent.glob(f"{HOST}_{study}-*.whl")):
            return [str(wheels[-1])]
    if url.endswith((".zip", ".tar.gz")):
        return [f"{url}#subdirectory=plugins/{study}"]
    return []


def install_command(source: list[str]) -> str:
    """The shell command that installs `source` with this environment's pip, uv or pipx."""
    if (Path(sys.prefix) / "pipx_metadata.json").exists():
        words = ["pipx", "inject", HOST, *source]
    elif (distribution(HOST).read_text("INSTALLER") or "").strip() == "uv":
        words = ["uv", "pip", "install", "--python", sys.executable, *source]
    else:
        words = [sys.executable, "-m", "pip", "install", *source]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
