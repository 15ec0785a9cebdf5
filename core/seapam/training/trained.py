"""What `train` gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seapam.frames import read_frame
from seapam.models.folder import Model
from seapam.outcome import Line, Outcome
from seapam.phrases import counted
from seapam.storage import read_rows

if TYPE_CHECKING:
    import pandas as pd

UNMARKED_FILE, SPLIT_FILE = "unmarked.csv", "split.csv"

_SUSPECT_SCORE = 0.5


@dataclass(frozen=True, repr=False)
class TrainedModel(Outcome, Model):
    """A new model, with its `folder`, `threshold` and `card`. It can be given as any `model`."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def split(self) -> "pd.DataFrame":
        """Which recordings it learned from, and which it was validated on."""
        return read_frame(self.folder / SPLIT_FILE)

    def unmarked(self) -> "pd.DataFrame":
        """Sounds without a label that it takes for calls. A typing stage has no such table."""
        return read_frame(self.folder / UNMARKED_FILE)

    def lines(self) -> Iterator[Line]:
        card = self.card
        for heading, key in (("Learned from", "learned_from"), ("Validated on", "validation")):
            calls, files = card[key]["calls"], card[key]["recordings"]
            yield heading, f"{counted(calls, 'label')} in {counted(files, 'recording')}"
        figures = ("map", "accuracy") if self.finder else ("f1", "precision", "recall")
        shown = ", ".join(
            f"{k} {card['validation'][k]:.2f}" for k in figures if card["validation"][k] is not None
        )
        basis = "on marked calls" if self.finder else f"at threshold {self.threshold:.2f}"
        yield "Validation", f"{shown} {basis}"
        yield "", "These are optimistic. Test on other recordings with pam evaluate."
        yield from (("Note", note) for note in card["notes"] if note not in self.doubts())
        unmarked = self.folder / UNMARKED_FILE
        rows = () if self.finder else read_rows(unmarked)
        if suspects := sum(float(row["score"]) >= _SUSPECT_SCORE for row in rows):
            yield (
                "To check",
                f"{counted(suspects, 'unmarked sound')} like a call, in {unmarked}",
            )
        if earlier := card.get("earlier_model"):
            yield "Moved", f"the model that was there, to {self.folder / earlier}"
        yield "Model", str(self.folder)

    def problems(self) -> list[str]:
        return [f"{file}: {cause}" for file, cause in self.card["unreadable"].items()]

    def doubts(self) -> list[str]:
        return list(self.card["doubts"])
