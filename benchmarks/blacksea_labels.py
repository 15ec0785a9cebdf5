"""Write the label table for `pam experiment blacksea`, vessel against ambient, from a corpus.

Vessel clips are `vessel`, and clips of weather, fish and shrimp are `ambient`. Only the whole
windows of each clip's first half minute are used, so that no long clip stands for its class.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from seapam.tools.tables import storage
from seapam_blacksea.starter_training.corpus import QUIET_KINDS

WINDOW_S, LONGEST_S = 5, 30


def table(corpus: Path) -> Iterator[tuple[object, ...]]:
    for recording in storage.read_rows(corpus / "recordings.csv"):
        is_vessel = "vessel" in recording["label"]
        if recording["use"] == "train" and (is_vessel or recording["label"] in QUIET_KINDS):
            end_s = min(float(recording["seconds"]) // WINDOW_S * WINDOW_S, LONGEST_S)
            for label in ("reviewed", "vessel" if is_vessel else "ambient"):
                yield recording["path"].removeprefix("audio/"), 0, end_s, label, recording["group"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    columns = ("file", "start_s", "end_s", "label", "group")
    storage.write_table(options.output, columns, table(options.corpus))
