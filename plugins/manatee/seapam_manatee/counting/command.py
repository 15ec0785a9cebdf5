"""`pam manatee count`, and the Python call behind it."""

from os import PathLike
from pathlib import Path
from typing import Annotated

from seapam import Progress, Results, silent
from seapam.tools.tables import storage
from seapam_manatee.counting import record
from seapam_manatee.counting.estimate import Count, estimate
from seapam_manatee.counting.excerpts import STUDY
from seapam_manatee.counting.page import write_count_page

_PAGE = "count.html"


def count(
    results: Results | str | PathLike[str],
    *,
    method: str = "default",
    seed: int = 0,
    progress: Progress = silent,
) -> Count:
    """Group a run's manatee calls by voice, and write the count into its `manatee` folder."""
    if not isinstance(results, Results):
        results = Results(results)
    counted = estimate(results, method, seed, progress)
    folder = results.folder / STUDY
    # If this is stopped, no earlier count is left beside tables that it does not describe.
    for name in ("count.json", _PAGE):
        (folder / name).unlink(missing_ok=True)
    record.write_tables(folder, counted)
    storage.write_json(folder / "count.json", record.as_record(counted))
    write_count_page(folder / _PAGE, results, counted)
    return counted


def count_command(
    results: Annotated[Path, "A results folder from `pam run manatee`."],
    *,
    method: Annotated[str, "default, or paper for the paper's k-means."] = "default",
    seed: Annotated[int, "Seeds the sampling and the clustering."] = 0,
    progress: Progress = silent,
) -> str:
    """Estimate how many animals made the calls, by grouping them by voice."""
    counted = count(results, method=method, seed=seed, progress=progress)
    return f"{record.summary(counted)}\nOpen {results / STUDY / _PAGE} to check the clusters."
