"""`python split_dclde.py DATA`: label tables for the DCLDE files to learn from and to leave out."""

import sys
from pathlib import Path

import pandas as pd

LEFT_OUT = ("NOPP6_EST_20090328_001500.flac", "GSC_2000-05-19_00-30-00.flac")

data = Path(sys.argv[1])
files = pd.read_csv(data / "recordings.csv").query("path.str.startswith('audio/dclde/')")
# A file without upcalls keeps one empty row, which says that it was examined.
marks = files[["path"]].merge(pd.read_csv(data / "events.csv"), how="left", on="path")
table = marks[["start_s", "end_s"]].assign(
    file=marks.path.str.removeprefix("audio/dclde/"),
    label=marks.label.replace("right_whale_upcall", "upcall"),
)
left_out = table.file.isin(LEFT_OUT)
table[~left_out].to_csv("learn.csv", index=False)
table[left_out].to_csv("left-out.csv", index=False)
