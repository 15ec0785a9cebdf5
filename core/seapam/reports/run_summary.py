"""A run's results in a few lines, for the terminal and for notebooks."""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from seapam.outcome import Line
from seapam.reports import prose, wording
from seapam.reports.drive_summary import drive_notes
from seapam.reports.subject import Subject, subjects
from seapam.results.folder import Results


def run_lines(results: Results) -> Iterator[Line]:
    recordings = list(results.rows("recordings.csv"))
    sites = wording.counted(len({row["site"] for row in recordings}), "site")
    yield "Files", f"{len(recordings):,} from {sites}"
    for subject in subjects(results):
        study, totals = subject.name, results.totals(subject.name)
        analysed_s = totals.effort_s
        hours = "" if analysed_s >= 3600 else f" ({analysed_s / 3600:.2g} h)"
        found = f"{prose.heard(subject)} in {wording.duration(analysed_s)}{hours} analysed"
        yield study.capitalize(), found if analysed_s else "nothing could be analysed"
        yield from _presence(subject)
        for phrase in wording.not_analysed(totals):
            yield "Not analysed", phrase
        settings = results.settings["studies"][study]
        for heading, text in settings.get("measured", {}).items():
            yield from zip_longest([heading], text.splitlines(), fillvalue="")
        if caveat := settings["model"].get("caveat"):
            yield "Note", caveat
    remarks = [
        (r["file"], r["message"]) for r in recordings if r["status"] == "ok" and r["message"]
    ]
    yield from drive_notes(results.settings["passed_over"], results.settings["notes"], remarks)
    if earlier := results.settings["earlier_results"]:
        yield (
            "Moved",
            f"the previous results to {results.folder / earlier['folder']}, as {earlier['reason']}",
        )
    yield "Results", str(results.folder)
    yield "Report", str(results.folder / "report.html")


def _presence(subject: Subject) -> Iterator[Line]:
    """Where all the audio gets a label, that of any label says nothing."""
    for period in () if subject.ambient else ("hour", "day"):
        rows = subject.results.overall_presence(subject.name, period)
        if counts := Counter(row["result"] for row in rows):
            yield f"  {period}s", wording.presence(counts)
