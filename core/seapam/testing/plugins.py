"""Checks of a whole study, and of a whole plugin."""

import inspect
from collections.abc import Iterable
from importlib.metadata import entry_points

from seapam.models.folder import load_model
from seapam.plugins.declarations import study_faults
from seapam.plugins.installing import HOST
from seapam.plugins.registry import load_plugins
from seapam.storage import Location, as_paths
from seapam.study import Study
from seapam.testing.featurisers import check_featuriser
from seapam.testing.findings import Part
from seapam.testing.imports import check_import
from seapam.testing.models import check_model
from seapam.testing.networks import check_network
from seapam.testing.readers import check_reader
from seapam.testing.reporters import check_reporter
from seapam.testing.simulators import check_simulator


def check_plugin(name: str, recordings: Location | Iterable[Location] = ()) -> None:
    """An installed plugin, by its entry point's name: its import, and each of its parts.

    `recordings` are for `check_reader`. A featuriser or a network is checked here only as a part
    of a study's default recipe.
    """
    part, recordings = Part(f"The plugin {name!r}"), as_paths(recordings)
    plugins = {plugin.name: plugin for plugin in load_plugins().plugins}
    part.require(
        name in plugins,
        f"is not among those installed: {', '.join(plugins)}",
        "In its folder, run: python -m pip install -e .",
    )
    part.require(not plugins[name].error, "is disabled", plugins[name].error.rstrip("."))
    check_import(entry_points(group=HOST)[name].value)
    parts = plugins[name].parts
    for title, command in parts["commands"].items():
        with (own := Part(f"The command {title!r}")).surviving("to be imported"):
            function = inspect.unwrap(command.function)
            parameters = inspect.signature(function, eval_str=True).parameters.values()
        own.require(
            function.__doc__ and all(each.annotation is not each.empty for each in parameters),
            "lacks a docstring, or a type for a parameter",
            "They become its help and its options",
        )
    for reader in parts["readers"].values():
        check_reader(reader, recordings)
    for reporter in parts["reporters"].values():
        check_reporter(reporter)
    for study in parts["studies"].values():
        check_study(study)


def check_study(study: Study) -> None:
    """Its declaration, its simulator, its default recipe, and its starter model if it has one."""
    for fault in study_faults(study):
        Part(f"The study {study.name!r}").require(False, "is wrongly declared", fault)
    check_simulator(study)
    recipe = study.recipe()
    check_featuriser(recipe.featuriser)
    if study.has_starter:
        check_model(study)
        shipped = load_model(None, study, load_plugins()).recipe
        if (shipped.featuriser, shipped.network) == (recipe.featuriser, recipe.network):
            return  # the network has passed as the starter's, and exporting it again is slow
    check_network(recipe.network, recipe.featuriser, study.labels)
