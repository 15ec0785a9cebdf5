"""The toolkit's reference and `seapam.tools` agree."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from seapam import tools

REFERENCE = Path(__file__).parents[2] / "docs" / "reference" / "tools.md"
MODULES = [
    import_module(f"seapam.tools.{found.name}") for found in pkgutil.iter_modules(tools.__path__)
]


def documented_names() -> dict[str, list[str]]:
    """The names in the first column of each section's table, by the section's module."""
    names = {}
    for section in REFERENCE.read_text(encoding="utf-8").split("\n## ")[1:]:
        heading, *lines = section.splitlines()
        first_cells = " ".join(line.split("|")[1] for line in lines if line.startswith("|"))
        names[heading.strip("`")] = sorted(re.findall(r"`(\w+)`", first_cells))
    return names


def test_the_reference_lists_exactly_the_public_names():
    assert documented_names() == {module.__name__: sorted(module.__all__) for module in MODULES}


def test_no_module_is_offered_under_another_name():
    for module in MODULES:
        for name, offered in inspect.getmembers(module, inspect.ismodule):
            assert offered.__name__.endswith(f".{name}")
