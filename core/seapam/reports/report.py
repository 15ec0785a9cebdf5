"""`report`: the page as the tables and verdicts now stand, and its figures as files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seapam.outcome import Line, Outcome
from seapam.progress import Progress, silent
from seapam.reports.paper_figures import write_figures
from seapam.reports.run_page import write_run_page
from seapam.results import tables
from seapam.results.folder import Results
from seapam.results.refreshing import refresh
from seapam.storage import Location


@dataclass(frozen=True, repr=False)
class Report(Outcome):
    """What `report` wrote, and the words to go with it in a paper."""

    page: Path
    figures: list[Path]
    summaries: dict[str, str]  # by study: what was found, in a paragraph
    methods: dict[str, str]
    notes: list[str]
    cautions: list[str]  # what makes its numbers doubtful

    def lines(self) -> Iterator[Line]:
        yield from ((study.capitalize(), text) for study, text in self.summaries.items())
        yield from (("Note", note) for note in self.notes)
        yield "Figures", str(self.figures[0].parent)
        yield "Report", str(self.page)

    def doubts(self) -> list[str]:
        return self.cautions


def report(results: Results | Location, *, progress: Progress = silent) -> Report:
    """Write `report.html` and the folder `figures` into a results folder."""
    results = results if isinstance(results, Results) else Results(results)
    for study in results.studies:  # a review that was killed leaves presence.csv behind
        refresh(results.folder, study)
    sections = write_run_page(results)
    notes = [
        f"Some {section.subject.name} examples are left out, as their recordings are missing or"
        " have changed. Put them back, and make the report again."
        for section in sections
        if section.examples[1]
    ]
    return Report(
        results.folder / tables.REPORT_FILE,
        write_figures(results, sections, notes, progress),
        {section.subject.name: section.summary() for section in sections},
        {section.subject.name: section.methods() for section in sections},
        [*notes, *results.verdict_notes()],
        results.doubts(),
    )
