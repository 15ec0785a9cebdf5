"""The contract of a reporter."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from seapam.analysis.run import run
from seapam.plugins.hooks import Reporter
from seapam.plugins.registry import load_plugins
from seapam.results import tables
from seapam.results.folder import Results
from seapam.results.writing import file_names
from seapam.storage import file_hash
from seapam.study import Study
from seapam.testing.findings import Part
from seapam.training.simulate import simulated_scene


def check_reporter(reporter: Reporter, study: str | None = None) -> None:
    """It copes with results that have calls and with those that have nothing, and changes no table.

    The results come from a study that has a starter model: by default, the first installed.
    """
    part, registry = Part(f"The reporter {reporter.name!r}"), load_plugins()
    studies = [registry.study(study)] if study else registry.parts("studies").values()
    ready = [each for each in studies if each.has_starter]
    part.require(ready, "cannot be checked without results", "Install a study that has a starter")
    chosen = min(ready, key=lambda each: bool(each.soundscape))
    with TemporaryDirectory() as scratch:
        for number, (trial, audio) in enumerate(_drives(Path(scratch), chosen).items()):
            with part.surviving(f"on {trial}"):  # an installed reporter has its first turn here
                results = run(chosen.name, audio, Path(scratch, f"results-{number}"))
                _check_writing(part, reporter, results, audio)


def _drives(folder: Path, study: Study) -> dict[str, Path]:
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
    own = [results.folder / name for name in (*file_names(results.studies), tables.RUN_FILE)]
    kept = [path for path in (*own, *audio.rglob("*")) if path.name != tables.REPORT_FILE]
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
