"""The README and the manual work as they are written. CONTRIBUTING.md has the rules."""

import shutil
from urllib.parse import urlsplit

import pytest

from . import givens, parsing
from .following import Follower
from .pages import PAGES, ROOT, Page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    study = page.name.split("/")[1] if page.name.startswith("plugins/") else "manatee"
    reader = Follower(tmp_path, monkeypatch)
    try:
        for block in page.blocks():
            print(f"{page.name}:{block.line}")
            for name in block.given:
                givens.give(name, study, monkeypatch)
            reader.follow(block)
    finally:
        reader.forget_modules()


def test_commands_and_names_in_the_text_exist(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    faults = []
    for code, name in {code: each.name for each in PAGES for code in each.code()}.items():
        try:
            parsing.check_name(code)
            if code.startswith(("pam ", "python ")):
                parsing.check_command(code, whole=False)
        except (AssertionError, AttributeError, ImportError, OSError) as error:
            faults.append(f"{name}: `{code}`: {error}")
    assert not faults, "\n".join(faults)


def test_links_lead_to_their_files_and_headings():
    faults = []
    for page in PAGES:
        for link in map(urlsplit, page.links()):
            target = (page.path.parent / link.path).resolve() if link.path else page.path
            if link.scheme:
                continue
            if not target.exists() or (
                link.fragment and link.fragment not in Page(target).anchors()
            ):
                faults.append(f"{page.name}: {link.geturl()}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    "command",
    [
        "pam run manatee --inputs drive",
        "pam manatee counts RESULTS",
        "pam train manatee --output DIR --recipe paper-vit",
        "pam experiment manatee grid --input PATH --output DIR",
        "pam train manatee --recipe paper-vit",
        "python benchmarks/presence.py --no-such-option",
    ],
)
def test_a_wrong_command_is_noticed(command):
    with pytest.raises(AssertionError):
        parsing.check_command(command, whole=False)
