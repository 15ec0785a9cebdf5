"""Write the label table for `pam experiment humpback` from a corpus's two tables.

The corpus has `recordings.csv` and `events.csv`.
plugins/humpback/docs/paper.md explains the rules.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from seapam.base.intervals import covered
from seapam.tools.tables import storage

WINDOW_S = 6
SLACK_S = 0.01  # the events' times are rounded

Row = tuple[float | str, float | str, str]


def reviewed(events: list[dict[str, str]], duration_s: float) -> Iterator[Row]:
    """Only the listed stretches are known, and a call may lie anywhere in its stretch.

    So a stretch is kept only if the window that holds most of it is certain to hold a call.
    """
    rows = [(float(e["start_s"]), min(float(e["end_s"]), duration_s), e["label"]) for e in events]
    calls = [(start_s, end_s) for start_s, end_s, label in rows if label == "humpback"]
    for start_s, end_s, label in rows:
        first_s = (start_s + end_s) / 2 // WINDOW_S * WINDOW_S
        last_s = first_s + WINDOW_S
        parts = [(max(a, first_s), min(b, last_s)) for a, b in calls if a < last_s and b > first_s]
        certain = set(parts) & set(calls) or covered(parts) > WINDOW_S - SLACK_S
        if label == "noise" or (label == "humpback" and certain):
            yield start_s, end_s, "reviewed"
            yield start_s, end_s, label


def whole(label: str, duration_s: float) -> Iterator[Row]:
    """As in the paper, each whole window of a recording has the recording's label."""
    is_call, windows = "humpback" in label, int(duration_s // WINDOW_S)
    # Under a vessel, the calls are faint and have long gaps.
    if not windows or label == "humpback+vessel":
        yield "", "", "humpback" if is_call else "noise"
        return
    yield 0, min(windows * WINDOW_S, duration_s), "reviewed"
    for index in range(windows if is_call else 0):
        yield index * WINDOW_S, (index + 1) * WINDOW_S, "humpback"


def table(corpus: Path) -> Iterator[tuple[object, ...]]:
    events = list(storage.read_rows(corpus / "events.csv"))
    for recording in storage.read_rows(corpus / "recordings.csv"):
        path, label, note = recording["path"], recording["label"], recording["note"]
        if recording["use"] != "train" or "humpback may be present" in note or label == "manatee":
            continue
        in_file, duration_s = [e for e in events if e["path"] == path], float(recording["seconds"])
        for row in reviewed(in_file, duration_s) if in_file else whole(label, duration_s):
            yield path.removeprefix("audio/"), *row, recording["group"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    columns = ("file", "start_s", "end_s", "label", "group")
    storage.write_table(options.output, columns, table(options.corpus))
