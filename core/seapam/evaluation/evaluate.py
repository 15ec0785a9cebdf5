"""`evaluate`: from labelled recordings to a model's figures, its errors and a page."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from seapam.calls import OTHER, UNSURE
from seapam.errors import PamError, UsageError
from seapam.evaluation import recorder_table
from seapam.evaluation.by_recorder import recorder_counts
from seapam.evaluation.evaluation import ERRORS_FILE, METRICS_FILE, PAGE_FILE, Evaluation
from seapam.evaluation.evaluation_page import write_evaluation_page
from seapam.evaluation.hearing import Heard, hear
from seapam.evaluation.metrics import measure
from seapam.evaluation.mistakes import find_mistakes, write_mistakes
from seapam.labels.labelled import LabelOptions
from seapam.labels.reading import read_labels
from seapam.models.detector import Detector
from seapam.models.folder import Model, load_model
from seapam.outputs import claim, replacing_files
from seapam.phrases import some
from seapam.plugins.registry import load_plugins
from seapam.progress import Progress, silent
from seapam.results.tables import UNREADABLE
from seapam.storage import Location, as_path, write_json

_FILES = (PAGE_FILE, ERRORS_FILE, recorder_table.FILE, METRICS_FILE)


def evaluate(
    study: str,
    inputs: Location | Iterable[Location],
    output: Location,
    *,
    labels: Location | Iterable[Location] | None = None,
    model: Location | None = None,
    threshold: float | None = None,
    options: LabelOptions = LabelOptions(),
    progress: Progress = silent,
) -> Evaluation:
    """Score a model against labels, and write the figures, the errors and a page into `output`.

    `labels` defaults to the tables beside the audio, `model` to the study's starter and
    `threshold` to the model's.
    """
    registry = load_plugins()
    chosen = registry.study(study)
    loaded = load_model(model, chosen, registry)
    detector = loaded.detector(threshold).for_scoring()
    readers = registry.readers
    if chosen.soundscape:
        chosen = replace(chosen, labels=loaded.labels)
    labelled = read_labels(chosen, inputs, labels, options, progress)
    if unknown := [name for name in labelled.classes if name not in chosen.labels]:
        raise UsageError(
            f"The model has no class {some(unknown)}. Say what each means to it, as in --map"
            f' "{unknown[0]}=other", with one of: {", ".join(loaded.labels)}, other, unsure.'
        )

    folder = as_path(output)
    with claim(folder, METRICS_FILE, _FILES):
        heard = hear(detector, chosen, labelled.recordings, readers, progress)
        metrics = measure(heard, detector, chosen)
        if not metrics["coverage"]["recordings"]:
            reasons = " ".join(metrics["warnings"])
            raise PamError(f"None of the reviewed audio could be analysed. {reasons}")
        seen = _seen_in_training(heard, loaded)
        doubts = [_overlap_warning(seen)] if seen else []
        doubts += [*labelled.doubts, *_own_detections_warning(heard, detector)]
        metrics |= {
            "doubts": doubts,
            "warnings": [*doubts, *metrics["warnings"]],
            "training_overlap": seen,
            "damaged_recordings": {**labelled.unreadable, **_damaged(heard)},
            "label_notes": [note for note in labelled.notes if note not in doubts],
            "model": {
                "folder": str(loaded.folder.absolute()),
                "recipe": loaded.recipe.name,
                "fingerprint": loaded.fingerprint,
                "threshold": loaded.threshold,
            },
            "software": registry.software(),
        }
        mistakes = find_mistakes(heard, detector)
        with replacing_files(folder, _FILES) as drafts:
            write_mistakes(drafts / ERRORS_FILE, mistakes)
            recorder_table.write(drafts, recorder_counts(heard, detector.threshold, chosen))
            write_json(drafts / METRICS_FILE, metrics)
            write_evaluation_page(drafts / PAGE_FILE, metrics, mistakes, chosen, detector, readers)
    return Evaluation(folder, metrics)


def _seen_in_training(heard: Sequence[Heard], model: Model) -> list[str]:
    known = model.training_recordings
    return sorted({h.labelled.recording.name for h in heard if h.labelled.fingerprint in known})


def _overlap_warning(seen: Sequence[str]) -> str:
    return (
        f"The model was trained on {len(seen):,} of these recordings, so the figures overstate"
        f" how it does on new ones: {some(seen, 10)}."
    )


def _own_detections_warning(heard: Sequence[Heard], detector: Detector) -> list[str]:
    """No person draws the model's edges to the millisecond, so these labels came from its output.

    This finds exports that no longer look like pam's. It cannot for windows, whose edges are fixed.
    """
    if detector.recipe.network.joins:
        return []
    calls = copied = 0
    for each in heard:
        detected = {(round(d.start_s, 3), round(d.end_s, 3)) for d in each.detections}
        marks = [m for m in each.labelled.marks if m.label not in (OTHER, UNSURE) and not m.loose]
        calls += len(marks)
        copied += sum((round(m.start_s, 3), round(m.end_s, 3)) in detected for m in marks)
    if copied < max(2, calls / 2):
        return []
    return [
        f"{copied:,} of the {calls:,} labelled calls have exactly the times of this model's"
        " detections, so the labels were made from its output. The figures overstate how it does,"
        " unless a person checked every one and searched the recordings for missed calls."
    ]


def _damaged(heard: Sequence[Heard]) -> dict[str, str]:
    """The recordings that could be read only in part, each with the cause."""
    damaged = {}
    for each in heard:
        recording = each.labelled.recording
        failures = (row.message for row in each.skipped if row.status == UNREADABLE)
        if cause := recording.problem or next(failures, ""):
            damaged[recording.name] = cause
    return damaged
