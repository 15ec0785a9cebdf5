import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seapam
from seapam.training.fitting import Fitter


def test_a_model_trained_afresh_is_complete_and_finds_calls_elsewhere(pam, tiny, site):
    site("audio", files=5, unmarked=[(1, 2)])
    result = pam("train", "tiny", "--input", "audio", "--output", "model")
    assert result.status == 0

    saved = json.loads(Path("model/model.json").read_bytes())
    assert (saved["recipe"], saved["card"]["validation"]["recordings"]) == ("small", 1)
    assert {"training.png", "examples.png"} <= {path.name for path in Path("model").iterdir()}
    top = pd.read_csv("model/unmarked.csv").nlargest(1, "score", keep="all")
    assert ("1.wav", pytest.approx(4.63, abs=0.3)) in zip(top.file, top.start_s, strict=True)
    assert not list(Path("model").rglob("*.npy"))

    elsewhere = site("elsewhere", seed=50)
    assert seapam.evaluate("tiny", elsewhere, "scores", model="model")["f1"] >= 0.95
    assert len(seapam.run("tiny", elsewhere, model="model").detections("tiny")) == 20

    assert "simulated" not in saved["card"]["summary"]
    saved["card"]["band_hz"][1] += 500  # as if the study's had been changed since
    Path("model/model.json").write_text(json.dumps(saved))
    assert "band is now" in pam("run", "tiny", "--input", elsewhere, "--model", "model").err


def test_training_that_is_stopped_resumes_to_the_same_model(tiny, site, tmp_path):
    audio, options = site("audio"), seapam.TrainOptions(epochs=3, seed=4)
    whole = seapam.train("tiny", audio, tmp_path / "whole", training=options)

    def stop(step):
        if step.stage == "Training" and step.done > 0.8 * step.total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        seapam.train("tiny", audio, tmp_path / "model", training=options, progress=stop)
    steps = []
    resumed = seapam.train(
        "tiny", audio, tmp_path / "model", training=options, progress=steps.append
    )

    assert min(step.done / step.total for step in steps if step.stage == "Training") > 2 / 3
    assert (resumed.fingerprint, resumed.threshold) == (whole.fingerprint, whole.threshold)


def test_labels_on_whole_files_teach_where_the_call_is(tiny, save, sea, tmp_path):
    for index in range(8):
        save(f"audio/manatee/{index}.wav", sea(5, [0.3 + index / 2], 16_000, index), 16_000)
        save(f"audio/noise/{index}.wav", sea(5, [], 16_000, 20 + index), 16_000)
    options = seapam.TrainOptions(epochs=8, balance="weights")
    model = seapam.train("tiny", tmp_path / "audio", tmp_path / "model", training=options)
    probe = save("probe.wav", sea(20, [4, 15], 16_000, 99), 16_000)
    found = seapam.run("tiny", probe, tmp_path / "out", model=model.folder).detections("tiny")
    assert found.start_s.tolist() == pytest.approx([4, 15], abs=0.3)


def test_the_starter_can_be_taught_and_the_model_it_replaces_is_kept(pam, site):
    site("audio", files=2, calls=2)
    Path("model").mkdir()
    Path("model/model.json").write_text('{"format_version": 1}')
    options = ["--from", "starter", "--epochs", 1, "--no-augment"]
    assert pam("train", "manatee", "--input", "audio", "--output", "model", *options).status == 0
    assert Path("model/earlier/1/model.json").read_text() == '{"format_version": 1}'

    result = pam("evaluate", "manatee", "--input", "audio", "--model", "model", "--output", "e")
    assert json.loads(Path("e/metrics.json").read_bytes())["recall"] == 1
    assert "trained on 2 of these recordings" in result.out


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        (1, [], "too few recordings"),
        (2, ["--map", "manatee=other"], "only one class"),
        (2, ["--recipe", "paper-cn"], "Did you mean paper-cnn?"),
        (2, ["--recipe", "paper-cnn", "--from", "starter"], "has the recipe default"),
        (2, ["--epochs", 0], "Epochs must be"),
        (2, ["--balance", "even"], "bootstrap, weights, none"),
        (2, ["--weights", "timm/x"], "only to a recipe"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(pam, site, files, options, words):
    site("audio", files=files)
    result = pam("train", "manatee", "--input", "audio", "--output", "model", *options)
    assert result.status == 2
    assert words in result.err
    assert not Path("model").exists()


def test_half_precision_follows_full_precision_and_leaves_a_float32_model():
    network = seapam.CallFinder(channels=(4, 4, 4, 4), width=16, dilations=(1,))
    training = seapam.Training(2, 4, 0.01, optimiser="adam")
    frames = np.random.default_rng(0).random((4, 80, 32), np.float32)
    targets = np.stack([network.targets([seapam.Mark(0.2, 0.5, "a")], "a", 80, 0.0125)] * 4)
    losses = []
    for half in (False, True):
        fitter = Fitter(network.build((32,), 1, 0), network.loss, training, 9, half_precision=half)
        losses.append([float(fitter.step(frames, targets)) for _ in range(9)])
    assert losses[0] != losses[1]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)
    assert fitter.forward(frames).dtype == np.float32


def test_points_teach_as_well_as_spans(tiny, site, tmp_path):
    audio = site("audio", files=5)
    for table in audio.glob("*.txt"):
        times_s = [float(line.split()[0]) + 0.1 for line in table.read_text().splitlines()]
        table.write_text("".join(f"{time_s}\t{time_s}\tmanatee\n" for time_s in times_s))
    model = seapam.train("tiny", audio, tmp_path / "model", training=seapam.TrainOptions(epochs=8))
    scores = seapam.evaluate("tiny", site("other", seed=50), tmp_path / "e", model=model.folder)
    assert scores["f1"] >= 0.9


def test_the_ocean_alters_the_copies_that_are_learned_from(pam, tiny, site, save, monkeypatch):
    Path("sea.arr").write_text("'2D' 1e3 1 5 1 5 1 750 2 2 1 0 .5 0 0 0 0 0 .5 180 .6 0 0 0 1 0")
    save("hum.wav", 0.1 * np.sin(2 * np.pi * 5000 * np.arange(16_000 * 13) / 16_000), 16_000)
    hums, featurise = [], seapam.ExcessSpectrogram.__call__

    def watching(self, block):
        spectrum = np.abs(np.fft.rfft(block.samples))
        hums.append(spectrum.argmax() / block.duration_s == pytest.approx(5000, abs=1))
        return featurise(self, block)

    monkeypatch.setattr(seapam.ExcessSpectrogram, "__call__", watching)
    ocean = ["--arrivals", "sea.arr", "--noise", "hum.wav", "--snr", 0, -3, "--no-augment"]
    result = pam("train", "tiny", "--input", site("audio"), "--output", "m", "--epochs", 1, *ocean)

    assert result.status == 0
    assert 0.2 < np.mean(hums) < 0.8
    assert json.loads(Path("m/model.json").read_text())["card"]["ocean"] == {
        "arrivals": ["sea.arr"],
        "channels": 1,
        "noise": ["hum.wav"],
        "snr_db": [0, -3],
    }
