"""The plots and tables by which a user checks a training."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from seapam.base.storage import write_table
from seapam.media.drawing import as_png, new_figure
from seapam.training.examples import Examples
from seapam.training.job import TrainingJob
from seapam.training.learning import TrainingResult

if TYPE_CHECKING:
    from seapam.training.epochs import Epoch

CURVES_FILE, EXAMPLES_FILE, UNMARKED_FILE = "training.png", "examples.png", "unmarked.csv"


def draw_curves(history: Sequence["Epoch"]) -> bytes:
    """A PNG of the training and validation loss by epoch."""
    figure, [axes] = new_figure(1, 1, (7, 4))
    epochs = np.arange(1, len(history) + 1)
    axes.plot(epochs, [epoch.training_loss for epoch in history], ".-", label="training")
    if history[0].validation_loss is not None:
        losses = np.array([epoch.validation_loss for epoch in history])
        axes.plot(epochs, losses, ".-", label="validation")
    for change in np.flatnonzero(np.diff([epoch.stage for epoch in history])):
        axes.axvline(change + 1.5, color="grey", linestyle=":", label="next stage")
    axes.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend()
    return as_png(figure)


def draw_examples(examples: Examples) -> bytes:
    """A PNG of random training examples, in which misplaced labels show at a glance."""
    rng = np.random.default_rng(0)
    figure, panels = new_figure(4, 4, (14, 10))
    points = sorted((point for point, _ in examples.draw(rng, len(panels))), key=lambda s: s.label)
    cuts = [(f.astype(np.float32), marks) for f, marks in (examples.cut(rng, s) for s in points)]
    top = np.quantile([frames for frames, _ in cuts], 0.999)
    for axes, point, (frames, marks) in zip(panels, points, cuts, strict=True):
        chunk, length_s = examples.chunks[point.chunk], examples.span * examples.length_s
        extent = (0, length_s, 0, 1)
        if frames.ndim == 2:
            axes.imshow(frames.T, origin="lower", aspect="auto", extent=extent, vmin=0, vmax=top)
        else:  # each frame is an image
            strip = np.concatenate(list(frames), axis=1)
            axes.imshow((strip - strip.min()) / (np.ptp(strip) or 1), aspect="auto", extent=extent)
        for mark in marks:
            colour = "tab:red" if mark.label in examples.labels else "grey"
            axes.axvspan(mark.start_s, examples.span * mark.end_s, ymax=0.05, color=colour)
        name = chunk.labelled.recording.name[-34:]
        title = f"{point.label}{' (augmented)' if chunk.copy else ''}\n{name}"
        axes.set(xlim=(0, length_s), yticks=[])
        axes.set_title(title, fontsize=9)
    figure.supxlabel("Seconds. Red: a marked call. Grey: unsure, unreviewed or another sound.")
    return as_png(figure)


def write_unmarked(folder: Path, job: TrainingJob, result: TrainingResult) -> None:
    """List the unlabelled sounds that the network takes for calls, highest score first."""
    rows = []
    user_paths = {each.recording.path for each in (*job.training_set, *job.validation_set)}
    for examples in result.examples:
        for index, start_s, end_s, score in examples.mined.unmarked:
            chunk = examples.chunks[index]
            times_s = round(chunk.start_s + start_s, 3), round(chunk.start_s + end_s, 3)
            source = chunk.labelled.recording.name, chunk.labelled.channel
            if chunk.labelled.recording.path in user_paths:  # not in the replay set
                rows.append((*source, *times_s, round(score, 3)))
    columns = ("file", "channel", "start_s", "end_s", "score")
    write_table(folder / UNMARKED_FILE, columns, sorted(rows, key=lambda row: -row[-1]))
