"""A reporter that counts each site's days by their result, in `days.csv`."""

from collections import Counter, defaultdict

import seapam
from seapam.tools.tables import storage

RESULTS = ("detected", "possibly_detected", "not_detected", "no_effort")


def write_days(results: seapam.Results) -> None:
    days: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for study in results.studies:
        for row in results.rows(study, "presence.csv"):
            if row["period"] == "day":
                days[study, row["site"], row["label"]][row["result"]] += 1
    rows = ([*key, *(counts[result] for result in RESULTS)] for key, counts in days.items())
    storage.write_table(results.folder / "days.csv", ("study", "site", "label", *RESULTS), rows)


@seapam.hookimpl
def seapam_reporters() -> list[seapam.Reporter]:
    return [seapam.Reporter("days", write_days)]
