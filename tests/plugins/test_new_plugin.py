"""`pam new-plugin` and `pam ship`. `tests/generated_plugin.py` installs and trains the package."""

import json
import pkgutil
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import seapam
from seapam.plugins.validation import study_faults


@pytest.mark.parametrize("name", ["grey-seal", "Sei_Whale", "class", "52hz"])
def test_the_study_is_named_as_typed_and_its_entry_point_leads_to_it(pam, monkeypatch, name):
    assert pam("new-plugin", name).status == 0
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(name)
    module = pkgutil.resolve_name(project["entry-points"]["seapam"][name])
    del sys.modules[module.__name__], sys.modules[module.__package__]
    [study] = module.seapam_studies()
    assert (study.name, study.labels, list(study_faults(study))) == (name, (name,), [])
    assert project["name"] == "seapam-" + name.lower().replace("_", "-")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Right whale", "such as right-whale"),
        ("baleine boréale", "such as baleine-boreale"),
        ("鯨", "only the letters A to Z"),
        ("../up", "only the letters A to Z"),
        ("", "only the letters A to Z"),
        ("w" * 41, "at most 40"),
        ("ALL", "stands for every study"),
        ("list_plugins", "has a command of that name"),
        ("cli", "has a module seapam_cli"),
        ("unsure", "a meaning of its own"),
        ("Manatee", "one of pam's own studies has it. Try one such as my-manatee"),
        ("Sea-Kelp", "stranger-sea_kelp, which is installed"),
    ],
)
def test_an_unusable_name_is_refused_with_one_that_works(pam, install_plugin, name, words):
    install_plugin("sea_kelp", "")
    refusal = pam("new-plugin", name, "--output", "out")
    assert (refusal.status, Path("out").exists()) == (2, False)
    assert words in refusal.err


@pytest.mark.parametrize("there", ["out", "out/notes.txt", "out/.gitignore"])
def test_nothing_is_overwritten(pam, there):
    Path(there).parent.mkdir(exist_ok=True)
    Path(there).write_text("mine")
    assert pam("new-plugin", "kelp", "--output", "out").status == 2
    assert [path.read_text() for path in Path().rglob("*") if path.is_file()] == ["mine"]


def test_a_new_repository_can_be_the_root(pam):
    Path("out/.git").mkdir(parents=True)
    assert pam("new-plugin", "kelp", "--output", "out").status == 0
    assert Path("out/pyproject.toml").is_file()


@pytest.mark.parametrize("changed", ["plugin_kelp.py", "starter/model.json"])
def test_a_plugin_that_was_edited_after_a_plain_install_is_warned_of(pam, install_plugin, changed):
    install_plugin("kelp", "")
    source, info = Path("source").absolute(), next(Path(sys.path[0]).glob("*.dist-info"))
    (source / "starter").mkdir(parents=True)
    (source / "plugin_kelp.py").write_text("")
    (info / "RECORD").write_text("plugin_kelp.py,,")

    def warning(**kind):
        (info / "direct_url.json").write_text(json.dumps({"url": source.as_uri(), **kind}))
        return pam("list-plugins").err

    assert "has changed" not in warning(dir_info={})
    (source / changed).write_text("edited")
    assert f"{source / changed} has changed" in warning(dir_info={})
    assert "has changed" not in warning(dir_info={"editable": True})


@pytest.fixture
def ship(pam):
    """A model whose card names its trainer's files and folders in every way that one can."""
    folder = shutil.copytree(seapam.load_plugins().study("manatee").starter, Path("model"))
    saved = json.loads((folder / "model.json").read_bytes())
    summary = "A manatee model trained from secret on 9 labels in 2 min of its user's recordings."
    saved["card"] |= {
        "summary": summary,
        "learned_from": {"calls": 9},
        "started_from": {"summary": summary, "started_from": {"summary": "The starter."}},
        "notes": ["Left out: secret.wav"],
        "unreadable": {"secret.wav": "damaged"},
        "ocean": {"arrivals": ["secret.arr"], "noise": ["secret.wav"], "channels": 3},
        "noise": [{"source": "secret", "duration_s": 60, "times_s": [3], "scores": [0.4]}],
    }
    (folder / "model.json").write_text(json.dumps(saved))
    (folder / "split.csv").write_text("secret.wav")
    Path("seapam_manatee").mkdir()
    words = "ship", "manatee", "--model", "model", "--learned-from", "our lagoon, CC BY"
    return lambda output: pam(*words, "--output", output)


def test_a_shipped_model_is_the_same_but_names_nothing_private(ship):
    starter = Path("seapam_manatee/starter")
    assert ship(starter).status == ship(starter).status == 0
    assert not any(b"secret" in path.read_bytes() for path in starter.iterdir())
    old, new = (json.loads(Path(place, "model.json").read_bytes()) for place in ("model", starter))
    card = new.pop("card")
    assert new == {key: value for key, value in old.items() if key != "card"}
    assert card["summary"].endswith("2 min of audio. It learned from: our lagoon, CC BY.")
    assert card["started_from"]["started_from"] == {"summary": "The starter."}
    assert card["noise"][0]["scores"] == [0.4]


def test_a_model_is_not_shipped_to_a_wrong_place_or_beside_private_files(ship):
    assert "Give the folder seapam_manatee/starter" in ship("starter").err
    shutil.copytree("model", "seapam_manatee/starter")
    assert "split.csv would be published" in ship("seapam_manatee/starter").err
