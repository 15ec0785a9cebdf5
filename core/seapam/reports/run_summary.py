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
    sites = wording.counted(len({row["site"] for row in recordings if row["duration_s"]}), "site")
    yield "Files", f"{len(recordings):,} from {sites}"
    for subject in subjects(results):
        study, totals = subject.name, results.totals(subject.name)
        analysed_s = totals.effort_s
        hours = "" if analysed_s >= 3600 else f" ({analysed_s / 3600:.2g} h)"
        found = f"{prose.heard(subject)} in {wording.duration(analysed_s)}{hours} analysed"
        yield study.capitalize(), found if analysed_s else "nothing could be analysed"
        yield from _presence(subject)
        yield "  model", _model(subject)
        for phrase in wording.not_analysed(totals):
            yield "Not analysed", phrase
        for heading, text in subject.settings["measured"].items():
            yield from zip_longest([heading], text.splitlines(), fillvalue="")
        if caveat := subject.settings["model"]["caveat"]:
            yield "Note", caveat
    remarks = [
        (r["file"], r["message"]) for r in recordings if r["status"] == "ok" and r["message"]
    ]
    run = results.settings
    yield from drive_notes(run["passed_over"], results.notes(), remarks)
    kept = [*run["kept"], "To clear one, give --forget and its name."] if run["kept"] else []
    for heading, texts in (("Kept", kept), ("Changed", run["changed"])):
        yield from zip_longest([heading] if texts else [], texts, fillvalue="")
    if earlier := run["earlier_results"]:
        for whose, reason in earlier["reasons"].items():
            what = f"the previous {whose} results" if whose else "the previous results"
            yield "Moved", f"{what} to {results.folder / earlier['folder']}, as {reason}"
    yield "Results", str(results.folder)
    yield "Report", str(results.folder / "report.html")


def _model(subject: Subject) -> str:
    own, model = subject.settings, subject.settings["model"]
    is_starter = "options" in own and "model" not in own["options"]
    name = "the starter" if is_starter else model["folder"]
    return f"{name} ({model['fingerprint'][:12]}), threshold {own['threshold']:g}"


def _presence(subject: Subject) -> Iterator[Line]:
    """Where all the audio gets a label, that of any label says nothing."""
    for period in () if subject.ambient else ("hour", "day"):
        rows = subject.results.overall_presence(subject.name, period)
        if counts := Counter(row["result"] for row in rows):
            yield f"  {period}s", wording.presence(counts)
