"""`pam manatee count`, and the Python call behind it."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np

from seapam import Floats, Location, Progress, Results, silent
from seapam.tools.pages import clips, write_page
from seapam.tools.results import derived_folder, with_audio
from seapam.tools.tables import storage
from seapam_manatee.counting import figures
from seapam_manatee.counting.calls import (
    FORMAT_VERSION,
    INDIVIDUALS_FILE,
    PAGE_FILE,
    RECORD_FILE,
    STUDY,
    UNASSIGNED_FILE,
    Call,
    calls_stamp,
)
from seapam_manatee.counting.estimate import CAVEAT, Count, estimate

_EXAMPLES = 4


def write_tables(folder: Path, count: Count) -> None:
    """Write the tables of assigned and unassigned calls.

    They are separate, so that no script takes a blank for an animal.
    """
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


def write_count_page(path: Path, results: Results, count: Count) -> None:
    """Write `count.html`, with the plots and a few calls of each individual."""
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
        count=as_record(count),
        method=count.method.summary,
        left_out=count.left_out_in_words,
        plots=figures.draw(count),
        examples=examples,
        clips=drawn,
    )


def count(
    results: Results | Location,
    *,
    method: str = "default",
    seed: int = 0,
    progress: Progress = silent,
) -> Count:
    """Group a run's manatee calls by voice, and write the count into its `manatee` folder."""
    if not isinstance(results, Results):
        results = Results(results)
    counted = estimate(results, method, seed, progress)
    with derived_folder(results, STUDY, as_record(counted), counted.notes, RECORD_FILE) as drafts:
        write_tables(drafts, counted)
        write_count_page(drafts / PAGE_FILE, results, counted)
    return counted


def count_command(
    results: Annotated[Path, "A results folder from `pam run manatee`."],
    *,
    method: Annotated[str, "default, or paper for the paper's k-means."] = "default",
    seed: Annotated[int, "Seeds the sampling and the clustering."] = 0,
    progress: Progress = silent,
) -> Count:
    """Estimate how many animals made the calls, by grouping them by voice.

    Example:
      pam manatee count pam-results
    """
    return count(results, method=method, seed=seed, progress=progress)
