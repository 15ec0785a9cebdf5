"""The example plugins work with no change to the host. The manual's tests install them with pip."""

import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest

import seapam
from seapam import testing

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(install_plugin, monkeypatch):
    def install(folder, module):
        monkeypatch.syspath_prepend(EXAMPLES / folder)
        install_plugin("example", f"from {module} import *")

    return install


def test_the_reader_hears_what_libsndfile_wrote_and_owns_up_to_damage(example, pam, save, sea):
    example("au-reader", "seapam_au")
    samples = pd.DataFrame({"quiet": sea(4), "calls": sea(4, [1, 3], seed=1)}).to_numpy()
    whole = save("drive/whole.au", samples)
    as_wav = seapam.run("manatee", save("whole.wav", samples), "wav").detections("manatee")
    Path("drive/cut.au").write_bytes(whole.read_bytes()[: 24 + 2 * 48_000 * 4])

    assert pam("run", "manatee", "--input", "drive").status == 3

    results = seapam.Results("pam-results")
    found = dict(list(results.detections("manatee").groupby("file")))
    assert found["whole.au"].start_s.tolist() == pytest.approx([1, 3], abs=0.1)
    assert found["whole.au"].score.tolist() == as_wav.score.tolist()
    cut = results.recordings().set_index("file").loc["cut.au"]
    assert (cut.status, cut.duration_s, len(found["cut.au"])) == ("truncated", 2, 1)


def test_the_reporter_counts_each_sites_days(example, pam, save, sea):
    example("days-reporter", "seapam_days")
    testing.check_plugin("example")
    save("drive/bay/20240501_120000.wav", sea(3, [1]))
    save("drive/bay/20240504_120000.wav", sea(3, seed=1))
    assert pam("run", "manatee", "--input", "drive").status == 0
    assert Path("pam-results/days.csv").read_text().splitlines() == [
        "study,site,label,detected,possibly_detected,not_detected,no_effort",
        "manatee,bay,manatee,0,1,1,2",
    ]


def test_the_right_whale_keeps_the_contract(example):
    example("right-whale", "seapam_right_whale.study")
    testing.check_plugin("example")


def test_the_right_whales_labels_are_read_with_whole_files_left_out(
    example, shared, tmp_path, monkeypatch
):
    example("right-whale", "seapam_right_whale.study")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", str(shared)])
    runpy.run_path(str(EXAMPLES / "right-whale/split_dclde.py"))
    learn, left_out = (
        seapam.read_labels("right-whale", shared / "audio/dclde", table).recordings
        for table in ("learn.csv", "left-out.csv")
    )
    assert sorted(len(each.marks) for each in learn) == [0, 0, 8, 21]
    assert sorted(len(each.marks) for each in left_out) == [0, 24]
    assert len({each.recording.name for each in (*learn, *left_out)}) == 6
