"""`export`: a results folder, with its verdicts applied, for other programs and for NOAA."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seapam.base.errors import UsageError
from seapam.base.outcome import Line, Outcome
from seapam.base.phrases import counted
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, as_path
from seapam.exports import EXPORT_FORMATS
from seapam.exports.clips import write_clips
from seapam.exports.delivery import Delivery, delivering
from seapam.exports.pars import write_pars
from seapam.exports.selections import write_audacity, write_raven
from seapam.results import verdicts
from seapam.results.folder import Results
from seapam.results.study_results import StudyResults, study_results

_DETAILS_FILE = "pars-details.csv"


@dataclass(frozen=True, repr=False)
class Export(Outcome):
    """What `export` wrote."""

    folder: Path
    files: list[Path]
    notes: list[str]
    unread: list[str]  # recordings from which no clip could be cut
    cautions: list[str]  # what makes the results' numbers doubtful

    def lines(self) -> Iterator[Line]:
        yield "Exported", f"{counted(len(self.files), 'file')} in {self.folder}"
        yield from (("Note", note) for note in self.notes)

    def problems(self) -> list[str]:
        return self.unread

    def doubts(self) -> list[str]:
        return self.cautions


def export(
    results: Results | Location,
    format: str,
    output: Location,
    *,
    details: Location | None = None,
    progress: Progress = silent,
) -> Export:
    """Write `raven` tables, `audacity` labels, `pars` tables or `clips` into the folder `output`.

    `details` is the table of what PARS must know and only a person can say. It defaults to
    `pars-details.csv` in the output; if it does not exist, it is written as a template.
    """
    kind, folder = format.strip().lower(), as_path(output)
    results = results if isinstance(results, Results) else Results(results)
    _check_arguments(results, kind, folder, details)
    studies = study_results(results)
    with delivering(folder, kind, results.folder) as delivery:
        if kind == "pars":
            write_pars(studies, as_path(details or folder / _DETAILS_FILE), delivery)
        else:
            for study in studies:
                _write_study(kind, study, delivery, progress)
    if not delivery.names:
        delivery.notes.append("There are no detections to export.")
    files = [folder / name for name in delivery.names]
    notes = [*delivery.notes, *results.verdict_notes()]
    return Export(folder, files, notes, delivery.problems, results.doubts())


def _write_study(kind: str, study: StudyResults, delivery: Delivery, progress: Progress) -> None:
    """Write one study's detections, in a format that keeps the studies apart."""
    if kind == "raven":
        write_raven(study, delivery)
    elif kind == "audacity":
        write_audacity(study, delivery)
    elif kind == "clips":
        write_clips(study, delivery, progress)
    else:
        raise NotImplementedError(f"The format {kind} is in EXPORT_FORMATS, but has no writer.")
    if rejected := study.reviewed[verdicts.REJECTED]:
        delivery.notes.append(f"Rejected {study.name} detections left out: {rejected:,}.")


def _check_arguments(results: Results, kind: str, folder: Path, details: Location | None) -> None:
    """Refuse an unknown format, or an output that a later run would take for input."""
    if kind not in EXPORT_FORMATS:
        known = ", ".join(EXPORT_FORMATS)
        raise UsageError(f"There is no format {kind!r}. Choose one of: {known}.")
    if details and kind != "pars":
        raise UsageError("--details is only for --format pars.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"The output {folder} is a file. Give a folder.")
    is_in_results = folder.resolve().is_relative_to(results.folder.resolve())
    if kind == "pars" or is_in_results:
        return
    for given in results.settings["inputs"]:
        if folder.resolve().is_relative_to(Path(given["path"]).resolve()):
            raise UsageError(
                f"{folder} is inside the input {given['path']}, and pam keeps its exports apart"
                " from your recordings and labels. Give an output folder outside it."
            )
