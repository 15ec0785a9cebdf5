"""A run's results in a few lines, for the terminal and for notebooks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest

from seapam.base.outcome import Line
from seapam.base.phrases import counted, duration, passed_over, some
from seapam.results import tables
from seapam.results.folder import Results, Totals
from seapam.results.study_results import StudyResults, study_results

_REMARKS_SHOWN = 3


def presence(results: Counter[str]) -> str:
    """A phrase that counts hours or days by their result, from the surest."""
    return ", ".join(f"{results[r]:,} {r.replace('_', ' ')}" for r in tables.RESULTS if results[r])


def not_analysed(totals: Totals) -> list[str]:
    """One phrase for each reason why audio was not listened to."""
    return [
        f"{duration(sum(files.values()))} in {counted(len(files), 'file')}:"
        f" {status.replace('_', ' ')}"
        for status, files in totals.skipped_s.items()
    ]


def drive_notes(
    unread: Mapping[str, int], notes: Iterable[str], remarks: Sequence[tuple[str, str]]
) -> Iterator[Line]:
    """What the user should know of a drive. `remarks` are on files that could be read in full."""
    yield from (("Passed over", phrase) for phrase in passed_over(unread))
    yield from (("Note", note) for note in notes)
    files = defaultdict(list)
    for file, remark in remarks:
        files[remark].append(file)
    for remark in list(files)[:_REMARKS_SHOWN]:
        yield "Note", f"{some(files[remark])}: {remark}"
    if len(files) > _REMARKS_SHOWN:
        yield "", "recordings.csv has more notes."


def listed(phrases: Sequence[str]) -> str:
    """The phrases as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(phrases[:-1]), *phrases[-1:])))


def findings_phrase(subject: StudyResults) -> str:
    """A phrase for what was found, after any review: so many calls, or each label's share."""
    totals = subject.results.totals(subject.name)
    if not subject.ambient:
        return counted(totals.calls.total(), "call" if subject.declared else "detection")
    times_s = {label: times for label, times in label_times(subject).items() if times[0]}
    parts = []
    for label, (held_s, audible_s) in sorted(times_s.items(), key=lambda item: -item[1][0]):
        part = f"{label} {share(held_s / audible_s)}"
        if audible_s < totals.effort_s - 0.01:
            part += f" (of the {duration(audible_s)} sampled fast enough)"
        parts.append(part)
    return listed(parts) or "no label"


def label_times(subject: StudyResults) -> dict[str, tuple[float, float]]:
    """For each label of windows: the seconds it applied, and those it could be heard."""
    return {
        label: (
            sum(site[label].held_s for site in subject.labelled),
            sum(site[label].audible_s for site in subject.labelled),
        )
        for label in subject.labels
    }


def share(fraction: float) -> str:
    """A fraction as a percentage that is never rounded to all or to nothing."""
    if 0 < fraction < 0.005 or 0.995 <= fraction < 1 - 1e-6:
        return "under 1%" if fraction < 0.5 else "over 99%"
    return f"{fraction:.0%}"


def run_lines(results: Results) -> Iterator[Line]:
    """The summary that `pam run` prints, as pairs of heading and text."""
    recordings = list(results.rows("recordings.csv"))
    sites = counted(len({row["site"] for row in recordings if row["duration_s"]}), "site")
    yield "Files", f"{len(recordings):,} from {sites}"
    for subject in study_results(results):
        study, totals = subject.name, results.totals(subject.name)
        analysed_s = totals.effort_s
        hours = "" if analysed_s >= 3600 else f" ({analysed_s / 3600:.2g} h)"
        found = f"{findings_phrase(subject)} in {duration(analysed_s)}{hours} analysed"
        yield study.capitalize(), found if analysed_s else "nothing could be analysed"
        yield from _presence_lines(subject)
        yield "  model", _model(subject)
        for phrase in not_analysed(totals):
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


def _model(subject: StudyResults) -> str:
    """A phrase that names the model and its threshold."""
    settings, model = subject.settings, subject.settings["model"]
    is_starter = "options" in settings and "model" not in settings["options"]
    name = "the starter" if is_starter else model["folder"]
    return f"{name} ({model['fingerprint'][:12]}), threshold {settings['threshold']:g}"


def _presence_lines(subject: StudyResults) -> Iterator[Line]:
    """Counts of hours and days. Tagging has none, as all its audio gets a label."""
    for period in () if subject.ambient else ("hour", "day"):
        rows = subject.results.overall_presence(subject.name, period)
        if counts := Counter(row["result"] for row in rows):
            yield f"  {period}s", presence(counts)
