"""Run by `nox -s install` in an empty folder: a new plugin, beside only the host's wheel."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import soundfile

import seapam

NAME, ROOT = "Sea-Whoop", Path("package").absolute()


def call(command, folder=".", status=0, **options):
    program, *words = shlex.split(command)
    path = shutil.which(program, path=Path(sys.executable).parent)
    done = subprocess.run([path, *words], cwd=folder, capture_output=True, **options)
    assert done.returncode == status, f"{command}\n{(done.stdout + done.stderr).decode()}"
    return (done.stderr if status else done.stdout).decode()


call("python -m pip uninstall --yes seapam-manatee")
assert [plugin.name for plugin in seapam.load_plugins().plugins] == ["builtin"]
call(f"pam new-plugin {NAME} --output package")
assert sum(len(path.read_text().splitlines()) for path in ROOT.rglob("*.py")) <= 80

# Its README, word for word: install, test, train, evaluate on another seed, run and ship.
for block in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL):
    for line in block.splitlines():
        if line.startswith("pam train"):
            assert f"pam train {NAME}" in call("pam run all --input simulated", ROOT, status=2)
        call(line, ROOT)
f1 = json.loads((ROOT / "scores/metrics.json").read_text())["f1"]
print(f"F1 on its own simulated calls: {f1:.3f}")
assert f1 >= 0.9

# The wheel must bring the model, which must keep the contract, with the source out of the way.
card = next(ROOT.glob("*/starter/model.json")).read_text(encoding="utf-8")
call("python -m pip install ./package")
for needed in ("unheard", "tests"):
    (ROOT / needed).rename(needed)
shutil.rmtree(ROOT)
call("python -m pytest tests")
call("pam run all --input unheard")
call("pam report pam-results")
assert "simulated calls only" in Path("pam-results/report.html").read_text(encoding="utf-8")
assert f"simulated-{NAME}" not in card
assert "All of that was simulated" in card
with seapam.ReviewServer("pam-results") as server:
    assert b"<html" in build_opener(ProxyHandler({})).open(server.url).read()

first = min(Path("unheard/audio").iterdir())
samples, rate_hz = soundfile.read(first, dtype="int16")
live = call(f"pam listen {NAME} --sample-rate {rate_hz}", input=samples.astype("<i2").tobytes())
found = seapam.Results("pam-results").detections(NAME)
assert len(live.splitlines()) == found.file.str.endswith(first.name).sum() > 0
