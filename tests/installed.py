"""Run by `nox -s install` inside a new environment, from a folder outside the checkout."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import seapam

examples = Path(__file__).parents[1] / "examples"
pam = shutil.which("pam", path=Path(sys.executable).parent)
main_job = [pam, "run", "manatee", "--input", str(examples / "audio")]

subprocess.run(main_job, check=True)
detections = list(
    csv.DictReader(Path("pam-results/manatee/detections.csv").read_text().splitlines())
)
labels = list(csv.DictReader((examples / "labels.csv").read_text().splitlines()))
assert len(detections) >= 0.7 * len(labels) > 0, "the example calls were not found"
assert "data:image" in Path("pam-results/report.html").read_text(encoding="utf-8")

subprocess.run([pam, "report", "pam-results"], check=True)

# The host must have brought the review page.
with seapam.ReviewServer("pam-results") as server:
    assert b"<html" in build_opener(ProxyHandler({})).open(server.url).read()

# Without the plugin, the command that pam prints must bring it back.
subprocess.run([sys.executable, "-m", "pip", "uninstall", "-qy", "seapam-manatee"], check=True)
refusal = subprocess.run(main_job, capture_output=True, text=True)
assert refusal.returncode == 2, refusal.stderr
subprocess.run(refusal.stderr.splitlines()[-1] + " --quiet", shell=True, check=True)
subprocess.run(main_job, check=True)
