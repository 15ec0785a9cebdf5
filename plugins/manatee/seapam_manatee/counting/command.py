"""`pam manatee count`, and the Python call behind it."""

from pathlib import Path
from typing import Annotated

from seapam import Location, Progress, Results, silent
from seapam.tools.tables import replacing_files, storage
from seapam_manatee.counting import record
from seapam_manatee.counting.estimate import Count, estimate
from seapam_manatee.counting.files import INDIVIDUALS_FILE, PAGE_FILE, RECORD_FILE, UNASSIGNED_FILE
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
    files = INDIVIDUALS_FILE, UNASSIGNED_FILE, PAGE_FILE, RECORD_FILE
    with replacing_files(counted.folder, files) as drafts:
        record.write_tables(drafts, counted)
        storage.write_json(drafts / RECORD_FILE, record.as_record(counted))
        write_count_page(drafts / PAGE_FILE, results, counted)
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
