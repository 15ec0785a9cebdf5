"""A reader who does what a page says, in an empty folder."""

import importlib
import os
import shlex
import site
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import seapam

from . import parsing

_NEED_A_SHELL = {"|", "<", ">"}


class Follower:
    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch
        self.site = folder / ".site"
        self.names = {"__name__": "__main__"}
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        monkeypatch.setattr(seapam.ReviewServer, "wait", _look_and_finish)

    def follow(self, block):
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(block.source, encoding="utf-8")
        elif block.language == "python" and block.parse_only:
            parsing.check_python(block.source)
        elif block.language == "python":
            self.forget_modules()
            exec(compile(block.source, f"<line {block.line}>", "exec"), self.names)
        elif block.language == "sh":
            for command in parsing.commands(block.source):
                (parsing.check_command if block.parse_only else self._type)(command)

    def forget_modules(self):
        """Each command is a new process to the reader, so it sees their latest edits."""
        importlib.invalidate_caches()
        for name, module in list(sys.modules.items()):
            if (getattr(module, "__dict__", {}).get("__file__") or "").startswith(str(self.folder)):
                del sys.modules[name]

    def _type(self, command):
        words = shlex.split(command, comments=True)
        if words[0] == "pam" and not _NEED_A_SHELL & {*words}:
            self.forget_modules()
            assert parsing.exit_status(words[1:]) == 0, command
        elif words[0] == "cd":
            os.chdir(words[1])
        elif parsing.installs_the_clone(words):  # `nox -s install` has the real installation
            parsing.check_command(command)
        elif words[:4] == ["python", "-m", "pip", "install"]:
            self._install(words[4:])
        else:
            subprocess.run(command, shell=True, check=True)

    def _install(self, packages):
        """Offline, and for this page alone."""
        offline = ["--no-index", "--no-deps", "--no-build-isolation", "--upgrade", "--quiet"]
        pip = [sys.executable, "-m", "pip", "install", *offline, "--target", self.site]
        subprocess.run([*pip, *packages], check=True)
        before = set(sys.path)
        site.addsitedir(str(self.site))
        for folder in set(sys.path) - before:
            self.monkeypatch.setenv("PYTHONPATH", folder, prepend=os.pathsep)


def _look_and_finish(server):
    assert b"<html" in build_opener(ProxyHandler({})).open(server.url).read()
