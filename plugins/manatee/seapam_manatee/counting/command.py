"""`pam manatee count`, and the Python call behind it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from seapam import Location, Progress, Results, silent
from seapam.tools.results import derived_folder
from seapam.tools.tables import storage
from seapam_manatee.counting.calls import (
    COUNTS_FILE,
    INDIVIDUALS_FILE,
    PAGE_FILE,
    RECORD_FILE,
    STUDY,
    UNASSIGNED_FILE,
)
from seapam_manatee.counting.estimate import estimate
from seapam_manatee.counting.outcome import Count, rounded
from seapam_manatee.counting.page import write_count_page
from seapam_manatee.counting.periods import Division

_WHICH_COUNT = ("site", "period", "period_start")


def write_tables(folder: Path, count: Count) -> None:
    """Write the table of counts, and those of assigned and unassigned calls.

    The last two are separate, so that no script takes a blank for an animal.
    """
    period = count.division.period
    periods = [((each.where.site, period, each.where.start), each) for each in count.periods]

    def counts() -> Iterator[tuple[object, ...]]:
        for which, each in periods:
            animals = each.animals, *(each.grouping.range or (None, None)), each.agreement
            effort = round(each.effort.analysed_s, 3), each.effort.presence
            yield *which, *animals, each.calls, each.calls_used, *effort, " ".join(each.cautions)

    def individuals() -> Iterator[tuple[object, ...]]:
        for which, each in periods:
            calls = zip(each.measured, each.assigned.tolist(), each.grouping.values, strict=True)
            for call, individual, values in calls:
                if individual:
                    described = call.end_s, *rounded(values)
                    yield call.file, call.channel, call.start_s, individual, *described, *which

    numbers = ("animals", "range_low", "range_high", "agreement", "calls", "calls_used", "effort_s")
    storage.write_table(
        folder / COUNTS_FILE, (*_WHICH_COUNT, *numbers, "presence", "cautions"), counts()
    )
    descriptors = count.method.descriptors
    storage.write_table(
        folder / INDIVIDUALS_FILE,
        ("file", "channel", "start_s", "individual", "end_s", *descriptors, *_WHICH_COUNT),
        individuals(),
    )
    storage.write_table(
        folder / UNASSIGNED_FILE,
        ("file", "channel", "start_s", "end_s", "reason", *_WHICH_COUNT),
        ((*call.place, why, *which) for which, each in periods for call, why in each.left_out),
    )


def count(
    results: Results | Location,
    *,
    period: str = "day",
    pool_sites: bool = False,
    method: str = "default",
    seed: int = 0,
    progress: Progress = silent,
) -> Count:
    """Count the manatee voices in each site and period, into the results' `manatee` folder.

    `period` is hour, day, week, month, year or all. `seed` is recorded, and changes nothing.
    """
    division = Division(period, pool_sites)
    if not isinstance(results, Results):
        results = Results(results)
    counted = estimate(results, method, division, seed, progress)
    with derived_folder(results, STUDY, counted.record, counted.notes, RECORD_FILE) as drafts:
        write_tables(drafts, counted)
        write_count_page(drafts / PAGE_FILE, results, counted)
    return counted


def count_command(
    results: Annotated[Path, "A results folder from `pam run manatee`."],
    *,
    period: Annotated[str, "One count for each hour, day, week, month or year, or all."] = "day",
    pool_sites: Annotated[bool, "Count the calls of all sites together."] = False,
    method: Annotated[str, "default, or paper for the paper's k-means."] = "default",
    seed: Annotated[int, "Accepted for older scripts. It does not change the count."] = 0,
    progress: Progress = silent,
) -> Count:
    """Estimate how many animals called at each site each day, by grouping the calls by voice.

    Example:
      pam manatee count pam-results
      pam manatee count pam-results --period month --pool-sites
    """
    return count(
        results, period=period, pool_sites=pool_sites, method=method, seed=seed, progress=progress
    )
