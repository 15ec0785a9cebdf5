"""`run`: from recordings to a results folder."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

from seapam.analysis.drafting import draft_recordings, draft_study_tables
from seapam.analysis.listening import Findings, Listener, Stretch
from seapam.analysis.memo import open_memo
from seapam.analysis.planning import Recording, survey
from seapam.analysis.workers import usable_cores
from seapam.audio.files import find_recordings
from seapam.errors import PamError, UsageError
from seapam.models.folder import Model, load_model
from seapam.outputs import claim
from seapam.plugins.registry import Registry, load_plugins
from seapam.progress import Progress, Step, silent
from seapam.results import tables, writing
from seapam.results.folder import Results
from seapam.storage import Location, as_path, as_paths, replacing, write_json

_MAX_WORKERS = 256


def run(
    studies: str | Sequence[str],
    inputs: Location | Iterable[Location],
    output: Location = "pam-results",
    *,
    model: Location | None = None,
    threshold: float | None = None,
    channel: int | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Results:
    """Find each study's calls in the recordings under `inputs`, and write a results folder.

    `model` defaults to the study's starter, `threshold` to the model's, `channel` to all of
    them and `workers` to the number of cores.
    """
    registry = load_plugins()
    names = studies.split(",") if isinstance(studies, str) else studies
    chosen = {study.name: study for study in map(registry.study, names)}
    _check(len(chosen), model, channel, workers)
    models = {
        name: load_model(study.starter if model is None else as_path(model), study, registry)
        for name, study in chosen.items()
    }
    detectors = {name: models[name].detector(threshold) for name in chosen}
    readers = registry.readers
    found = find_recordings(as_paths(inputs), readers)
    workers = workers or usable_cores()
    recordings = survey(found.files, readers, workers, progress)
    most_channels = max((r.header.channels for r in recordings if r.header), default=0)
    if channel and 0 < most_channels < channel:
        raise UsageError(f"No recording has a channel {channel}: the most is {most_channels}.")

    folder, software = as_path(output), registry.software()
    written = writing.file_names(chosen)
    with claim(folder, tables.RUN_FILE, written) as work, open_memo(work / "memo.sqlite") as memo:
        writing.earlier_run(folder)  # refuses a newer format before any work is done
        # Tables are drafted as the work goes, and take their places together at the end.
        with ExitStack() as stack:
            csvs = (name for name in written if name != tables.REPORT_FILE)
            drafts = {name: stack.enter_context(replacing(folder / name)) for name in csvs}
            damage: dict[str, str] = {}
            for name, detector in detectors.items():
                listener = Listener(detector, chosen[name].min_rate_hz, channel, readers)
                key = (models[name].fingerprint, detector.threshold, channel, software)
                with closing(listener.listen(recordings, workers, memo, key)) as heard:
                    tracked = _tracked(heard, recordings, f"Listening for {name}", progress)
                    damage |= draft_study_tables(drafts, name, tracked, detector)
            draft_recordings(drafts, recordings, damage)
            described = {n: _describe(models[n], detectors[n].threshold, channel) for n in chosen}
            settings = writing.make_way(folder, found, drafts, described, software)
        write_json(folder / tables.RUN_FILE, {**settings, "complete": True})
        results = Results(folder)
        _report(results, registry)
    return results


def _check(studies: int, model: object, channel: int | None, workers: int | None) -> None:
    if studies == 0:
        raise UsageError("Name a study.")
    if model is not None and studies > 1:
        raise UsageError("A model belongs to one study. Run the studies one at a time.")
    if channel is not None and channel < 1:
        raise UsageError(f"Channels count from 1, so there is no channel {channel}.")
    if workers is not None and not 1 <= workers <= _MAX_WORKERS:
        raise UsageError(f"The number of workers must be from 1 to {_MAX_WORKERS}, not {workers}.")


def _tracked(
    heard: Iterable[tuple[Stretch, Findings]],
    recordings: Sequence[Recording],
    stage: str,
    progress: Progress,
) -> Iterator[tuple[Stretch, Findings]]:
    done_s, total_s = 0.0, sum(r.header.duration_s for r in recordings if r.header)
    progress(Step(stage, 0, total_s, is_audio=True))
    for stretch, findings in heard:
        done_s += stretch.stop_s - stretch.start_s
        progress(Step(stage, done_s, total_s, is_audio=True))
        yield stretch, findings


def _describe(model: Model, threshold: float, channel: int | None) -> dict[str, Any]:
    featuriser = model.recipe.featuriser
    return {
        "threshold": threshold,
        "channel": channel,
        "model": {
            "folder": str(model.folder.absolute()),
            "recipe": model.recipe.name,
            "fingerprint": model.fingerprint,
            "sample_rate": featuriser.rate_hz,
            "threshold": model.threshold,
            "summary": model.card.get("summary", ""),
            "never_tested": model.card.get("never_tested", []),
        },
    }


def _report(results: Results, registry: Registry) -> None:
    """Every reporter gets its turn, whichever fails."""
    failures = []
    for name, reporter in registry.parts("reporters").items():
        try:
            reporter.write(results)
        except Exception as error:
            failures.append(f"the {name} reporter failed: {type(error).__name__}: {error}")
    if failures:
        raise PamError(f"The tables in {results.folder} are complete, but {'; '.join(failures)}")
