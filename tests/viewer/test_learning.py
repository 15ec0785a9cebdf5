"""Verdicts as labels."""

import shutil

import pytest

import seapam


def test_only_what_was_reviewed_is_labelled_wherever_the_audio_now_lies(pam, save, sea):
    save("drive/a.wav", sea(12, [1, 3, 3.45, 6, 9]))
    save("drive/b.wav", sea(5, [2], seed=1))
    seapam.run("manatee", "drive")
    with seapam.Review("pam-results", "manatee") as review:
        first, second, beside, third, *_ = review.queue("all")
        review.confirm(first)
        review.reject(second)
        review.unsure(third)
        review.mark(first, (11, 11.5))
    shutil.move("drive", "moved")
    save("other/a.wav", sea(12, seed=2))

    [known] = seapam.read_labels(
        "manatee", ["moved", "other"], "pam-results", verdicts=True
    ).recordings
    assert known.recording.name == "moved/a.wav"
    marks = [(round(mark.start_s), mark.label) for mark in known.marks]
    assert marks == [(1, "manatee"), (3, "other"), (11, "manatee")]
    edges = [edge for span in known.reviewed for edge in span]
    assert edges == pytest.approx([0.75, 1.55, 2.75, beside.start_s, 10.75, 11.75], abs=0.03)
    assert "--input" in pam("train", "manatee", "--labels", "pam-results", "--output", "m").err


def test_verdicts_cannot_measure_a_model_and_none_cannot_teach_one(pam, drive):
    given = "manatee", "--labels", "pam-results", "--output", "out"
    assert "cannot measure" in pam("evaluate", *given, "--input", "drive").err
    assert "has no verdicts" in pam("train", *given).err
    assert "has no dolphin results" in pam("train", "dolphin", *given[1:]).err
    assert "--input" in pam("train", "manatee", "--output", "out").err


def test_training_on_a_results_folder_goes_on_from_its_model_and_recordings(
    pam, drive, monkeypatch
):
    def stop(job, *_):
        raise InterruptedError(job)

    with seapam.Review("pam-results", "manatee") as review:
        for candidate in review.queue("all"):
            review.confirm(candidate)
    monkeypatch.setattr("seapam.training.detection.cross_validate_detector", stop)
    with pytest.raises(InterruptedError) as stopped:
        seapam.train("manatee", None, "model", labels="pam-results")
    [job] = stopped.value.args
    assert job.start.fingerprint == drive.settings["studies"]["manatee"]["model"]["fingerprint"]
    [held], [learned] = job.validation_set, job.training_set
    assert {each.recording.name[:4] for each in (learned, held)} == {"bay/"}
    assert [*job.recipe.augmentations, *job.replay_set] == []  # they would swamp the verdicts


def test_a_confirmed_bowhead_like_call_is_a_real_bowhead(pam):
    seapam.simulate("bowhead", "simulated", minutes=1)
    seapam.run("bowhead", "simulated/audio")
    with seapam.Review("pam-results", "bowhead") as review:
        assert review.confirm(next(review.queue("hour"))).label == "bowhead_like"
    labelled = seapam.read_labels("bowhead", "simulated/audio", "pam-results", verdicts=True)
    assert ([mark.label for mark in labelled.recordings[0].marks], labelled.unproven) == (
        ["bowhead"],
        False,
    )
