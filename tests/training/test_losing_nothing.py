"""Training and experiments, with damaged caches and a disk that fills."""

import errno
import shutil
from pathlib import Path

import pytest

import seapam
from seapam.base.storage import file_hash, read_rows
from seapam.models.folder import weights_file
from seapam.training import detection, train

BRIEF = seapam.TrainOptions(epochs=1, augment=False)


def spoil(paths):
    """Changes a few values in each, and leaves its size and its header as they are."""
    assert paths
    for path in paths:
        content = bytearray(path.read_bytes())
        middle = len(content) // 2
        content[middle : middle + 64] = b"\x7b" * 64
        path.write_bytes(content)


def hashes(folder):
    return {path.name: file_hash(path) for path in Path(folder).glob("[!.]*") if path.is_file()}


def test_a_full_disk_keeps_the_old_model_and_damaged_caches_do_not_change_the_new(
    pam, tiny, site, monkeypatch
):
    def learn():
        return seapam.train("tiny", audio, "model", training=BRIEF, cache="features")

    def save_half(folder, study, detector, module, *_):
        learned.append(weights_file(module))
        (folder / "weights.safetensors").write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    audio, learned = site("audio", files=2), []
    before = hashes(shutil.copytree(seapam.load_plugins().study("manatee").starter, "model"))
    with monkeypatch.context() as patch:
        patch.setattr(train, "save_model", save_half)
        with pytest.raises(seapam.PamError, match="model is full"):
            learn()
    assert hashes("model") == before

    features = hashes("features")
    spoil(list(Path("features").glob("*.npy")))
    spoil(list(Path("model/.cache").rglob("*.checkpoint")))
    assert learn().files["weights.safetensors"] == learned[0]
    assert hashes("features") == features
    assert hashes("model/earlier/1") == before


def test_an_experiment_trusts_no_damaged_fold_and_overwrites_none_that_it_lacks(
    pam, tiny, site, monkeypatch
):
    def compare(**options):
        return seapam.experiment("tiny", audio, "out", folds=1, training=BRIEF, **options)

    audio, trained, trial = site("audio", files=3), [], detection.fit_and_predict

    def first_only(lesson, *rest):
        """To save time, every recipe gets the figures of the first."""
        trained.append(trained[0] if trained else trial(lesson, *rest))
        return trained[0]

    monkeypatch.setattr(detection, "fit_and_predict", first_only)
    figures = compare().folds()
    for path in Path("out/.cache/folds").iterdir():
        path.write_bytes(path.read_bytes().replace(b'"epochs": 1', b'"epochs": 9'))
    assert compare(only=["small"]).folds().equals(figures[:1])
    assert len(trained) == 3
    assert [row["recipe"] for row in read_rows(Path("out/earlier/1/folds.csv"))] == [
        "small",
        "wider",
    ]
