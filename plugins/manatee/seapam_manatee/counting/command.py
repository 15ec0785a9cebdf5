"""`pam manatee count`, and the Python call behind it."""

from pathlib import Path
from typing import Annotated

from seapam import Location, Progress, Results, silent
from seapam.tools.tables import storage
from seapam_manatee.counting import record
from seapam_manatee.counting.estimate import PAGE_FILE, Count, estimate
from seapam_manatee.counting.page import write_count_page


def count(
    results: Results | Location,
    *,
    method: str = "default",
    seed: int = 0,
    progress: Progress = silent,
) -> Count:
    """Group a run's manatee calls by voice, and write the count into its `manatee` folder."""
    if not isinstance(results, Results):
        results = Results(results)
    counted = estimate(results, method, seed, progress)
    folder = counted.folder
    # If this is stopped, no earlier count is left beside tables that it does not describe.
    for name in ("count.json", PAGE_FILE):
        (folder / name).unlink(missing_ok=True)
    record.write_tables(folder, counted)
    storage.write_json(folder / "count.json", record.as_record(counted))
    write_count_page(folder / PAGE_FILE, results, counted)
    return counted


def count_command(
    results: Annotated[Path, "A results folder from `pam run manatee`."],
    *,
    method: Annotated[str, "default, or paper for the paper's k-means."] = "default",
    seed: Annotated[int, "Seeds the sampling and the clustering."] = 0,
    progress: Progress = silent,
) -> Count:
    """Estimate how many animals made the calls, by grouping them by voice.

    Example:
      pam manatee count pam-results
    """
    return count(results, method=method, seed=seed, progress=progress)
