"""Writing a study's detections, and their contours if it traces them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from seapam.calls import Detection
from seapam.results import tables
from seapam.storage import table_writer
from seapam.study import Study

AddDetection = Callable[[str, int, Detection, str, float | None], None]
"""Takes the file, the channel, the call, its start time and that time's uncertainty."""


def table_names(study: Study) -> list[str]:
    """The study's tables, as paths within a results folder."""
    absent = tables.CONTOURS_FILE if study.contour_measures is None else None
    return [f"{study.name}/{name}" for name in tables.STUDY_FILES if name != absent]


@contextmanager
def detection_writer(drafts: Mapping[str, Path], study: Study) -> Iterator[AddDetection]:
    path, measures = drafts[f"{study.name}/{tables.DETECTIONS_FILE}"], study.contour_measures
    if measures is None:
        with table_writer(path, tables.DETECTION_COLUMNS) as add_row:
            yield lambda *facts: add_row(_row(*facts))
        return
    columns, numbers = (*tables.DETECTION_COLUMNS, *tables.TRACED_COLUMNS, *measures), count(1)
    contours_path = drafts[f"{study.name}/{tables.CONTOURS_FILE}"]
    with (
        table_writer(path, columns) as add_row,
        table_writer(contours_path, tables.CONTOUR_COLUMNS) as points,
    ):

        def add(file: str, channel: int, call: Detection, start: str, doubt: float | None) -> None:
            number, hz = next(numbers), call.contour
            row = (*_row(file, channel, call, start, doubt), number)
            row += (round(call.end_s - call.start_s, 3),)
            row += (hz[0], hz[-1], *(of(hz) for of in measures.values())) if hz else ()
            add_row(row + ("",) * (len(columns) - len(row)))
            times_s = np.linspace(call.start_s, call.end_s, len(hz)).round(4).tolist()
            points.series((number, file, channel), times_s, hz)

        yield add


def _row(
    file: str, channel: int, call: Detection, start: str, uncertainty_s: float | None
) -> tuple[object, ...]:
    return file, channel, *call[:-1], start, uncertainty_s
