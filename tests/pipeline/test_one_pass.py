from pathlib import Path

import numpy as np
import pytest

import seapam
from seapam.audio import recording as recording_module
from seapam.audio.sndfile import _SoundFile
from seapam.plugins.registry import Registry

pytestmark = pytest.mark.usefixtures("pam")
STUDIES = list(seapam.load_plugins().parts("studies"))


def tables(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).glob("*/*.csv")}


def test_one_pass_reads_once_and_gives_the_tables_of_separate_runs(save, sea, monkeypatch):
    monkeypatch.setattr(recording_module, "BLOCK_S", 20)
    save("drive/a_20240501_100030.wav", sea(50, [1, 19.9, 33, 45], 96_000), 96_000)
    save("drive/b_20240501_110000.wav", sea(4, [], 4000), 4000)
    for study in STUDIES:  # each joins the same folder
        seapam.run(study, "drive", "apart")

    read_s, read = [], _SoundFile.read

    def counting(self, start, stop):
        read_s.append((stop - start) / self.header.rate_hz)
        return read(self, start, stop)

    monkeypatch.setattr(_SoundFile, "read", counting)
    monkeypatch.setattr("seapam.pipeline.run._report", lambda *_: None)
    together = seapam.run("all", "drive", "together")
    assert together.studies == STUDIES
    assert len(together.detections("manatee")) == 4
    assert tables("together") == tables("apart")
    assert sum(read_s) < 2 * 54  # the rest is the context around the chunks


def test_each_model_goes_to_its_own_study(pam, save, sea):
    save("a.wav", sea(2))
    starter = seapam.load_plugins().study("humpback").starter
    assert pam("run", "manatee,humpback", "--input", "a.wav", "--model", starter).status == 0
    refused = pam("run", "manatee,dolphin", "--input", "a.wav", "--model", starter)
    assert (refused.status, "is for humpback" in refused.err) == (2, True)


@pytest.mark.parametrize(("study", "rate_hz"), [("manatee", 96_000), ("humpback", 2000)])
def test_the_background_is_that_of_the_noise_alone(save, sea, study, rate_hz):
    samples = sea(70, range(2, 68, 5), rate_hz) + 0.3
    save("a.wav", samples, rate_hz, subtype="FLOAT")
    noise = seapam.run(study, "a.wav", calibration=170).noise(study)
    share = (noise.high_hz - noise.low_hz) / (rate_hz / 2)
    assert noise.level_db.tolist() == pytest.approx(170 - 40 + 10 * np.log10(share), abs=0.4)
    assert noise[["duration_s", "reference"]].to_numpy().tolist() == [[60, "1 uPa"], [10, "1 uPa"]]
    plain = seapam.run(study, "a.wav", forget="calibration").noise(study)
    assert plain.level_db.tolist() == pytest.approx(noise.level_db - 170)
    assert set(plain.reference) == {"full scale"}


@pytest.mark.parametrize(
    ("first", "second", "stays"), [(175, None, True), (None, 175, True), (175, 178, False)]
)
def test_studies_in_one_folder_never_have_two_calibrations(save, sea, first, second, stays):
    save("a.wav", sea(2, rate_hz=4000), 4000)
    before = seapam.run("humpback", "a.wav", calibration=first).noise("humpback").level_db.item()
    results = seapam.run("bowhead", "a.wav", calibration=second)
    assert results.noise("humpback").level_db.item() == pytest.approx(before + 3 * (not stays))
    assert Path("pam-results/earlier/1/humpback").exists() != stays
    assert ("calibration" in seapam.report(results).methods["humpback"]) == bool(first)


def test_a_study_can_be_added_after_a_broken_file_was_deleted(save, sea):
    save("drive/a.wav", sea(2, rate_hz=4000), 4000)
    Path("drive/b.wav").write_text("not audio")
    seapam.run("humpback", "drive")
    Path("drive/b.wav").unlink()
    assert seapam.run("bowhead", "drive").totals("bowhead").effort_s == 2
    assert seapam.Results("pam-results/earlier/1").totals("humpback").effort_s == 2


def test_the_methods_give_the_version_that_ran_each_study(save, sea, monkeypatch):
    save("a.wav", sea(2, rate_hz=4000), 4000)
    software = seapam.run("humpback", "a.wav").settings["software"]
    monkeypatch.setattr(Registry, "software", lambda _: software | {"seapam": "99"})
    methods = seapam.report(seapam.run("bowhead", "a.wav")).methods
    assert "with pam 99 " in methods["bowhead"]
    assert f"with pam {software['seapam']} " in methods["humpback"]


def test_a_half_replaced_study_is_done_again_with_the_next(save, sea, monkeypatch):
    def move(source, target):
        if target.name == "noise.csv":
            raise seapam.PamError("open in a spreadsheet")
        source.replace(target)

    save("a.wav", sea(2, rate_hz=4000), 4000)
    seapam.run("humpback", "a.wav")
    with monkeypatch.context() as patch:
        patch.setattr("seapam.results.publishing.move", move)
        with pytest.raises(seapam.PamError, match="spreadsheet"):
            seapam.run("humpback", "a.wav", calibration=175)
    results = seapam.run("bowhead", "a.wav")
    assert (results.noise("humpback").reference.item(), results.doubts()) == ("1 uPa", [])
