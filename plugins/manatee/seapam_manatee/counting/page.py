"""`count.html`: the count, its plots, and calls from each cluster to check it by eye."""

from pathlib import Path

import numpy as np

from seapam import Results
from seapam.tools.pages import clips, write_page
from seapam.tools.recordings import with_audio
from seapam_manatee.counting import figures, record
from seapam_manatee.counting.estimate import Count
from seapam_manatee.counting.excerpts import STUDY, Call

_EXAMPLES = 4


def write_count_page(path: Path, results: Results, count: Count) -> None:
    examples: dict[int, list[Call]] = {}
    for number, rows in count.members().items():
        # From the lowest pitch to the highest, which shows up a cluster that mixes two voices.
        by_pitch = rows[np.argsort(count.grouping.values[rows, 0])]
        picks = np.linspace(0, len(rows) - 1, min(_EXAMPLES, len(rows))).round().astype(int)
        examples[number] = [count.measured[row] for row in by_pitch[picks]]
    rate_hz = results.settings["studies"][STUDY]["model"]["sample_rate"]
    drawn = {
        call: clips.draw_clip(audio, call.channel, call.start_s, call.end_s, rate_hz)
        for call, audio in with_audio(results, sorted(c for cs in examples.values() for c in cs))
        if audio is not None
    }
    write_page(
        path,
        Path(__file__).with_name("count.html"),
        count=record.as_record(count),
        method=count.method.summary,
        left_out=count.left_out_in_words,
        plots=figures.draw(count),
        examples=examples,
        clips=drawn,
    )
