"""`report.html`: what was heard, for how long anyone listened, and how loud the sea was."""

from collections.abc import Sequence

from seapam.reports import prose
from seapam.reports.pages import write_page
from seapam.reports.paper_figures import withdraw_stale_figures
from seapam.reports.privacy import path_hider
from seapam.reports.sections import TABLE_ROWS, Section
from seapam.reports.subject import subjects
from seapam.reports.wording import counted, passed_over
from seapam.results import tables
from seapam.results.folder import Results
from seapam.results.tables import Row


def write_run_page(results: Results) -> list[Section]:
    """The whole page. Returns its sections, from which the figures for papers can be drawn."""
    recordings = list(results.rows(tables.RECORDINGS_FILE))
    sections = [Section(subject, recordings) for subject in subjects(results)]
    sites = sorted({row["site"] for row in recordings})
    write_page(
        results.folder / tables.REPORT_FILE,
        "run.html",
        run=results.settings,
        sections=sections,
        files=sum(not row.get("copy_of") for row in recordings),
        where=" and ".join(sites) if len(sites) <= 2 else counted(len(sites), "site"),
        dates=prose.dates([line for section in sections for line in section.timelines]),
        problems=[row for row in recordings if row["status"] != tables.OK],
        notes=results.notes(),
        doubts=results.doubts(),
        remarks=_remarks(recordings),
        passed_over=passed_over(results.settings["passed_over"]),
        table_rows=TABLE_ROWS,
        prose=prose,
        private=path_hider(results),
    )
    withdraw_stale_figures(results)
    return sections


def _remarks(recordings: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each note on recordings that were read in full, with those recordings."""
    files: dict[str, list[str]] = {}
    for row in recordings:
        if row["status"] == tables.OK and row["message"]:
            files.setdefault(row["message"], []).append(row["file"])
    return list(files.items())
