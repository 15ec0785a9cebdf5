"""Simulated background to learn beside verdicts, which hold only seconds of it."""

from dataclasses import replace
from pathlib import Path

from seapam.calls import UNSURE
from seapam.labels.labelled import Labelled
from seapam.labels.reading import read_labels
from seapam.study import Study
from seapam.training.simulate import simulate

_MINUTES = 8
_ECHO_S = 0.5


def rehearsal(study: Study, folder: Path) -> tuple[list[Labelled], list[str]]:
    """The recordings, whose calls are masked, and a note for the card.

    Without them, a model forgets the sounds that it used to ignore.
    """
    if study.soundscape:  # its verdicts are on whole windows, often minutes of them
        return [], []
    if not (folder / "labels.csv").exists():  # training resumes only on the very same files
        simulate(study.name, folder, minutes=_MINUTES)
    masked = [
        replace(
            each,
            marks=tuple(replace(m, end_s=m.end_s + _ECHO_S, label=UNSURE) for m in each.marks),
        )
        for each in read_labels(study, folder / "audio").recordings
    ]
    return masked, [f"It also learned from {_MINUTES} minutes of simulated background."]
