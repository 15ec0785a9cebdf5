"""The report's charts as files for papers, in a folder that never outlives its tables."""

from collections.abc import Sequence
from pathlib import Path

from seapam.file_names import FileNames, slug
from seapam.outputs import contents, set_aside
from seapam.progress import Progress, Step
from seapam.reports.derived import derived_folder
from seapam.reports.sections import Section
from seapam.results.folder import Results
from seapam.sheets.names import fold
from seapam.storage import digest, read_record, write_bytes, write_table, write_text

FOLDER = "figures"
_RECORD = "settings.json"


def write_figures(
    results: Results, sections: Sequence[Section], notes: list[str], progress: Progress
) -> list[Path]:
    """Each chart as PDF, PNG and CSV, each study's own pictures, and the methods."""
    charts = [(section, chart) for section in sections for chart in section.charts]
    names = FileNames()

    def stem_of(section: Section, title: str) -> str:
        return names.new(f"{section.subject.name}-{slug(fold(title))}")

    with derived_folder(results, FOLDER, {"tables": _source(results)}, notes) as draft:
        for done, (section, chart) in enumerate(charts, start=1):
            stem = stem_of(section, chart.timeline.name)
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
    """They are set aside, not deleted: a manuscript may use them, and their tables are gone."""
    record = read_record(results.folder / FOLDER / _RECORD)
    if record and record.get("tables") != _source(results):
        ours = {*record.get("sha256", ()), _RECORD}
        names = [path.name for path in contents(results.folder / FOLDER) if path.name in ours]
        set_aside(results.folder, [f"{FOLDER}/{name}" for name in names])


def _source(results: Results) -> str:
    """Changes with any table, and with any verdict."""
    verdicts = [own["verdicts"] for own in results.settings["studies"].values()]
    return digest([sorted(results.settings["sha256"].items()), verdicts])
