"""Checks of a whole study, and of a whole plugin."""

import inspect
import os
import subprocess
import sys
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from seapam.base.storage import Location, as_paths, file_hash
from seapam.models.folder import load_model
from seapam.pipeline.run import run
from seapam.plugins.installing import HOST
from seapam.plugins.registry import load_plugins
from seapam.plugins.validation import BadDeclaration, study_faults
from seapam.results import tables
from seapam.results.folder import Results
from seapam.results.publishing import file_names
from seapam.simulation.simulate import simulated_scene, tried_calls, try_lookalikes
from seapam.spec.hooks import Reporter
from seapam.spec.study import Study
from seapam.testing.assertions import BrokenContract, Part
from seapam.testing.featurisers import check_featuriser
from seapam.testing.models import check_model
from seapam.testing.networks import check_network
from seapam.testing.readers import check_reader

_SLOW_LIBRARIES = (
    *("dask", "flax", "h5py", "huggingface_hub", "jax", "librosa", "matplotlib", "numba", "onnx"),
    *("onnxruntime", "optax", "pandas", "scipy", "sklearn", "tensorflow", "torch", "xarray"),
    "zarr",
)

# A script that stops at the first slow import, and names the plugin's line that led to it.
_IMPORT_WATCHER = """
import os, pkgutil, sys, traceback

target, slow = sys.argv[1], sys.argv[2:]
package = target.split(":")[0].split(".")[0]

class Watch:
    def find_spec(self, name, path=None, module=None):
        if name in slow:
            places = (
                f" in {frame.f_globals['__name__']}, line {line}"
                for frame, line in traceback.walk_stack(sys._getframe())
                if frame.f_globals.get("__name__", "").split(".")[0] == package
            )
            print(f"\\nslow:{name}{next(places, '')}", flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watch())
plugin = pkgutil.resolve_name(target)
for name in dir(plugin):
    if hasattr(getattr(plugin, name), "seapam_impl"):
        list(getattr(plugin, name)() or ())
"""


def check_import(module: str) -> None:
    """Check, in a new process, that importing a plugin and calling its hooks is quick.

    It must load no slow library, since every `pam` command does this for every installed plugin.
    """
    part = Part(f"Registering {module}")
    done = subprocess.run(
        [sys.executable, "-c", _IMPORT_WATCHER, module, *_SLOW_LIBRARIES],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    part.require(not done.returncode, "fails in a new process", f"It said:\n{done.stderr}")
    culprit = done.stdout.partition("\nslow:")[2].strip()
    part.require(
        not culprit,
        f"imports {culprit}, which slows every pam command",
        "Import it inside the function that uses it, or name that function with seapam.deferred",
    )


def check_simulator(study: Study) -> None:
    """Check a study's simulator at its own sample rate, and at the default recipe's."""
    simulator = study.required_simulator()
    rates_hz = dict.fromkeys((simulator.rate_hz, study.recipe().featuriser.rate_hz))
    if not simulator.scene:
        try:
            for label in simulator.calls:
                for rate_hz in rates_hz:
                    _check_calls(study, label, rate_hz)
            try_lookalikes(study, min(rates_hz))
        except BadDeclaration as error:
            raise BrokenContract(str(error)) from error.__cause__
    part = Part(f"The {study.name} simulator")
    with part.must_not_raise("to make a recording"):
        scene = simulated_scene(np.random.default_rng(0), study, max(4, 2.5 * study.longest_call_s))
    part.require(
        np.isfinite(scene.samples).all() and scene.samples.any() and scene.marks,
        "makes a recording that is silent, is not finite or has no marks",
        "Check its sounds",
    )


def _check_calls(study: Study, label: str, rate_hz: int) -> None:
    """Check that a label's simulated calls are reproducible from a seed, and vary between seeds."""
    part, calls = Part(f"The simulated call {label!r}"), tried_calls(study, label, rate_hz)
    make = study.required_simulator().calls[label]
    part.require(
        np.array_equal(calls[0], make(np.random.default_rng(0), rate_hz)),
        "differs when it is made twice with one seed",
        "Draw every random number from the `rng` that it is given",
    )
    part.require(
        any(not np.array_equal(calls[0], call) for call in calls),
        "is the same every time, so a model would learn only that one call",
        "Vary its pitch and length with `rng`",
    )


def check_reporter(reporter: Reporter, study: str | None = None) -> None:
    """Check that a reporter copes with full and with empty results, and changes no table.

    The results come from a study that has a starter model: by default, the first installed.
    """
    part, registry = Part(f"The reporter {reporter.name!r}"), load_plugins()
    studies = [registry.study(study)] if study else registry.parts("studies").values()
    ready = [each for each in studies if each.has_starter]
    part.require(ready, "cannot be checked without results", "Install a study that has a starter")
    chosen = min(ready, key=lambda each: each.task.unit != "call")
    with TemporaryDirectory() as scratch:
        for number, (trial, audio) in enumerate(_trial_inputs(Path(scratch), chosen).items()):
            with part.must_not_raise(
                f"on {trial}"
            ):  # an installed reporter has its first turn here
                results = run(chosen.name, audio, Path(scratch, f"results-{number}"))
                _check_writing(part, reporter, results, audio)


def _trial_inputs(folder: Path, study: Study) -> dict[str, Path]:
    """Write two folders of recordings, one with calls and one without, and describe each."""
    scene = simulated_scene(np.random.default_rng(0), study, max(12, 3 * study.longest_call_s))
    calls = 0.5 * scene.samples / np.abs(scene.samples).max()
    files = {
        "full/north/20240504_120000.wav": calls,
        "full/=sud & côte/no time.wav": calls[: len(calls) // 2],
        "empty/silent.wav": np.zeros(scene.rate_hz),
    }
    for name, samples in files.items():
        (folder / name).parent.mkdir(parents=True)
        soundfile.write(folder / name, samples, scene.rate_hz)
    (folder / "empty/damaged.wav").write_bytes(b"RIFF")
    return {
        "results with calls, some of them at an unknown time": folder / "full",
        "results with no calls, no effort and an unreadable file": folder / "empty",
    }


def _check_writing(part: Part, reporter: Reporter, results: Results, audio: Path) -> None:
    """Check that the reporter changes no table or recording, and adds nothing when rerun."""
    outputs = [results.folder / name for name in (*file_names(results.studies), tables.RUN_FILE)]
    kept = [path for path in (*outputs, *audio.rglob("*")) if path.name != tables.REPORT_FILE]
    before = {path: file_hash(path) for path in kept if path.is_file()}
    sizes = []
    for _ in range(2):
        reporter.write(Results(results.folder))
        for path, old in before.items():
            part.require(
                path.is_file() and file_hash(path) == old,
                f"changes {path.name}",
                "The run's tables and recordings are only to be read. Write a file of your own",
            )
        sizes.append(sum(path.stat().st_size for path in results.folder.rglob("*")))
    part.require(
        sizes[1] <= sizes[0],
        "adds to what it wrote before, so a rerun would count twice",
        "Replace its files each time, as seapam.tools.tables.storage does",
    )


def check_plugin(name: str, recordings: Location | Iterable[Location] = ()) -> None:
    """Check an installed plugin, by its entry point's name: its import, and each of its parts.

    `recordings` are for `check_reader`. A featuriser or a network is checked here only as a part of
    a study's default recipe.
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
        command_part = Part(f"The command {title!r}")
        with command_part.must_not_raise("to be imported"):
            function = inspect.unwrap(command.function)
            parameters = inspect.signature(function, eval_str=True).parameters.values()
        command_part.require(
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
    """Check a study's declaration, simulator and default recipe, and any starter model."""
    for fault in study_faults(study):
        Part(f"The study {study.name!r}").require(False, "is wrongly declared", fault)
    if study.simulator:
        check_simulator(study)
    recipe = study.recipe()
    check_featuriser(recipe.featuriser)
    if study.has_starter:
        check_model(study)
        shipped = load_model(None, study, load_plugins()).recipe
        if (shipped.featuriser, shipped.network) == (recipe.featuriser, recipe.network):
            return  # the network has passed as the starter's, and exporting it again is slow
    check_network(recipe.network, recipe.featuriser, study.labels)
