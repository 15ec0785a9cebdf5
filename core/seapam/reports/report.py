"""`report`: the page as the tables and verdicts now stand, and its figures as files."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from seapam.progress import Progress, silent
from seapam.reports import prose, wording
from seapam.reports.paper_figures import write_figures
from seapam.reports.run_page import write_run_page
from seapam.reports.subject import Subject, subjects
from seapam.results import tables
from seapam.results.folder import Results
from seapam.storage import Location


@dataclass(frozen=True)
class Report:
    page: Path
    figures: list[Path]
    summaries: dict[str, str]  # by study: what was found, in a paragraph
    methods: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Heard:
    amount: str  # so many calls, or each label's share of the time
    presence: dict[str, str]  # by hour and by day


def report(results: Results | Location, *, progress: Progress = silent) -> Report:
    """Write `report.html` and the folder `figures` into a results folder."""
    results = results if isinstance(results, Results) else Results(results)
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
        notes,
    )


def heard(results: Results) -> dict[str, Heard]:
    """Each study's result in a few words."""
    return {each.name: Heard(prose.heard(each), _presence(each)) for each in subjects(results)}


def _presence(subject: Subject) -> dict[str, str]:
    """Where all the audio gets a label, that of any label says nothing."""
    found = {
        period: Counter(r["result"] for r in subject.results.overall_presence(subject.name, period))
        for period in (() if subject.ambient else ("hour", "day"))
    }
    return {period: wording.presence(counts) for period, counts in found.items() if counts}
