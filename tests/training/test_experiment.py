from pathlib import Path

import pandas as pd

import seapam
from seapam.training import detection


def test_a_grid_can_be_run_in_parts_on_one_split(pam, tiny, site, monkeypatch):
    site("audio", files=5)
    trained, learn = [], detection.train_detector

    def counting(job, *rest):
        trained.append(job.recipe.name)
        return learn(job, *rest)

    monkeypatch.setattr(detection, "train_detector", counting)
    command = ["experiment", "tiny", "sizes", "--input", "audio", "--output", "out", "--folds", 1]

    assert pam(*command, "--only", "sm*").status == 0
    first_split = Path("out/split.csv").read_text()
    result = pam(*command)

    assert result.status == 0
    assert trained == ["small", "wider"]
    assert Path("out/split.csv").read_text() == first_split
    compared = seapam.experiment("tiny", "audio", "out", name="sizes", folds=1)
    assert result.out == f"{compared!r}\n"
    assert compared.folds().recipe.tolist() == trained
    assert len(compared.split()) == 5
    table = compared.recipes().set_index("recipe")
    assert list(table.index) == ["small", "wider"]
    assert table.trainable_parameters.is_monotonic_increasing
    assert (table.f1 > 0.8).all()
    assert (table.times_real_time > 0).all()
    for plot in ("comparison", "roc", "precision-recall", "confusion"):
        assert Path(f"out/{plot}.png").read_bytes().startswith(b"\x89PNG")
    windows = pd.read_csv("out/windows.csv", index_col="recipe")
    assert (windows.true_positives + windows.false_negatives).tolist() == [5, 5]  # one file's calls
    assert windows.accuracy.tolist() == table.window_accuracy.tolist()


def test_a_recipe_that_fails_is_reported_with_its_cause(pam, tiny, site, monkeypatch):
    def refuse(*_):
        raise seapam.PamError("the weights are not to be had")

    monkeypatch.setattr(detection, "train_detector", refuse)
    result = pam(
        "experiment", "tiny", "--input", site("audio", files=3), "--output", "out", "--folds", 9
    )
    assert result.status == 1
    assert "only 3 folds" in result.out
    assert pd.read_csv("out/comparison.csv").error.tolist() == ["the weights are not to be had"] * 2


def test_an_unknown_experiment_or_recipe_lists_the_choices(pam):
    where = ["--input", ".", "--output", "out"]
    assert "search" in pam("experiment", "manatee", "papr", *where).err
    assert "paper-vgg16" in pam("experiment", "manatee", "--only", "vgg", *where).err
