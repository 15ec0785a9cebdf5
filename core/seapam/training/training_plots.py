"""Pictures of how training went, and of what the network was shown."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from seapam.media.plots import as_png, new_figure
from seapam.training.examples import Examples

if TYPE_CHECKING:
    from seapam.training.epochs import Epoch


def draw_curves(history: Sequence["Epoch"]) -> bytes:
    figure, [axes] = new_figure(1, 1, (7, 4))
    epochs = np.arange(1, len(history) + 1)
    axes.plot(epochs, [epoch.training_loss for epoch in history], ".-", label="training")
    axes.plot(epochs, [epoch.validation_loss for epoch in history], ".-", label="validation")
    for change in np.flatnonzero(np.diff([epoch.stage for epoch in history])):
        axes.axvline(change + 1.5, color="grey", linestyle=":", label="next stage")
    axes.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend()
    return as_png(figure)


def draw_examples(examples: Examples) -> bytes:
    """A random sheet of inputs. Marks of calls that lie off their sounds show at a glance."""
    rng = np.random.default_rng(0)
    figure, panels = new_figure(4, 4, (14, 10))
    spots = sorted((spot for spot, _ in examples.draw(rng, len(panels))), key=lambda s: s.label)
    cuts = [(f.astype(np.float32), marks) for f, marks in (examples.cut(rng, s) for s in spots)]
    top = np.quantile([frames for frames, _ in cuts], 0.999)
    for axes, spot, (frames, marks) in zip(panels, spots, cuts, strict=True):
        piece, length_s = examples.pieces[spot.piece], examples.span * examples.length_s
        extent = (0, length_s, 0, 1)
        if frames.ndim == 2:
            axes.imshow(frames.T, origin="lower", aspect="auto", extent=extent, vmin=0, vmax=top)
        else:  # each frame is an image
            strip = np.concatenate(list(frames), axis=1)
            axes.imshow((strip - strip.min()) / (np.ptp(strip) or 1), aspect="auto", extent=extent)
        for mark in marks:
            colour = "tab:red" if mark.label in examples.labels else "grey"
            axes.axvspan(mark.start_s, examples.span * mark.end_s, ymax=0.05, color=colour)
        name = piece.labelled.recording.name[-34:]
        title = f"{spot.label}{' (augmented)' if piece.copy else ''}\n{name}"
        axes.set(xlim=(0, length_s), yticks=[])
        axes.set_title(title, fontsize=9)
    figure.supxlabel("Seconds. Red: a marked call. Grey: unsure, unreviewed or another sound.")
    return as_png(figure)
