import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "speed.py"


def test_the_speed_benchmark_times_a_run_beside_its_limit(tmp_path):
    choice = ["run", "--only", "humpback/(One file|The limit)", "--tiny", "--work", tmp_path]
    subprocess.run([sys.executable, SCRIPT, *choice], check=True)
    cells = json.loads((tmp_path / "speed-tiny.json").read_text())["run"]["humpback"]
    assert cells["One file"]["done"].startswith("60 seconds analysed")
    assert cells["The limit"]["done"] == "60 seconds read"
    assert "| humpback ÷ the limit |" in (tmp_path / "speed-tiny.md").read_text("utf-8")
