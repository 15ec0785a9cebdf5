"""A chart as plain shapes. A page gets it as SVG at once; Matplotlib makes the files for papers."""

import base64
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from seapam.base.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK = "#33424e"
_PRINTED_IN, _PRINTED_DPI = 180 / 25.4, 300  # two columns of a journal
_SPECTROGRAM_SHADES = np.array(
    [[8, 16, 38], [24, 62, 110], [28, 140, 150], [160, 214, 130], [255, 250, 205]]
)


def new_figure(rows: int, columns: int, size_in: tuple[float, float]) -> tuple["Figure", Any]:
    """A figure that needs no screen, and its axes as a flat array."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size_in, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def as_png(figure: "Figure") -> bytes:
    """A Matplotlib figure as the content of a PNG file."""
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        text.set_parse_math(False)  # users' labels and file names may hold dollar signs
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()


def data_url(content: bytes, kind: str = "png", medium: str = "image") -> str:
    """The content as a URL that a self-contained page can embed."""
    return f"data:{medium}/{kind};base64,{base64.b64encode(content).decode()}"


Anchor = Literal["start", "middle", "end"]


class Box(NamedTuple):
    """A rectangle. Like all positions in a drawing, it is measured from the top left."""

    x: float
    y: float
    width: float
    height: float

    @property
    def corners(self) -> Floats:
        """The closed outline: (5, 2)."""
        unit_square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        return unit_square * (self.width, self.height) + (self.x, self.y)


class Shape(NamedTuple):
    """Lines or filled polygons of one colour."""

    parts: list[Floats]  # each (points, 2)
    colour: str
    stroke: float = 0  # the width of a line; without one, the parts are filled


class Text(NamedTuple):
    """A line of text in a drawing."""

    x: float
    y: float  # of the baseline
    words: str
    anchor: Anchor = "start"
    is_bold: bool = False


class Picture(NamedTuple):
    """A bitmap that is scaled to fill a box."""

    box: Box
    pixels: Ints  # (rows, columns, 3) bytes

    @property
    def url(self) -> str:
        """A data URL of the bitmap, enlarged, as not every viewer can keep the edges sharp."""
        from PIL import Image

        repeats = max(1, int(2 * self.box.width / self.pixels.shape[1]))
        content = io.BytesIO()
        Image.fromarray(np.repeat(self.pixels, repeats, axis=1)).save(content, "PNG")
        return data_url(content.getvalue())


@dataclass
class Drawing:
    """A chart as a list of shapes, texts and bitmaps, which can be written as SVG, PDF or PNG."""

    width: float
    height: float = 0
    items: list[Shape | Text | Picture] = field(default_factory=list)  # from the back

    TEXT_SIZE = 12

    def add(self, *items: Shape | Text | Picture) -> None:
        self.items += items

    def fill(self, boxes: Iterable[Box], colour: str) -> None:
        self.add(Shape([box.corners for box in boxes if box.width and box.height], colour))

    def svg(self) -> str:
        """The drawing as an `<svg>` element for a page, with its text escaped."""
        return (
            f'<svg class="chart" viewBox="0 0 {self.width} {self.height}" role="img"'
            f' font-size="{self.TEXT_SIZE}" fill="{INK}" stroke-linecap="round">'
            f"{''.join(map(_svg_element, self.items))}</svg>"
        )

    def svg_file(self) -> bytes:
        """The drawing as the content of an SVG file."""
        opening = '<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif"'
        opening += ' style="background: white"'
        return self.svg().replace("<svg", opening, 1).encode("utf-8", "backslashreplace")

    def printed(self) -> dict[str, bytes]:
        """The contents of a PDF and of a PNG, by suffix."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure
        from matplotlib.patches import PathPatch
        from matplotlib.path import Path

        figure = Figure(figsize=(_PRINTED_IN, _PRINTED_IN * self.height / self.width))
        axes, points = figure.add_axes((0, 0, 1, 1)), 72 * _PRINTED_IN / self.width
        for order, item in enumerate(self.items):
            if isinstance(item, Text):
                axes.text(
                    item.x,
                    item.y,
                    item.words,
                    ha={"start": "left", "middle": "center", "end": "right"}[item.anchor],
                    weight="bold" if item.is_bold else "normal",
                    size=0.92 * self.TEXT_SIZE * points,  # its font is wider than a browser's
                    color=INK,
                    parse_math=False,
                    zorder=order,
                )
            elif isinstance(item, Picture):
                x, y, width, height = item.box
                extent = (x, x + width, y + height, y)
                axes.imshow(item.pixels, extent=extent, interpolation="none", zorder=order)
            elif item.parts:
                path = Path.make_compound_path(*map(Path, item.parts))
                style = {"fill": not item.stroke, "lw": item.stroke * points, "capstyle": "round"}
                axes.add_artist(PathPatch(path, color=item.colour, zorder=order, **style))
        axes.set(xlim=(0, self.width), ylim=(self.height, 0))
        axes.axis("off")
        files = {".pdf": io.BytesIO(), ".png": io.BytesIO()}
        with rc_context({"pdf.fonttype": 42}):  # journals refuse Type 3 fonts
            figure.savefig(files[".pdf"], format="pdf", metadata={"CreationDate": None})
        figure.savefig(files[".png"], format="png", dpi=_PRINTED_DPI)
        return {suffix: content.getvalue() for suffix, content in files.items()}


def rgb(colours: Iterable[str]) -> Ints:
    """(colours, 3) bytes from `#rrggbb`."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def shaded(values: Floats, shades: Ints = _SPECTROGRAM_SHADES) -> Ints:
    """Values from 0 to 1 as (..., 3) bytes, running through evenly spaced (shades, 3)."""
    positions = np.linspace(0, 255, len(shades))
    palette = np.column_stack([np.interp(np.arange(256), positions, c) for c in shades.T])
    return palette.astype(np.uint8).take((np.clip(values, 0, 1) * 255).astype(np.uint8), axis=0)


def _svg_element(item: Shape | Text | Picture) -> str:
    if isinstance(item, Text):
        weight = ' font-weight="bold"' if item.is_bold else ""
        place = f'x="{item.x:.1f}" y="{item.y:.1f}" text-anchor="{item.anchor}"'
        return f"<text {place}{weight}>{escape(item.words)}</text>"
    if isinstance(item, Picture):
        place = 'x="{:g}" y="{:g}" width="{:g}" height="{:g}"'.format(*item.box)
        return f'<image {place} preserveAspectRatio="none" href="{item.url}"/>'
    path = "".join(
        "M" + " ".join(f"{value:.5g}" for value in part.ravel().tolist()) for part in item.parts
    )
    line = f'fill="none" stroke="{item.colour}" stroke-width="{item.stroke}"'
    paint = line if item.stroke else f'fill="{item.colour}"'
    return f'<path d="{path}" {paint}/>' if path else ""
