"""The most unusual moments, as the report shows them while they are still true of the run."""

from collections.abc import Iterator

from seapam import Exhibit, Results
from seapam.tools.results import stamp, why_outdated
from seapam.tools.tables import storage
from seapam_blacksea.anomalies.ranking import RankedMoment, rankable_moments, top_percent
from seapam_blacksea.labels import STUDY
from seapam_blacksea.levels import moments

TABLE, PAGE, RECORD = "anomalies.csv", "anomalies.html", "anomalies.json"

_TITLE = "Unusual moments"


def anomaly_exhibits(results: Results) -> Iterator[Exhibit]:
    """The report's table of unusual moments, once `pam blacksea anomalies` has been run."""
    folder = results.folder / STUDY
    record = storage.read_record(folder / RECORD)
    if not record and not (folder / TABLE).exists():
        return
    command, sources = f"pam {STUDY} anomalies", sources_stamp(results)
    shown = [folder / TABLE]
    if cause := why_outdated(record, command, sources, lambda: _agrees(results), shown):
        yield Exhibit(_TITLE, cause)
        return
    columns = ("site", "rank", "file", "start_s", "start_time", "frequency_hz")
    rows = (row for row in storage.read_rows(folder / TABLE) if row["rank"] in ("1", "2", "3"))
    yield Exhibit(
        _TITLE,
        f"Those least like each site's background. {STUDY}/{PAGE} has their spectrograms.",
        [
            ("Site", "Rank", "File", "Seconds in", "Time", "Most unusual band (Hz)"),
            *([row[column] for column in columns] for row in rows),
        ],
    )


def sites_of(results: Results) -> dict[str, str]:
    """Each recording's site, by file name."""
    return {row["file"]: row["site"] for row in results.rows("recordings.csv")}


def sources_stamp(results: Results) -> str:
    """A hash of what a ranking depends on: the levels, and their sites and times."""
    sites, effort = sites_of(results), results.rows(STUDY, "effort.csv")
    places = [(row["file"], sites[row["file"]], row["start_time"]) for row in effort]
    return stamp([results.settings["sha256"][f"{STUDY}/{moments.FILE}"], *places])


def _agrees(results: Results) -> bool:
    """Whether each row is a moment of this run, with its level, site, time and percentage."""
    unmatched = {}
    for row in storage.read_rows(results.folder / STUDY / TABLE):
        place = row["file"], int(row["channel"]), float(row["start_s"])
        unmatched[RankedMoment(*place, float(row["spl_db"]))] = row
    timelines, sites = results.timelines(STUDY), sites_of(results)
    for count, group in rankable_moments(results.table_path(STUDY, moments.FILE), sites):
        listed = {moment: unmatched.pop(moment) for moment in group if moment in unmatched}
        if not listed:
            return False  # a site that is new, or whose levels have changed
        for moment, row in listed.items():
            stated = storage.unescaped(row["site"]), row["start_time"], float(row["top_percent"])
            time = timelines.time_text(moment.file, moment.start_s)
            if stated != (sites[moment.file], time, top_percent(int(row["rank"]), count)):
                return False
    return not unmatched
