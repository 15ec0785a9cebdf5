"""`count.html`: an overview of the counts, and the clusters and calls of the highest."""

from collections import Counter
from pathlib import Path

import numpy as np

from seapam import Results
from seapam.tools.pages import clips, drawing, sounds, write_page
from seapam.tools.results import with_audio
from seapam_manatee.counting import figures, summary
from seapam_manatee.counting.calls import STUDY, Call
from seapam_manatee.counting.cautions import CAUTIONS
from seapam_manatee.counting.outcome import Count, PeriodCount

_EXAMPLES = 4
_MOST_COUNTS, _MOST_INDIVIDUALS = 12, 40  # shown in full, which keeps the page quick and small


def write_count_page(path: Path, results: Results, count: Count) -> None:
    """Write the page."""
    shown = _shown_in_full(count)
    examples = {number: calls for each in shown for number, calls in _examples(each).items()}
    settings = results.settings["studies"][STUDY]
    rate_hz, drawn = settings["model"]["sample_rate"], {}
    for call, audio in with_audio(results, sorted(c for cs in examples.values() for c in cs)):
        if audio is not None:
            clip = clips.draw_clip(audio, call.channel, call.start_s, call.end_s, rate_hz)
            span_s, band_hz = (clip.start_s, clip.end_s), settings["band_hz"]
            sound = sounds.make_sound(audio, call.channel, *span_s, band_hz, compact=True)
            drawn[call] = clip, drawing.data_url(sound.wav, "wav", "audio"), sound.note
    write_page(
        path,
        Path(__file__).with_name("count.html"),
        record=count.record,
        summary=summary,
        method=count.method.summary,
        left_out=count.left_out_in_words,
        overview=figures.draw_overview(count),
        shown=[(each.as_record(count.method), figures.draw(each, count.method)) for each in shown],
        cautions=CAUTIONS,
        examples=examples,
        clips=drawn,
    )


def _shown_in_full(count: Count) -> list[PeriodCount]:
    """Each site's highest count, then each site's second, and so on while there is room."""
    seen: Counter[str] = Counter()
    turns = []
    for each in count.ranked:
        if each.animals:
            seen[each.where.site] += 1
            turns.append((seen[each.where.site], each))
    chosen = [each for _, each in sorted(turns, key=lambda turn: turn[0])[:_MOST_COUNTS]]
    fit = np.cumsum([each.animals or 0 for each in chosen]) <= _MOST_INDIVIDUALS
    return sorted(chosen[: fit.sum()], key=lambda each: each.where)


def _examples(count: PeriodCount) -> dict[int, list[Call]]:
    """A few calls of each individual, from its lowest pitch to its highest.

    That shows up a cluster that mixes two voices.
    """
    examples = {}
    for number, rows in count.members().items():
        by_pitch = rows[np.argsort(count.grouping.values[rows, 0])]
        picks = np.linspace(0, len(rows) - 1, min(_EXAMPLES, len(rows))).round().astype(int)
        examples[number] = [count.measured[row] for row in by_pitch[picks]]
    return examples
