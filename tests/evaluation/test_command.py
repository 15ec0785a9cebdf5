import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

import seapam
from seapam.audio.recording import fingerprint
from seapam.base.storage import read_rows
from seapam.tools.recordings import open_recording

EVALUATE = ("evaluate", "manatee", "--input", "audio", "--output", "out")


def table(*rows):
    lines = ["file,start_s,end_s,label", *(f"{f},{t},{t + 0.3},manatee" for f, t in rows)]
    Path("labels.csv").write_text("\n".join(lines))
    return "--labels", "labels.csv"


def metrics():
    return json.loads(Path("out/metrics.json").read_bytes())


def test_it_counts_what_a_run_writes_and_shows_the_errors(pam, save, sea):
    save("audio/a&b.wav", sea(12, [2, 5, 8]))
    result = pam(*EVALUATE, *table(("a&b.wav", 2), ("a&b.wav", 5), ("a&b.wav", 10)))
    assert result.status == 0
    assert "Recall        0.667 (95% interval 0.208 to 0.939)" in result.out
    assert metrics()["false_alarms_per_hour"] == pytest.approx(300)
    assert metrics()["training_overlap"] == []
    written = list(seapam.run("manatee", "audio", "run").rows("manatee", "detections.csv"))
    calls = metrics()["by_call"]
    assert calls["true_positives"] + calls["false_positives"] == len(written)
    false_alarm, miss = read_rows(Path("out/errors.csv"))
    assert (false_alarm["kind"], false_alarm["start_s"]) == ("false_alarm", written[2]["start_s"])
    assert (miss["kind"], miss["start_s"]) == ("miss", "10.0")
    page = Path("out/evaluation.html").read_text()
    assert page.count("<figure>") == 2
    assert "a&amp;b.wav" in page


def test_it_names_a_recording_that_the_model_was_trained_on(pam, save, sea):
    registry = seapam.load_plugins()
    seen = save("audio/renamed.wav", sea(4, [2]))
    save("audio/new.wav", sea(4, [2], seed=1))
    settings = Path(shutil.copytree(registry.study("manatee").starter, "model"), "model.json")
    saved = json.loads(settings.read_bytes())
    with closing(open_recording(seen, registry.readers)) as audio:
        saved["card"]["training_recordings"] = [fingerprint(audio)]
    settings.write_text(json.dumps(saved))
    result = pam(*EVALUATE, *table(("renamed.wav", 2), ("new.wav", 2)), "--model", "model")
    assert metrics()["training_overlap"] == ["renamed.wav"]
    for text in (result.out, Path("out/evaluation.html").read_text()):
        assert "trained on 1 of these recordings" in text


def test_class_folders_are_scored_by_file_and_a_copy_counts_once(pam, save, sea):
    save("audio/manatee/a.wav", sea(3, [1]))
    save("audio/manatee/copy.wav", sea(3, [1]))
    save("audio/manatee/b.wav", sea(3, seed=1))
    save("audio/noise/c.wav", sea(3, seed=2))
    assert "By file       1 found, 1 missed and 0 false" in pam(*EVALUATE).out
    assert (metrics()["basis"], metrics()["recall"]) == ("file", 0.5)


def test_negatives_alone_give_false_alarms_an_hour(pam, save, sea):
    save("audio/noise/a.wav", sea(6, [2]))
    assert pam(*EVALUATE).status == 0
    assert metrics()["false_alarms_per_hour"] == pytest.approx(600)
    assert metrics()["recall"] is None


def test_a_call_in_digital_silence_is_reported_and_is_not_a_miss(pam, save, sea):
    samples = sea(12, [2])
    samples[6 * 48_000 :] = 0
    save("audio/a.wav", samples)
    result = pam(*EVALUATE, *table(("a.wav", 2), ("a.wav", 9)))
    assert "leaves out 1 labelled call in time that could not be analysed" in result.out
    assert metrics()["recall"] == 1


def test_only_marks_gives_recall_alone(pam, save, sea):
    save("audio/a.wav", sea(8, [2, 5]))
    assert "rely on recall alone" in pam(*EVALUATE, *table(("a.wav", 2)), "--only-marks").out
    assert (metrics()["recall"], metrics()["precision"]) == (1, None)


def test_a_cut_recording_is_scored_and_changes_the_exit_status(pam, save, sea):
    path = save("audio/noise/a.wav", sea(6))
    path.write_bytes(path.read_bytes()[:300_000])
    assert pam(*EVALUATE).status == 3
    assert list(metrics()["damaged_recordings"]) == ["noise/a.wav"]


def test_audio_that_cannot_be_analysed_is_an_error(pam, save, sea):
    save("audio/noise/a.wav", 0 * sea(3))
    result = pam(*EVALUATE)
    assert result.status == 1
    assert "digital silence" in result.err


def test_it_refuses_a_bad_threshold_and_somebody_elses_files(pam, save, sea):
    save("audio/noise/a.wav", sea(2))
    assert pam(*EVALUATE, "--threshold", 80).status == 2
    Path("out").mkdir()
    Path("out/errors.csv").write_text("mine")
    assert pam(*EVALUATE).status == 2
    assert Path("out/errors.csv").read_text() == "mine"


def test_short_clips_are_ranked_by_scores_far_under_the_threshold(pam, save, sea):
    for seed in range(6):
        save(f"audio/{'manatee' if seed < 3 else 'noise'}/{seed}.wav", sea(2, [], seed=seed))
    pam(*EVALUATE)
    misses = [float(row["score"]) for row in read_rows(Path("out/errors.csv"))]
    assert len(misses) == 3
    assert all(0 < score < 0.02 for score in misses)
