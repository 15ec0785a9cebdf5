"""What `train` and `experiment` give back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.base.frames import read_frame
from seapam.base.outcome import Line, Outcome
from seapam.base.phrases import counted, duration
from seapam.base.storage import read_rows
from seapam.evaluation.comparison import FOLDS, TABLE
from seapam.models.false_alarms import noise_s
from seapam.models.folder import Model
from seapam.results.tradeoffs import aligned
from seapam.training.diagnostics import UNMARKED_FILE
from seapam.training.model_choice import comparison_lines, tradeoff_lines

if TYPE_CHECKING:
    import pandas as pd

SPLIT_FILE = "split.csv"

_SUSPECT_SCORE = 0.5

_COLUMNS = {
    "tested_on": ("Tested on", ""),
    "trained_on": ("Trained on", ""),
    "map": ("mAP", ".3f"),
    "accuracy": ("Accuracy", ".3f"),
    "sensitivity": ("Sensitivity", ".1%"),
    "false_positive_rate": ("False positives", ".1%"),
    "f1": ("F1", ".3f"),
    "false_alarms_per_hour": ("False alarms/h", ".1f"),
    "window_accuracy": ("Window accuracy", ".3f"),
    "window_errors": ("Window errors", ",.0f"),
    "trainable_parameters": ("Parameters", ",.0f"),
    "times_real_time": ("x real time", ",.0f"),
}


@dataclass(frozen=True, repr=False)
class TrainedModel(Outcome, Model):
    """A new model, with its `folder`, `threshold` and `card`. It can be given as any `model`."""

    was_done: bool = False  # the same training had already made it, so nothing was trained

    @property
    def card(self) -> dict[str, Any]:
        """Its card, as the dictionary that `model.json` holds."""
        return self.model_card.as_json()

    def __fspath__(self) -> str:
        return str(self.folder)

    def split(self) -> "pd.DataFrame":
        """Which recordings it learned from, and which it was validated on."""
        return read_frame(self.folder / SPLIT_FILE)

    def unmarked(self) -> "pd.DataFrame":
        """Sounds without a label that it takes for calls. A call-type classifier has none."""
        return read_frame(self.folder / UNMARKED_FILE)

    def lines(self) -> Iterator[Line]:
        card = self.model_card
        if self.was_done:
            yield "Already done", "This same training made the model, which is left as it is."
        yield "Learned from", _amounts(card.learned_from)
        if folds := card.validation.get("folds"):
            others = "each scored by a model that was trained without it"
            yield "Validated on", f"the same, in {folds} parts, {others}"
        else:
            yield "Validated on", _amounts(card.validation)
        metrics, basis = ["f1", "precision", "recall"], f"at threshold {self.threshold:.2f}"
        if card.validation["basis"] == "clip":
            metrics, basis = ["map", "accuracy"], "on marked calls"
        shown = ", ".join(
            f"{k} {card.validation[k]:.2f}" for k in metrics if card.validation[k] is not None
        )
        yield "Validation", f"{shown} {basis}"
        yield "", "These are optimistic. Test on other recordings with pam evaluate."
        if card.thresholds:
            yield from tradeoff_lines(card.thresholds)
        yield from self._noise_lines()
        yield from (("Note", note) for note in card.notes if note not in self.doubts())
        unmarked = self.folder / UNMARKED_FILE
        rows = read_rows(unmarked) if unmarked.exists() else ()
        if suspects := sum(float(row["score"]) >= _SUSPECT_SCORE for row in rows):
            yield (
                "To check",
                f"{counted(suspects, 'unmarked sound')} like a call, in {unmarked}",
            )
        if (earlier := card.earlier_model) and not self.was_done:
            yield "Moved", f"the model that was there, to {self.folder / earlier}"
        yield "Model", str(self.folder)
        if comparison := card.comparison:
            old_place = comparison.get("old_model", "")
            if earlier and old_place == str(self.folder.absolute()):
                old_place = str(self.folder / earlier)
            yield from comparison_lines(comparison, self.study, old_place, str(self.folder))

    def _noise_lines(self) -> Iterator[Line]:
        """The false alarms that presence will allow for."""
        noise = self.model_card.noise
        seconds = noise_s(noise)
        if seconds and (method := self.model_card.noise_method):
            count = sum(score >= self.threshold for record in noise for score in record["scores"])
            alarms = f"{counted(count, 'false alarm')} in {duration(seconds)}"
            yield "Presence", f"will allow for {alarms}, from {method}"

    def problems(self) -> list[str]:
        return [f"{file}: {cause}" for file, cause in self.model_card.unreadable.items()]

    def doubts(self) -> list[str]:
        return list(self.model_card.doubts)


def _amounts(subset: Mapping[str, Any]) -> str:
    return f"{counted(subset['calls'], 'label')} in {counted(subset['recordings'], 'recording')}"


@dataclass(frozen=True, repr=False)
class Comparison(Outcome):
    """A study's recipes, trained and tested on one split."""

    folder: Path
    notes: list[str]
    failures: Mapping[str, str]  # by recipe, the cause
    unreadable: Mapping[str, str]  # by recording, the cause
    label_doubts: Sequence[str] = ()  # those of the notes that make the metrics doubtful

    def recipes(self) -> "pd.DataFrame":
        """Each recipe's metrics over its folds. One that failed has the cause in `error`."""
        return read_frame(self.folder / TABLE)

    def folds(self) -> "pd.DataFrame":
        """Each recipe's metrics in each fold."""
        return read_frame(self.folder / FOLDS)

    def split(self) -> "pd.DataFrame":
        """The subset that each recording is in, in each fold."""
        return read_frame(self.folder / SPLIT_FILE)

    def lines(self) -> Iterator[Line]:
        yield from aligned(self._cells())
        yield from (("Failed", f"{recipe}: {cause}") for recipe, cause in self.failures.items())
        yield from (("Note", note) for note in self.notes if note not in self.label_doubts)
        yield "Comparison", str(self.folder)

    def doubts(self) -> list[str]:
        return list(self.label_doubts)

    def problems(self) -> list[str]:
        return [f"{file}: {cause}" for file, cause in self.unreadable.items()]

    def _cells(self) -> list[list[str]]:
        """The chief metrics, under their headings."""
        table = self.recipes()
        columns = {key: shown for key, shown in _COLUMNS.items() if key in table}
        if noisy := [key for key in table.columns if key.startswith("map_") and "_db" in key]:
            columns = {key: columns[key] for key in ("tested_on", "trained_on", "map")}
            columns |= {key: (f"{key.split('_')[1]} dB", ".3f") for key in noisy}
        rows = [["Recipe", *(heading for heading, _ in columns.values())]]
        for row in table[table["error"] == ""].to_dict("records"):
            cells = (
                "-" if form and isnan(row[key]) else format(row[key], form)
                for key, (_, form) in columns.items()
            )
            rows.append([row["recipe"], *cells])
        return rows
