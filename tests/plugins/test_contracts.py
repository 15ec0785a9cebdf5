"""The project's own plugins pass through the test kit, as anyone else's do."""

import numpy as np
import pytest

import seapam
from seapam import testing

STUDIES = ["blacksea", "bowhead", "dolphin", "humpback", "manatee"]


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_keeps_the_contract_and_its_starter_is_small(name):
    testing.check_plugin(name)
    starter = seapam.load_plugins().study(name).starter
    assert 0 < sum(path.stat().st_size for path in starter.rglob("*")) < 2e6


def test_the_built_in_readers_and_reporter_keep_the_contract(save, sea):
    stereo = np.column_stack([sea(2), sea(2, seed=1)])
    kinds = ("wav", "flac", "aiff", "ogg", "mp3")
    testing.check_plugin("builtin", [save(f"{kind}.{kind}", stereo) for kind in kinds])


@pytest.mark.parametrize(
    ("study", "recipe", "options"),
    [
        ("blacksea", "paper-cnn", {}),
        ("blacksea", "paper-forest-mfcc", {"true_levels": True}),  # the paper's features are levels
        ("bowhead", "paper-cnn-60s", {}),
        ("dolphin", "paper-mobilenet", {"clips": True}),
        ("dolphin", "paper-mobilenet-mfcc", {"clips": True}),
        ("dolphin", "paper-mobilenet-wave", {"clips": True}),
        ("humpback", "paper-cnn", {}),
        ("humpback", "paper-cnn-mfcc", {}),
        ("manatee", "paper-cnn", {}),
    ],
)
def test_the_papers_featurisers_keep_the_contract(study, recipe, options):
    featuriser = seapam.load_plugins().study(study).recipe(recipe).featuriser
    testing.check_featuriser(featuriser, **options)


def test_a_classical_classifier_keeps_the_contract():
    recipe = seapam.load_plugins().study("blacksea").recipe("paper-forest")
    testing.check_network(recipe.network, recipe.featuriser, ("vessel", "whistle"))
