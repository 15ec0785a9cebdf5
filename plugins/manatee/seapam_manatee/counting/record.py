"""A count as tables and as JSON."""

from pathlib import Path
from typing import Any

import numpy as np

from seapam import Floats
from seapam.tools.tables import storage
from seapam_manatee.counting.estimate import CAVEAT, Count
from seapam_manatee.counting.files import (
    FORMAT_VERSION,
    INDIVIDUALS_FILE,
    UNASSIGNED_FILE,
    calls_stamp,
)


def write_tables(folder: Path, count: Count) -> None:
    """Unassigned calls have a table of their own, so that no script takes a blank for an animal."""
    calls = zip(count.measured, count.assigned.tolist(), count.grouping.values, strict=True)
    storage.write_table(
        folder / INDIVIDUALS_FILE,
        ("file", "channel", "start_s", "individual", "end_s", *count.method.descriptors),
        (
            (call.file, call.channel, call.start_s, individual, call.end_s, *_rounded(values))
            for call, individual, values in calls
            if individual
        ),
    )
    storage.write_table(
        folder / UNASSIGNED_FILE,
        ("file", "channel", "start_s", "end_s", "reason"),
        ((*call.place, reason) for call, reason in count.left_out),
    )


def as_record(count: Count) -> dict[str, Any]:
    """The content of `count.json`."""
    calls = [*count.measured, *(call for call, _ in count.left_out)]
    return {
        "format_version": FORMAT_VERSION,
        "sources": calls_stamp(call.place for call in calls),
        "method": count.method.name,
        "seed": count.seed,
        "animals": count.animals,
        "range": count.range,
        "caveat": CAVEAT,
        "warnings": count.warnings,
        "calls": count.calls_used + len(count.left_out),
        "calls_used": count.calls_used,
        "calls_left_out": dict(count.reasons),
        "individuals": [
            {
                "individual": number,
                "calls": len(rows),
                **_medians(count, count.grouping.values[rows]),
            }
            for number, rows in count.members().items()
        ],
        "details": count.grouping.details,
    }


def _medians(count: Count, values: Floats) -> dict[str, float]:
    return dict(zip(count.method.descriptors, _rounded(np.median(values, axis=0)), strict=True))


def _rounded(values: Floats) -> list[float]:
    return [float(f"{value:.5g}") for value in values]
