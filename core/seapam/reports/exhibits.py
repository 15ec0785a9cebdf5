"""What a study adds to the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seapam.media.plots import data_url


@dataclass(frozen=True)
class Exhibit:
    """A heading and a paragraph, then any table and any picture. All text is shown as it is."""

    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()  # the first row is the header
    picture: Path | None = None  # a PNG or SVG file

    @property
    def picture_url(self) -> str:
        if not self.picture:
            return ""
        return data_url(
            self.picture.read_bytes(), "svg+xml" if self.picture.suffix == ".svg" else "png"
        )
