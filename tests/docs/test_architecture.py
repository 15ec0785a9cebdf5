"""The page on the architecture uses the names that the code has."""

import pkgutil
import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")


def layers_from_the_bottom():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    contracts = settings["tool"]["importlinter"]["contracts"]
    [host] = [contract for contract in contracts if contract.get("containers") == ["seapam"]]
    return host["layers"][::-1]


def test_the_table_of_packages_has_the_layers_in_order():
    section = PAGE.partition("## The layers")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert re.findall(r"`(\w+)`", " ".join(first_cells)) == layers_from_the_bottom()


def test_every_dotted_name_exists():
    names = re.findall(rf"`((?:{'|'.join(layers_from_the_bottom())})\.[\w.]+)`", PAGE)
    assert len(names) > 20
    for name in names:
        pkgutil.resolve_name(f"seapam.{name}")
