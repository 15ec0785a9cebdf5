"""What `evaluate` gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.evaluation import recorder_table
from seapam.evaluation.sections import HEADLINE
from seapam.evaluation.tally import COUNTS
from seapam.frames import read_frame
from seapam.outcome import Line, Outcome
from seapam.reports import wording
from seapam.results.tables import ANY

if TYPE_CHECKING:
    import pandas as pd

METRICS_FILE, PAGE_FILE, ERRORS_FILE = "metrics.json", "evaluation.html", "errors.csv"

_UNITS = ("call", "window", "file")
_FIGURES = {
    "precision": ("Precision", "{:.3f}", ""),
    "recall": ("Recall", "{:.3f}", ""),
    "f1": ("F1", "{:.3f}", ""),
    "false_alarms_per_hour": ("False alarms", "{:,.2f}", " an hour"),
}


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
        """For each unit: all labels together, as `any`, and then each of several."""
        return _table(
            {"unit": unit, "label": label, **_figures(figures)}
            for unit in _UNITS
            for label, figures in self._by_label(unit).items()
        )

    def groups(self) -> "pd.DataFrame":
        """The same for each group of recordings, with all labels together."""
        return _table(
            {"unit": unit, "group": group, **_figures(figures)}
            for unit in _UNITS
            for group, figures in self[f"by_{unit}"]["per_group"].items()
        )

    def curve(self) -> "pd.DataFrame":
        """Precision and recall at each threshold, in the unit of the headline figures."""
        import pandas as pd

        return pd.DataFrame(self[f"by_{self['basis']}"]["curve"], dtype=float)

    def errors(self) -> "pd.DataFrame":
        """Each miss and false alarm, and each labelled call that was left out."""
        return read_frame(self.folder / ERRORS_FILE)

    def recorders(self) -> "pd.DataFrame":
        """Each recorder's sensitivity and false-positive rate, by file and by hour."""
        return read_frame(self.folder / recorder_table.FILE)

    def lines(self) -> Iterator[Line]:
        metrics = self.metrics
        basis, amounts = metrics["basis"], metrics["coverage"]
        chief = metrics[f"by_{basis}"]
        yield from (("Note", note) for note in metrics["label_notes"])
        recordings = wording.counted(amounts["recordings"], "recording")
        yield "Tested on", f"{wording.duration(amounts['reviewed_and_analysed_s'])} in {recordings}"
        yield (
            f"By {basis}",
            f"{chief['true_positives']:,} found, {chief['false_negatives']:,} missed and"
            f" {chief['false_positives']:,} false, at a threshold of {metrics['threshold']:g}",
        )
        for name, (heading, form, unit) in _FIGURES.items():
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


def _figures(summary: dict[str, Any]) -> dict[str, float | None]:
    row: dict[str, float | None] = {}
    for name in HEADLINE:
        low, high = summary["intervals"][name] or (None, None)
        row |= {name: summary[name], f"{name}_low": low, f"{name}_high": high}
    return row | {name: summary[name] for name in (*COUNTS, "hours", "recordings")}


def _table(rows: Iterator[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(list(rows))
    return table.astype({name: float for name in table if table[name].isna().all()})
