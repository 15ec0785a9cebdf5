"""`evaluate`: from labelled recordings to a model's metrics, its errors and a page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.annotations.labelled import LabelOptions
from seapam.annotations.reading import read_labels
from seapam.base.errors import PamError, UsageError
from seapam.base.frames import read_frame
from seapam.base.outcome import Line, Outcome
from seapam.base.outputs import claim, replacing_files
from seapam.base.phrases import counted, duration, some
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, as_path, write_json
from seapam.evaluation.bootstrap import HEADLINE
from seapam.evaluation.by_recorder import RECORDER_FILE, recorder_counts, write_recorder_counts
from seapam.evaluation.metrics import measure
from seapam.evaluation.page import find_mistakes, write_evaluation_page, write_mistakes
from seapam.evaluation.predictions import Predictions, predict_recordings
from seapam.evaluation.tallies import COUNTS
from seapam.models.detector import Detector
from seapam.models.folder import Model, load_model
from seapam.plugins.registry import load_plugins
from seapam.results.tables import ANY, UNREADABLE
from seapam.spec.calls import OTHER, UNSURE

if TYPE_CHECKING:
    import pandas as pd

METRICS_FILE, PAGE_FILE, ERRORS_FILE = "metrics.json", "evaluation.html", "errors.csv"

_UNITS = ("call", "window", "file")
_SUMMARY_FORMATS = {
    "precision": ("Precision", "{:.3f}", ""),
    "recall": ("Recall", "{:.3f}", ""),
    "f1": ("F1", "{:.3f}", ""),
    "false_alarms_per_hour": ("False alarms", "{:,.2f}", " an hour"),
}

_FILES = (PAGE_FILE, ERRORS_FILE, RECORDER_FILE, METRICS_FILE)


@dataclass(frozen=True, repr=False)
class Evaluation(Outcome):
    """A model's scores. `evaluation["f1"]` is short for `evaluation.metrics["f1"]`.

    In the tables, `unit` says what is counted: calls, windows or files. `_low` and `_high` are the
    ends of a 95% interval. What is not defined is NaN.
    """

    folder: Path
    metrics: dict[str, Any]  # the content of metrics.json

    def __getitem__(self, name: str) -> Any:
        return self.metrics[name]

    def scores(self) -> "pd.DataFrame":
        """A table of metrics for each unit: all labels together, as `any`, and each of several."""
        return _as_frame(
            {"unit": unit, "label": label, **_metric_columns(summary)}
            for unit in _UNITS
            for label, summary in self._by_label(unit).items()
        )

    def groups(self) -> "pd.DataFrame":
        """A table of metrics for each unit and group of recordings, with all labels together."""
        return _as_frame(
            {"unit": unit, "group": group, **_metric_columns(summary)}
            for unit in _UNITS
            for group, summary in self[f"by_{unit}"]["per_group"].items()
        )

    def curve(self) -> "pd.DataFrame":
        """Precision and recall at each threshold, in the unit of the headline metrics."""
        import pandas as pd

        return pd.DataFrame(self[f"by_{self['basis']}"]["curve"], dtype=float)

    def errors(self) -> "pd.DataFrame":
        """Each miss and false alarm, and each labelled call that was left out."""
        return read_frame(self.folder / ERRORS_FILE)

    def recorders(self) -> "pd.DataFrame":
        """Each recorder's sensitivity and false-positive rate, by file and by hour."""
        return read_frame(self.folder / RECORDER_FILE)

    def lines(self) -> Iterator[Line]:
        metrics = self.metrics
        basis, coverage = metrics["basis"], metrics["coverage"]
        headline = metrics[f"by_{basis}"]
        yield from (("Note", note) for note in metrics["label_notes"])
        recordings = counted(coverage["recordings"], "recording")
        yield "Tested on", f"{duration(coverage['reviewed_and_analysed_s'])} in {recordings}"
        yield (
            f"By {basis}",
            f"{headline['true_positives']:,} found, {headline['false_negatives']:,} missed and"
            f" {headline['false_positives']:,} false, at a threshold of {metrics['threshold']:g}",
        )
        for name, (heading, form, unit) in _SUMMARY_FORMATS.items():
            if metrics[name] is None:
                yield heading, "not defined for these labels and detections"
            else:
                value, low, high = map(form.format, (metrics[name], *metrics["intervals"][name]))
                yield heading, f"{value}{unit} (95% interval {low} to {high})"
        yield from (("Warning", text) for text in metrics["warnings"] if text not in self.doubts())
        yield "Figures", str(self.folder / METRICS_FILE)
        yield "Page", str(self.folder / PAGE_FILE)

    def problems(self) -> list[str]:
        return [f"{file}: {cause}" for file, cause in self["damaged_recordings"].items()]

    def doubts(self) -> list[str]:
        return list(self.metrics.get("doubts", ()))

    def _by_label(self, unit: str) -> dict[str, Any]:
        section = self[f"by_{unit}"]
        return {ANY: section, **(section["per_class"] if len(section["per_class"]) > 1 else {})}


def _metric_columns(summary: dict[str, Any]) -> dict[str, float | None]:
    """A table's row: each headline metric with the ends of its interval, and the counts."""
    row: dict[str, float | None] = {}
    for name in HEADLINE:
        low, high = summary["intervals"][name] or (None, None)
        row |= {name: summary[name], f"{name}_low": low, f"{name}_high": high}
    return row | {name: summary[name] for name in (*COUNTS, "hours", "recordings")}


def _as_frame(rows: Iterator[dict[str, Any]]) -> "pd.DataFrame":
    """The rows as a data frame, in which a column that is all None becomes NaN."""
    import pandas as pd

    table = pd.DataFrame(list(rows))
    return table.astype({name: float for name in table if table[name].isna().all()})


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
    """Score a model against labels, and write the metrics, the errors and a page into `output`.

    `labels` defaults to the tables beside the audio, `model` to the study's starter and
    `threshold` to the model's.
    """
    registry = load_plugins().with_models(model)
    chosen = registry.study(study)
    loaded = load_model(model, chosen, registry)
    detector = loaded.detector(threshold).for_scoring()
    readers = registry.readers
    chosen = replace(chosen, labels=chosen.task.classes(chosen.labels, loaded.labels))
    labelled = read_labels(chosen, inputs, labels, options, progress)
    if unknown := [name for name in labelled.classes if name not in chosen.labels]:
        raise UsageError(
            f"The model has no class {some(unknown)}. Say what each means to it, as in --map"
            f' "{unknown[0]}=other", with one of: {", ".join(loaded.labels)}, other, unsure.'
        )

    folder = as_path(output)
    with claim(folder, METRICS_FILE, _FILES):
        predictions = predict_recordings(detector, chosen, labelled.recordings, readers, progress)
        metrics = measure(predictions, detector, chosen)
        if not metrics["coverage"]["recordings"]:
            reasons = " ".join(metrics["warnings"])
            raise PamError(f"None of the reviewed audio could be analysed. {reasons}")
        seen = _seen_in_training(predictions, loaded)
        doubts = [_overlap_warning(seen)] if seen else []
        doubts += [*labelled.doubts, *_copied_detections_warning(predictions, detector)]
        metrics |= {
            "doubts": doubts,
            "warnings": [*doubts, *metrics["warnings"]],
            "training_overlap": seen,
            "damaged_recordings": {**labelled.unreadable, **_damaged(predictions)},
            "label_notes": [note for note in labelled.notes if note not in doubts],
            "model": {
                "folder": str(loaded.folder.absolute()),
                "recipe": loaded.recipe.name,
                "fingerprint": loaded.fingerprint,
                "threshold": loaded.threshold,
            },
            "software": registry.software(),
        }
        mistakes = find_mistakes(predictions, detector)
        with replacing_files(folder, _FILES) as drafts:
            write_mistakes(drafts / ERRORS_FILE, mistakes)
            write_recorder_counts(drafts, recorder_counts(predictions, detector.threshold, chosen))
            write_json(drafts / METRICS_FILE, metrics)
            write_evaluation_page(drafts / PAGE_FILE, metrics, mistakes, chosen, detector, readers)
    return Evaluation(folder, metrics)


def _seen_in_training(predictions: Sequence[Predictions], model: Model) -> list[str]:
    """The names of the test recordings that the model was trained on."""
    known = model.training_recordings
    return sorted(
        {
            channel.labelled.recording.name
            for channel in predictions
            if channel.labelled.fingerprint in known
        }
    )


def _overlap_warning(seen: Sequence[str]) -> str:
    return (
        f"The model was trained on {len(seen):,} of these recordings, so the figures overstate"
        f" how it does on new ones: {some(seen, 10)}."
    )


def _copied_detections_warning(predictions: Sequence[Predictions], detector: Detector) -> list[str]:
    """A warning if the labels were made from this model's own detections, or else nothing.

    No person draws the model's edges to the millisecond, so labels that share them are copies.

    This finds exports that no longer look like pam's. It cannot for windows, whose edges are fixed.
    """
    if detector.recipe.network.joins:
        return []
    calls = copied = 0
    for each in predictions:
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


def _damaged(predictions: Sequence[Predictions]) -> dict[str, str]:
    """The recordings that could be read only in part, each with the cause."""
    damaged = {}
    for each in predictions:
        recording = each.labelled.recording
        failures = (row.message for row in each.skipped if row.status == UNREADABLE)
        if cause := recording.problem or next(failures, ""):
            damaged[recording.name] = cause
    return damaged
