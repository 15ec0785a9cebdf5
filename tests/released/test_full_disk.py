"""A command that fills the disk says so, and leaves the stored files as they were."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import seapam
from seapam.base.storage import file_hash

LAGOON = "--input drive/lagoon --labels manatee.csv"
LIMITED = """
import resource, sys
from seapam_cli.app import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
sys.dont_write_bytecode = True
main(sys.argv[2:])
"""


def visible_files():
    paths = (path for path in Path().rglob("*") if path.is_file())
    return {p: file_hash(p) for p in paths if not any(part[0] == "." for part in p.parts)}


@pytest.fixture
def fill_disk_at(monkeypatch):
    """The disk fills when a file with this in its name is written."""
    opening = Path.open

    def fill(name):
        def open_or_fail(path, mode="r", *arguments, **options):
            if name in path.name and mode[0] in "wa":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return opening(path, mode, *arguments, **options)

        monkeypatch.setattr(Path, "open", open_or_fail)

    return fill


@pytest.mark.parametrize(
    ("command", "last_file"),
    [
        ("manatee count all --seed 1", "count.html"),
        ("blacksea anomalies all --seed 1", "anomalies.html"),
        ("bowhead presence all --min-calls 20", "totals.csv"),
        ("bowhead songs all --seed 1", "songs.html"),
        ("bowhead songs all --seed 1", "sheets.json"),
        ("report all", "report.html"),
        ("export all --format raven --output exported", ".txt"),
        ("inspect --input drive --output own", "coverage.png"),
        (f"evaluate manatee {LAGOON} --output evaluation", "evaluation.html"),
        (f"train manatee {LAGOON} --from starter --output model-1", ".npy"),
        (f"experiment manatee {LAGOON} --only default --folds 1 --output experiment", ".npy"),
    ],
)
def test_the_cause_is_given_and_nothing_changes(
    pam, answers, undrawn, fill_disk_at, command, last_file
):
    before = visible_files()
    fill_disk_at(last_file)
    done = pam(*command.split())
    assert (done.status, "is full. Make room" in done.err) == (1, True)
    assert visible_files() == before


def test_a_simulation_is_replaced_whole_or_not_at_all(pam, fill_disk_at):
    for seed in (0, 1):
        seapam.simulate("manatee", "simulated", minutes=0.05, seed=seed)
    before = visible_files()
    assert [p.name for p in before if p.suffix == ".wav"] == ["simulated-manatee-1-0001.wav"]
    fill_disk_at("labels.csv")
    with pytest.raises(seapam.PamError, match="holds simulated is full"):
        seapam.simulate("manatee", "simulated", minutes=0.05, seed=2)
    assert visible_files() == before


def test_a_verdict_that_cannot_be_saved_leaves_the_others(answers, fill_disk_at):
    review, before = seapam.Review("all", "manatee"), visible_files()
    fill_disk_at("manatee.jsonl")
    with pytest.raises((OSError, seapam.PamError), match=r"No space|is full"):
        review.confirm(next(review.queue("all")))
    assert visible_files() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot limit the size of files")
def test_a_failed_write_to_a_netcdf_file_does_not_crash_the_run(answers):
    """The limit lets the cache be written, but not moments.nc."""
    before, limit = visible_files(), Path("all/blacksea/moments.nc").stat().st_size // 2
    command = "run", "blacksea", "--input", "drive/north", "--output", "all"
    done = subprocess.run(
        [sys.executable, "-c", LIMITED, str(limit), *command], capture_output=True, text=True
    )
    assert (done.returncode, "disk is full" in done.stderr) == (1, True), done.stderr
    assert "Traceback" not in done.stderr
    assert visible_files() == before


def test_a_file_that_is_open_elsewhere_leaves_the_whole_old_count(
    pam, answers, undrawn, monkeypatch
):
    replace, before = Path.replace, visible_files()

    def as_on_windows(source, target):
        if source == Path("all/manatee/individuals.csv"):
            raise PermissionError
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    done = pam("manatee", "count", "all", "--seed", 1)
    assert (done.status, "individuals.csv cannot be replaced" in done.err) == (1, True)
    assert visible_files() == before
