"""`report.html`: what was heard, for how long anyone listened, and what the calls look like."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seapam.audio.reader import Reader
from seapam.plugins.registry import Registry, load_plugins
from seapam.reports.clips import Clip, Moment, draw_clips
from seapam.reports.pages import write_page
from seapam.reports.presence_strips import presence_strips
from seapam.reports.wording import not_analysed
from seapam.results import tables
from seapam.results.folder import Results
from seapam.results.tables import Row

_PICTURES = 24
_TABLE_ROWS = 200


def write_run_page(results: Results) -> None:
    registry = load_plugins()
    write_page(
        results.folder / tables.REPORT_FILE,
        "run.html",
        run=results.settings,
        files=sum(1 for _ in results.rows(tables.RECORDINGS_FILE)),
        problems=results.problems(),
        noted=[
            r
            for r in results.rows(tables.RECORDINGS_FILE)
            if r["status"] == tables.OK and r["message"]
        ],
        studies=[_section(results, study, registry) for study in results.studies],
        table_rows=_TABLE_ROWS,
    )


def _section(results: Results, study: str, registry: Registry) -> dict[str, Any]:
    readers, declared = registry.readers, registry.parts("studies").get(study)
    totals, settings = results.totals(study), results.settings["studies"][study]
    scores = np.array([float(row["score"]) for row in results.rows(study, tables.DETECTIONS_FILE)])
    # An even spread of ranks shows the doubtful detections too, not only the best.
    ranks = np.linspace(0, len(scores) - 1, min(_PICTURES, len(scores))).round().astype(int)
    chosen = set(np.argsort(-scores, kind="stable")[ranks].tolist())
    rows = [r for i, r in enumerate(results.rows(study, tables.DETECTIONS_FILE)) if i in chosen]
    pictures = _pictures(results, study, rows, settings["model"]["sample_rate"], readers)
    busiest = sorted(totals.analysed_s, key=lambda file: -totals.calls[file])[:_TABLE_ROWS]
    return {
        "name": study,
        "settings": settings,
        "calls": totals.calls.total(),
        "detections": len(scores),
        "analysed_s": totals.effort_s,
        "files_with_calls": len(totals.calls),
        "not_analysed": not_analysed(totals),
        "presence": presence_strips(results, study),
        "exhibits": list(declared.exhibits(results)) if declared and declared.exhibits else [],
        "pictures": sorted(pictures, key=lambda picture: -float(picture[0]["score"])),
        "files": [(file, totals.analysed_s[file], totals.calls[file]) for file in busiest],
    }


def _pictures(
    results: Results, study: str, rows: Sequence[Row], rate_hz: int, readers: Sequence[Reader]
) -> list[tuple[Row, Clip, list[tuple[float, float]]]]:
    moments = [
        Moment(
            results.path_of(r["file"]), float(r["start_s"]), float(r["end_s"]), int(r["channel"])
        )
        for r in rows
    ]
    clips = draw_clips(moments, rate_hz, readers)
    drawn = zip(rows, clips, results.contours_of(study, rows), strict=True)
    return [(row, clip, contour) for row, clip, contour in drawn if clip]
