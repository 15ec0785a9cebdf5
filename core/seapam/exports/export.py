"""`export`: a results folder, as its verdicts now stand, for other programs and for NOAA."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seapam.base.errors import UsageError
from seapam.base.outcome import Line, Outcome
from seapam.base.phrases import counted
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, as_path
from seapam.exports.clips import write_clips
from seapam.exports.delivery import delivering
from seapam.exports.pars import write_pars
from seapam.exports.selections import write_audacity, write_raven
from seapam.results import verdicts
from seapam.results.folder import Results
from seapam.results.study_results import study_results

FORMATS = ("raven", "audacity", "pars", "clips")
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
    _check(results, kind, folder, details)
    studies = study_results(results)
    with delivering(folder, kind, results.folder) as delivery:
        if kind == "pars":
            write_pars(studies, as_path(details or folder / _DETAILS_FILE), delivery)
        for study in studies if kind != "pars" else ():
            if kind == "clips":
                write_clips(study, delivery, progress)
            else:
                (write_raven if kind == "raven" else write_audacity)(study, delivery)
            if rejected := study.reviewed[verdicts.REJECTED]:
                delivery.notes.append(f"Rejected {study.name} detections left out: {rejected:,}.")
    if not delivery.names:
        delivery.notes.append("There are no detections to export.")
    files = [folder / name for name in delivery.names]
    notes = [*delivery.notes, *results.verdict_notes()]
    return Export(folder, files, notes, delivery.problems, results.doubts())


def _check(results: Results, kind: str, folder: Path, details: Location | None) -> None:
    if kind not in FORMATS:
        raise UsageError(f"There is no format {kind!r}. Choose one of: {', '.join(FORMATS)}.")
    if details and kind != "pars":
        raise UsageError("--details is only for --format pars.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"The output {folder} is a file. Give a folder.")
    is_in_results = folder.resolve().is_relative_to(results.folder.resolve())
    for given in results.settings["inputs"] if kind != "pars" and not is_in_results else ():
        if folder.resolve().is_relative_to(Path(given["path"]).resolve()):
            raise UsageError(
                f"{folder} is inside the input {given['path']}, and pam keeps its exports apart"
                " from your recordings and labels. Give an output folder outside it."
            )
