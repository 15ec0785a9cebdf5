"""Each study's commands that rebuild its starter, on a tiny simulated corpus and a tiny network."""

import json
from collections import Counter
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import seapam
from seapam.plugins.collecting import _cached_parts
from seapam.tools.starters import rebuild_command, weights_command
from seapam_blacksea.starter_training import scenes

SMALL = {"width": 4, "dilations": (1,), "past_dilations": ()}
NETWORKS = {"dolphin": {**SMALL, "channels": 4}, "blacksea": {"units": (8,)}}
RECORDINGS = [
    ("bay-wind.wav", "weather", "bay", "train"),
    ("bay-ship.wav", "vessel", "bay", "train"),
    ("cape-wind.wav", "weather", "cape", "train"),
    ("cape-ship.wav", "vessel", "cape", "train"),
    ("song.wav", "humpback", "bay", "train"),
    ("squeak.wav", "manatee", "cape", "train"),
    ("reef-wind.wav", "weather", "reef", "check"),
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, sea):
    folder = tmp_path_factory.mktemp("corpus")
    for seed, (path, label, _, _) in enumerate(RECORDINGS):
        calls_s = [2] if label in ("humpback", "manatee") else []
        samples = sea(6, calls_s, seed=seed, pitch_hz=3000 if label == "manatee" else 400)
        soundfile.write(folder / path, samples, 48_000)
    table = pd.DataFrame(RECORDINGS, columns=["path", "label", "group", "use"])
    table.to_csv(folder / "recordings.csv")
    (folder / "events.csv").write_text("path,start_s,end_s,label\nsqueak.wav,2,2.3,manatee\n")
    contour = {"time_s": np.arange(30) / 100, "frequency_hz": np.linspace(8000, 12_000, 30)}
    days = enumerate([20200711, 20200713])  # one for training, and one for testing
    whistles = [pd.DataFrame({"whistle": n, "day": day, **contour}) for n, day in days]
    pd.concat(whistles).to_csv(folder / "whistle-contours.csv.gz")
    return folder


@pytest.fixture
def shrink(monkeypatch):
    """Gives a study a tiny network, and its plan short examples, two rounds and few test calls."""

    def shrunk(name):
        declaration = import_module(f"seapam_{name}.study")
        study = getattr(declaration, name.upper())
        sizes = NETWORKS.get(name, {**SMALL, "channels": (2, 2, 2, 2)})
        network = replace(study.recipe().network, **sizes)
        training = replace(study.recipe().training, example_s=4)
        recipe = replace(study.recipe(), network=network, training=training)
        monkeypatch.setattr(declaration, name.upper(), replace(study, recipes=(recipe,)))
        monkeypatch.setattr(scenes, "SCENES_PER_SET", scenes._BATCH)
        package = ".starter_training" if name in ("dolphin", "blacksea") else ""
        rebuild = import_module(f"seapam_{name}{package}.rebuild")
        whole = rebuild.PLAN
        plan = replace(
            whole,
            training=replace(whole.training, example_s=4, batch_size=6, optimiser="sgd"),
            rounds=(whole.rounds[0], whole.rounds[-1]._replace(steps_share=1)),
            test_calls=lambda job, rng: whole.test_calls(job, rng)[:1],
        )
        monkeypatch.setattr(rebuild, "rebuild_starter", rebuild_command(name, plan))
        monkeypatch.setattr(rebuild, "rebuild_weights", weights_command(name, plan), raising=False)
        _cached_parts.cache_clear()  # or an earlier test's study and commands would be used
        return rebuild

    yield shrunk
    _cached_parts.cache_clear()


@pytest.fixture
def rebuilt(pam, corpus, shrink):
    """Rebuilds a study's starter into `new`, checks what all have in common, and gives its card."""

    def rebuild(name):
        shrink(name)
        result = pam(name, "rebuild-starter", "--data", corpus, "--output", "new", "--steps", 2)
        assert result.status == 0, result.err
        assert pam("run", name, "--input", corpus / "song.wav", "--model", "new").status == 0
        card = json.loads(Path("new/model.json").read_bytes())["card"]
        assert sorted(card["sites_left_out"]["folds"]) == [["bay"], ["cape"]]
        assert not list(Path("new").rglob("*.checkpoint"))
        return card

    return rebuild


def recall_rows(card):
    return {(r["source"], r["condition"]): r["calls"] for r in card["sites_left_out"]["recall"]}


def test_the_manatee_starter_is_tested_on_real_calls_and_never_learns_from_checks(rebuilt):
    card = rebuilt("manatee")
    assert card["learned_from"]["background_minutes"] == 0.5  # five files of 6 s
    assert card["check_recordings"]["false_alarms"][0]["minutes"] == 0.1
    assert recall_rows(card)["cape", "as recorded"] == 1
    assert recall_rows(card)["real calls", "pasted into real noise at 15 dB"] == 1
    assert sum(record["duration_s"] for record in card["noise"]) == 30


def test_the_dolphin_starter_is_tested_on_synthesised_whistles(rebuilt):
    card = rebuilt("dolphin")
    assert recall_rows(card)["simulated calls", "pasted into real noise at 25 dB"] == 2
    assert card["threshold"] >= 0.8


def test_the_bowhead_starter_only_tests_on_its_stand_ins_and_stays_unproven(rebuilt):
    card = rebuilt("bowhead")
    assert [(row["label"], row["marks"]) for row in card["stand_ins"]["found"]] == [("humpback", 1)]
    assert card["learned_from"]["clips"] == 5
    assert "bearded seal" in card["check_recordings"]["method"]
    assert "caveat" in card
    assert "noise" not in card


def test_the_black_sea_starter_has_figures_for_each_source(rebuilt):
    card = rebuilt("blacksea")
    rows = card["sites_left_out"]["by_source"]
    clips = {(row["source"], row["clips_where_it_is"]): row["clips"] for row in rows}
    assert (clips["vessel", "present"], clips["vessel", "absent"]) == (2, 3)
    recordings = Counter(record["label"] for record in card["noise"] if record["runs"])
    assert recordings == {source: n for (source, where), n in clips.items() if where == "absent"}
    assert Path("new/simulated.safetensors").is_file()


def test_a_humpback_build_that_is_stopped_resumes_to_the_same_weights(rebuilt, shrink, corpus):
    assert recall_rows(rebuilt("humpback"))["bay", "labelled clips"] == 1
    rebuild_starter, stages = shrink("humpback").rebuild_starter, []

    def stop(step):
        if "all sites" in step.stage and step.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rebuild_starter(data=corpus, output=Path("again"), steps=2, progress=stop)
    rebuild_starter(data=corpus, output=Path("again"), steps=2, progress=stages.append)

    assert {step.done for step in stages if step.stage.startswith("Training")} == {2}
    weights = (Path(folder, "weights.safetensors").read_bytes() for folder in ("new", "again"))
    assert next(weights) == next(weights)


def test_weights_are_rebuilt_without_a_corpus_and_never_overwritten(pam, shrink):
    shrink("bowhead")
    command = ("bowhead", "rebuild-weights", "--output", "new.safetensors", "--steps", 1)
    assert pam(*command).status == 0
    recipe = seapam.load_plugins().study("bowhead").recipe()
    module = recipe.network.build(recipe.featuriser.frame_shape, 1, 0)
    recipe.pretrained.load_into(module, "new.safetensors")
    assert pam(*command).status == 2


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("path,label,use\na.wav,vessel,train", "no column group"),
        ("path,label,group,use\na.wav,vessel,bay,train", "a.wav is listed"),
        ("path,label,group,use\n", "at least 2 sites"),
    ],
)
def test_a_corpus_that_lacks_a_column_a_file_or_sites_is_refused(pam, table, cause):
    Path("recordings.csv").write_text(table)
    refused = pam("blacksea", "rebuild-starter", "--data", ".", "--output", "new")
    assert refused.status == 2
    assert cause in refused.err
