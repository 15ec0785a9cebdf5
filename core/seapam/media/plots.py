"""Plots as PNG. Matplotlib is slow to import, so that waits until one is drawn."""

import base64
import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(rows: int, columns: int, size_in: tuple[float, float]) -> tuple["Figure", Any]:
    """A figure that needs no screen, and its axes as a flat array."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size_in, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def as_png(figure: "Figure") -> bytes:
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        text.set_parse_math(False)  # users' labels and file names may hold dollar signs
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()


def data_url(content: bytes, kind: str = "png", medium: str = "image") -> str:
    return f"data:{medium}/{kind};base64,{base64.b64encode(content).decode()}"
