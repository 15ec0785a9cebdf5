"""`report`: the page `report.html`, and its figures as files for papers."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from seapam.base.outcome import Line, Outcome
from seapam.base.outputs import contents, set_aside
from seapam.base.paths import FileNames, fold, slug
from seapam.base.phrases import counted, passed_over
from seapam.base.progress import Progress, Step, silent
from seapam.base.storage import Location, digest, read_record, write_bytes, write_table, write_text
from seapam.media.pages import write_page
from seapam.reports import prose
from seapam.reports.sections import TABLE_ROWS, Section
from seapam.results import tables
from seapam.results.derived import RECORD, derived_folder
from seapam.results.folder import Results
from seapam.results.refreshing import refresh
from seapam.results.study_results import study_results
from seapam.results.tables import Row

_PATH_SETTINGS = ("deployments", "exclude", "calibration")

FOLDER = "figures"


def path_hider(results: Results) -> Callable[[object], str]:
    """A function that strips private parent folders, such as the home folder, from any text."""
    settings = results.settings
    paths = [given["path"] for given in settings["inputs"]]
    paths += [str(results.folder.absolute()), os.path.expanduser("~/_")]  # noqa: PTH111 - no raise
    for study_settings in settings["studies"].values():
        paths += [
            study_settings["model"]["folder"],
            *(str(study_settings.get(name)) for name in _PATH_SETTINGS),
        ]
    paths.append(str(Path.cwd() / "_"))
    # The run may have been made on another system.
    parents = (kind(path).parent for path in paths for kind in (PurePosixPath, PureWindowsPath))
    folders = {parent.parts for parent in parents if parent.is_absolute() and parent.name}
    patterns = (
        r"[\\/]+".join(re.escape(part.strip("\\/")) for part in (*parts, ""))
        for parts in sorted(folders, key=len, reverse=True)
    )
    pattern = re.compile(rf"(?<![\w.])(?:{'|'.join(patterns)}|(?!))")
    return lambda text: pattern.sub("", str(text))


def write_figures(
    results: Results, sections: Sequence[Section], notes: list[str], progress: Progress
) -> list[Path]:
    """Write each chart as PDF, PNG and CSV, the plugins' pictures, and the methods."""
    charts = [(section, chart) for section in sections for chart in section.charts]
    names = FileNames()

    def stem_of(section: Section, title: str) -> str:
        return names.new(f"{section.study.name}-{slug(fold(title))}")

    with derived_folder(results, FOLDER, {"tables": _tables_digest(results)}, notes) as draft:
        for done, (section, chart) in enumerate(charts, start=1):
            stem = stem_of(section, chart.series.name)
            for suffix, content in chart.draw().printed().items():
                write_bytes(draft / f"{stem}{suffix}", content)
            header, *rows = chart.table()
            write_table(draft / f"{stem}.csv", list(map(str, header)), rows)
            progress(Step("Drawing figures", done, len(charts)))
        for section in sections:
            for exhibit, _ in section.exhibits:
                if exhibit.picture:
                    stem = stem_of(section, exhibit.title)
                    write_bytes(
                        draft / f"{stem}{exhibit.picture.suffix}", exhibit.picture.read_bytes()
                    )
        write_text(draft / "methods.txt", "\n\n".join(each.methods() for each in sections) + "\n")
        return [results.folder / FOLDER / path.name for path in contents(draft)]


def withdraw_stale_figures(results: Results) -> None:
    """Archive the figures if their tables have changed. A manuscript may still use them."""
    record = read_record(results.folder / FOLDER / RECORD)
    if record and record.get("tables") != _tables_digest(results):
        ours = {*record.get("sha256", ()), RECORD}
        names = [path.name for path in contents(results.folder / FOLDER) if path.name in ours]
        set_aside(results.folder, [f"{FOLDER}/{name}" for name in names])


def _tables_digest(results: Results) -> str:
    """A hash that changes with any table, and with any verdict."""
    verdicts = [
        study_settings["verdicts"] for study_settings in results.settings["studies"].values()
    ]
    return digest([sorted(results.settings["sha256"].items()), verdicts])


def write_run_page(results: Results) -> list[Section]:
    """Write `report.html`, and return its sections, from which figures can be drawn."""
    recordings = list(results.rows(tables.RECORDINGS_FILE))
    sections = [Section(study, recordings) for study in study_results(results)]
    sites = sorted({row["site"] for row in recordings})
    write_page(
        results.folder / tables.REPORT_FILE,
        Path(__file__).with_name("run.html"),
        run=results.settings,
        sections=sections,
        files=sum(not row.get("copy_of") for row in recordings),
        where=" and ".join(sites) if len(sites) <= 2 else counted(len(sites), "site"),
        dates=prose.dates([series for section in sections for series in section.site_series]),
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
        f"Some {section.study.name} examples are left out, as their recordings are missing or"
        " have changed. Put them back, and make the report again."
        for section in sections
        if section.examples[1]
    ]
    return Report(
        results.folder / tables.REPORT_FILE,
        write_figures(results, sections, notes, progress),
        {section.study.name: section.summary() for section in sections},
        {section.study.name: section.methods() for section in sections},
        [*notes, *results.verdict_notes()],
        results.doubts(),
    )
