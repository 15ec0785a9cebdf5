"""Times as people type them."""

import re
from collections.abc import Iterable

from seapam.sheets.grids import Grid

_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:\.\d*)?)")
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*s?")
_GROUPED = re.compile(r"([1-9]\d{0,2})([,.'\s])(\d{3})(?!\2)([,.]\d+)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")


def seconds(text: str) -> float | None:
    """Reads 83.5, 83,5, 1:23.5 and 0:01:23.5."""
    text = text.replace(",", ".")
    if number := _NUMBER.fullmatch(text):
        return float(number[1])
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    return None


class TimeReader:
    """Reads one table's times, and raises ValueError where one may be read in two ways."""

    def __init__(self, grid: Grid, cells: Iterable[str]) -> None:
        self._delimiter = grid.delimiter
        # A spreadsheet takes 1:23 for hours and minutes, and 1:23.5 for minutes and seconds.
        clocks = (cell for cell in cells if ":" in cell)
        self._may_be_hours = grid.page.is_typed and all(map(_WHOLE_MINUTES.fullmatch, clocks))
        self._examples: dict[str, str] = {}  # by decimal mark

    def __call__(self, text: str) -> float:
        if grouped := _GROUPED.fullmatch(text):  # with both marks, which is which is plain
            text = grouped.expand(r"\1\3\4")
        value = seconds(text)
        if value is None:
            raise ValueError(
                f'"{text}" is not a time. Give seconds from the start of the recording, such as'
                " 83.5 or 1:23.5."
            )
        if self._may_be_hours and ":" in text and value:
            raise ValueError(
                f'The workbook holds "{text}" as hours and minutes, where minutes and seconds may'
                " have been meant. Give the times in seconds."
            )
        if "," in text:
            self._examples[","] = text
            if self._delimiter == "," and _THOUSANDS.fullmatch(text):
                raise ValueError(
                    f'The comma in "{text}" may mark decimals or thousands. Use decimal points'
                    " and no thousands separators."
                )
        elif "." in text:
            self._examples["."] = text
        if len(self._examples) > 1:
            raise ValueError(
                f'The times mix "{self._examples[","]}" and "{self._examples["."]}". Use one'
                " decimal mark and no thousands separators."
            )
        return value
