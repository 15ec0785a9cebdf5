import os
from pathlib import Path

import crowsetta
import numpy as np
import pandas as pd
import pytest
import soundfile

import seapam

BOX = ["start_s", "end_s", "low_hz", "high_hz"]


def through_crowsetta(folder, kind):
    formats = crowsetta.formats.bbox
    reader = {"raven": formats.Raven, "audacity": formats.AudBBox}[kind]
    return sorted(
        (path.name.partition(".")[0], box.onset, box.offset, box.low_freq, box.high_freq, box.label)
        for path in Path(folder).rglob("*.txt")
        for box in reader.from_file(path).to_bbox()
    )


def through_pam(audio, folder):
    options = seapam.LabelOptions(checked_exports=True)
    return seapam.read_labels("manatee", audio, folder, options).recordings


@pytest.mark.parametrize("kind", ["raven", "audacity"])
def test_tables_read_back_the_same_and_follow_the_verdicts(pam, reviewed, analysed_week, kind):
    result = pam("export", reviewed, "--format", kind, "--output", "out")
    assert result.status == 0
    assert "Rejected manatee detections left out: 1" in result.out
    calls = seapam.Results(reviewed).detections("manatee")
    calls.loc[3, "label"] = "manatee?"
    calls = pd.concat([calls.drop(index=2), calls.iloc[[1]].assign(start_s=3.2, end_s=3.5)])
    expected = sorted((Path(c.file).stem, *c[BOX], c.label) for _, c in calls.iterrows())
    assert through_crowsetta("out", kind) == expected
    labelled = through_pam(analysed_week.parent / "audio", "out")
    marks = [
        (Path(r.recording.name).stem, m.start_s, m.end_s, m.label)
        for r in labelled
        for m in r.marks
    ]
    meant = {"manatee": "manatee", "manatee?": "unsure"}
    assert sorted(marks) == [(*call[:3], meant[call[5]]) for call in expected]


def test_raven_has_a_column_for_the_verdict_and_audacity_a_track(reviewed, tmp_path):
    table = seapam.export(reviewed, "Raven", tmp_path / "out").files[0]
    assert pd.read_csv(table, sep="\t").Verdict.tolist() == ["confirmed", "unreviewed", "missed"]
    tracks = seapam.export(reviewed, "audacity", tmp_path / "out").files
    assert [(path.name[16:], len(path.read_text().splitlines())) for path in tracks[:2]] == [
        (".wav.confirmed.labels.txt", 4),
        (".wav.unreviewed.labels.txt", 2),
    ]
    assert table.exists()


@pytest.mark.parametrize("kind", ["raven", "audacity", "clips"])
def test_recordings_with_one_name_do_not_collide(save, sea, tmp_path, kind):
    starts_s = {"north/a.wav": 0.5, "south/a.wav": 1, "south/a.flac": 1.5}
    for name, start_s in starts_s.items():
        save(f"audio/{name}", sea(2.5, [start_s]))
    results = seapam.run("manatee", tmp_path / "audio", tmp_path / "results")
    assert len(set(seapam.export(results, kind, tmp_path / "out").files)) == 3 + (kind == "clips")
    if kind != "clips":
        read = {
            r.recording.name: r.marks[0].start_s
            for r in through_pam(tmp_path / "audio", tmp_path / "out")
        }
        assert read == pytest.approx(starts_s, abs=0.1)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_clip_is_the_recordings_own_samples(save, sea, tmp_path, subtype):
    stereo = np.column_stack([sea(3, rate_hz=96_000, seed=1), sea(3, [1], 96_000)])
    source = save("audio/20240601T030000Z.wav", stereo, 96_000, subtype=subtype)
    results = seapam.run("manatee", source.parent, tmp_path / "results")
    index = seapam.export(results, "clips", tmp_path / "out").files[0]
    [row] = pd.read_csv(index).itertuples()
    samples, rate_hz = soundfile.read(index.parent / row.clip)
    first, stop = round(row.clip_start_s * 96_000), round(row.clip_end_s * 96_000)
    assert (rate_hz, row.channel, row.verdict) == (96_000, 2, "unreviewed")
    assert first < 96_000 < 1.3 * 96_000 < stop
    assert np.array_equal(samples, soundfile.read(source)[0][first:stop, 1])
    assert pd.Timestamp(row.call_start_time) == results.detections("manatee").start_time[0]


def test_a_garbled_sample_is_silence_in_a_clip(save, sea, tmp_path):
    samples = sea(3, [1])
    samples[33_600] = 1e30
    results = seapam.run("manatee", save("a.wav", samples, subtype="FLOAT"), tmp_path / "results")
    seapam.export(results, "clips", tmp_path / "out")
    [clip] = (tmp_path / "out").rglob("*.wav")
    assert np.abs(soundfile.read(clip)[0]).max() < 1


def test_missing_audio_is_named_and_costs_no_earlier_clip(pam, save, sea):
    paths = [save(f"audio/{name}.wav", sea(2, [1], seed=ord(name))) for name in "ab"]
    pam("run", "manatee", "--input", "audio")
    for status, words in ((0, "3 files"), (3, "b.wav is missing"), (1, "No clip can be cut")):
        result = pam("export", "pam-results", "--format", "clips", "--output", "out")
        assert (result.status, len(list(Path("out").rglob("*.wav")))) == (status, 2)
        assert words in result.out + result.err
        if paths:
            paths.pop().unlink()


def test_an_export_replaces_its_own_files_and_never_a_persons(pam, week, say):
    first, second, *_ = seapam.export(week, "raven", "out").files
    say(week, 2, "rejected")
    seapam.export(week, "raven", "out")
    assert not second.exists()
    first.write_text("an afternoon's work")
    result = pam("export", week, "--format", "raven", "--output", "out")
    assert result.status == 2
    assert first.name in result.err
    assert first.read_text() == "an afternoon's work"


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids these names")
@pytest.mark.parametrize("kind", ["raven", "audacity", "clips"])
def test_names_and_labels_stay_text(save, sea, tmp_path, kind, as_if_written):
    save("audio/=1+1\t<b>.wav", sea(2, [1]))
    folder = seapam.run("manatee", tmp_path / "audio", tmp_path / "results").folder
    detections = folder / "manatee/detections.csv"
    detections.write_text(detections.read_text().replace(",manatee,", ",=SUM(../../A1),"))
    as_if_written(folder, "manatee/detections.csv")
    table, *clips = seapam.export(folder, kind, tmp_path / "out").files
    cells = pd.read_csv(table, sep="," if clips else "\t", header=None, dtype=str).stack().dropna()
    assert "'=SUM(../../A1)" in set(cells)
    assert not cells.str.startswith("=").any()
    assert all(clip.resolve().parents[1] == table.resolve().parent for clip in clips)
    assert not set("<>\t") & set(str(table.name))


@pytest.mark.parametrize(
    ("kind", "output", "words"),
    [
        ("excel", "out", "raven, audacity, pars, clips"),
        ("raven", "results/run.json", "is a file"),
        ("raven", "{audio}", "outside it"),
        ("clips", "{audio}/clips", "outside it"),
    ],
)
def test_wrong_usage_is_explained(pam, week, analysed_week, kind, output, words):
    output = output.format(audio=analysed_week.parent / "audio")
    result = pam("export", week, "--format", kind, "--output", output)
    assert result.status == 2
    assert words in result.err


def test_an_export_leaves_that_of_other_results_alone(pam, week, save, sea):
    first = seapam.export(week, "raven", "out").files
    other = seapam.run("manatee", save("south/a.wav", sea(2, [1])), "other")
    second = seapam.export(other, "raven", "out").files
    assert sorted(Path("out").rglob("*.txt")) == sorted(first + second)
