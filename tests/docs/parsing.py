"""Checks of commands and code that are not run."""

import ast
import contextlib
import io
import pkgutil
import re
import shlex
import tomllib
from unittest import mock

from typer.core import TyperCommand

import seapam
from seapam_cli.app import main

from .pages import ROOT

_PLACEHOLDER = re.compile(r"[A-Z]+(\.\.\.|…)?")


def commands(text):
    """Each command of a shell script, as it was typed."""
    for line in text.replace("\\\n", " ").splitlines():
        if line.strip() and not line.lstrip().startswith("#"):
            yield from (command.strip() for command in line.split(" && "))


def check_command(command, *, whole=True):
    """A mention in the text need not be `whole`: it may lack what the command requires."""
    for part in command.split(" | "):
        words = shlex.split(part, comments=True)
        if words[0] == "pam" and not _PLACEHOLDER.fullmatch(words[1]):
            _check_pam(words[1:], whole)
        elif words[0] == "python" and words[1].startswith(("benchmarks/", "examples/")):
            script = (ROOT / words[1]).read_text(encoding="utf-8")
            assert all(f'"{word}"' in script for word in words if word.startswith("--")), part
        elif installs_the_clone(words):
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            for extras in re.findall(r"\.\[(.+?)\]", part):
                assert {*extras.split(",")} <= {*project["optional-dependencies"]}, part
            assert all((ROOT / word).is_dir() for word in words if "plugins/" in word), part


def installs_the_clone(words):
    ours = re.compile(r"\.(\[.+\])?|(\./)?plugins/\w+")
    return words[:4] == ["python", "-m", "pip", "install"] and any(map(ours.fullmatch, words))


def _check_pam(words, whole):
    """The real command line parses them, and stops short of doing the job."""
    typed = ["1" if _PLACEHOLDER.fullmatch(word) else word for word in words]
    said = io.StringIO()
    with (
        mock.patch.object(TyperCommand, "invoke", return_value=None),
        mock.patch.object(TyperCommand, "parse_args", _parse_and_check_study),
        mock.patch("typer.completion.install", return_value=("bash", "nowhere")),
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
    ):
        status = exit_status(typed)
    lacks = re.search(r"Missing (argument|option)|requires an argument|Commands", said.getvalue())
    assert not status or (lacks and not whole), f"pam {shlex.join(words)}\n{said.getvalue()}"


def _parse_and_check_study(command, context, words, parse=TyperCommand.parse_args):
    """A study that is installed must have the recipe and the experiment that are named."""
    try:
        return parse(command, context, words)
    finally:
        values = context.params
        if study := seapam.load_plugins().parts("studies").get(values.get("study")):
            experiments = [experiment.name for experiment in study.experiments]
            assert values.get("recipe") in (None, "1", *study.every_recipe), "no such recipe"
            assert values.get("name") in (None, "1", *experiments), "no such experiment"


def exit_status(arguments):
    try:
        main(arguments)
    except SystemExit as ending:
        return ending.code or 0
    return 0


def check_python(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            check_name(ast.unparse(node))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                check_name(f"{node.module}.{alias.name}")


def check_name(code):
    """A dotted name in the host or one of the studies must exist."""
    found = re.match(r"(seapam(_\w+)?)(\.\w+)+", code)
    if found and (found[1] == "seapam" or any(ROOT.glob(f"plugins/*/{found[1]}"))):
        pkgutil.resolve_name(found[0])
