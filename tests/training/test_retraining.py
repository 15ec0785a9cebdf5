"""What a training from a model tells its user, and the false alarms that presence allows for."""

import re
import shlex
from itertools import islice

import numpy as np
import pandas as pd
import pytest

import seapam
from seapam.models.false_alarms import noise_record, noise_s
from seapam.results.tradeoffs import OperatingPoint, Proportion
from seapam.training.model_choice import _BesideRejections, _is_worth_changing, _Trial

CALLING, SQUEALING, QUIET = range(6), range(6, 12), range(12, 24)
BRIEFLY = seapam.TrainOptions(epochs=2)
HARDLY = seapam.TrainOptions(epochs=1, learning_rate=1e-6)


@pytest.fixture
def old(tiny, site, tmp_path):
    return seapam.train("tiny", site("labelled"), tmp_path / "old", training=BRIEFLY)


@pytest.fixture
def results(old, save, sea, tmp_path):
    """The old model's run on hours with calls, with a higher squeal that fools it, and neither."""
    for hour in range(24):
        starts_s = () if hour in QUIET else 0.5 + 0.07 * hour + 2 * np.arange(9)
        samples = sea(20, starts_s, 16_000, 30 + hour, 3000 if hour in CALLING else 3350)
        save(f"drive/20240101T{hour:02}0000Z.wav", samples, 16_000)
    return seapam.run("tiny", tmp_path / "drive", tmp_path / "results", model=old)


def hour_of(file):
    return int(file[9:11])


def judge(results, queue, is_wanted=lambda found: True, most=40):
    with seapam.Review(results.folder, "tiny") as review:
        for found in islice(filter(is_wanted, review.queue(queue)), most):
            (review.confirm if hour_of(found.file) in CALLING else review.reject)(found)


def alarms_by_hour(model, threshold):
    noise = model.card["noise"]
    return {hour_of(r["source"]): sum(s >= threshold for s in r["scores"]) for r in noise}


def test_verdicts_teach_a_model_that_is_recommended_and_still_shows_presence(
    pam, results, save, sea
):
    assert set(map(hour_of, results.detections("tiny").file)) == {*CALLING, *SQUEALING}
    judge(results, "sample")
    model = seapam.train("tiny", None, "new model", labels=results.folder)

    choices = model.card["comparison"]["choices"]
    assert choices["new model"]["false_alarms"] <= choices["old model"]["false_alarms"] / 3
    assert choices["old model, better threshold"]["threshold"] >= choices["old model"]["threshold"]
    assert model.threshold in [point["threshold"] for point in model.card["thresholds"]]
    assert noise_s(model.card["noise"]) > 400
    assert (
        sum(alarms_by_hour(model, model.threshold).values()) <= 5
    )  # of some 30 calls that nobody reviewed
    summary = repr(model)
    assert "in 3 parts" in summary
    assert "Verdicts cover only what the old model found" in summary
    assert re.search(
        r"your rejections, the old model makes \d\d detections and the new one \d\.", summary
    )

    [advice] = [line.strip() for line in summary.splitlines() if "pam run" in line]
    assert "--model 'new model'" in advice
    # Eight minutes of known noise explain more than the drive's nine calls, so these are busier.
    for hour in (*CALLING, *SQUEALING):
        pitch_hz = 3000 if hour in CALLING else 3350
        samples = sea(30, 0.5 + np.arange(29), 16_000, 60 + hour, pitch_hz)
        save(f"next/20240102T{hour:02}0000Z.wav", samples, 16_000)
    assert pam(*shlex.split(advice.replace("RECORDINGS", "next"))[1:]).status == 0
    presence = pd.read_csv("pam-results/tiny/presence.csv").query("period == 'hour'")
    assert np.flatnonzero(presence.result == "detected").tolist() == list(CALLING)


def test_picked_verdicts_do_not_vouch_for_a_sound_that_was_rejected(results, tmp_path):
    judge(results, "all", lambda found: hour_of(found.file) in (0, 1, 2))
    judge(results, "all", lambda found: hour_of(found.file) == 6, most=1)
    model = seapam.train("tiny", None, tmp_path / "new", labels=results.folder, training=HARDLY)

    alarms = alarms_by_hour(model, 0)
    assert set(QUIET) <= set(alarms)
    assert [alarms[hour] for hour in CALLING] == [0] * 6  # reviewed, or beyond the old one's alarms
    assert min(alarms[hour] for hour in SQUEALING) >= 9


@pytest.mark.parametrize(
    ("still_found", "recordings_with_a_miss", "is_recommended"),
    [(0, 2, True), (9, 2, False), (0, 12, False)],
)
def test_a_model_that_learned_the_sound_of_one_recording_wins_unless_it_misses_calls(
    still_found, recordings_with_a_miss, is_recommended
):
    def trial(misses):  # the fold that left out the rejections never met their sound
        point = OperatingPoint(0.8, 1 - misses / 100, 3, Proportion(None, 0, 1))
        return _Trial(point, 100, {"rejected": 3} | {f"song {n}": 1 for n in range(misses)})

    beside = _BesideRejections(old=[0.9] * 10, new=[0.9] * still_found + [0.1] * 5)
    assert _is_worth_changing(trial(0), trial(recordings_with_a_miss), beside) == is_recommended


def test_models_are_compared_only_on_recordings_that_are_new_to_both(old, site, tmp_path):
    again = seapam.train("tiny", tmp_path / "labelled", tmp_path / "m", start=old, training=BRIEFLY)
    assert "Not with the old model" in repr(again)
    assert "Recommended" not in repr(again)

    same = seapam.train("tiny", site("more", seed=9), old.folder, start=old, training=HARDLY)
    assert same.card["comparison"]["recommended"].startswith("old model")
    assert f"--model {shlex.quote(str(old.folder / 'earlier' / '1'))} --threshold" in repr(same)


def test_a_run_of_windows_is_one_false_alarm_in_each_half_minute():
    windows = [(0, 0.6), (10, 0.9), (20, 0.7), (30, 0.8), (90, 0.5)]
    assert noise_record("a", 120, windows, label="vessel")["scores"] == [0.9, 0.8, 0.5]
    assert len(noise_record("a", 120, windows)["scores"]) == 5
