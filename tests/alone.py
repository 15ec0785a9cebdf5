"""Run by `nox -s alone` with a study's name, where only that study and the host are installed."""

import ast
import csv
import importlib
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import seapam

study = sys.argv[1]
OWN_COMMANDS = {"blacksea": ["anomalies"], "bowhead": ["presence", "songs"], "manatee": ["count"]}
LONGEST_PATH = 120  # Windows allows 259 characters, and the way to site-packages may take the rest


def pam(*arguments):
    subprocess.run([shutil.which("pam", path=Path(sys.executable).parent), *arguments], check=True)


for library in distributions():
    longest = max((str(path) for path in library.files if path.suffix != ".pyc"), key=len)
    assert len(longest) <= LONGEST_PATH, f"{library.name} has too long a path: {longest}"

registry = seapam.load_plugins()
assert not registry.broken, registry.broken
assert list(registry.parts("studies")) == [study]

# Whatever it imports must be there, also inside a function that nothing below calls.
folder = Path(importlib.import_module(f"seapam_{study}").__file__).parent
for path in sorted(folder.rglob("*.py")):
    module = path.relative_to(folder.parent).with_suffix("").parts
    importlib.import_module(".".join(module).removesuffix(".__init__"))
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            for alias in node.names:
                importlib.import_module(alias.name)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            importlib.import_module(node.module)

seapam.simulate(study, "simulated", minutes=1)
Path("drive").mkdir()
next(Path("simulated/audio").iterdir()).rename("drive/20240501_120000.wav")
pam("run", study, "--input", "drive", "--timezone", "UTC")
detections = Path("pam-results", study, "detections.csv").read_text(encoding="utf-8")
assert len(list(csv.DictReader(detections.splitlines()))) > 1, "its starter found nothing"
for command in OWN_COMMANDS.get(study, []):
    pam(study, command, "pam-results")
