"""Faulty declarations, clashing names and plugins for another host disable only that plugin."""

import re

import pytest
import typer

import seapam
from seapam.plugins.validation import OWN_COMMANDS
from seapam_cli.app import build_app

OPENING = """
from dataclasses import replace
from pathlib import Path
from seapam import Command, Reader, Reporter, call_study, hookimpl

def kelp(**changes):
    given = dict(name="kelp", summary="", calls={"pop": print}, starter=Path("none"))
    return call_study(**given | dict(band_hz=(100, 900), longest_call_s=1) | changes)

KELP = kelp()
"""


def hook(kind, parts):
    return f"{OPENING}\n@hookimpl\ndef seapam_{kind}(): return {parts}\n"


def study(changes):
    return hook("studies", f"[replace(KELP, {changes})]")


@pytest.fixture
def refusal(install_plugin):
    def load(source, **metadata):
        install_plugin("kelp", source, **metadata)
        registry = seapam.load_plugins()
        [broken] = registry.broken
        assert (broken.name, broken.parts) == ("kelp", {})
        assert "stranger-kelp 2.5" in broken.error
        assert "uninstall" in broken.error.lower()
        return broken.error

    return load


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (study("labels='pop'"), "labels must be a tuple"),
        (study("labels=('pop', 'Pop')"), "differ only in their case"),
        (study("labels=('pop', 'unsure')"), "'unsure' has a meaning of its own"),
        (study("labels=('bang',)"), "makes 'pop', which is not among its labels"),
        (study("band_hz=(900, 100)"), "band_hz must be a tuple (lowest, highest)"),
        (study("band_hz=(100, 1500)"), "holds nothing above 1000 Hz"),
        (study("min_rate_hz=100"), "would count as absence"),
        (study("longest_call_s='2'"), "longest_call_s must be a number"),
        (study("recipes=()"), "it has no recipes"),
        (study("recipes=KELP.recipe()"), "recipes must be a tuple"),
        (study("recipes=KELP.recipes * 2"), "recipes have the same name"),
        (study("recipes=(replace(KELP.recipe(), network=Path),)"), "is a class. Call it"),
        (study("simulator=replace(KELP.simulator, lookalikes={})"), "stock_lookalikes"),
        (study("starter='starter'"), "starter must be a Path"),
        (study("name='../kelp'"), "also a folder's"),
        (study("name='All'"), "stands for every study"),
        (study("name='reviews'"), "a folder reviews of their own"),
        (study("name='aux'"), "Windows allows no folder"),
        (hook("studies", "[kelp(calls=print)]"), "a function for each label"),
        (hook("studies", "[kelp(band_hz=(0.4, 3.5))]"), "Is it in Hz?"),
        (hook("studies", "[kelp(band_hz=(500, 510))]"), "widen the band"),
        (hook("studies", "[kelp(longest_call_s=600)]"), "to 30 seconds, not 600"),
        (hook("studies", "KELP"), "must return a list"),
        (hook("studies", "['kelp']"), "must give Study objects"),
        (hook("studies", "[KELP]").replace("@hookimpl", ""), "not marked with @seapam.hookimpl"),
        (hook("readers", "[Reader('raw', '.raw', open)]"), "suffixes must be a tuple"),
        (hook("readers", "[Reader('raw', ('.RAW',), open)]"), "in lower case"),
        (hook("readers", "[Reader('raw', ('.raw',))]"), "both suffixes and an open function"),
        (hook("commands", "[Command('greet', print)]"), "two words"),
        (OPENING, "provides nothing"),
        ("import seapam\nkelp", "'kelp' is not defined (in plugin_kelp, line 2)"),
    ],
    ids=lambda text: "" if "\n" in text else text,
)
def test_a_faulty_declaration_is_explained(refusal, source, cause):
    assert cause in refusal(source)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (study("name='Manatee'"), "a study named 'Manatee', but seapam-manatee already has"),
        (hook("studies", "[KELP, kelp(name='KELP')]"), "'KELP' to more than one study"),
        (hook("reporters", "[Reporter('html', print)]"), "'html', but seapam already has"),
        (hook("commands", "[Command('run kelp', print)]"), "group named 'run', but seapam "),
        (hook("commands", "[Command('manatee x', print)]"), "'manatee', but seapam-manatee"),
        (hook("commands", "[Command('a b', print)] * 2"), "'a b' to more than one command"),
    ],
    ids=lambda text: "" if "\n" in text else text,
)
def test_a_clash_names_both_packages(refusal, source, cause):
    assert cause in refusal(source)


def test_of_two_strangers_the_first_in_the_alphabet_keeps_the_name(refusal, install_plugin):
    install_plugin("algae", study("name='KELP'"))
    assert "'kelp', but stranger-algae already has" in refusal(study(""))
    assert seapam.load_plugins().study("kelp").name == "KELP"


@pytest.mark.parametrize(
    ("source", "requires", "cause"),
    [
        ("raise SystemExit", "SeaPam >=3.2", "requires seapam>=3.2"),
        (hook("maps", "[]"), "seapam", "implements the hook seapam_maps"),
        (hook("study", "[]"), "seapam", "is seapam_studies meant?"),
        (hook("studies", "[]").replace("studies()", "studies(host)"), "seapam", "arguments"),
        ("from seapam import Sonar", "seapam", "uses seapam.Sonar"),
        ("import seapam\nseapam.Sonar", "seapam", "uses seapam.Sonar"),
        ("import seapam.tools.sonar", "seapam", "uses seapam.tools.sonar"),
    ],
    ids=lambda text: "" if "\n" in text else text,
)
def test_a_plugin_for_another_host_is_told_apart(refusal, source, requires, cause):
    error = refusal(source, requires=requires)
    assert cause in error
    assert re.search(r"built for another pam.*this is seapam \d", error)


@pytest.mark.parametrize("requires", ["seapam[dask]>=0.1", "seapam-x>9", "seapam>9; extra == 'x'"])
def test_other_requirements_disable_nothing(install_plugin, requires):
    install_plugin("kelp", study(""), requires)
    assert seapam.load_plugins().study("kelp").labels == ("pop",)


def test_no_plugin_can_take_the_name_of_one_of_pams_commands():
    groups = {name.split()[0] for name in seapam.load_plugins().parts("commands")}
    assert set(typer.main.get_command(build_app()).commands) - groups == set(OWN_COMMANDS)


def test_a_study_without_a_model_says_how_to_train_one_and_is_left_out_of_all(
    pam, install_plugin, save, sea
):
    install_plugin("kelp", study(""))
    given = "--input", save("a.wav", sea(2))
    for words in (["run", "kelp"], ["run", "all,kelp"], ["train", "kelp", "--from", "starter"]):
        refused = pam(*words, *given, "--output", "out")
        assert refused.status == 2
        assert "no starter model. Train one afresh with `pam train kelp" in refused.err
    everything = pam("run", "all", *given)
    assert everything.status == 0
    assert "The kelp study was left out" in everything.out
    assert "manatee" in seapam.Results("pam-results").studies
