"""NOAA's PARS 1.0 tables: a deployment for each site, and a row for each day and study."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil, floor
from pathlib import Path

import numpy as np

from seapam.base.errors import UsageError
from seapam.base.instants import DAY_S, Instant
from seapam.base.intervals import Interval, union
from seapam.base.phrases import noted, some
from seapam.base.storage import write_table
from seapam.deployments.coverage import continuous_cycle, duty_cycle
from seapam.exports.delivery import Delivery
from seapam.exports.pars_details import Answer, read_details
from seapam.reports.site_series import (
    CONFIRMED,
    DETECTED,
    NO_EFFORT,
    NOT_DETECTED,
    POSSIBLY,
    state_of,
)
from seapam.results import tables
from seapam.results.study_results import StudyResults
from seapam.results.tables import Row
from seapam.results.timelines import SiteTimeline

DETECTION_DATA = (
    *("deployment_code", "analysis_organization_code", "analysis_sound_source_codes"),
    *("analysis_start_datetime", "analysis_end_datetime", "analysis_sample_rate_khz"),
    *("analysis_min_frequency_khz", "analysis_max_frequency_khz", "analysis_processing_code"),
    *("analysis_protocol_reference", "analysis_detector_code", "analysis_detector_version"),
    *("detection_start_datetime", "detection_end_datetime", "detection_effort_secs"),
    *("detection_sound_source_code", "detection_call_type_code", "detection_n_validated"),
    "detection_result_code",
)
SOURCE, CALL_TYPE = "detection_sound_source_code", "detection_call_type_code"
_CODES = {
    NO_EFFORT: "NOT_AVAILABLE",
    NOT_DETECTED: "NOT_DETECTED",
    POSSIBLY: "POSSIBLY_DETECTED",
    DETECTED: "POSSIBLY_DETECTED",
    CONFIRMED: "DETECTED",
}

_CLOCK_ERROR_S = 1.5
_METADATA = (
    *("deployment_organization_code", "deployment_code", "project_name", "site_code"),
    *("monitoring_start_datetime", "monitoring_end_datetime"),
    *("deployment_latitude", "deployment_longitude", "deployment_platform_type_code"),
    *("deployment_water_depth_m", "recording_device_depth_m", "recording_device_code"),
    *("recording_device_type_code", "recording_duration_secs", "recording_interval_secs"),
    *("recording_sample_rate_khz", "recording_bit_depth", "recording_n_channels"),
    *("recording_timezone", "points_of_contact", "project_funding"),
)

Cells = dict[str, Answer]


def _site_timelines(study: StudyResults) -> dict[str, SiteTimeline]:
    """The timeline of each site that has analysed audio with times in UTC."""
    return {t.site: t for t in study.timelines.sites if t.is_utc and t.analysed}


def _day_rows(
    study: StudyResults,
    sites: dict[str, list[Row]],
    deployments: dict[str, Cells],
    study_answers: Cells,
) -> Iterator[Cells]:
    """A study's rows of `detectiondata.csv`: one for each site and day."""
    timelines, analysed_s = _site_timelines(study), study.results.totals(study.name).analysed_s
    presence: dict[str, dict[str, Row]] = {}
    for row in study.results.overall_presence(study.name, "day"):
        presence.setdefault(row["site"], {})[row["start_time"]] = row
    for site, timeline in timelines.items():
        first, stop = (
            floor(timeline.analysed[0][0] / DAY_S),
            ceil((timeline.analysed[-1][1] - 1e-3) / DAY_S),
        )
        rate_hz = min(int(r["sample_rate"]) for r in sites[site] if analysed_s.get(r["file"]))
        shared = (
            study_answers
            | _analysis_cells(study, rate_hz)
            | {
                "deployment_code": deployments[site]["deployment_code"],
                "analysis_sound_source_codes": study_answers[SOURCE],
                "analysis_start_datetime": _utc_text(first * DAY_S),
                "analysis_end_datetime": _utc_text(stop * DAY_S),
            }
        )
        confirmed_spans = union(map(tuple, timeline.confirmed.timeline_spans_s().tolist()))
        validated = Counter(int(start_s // DAY_S) for start_s, _ in confirmed_spans)
        for day in range(first, stop):
            if (start := _utc_text(day * DAY_S)) not in presence[site]:
                continue  # in a pause of years
            row = presence[site][start]
            code = _result_code(study, state_of(row))
            is_found = code in (_CODES[CONFIRMED], _CODES[POSSIBLY])
            yield shared | {
                "detection_start_datetime": start,
                "detection_end_datetime": _utc_text((day + 1) * DAY_S),
                "detection_effort_secs": _plain_number(min(float(row["effort_s"]), float(DAY_S))),
                "detection_n_validated": validated[day] if is_found else "",
                "detection_result_code": code,
            }


def _analysis_cells(study: StudyResults, recorded_hz: int) -> Cells:
    """The cells that describe the analysis: its sample rate, band and detector."""
    model, (low_hz, high_hz) = study.settings["model"], study.settings["band_hz"]
    rate_hz, version = min(recorded_hz, model["sample_rate"]), study.settings["software"]
    return {
        "analysis_sample_rate_khz": _plain_number(rate_hz / 1000),
        "analysis_min_frequency_khz": _plain_number(low_hz / 1000),
        "analysis_max_frequency_khz": _plain_number(min(high_hz, rate_hz / 2) / 1000),
        "analysis_processing_code": "POST_PROCESSED",
        "analysis_detector_version": f"pam {version['seapam']} model {model['fingerprint'][:12]}",
    }


def _result_code(study: StudyResults, state: int) -> str:
    """The PARS code for a day's presence.

    A model that cannot tell the species says neither that it was there nor that it was not.
    """
    return _CODES[NO_EFFORT if state in (POSSIBLY, DETECTED) and not study.tells_species else state]


def _export_notes(study: StudyResults, days: Sequence[Cells]) -> Iterator[str]:
    """Notes for the user: the number of days with each code, and what PARS will refuse."""
    counts = Counter(str(day["detection_result_code"]) for day in days)
    outcomes = ", ".join(f"{number:,} {code}" for code, number in sorted(counts.items()))
    yield f"Days for {study.name}: {outcomes or 'none, as no audio was analysed'}."
    if study.declared and study.declared.definition and len(study.declared.labels) > 1:
        yield (
            f"All the classes of {study.name} count as its one sound source: {some(study.labels)}."
            " If they are different species, train a study for each."
        )
    if not study.tells_species:
        yield (
            f"The {study.name} model cannot tell the species, so a day with detections is"
            " NOT_AVAILABLE until one is confirmed, or all are rejected, with `pam review`."
        )
    if any(day["detection_n_validated"] != "" and not day[CALL_TYPE] for day in days):
        yield (
            f"{CALL_TYPE} is blank for {study.name}, and PARS refuses a detection without one."
            " Ask NOAA which to use, put it in the details, and export again."
        )


def _utc_text(epoch_s: int) -> str:
    return Instant(epoch_s, True).text()


def _plain_number(value: float) -> float:
    """A whole number as an int, so that it is written without `.0`."""
    return int(value) if value.is_integer() else value


def write_pars(studies: Sequence[StudyResults], details: Path, delivery: Delivery) -> None:
    """Write `metadata.csv` and `detectiondata.csv`, with the user's answers from `details`."""
    codes = {s.name: s.declared.pars for s in studies if s.declared and s.declared.pars}
    uncoded = [study.name for study in studies if study.name not in codes]
    cause = "no installed plugin gives a PARS code for"
    if not codes:
        raise UsageError(
            f"Nothing can be exported, as {cause} {some(uncoded)}. A plugin's author gives it"
            " as the study's `pars`. The other formats need none."
        )
    delivery.notes += noted(f"Left out, as {cause} them", uncoded)
    studies = [study for study in studies if study.name in codes]
    sites = _recordings_by_site(studies, delivery.notes)
    pausing = {file for study in studies for file in _files_with_pauses(study)}
    known = {f"site {site}": _known_answers(rows, pausing) for site, rows in sites.items()}
    suggested = {f"site {site}": {"site_code": site} for site in sites}
    for name, pars in codes.items():
        known[f"study {name}"] = {}
        suggested[f"study {name}"] = {SOURCE: pars.sound_source, CALL_TYPE: pars.call_type}
    answers = read_details(details, known, suggested)
    deployments = {
        site: answers[f"site {site}"] | _monitoring_period(studies, site) for site in sites
    }
    _check_consistent(deployments, [answers[f"study {name}"] for name in codes], details)
    days = []
    for study in studies:
        study_days = list(_day_rows(study, sites, deployments, answers[f"study {study.name}"]))
        delivery.notes += _export_notes(study, study_days)
        days += study_days
    for name, columns, rows in (
        ("metadata", _METADATA, list(deployments.values())),
        ("detectiondata", DETECTION_DATA, days),
    ):
        cells = ([row[column] for column in columns] for row in rows)
        write_table(delivery.place(name, suffix=".csv"), columns, cells)


def _recordings_by_site(studies: Sequence[StudyResults], notes: list[str]) -> dict[str, list[Row]]:
    """The recordings that were analysed and have a time, by site."""
    results, sites = studies[0].results, dict[str, list[Row]]()
    analysed = [results.totals(study.name).analysed_s for study in studies]
    recordings = results.rows(tables.RECORDINGS_FILE)
    used = [row for row in recordings if any(by_file.get(row["file"]) for by_file in analysed)]
    for row in used:
        if row["start_time"]:
            sites.setdefault(row["site"], []).append(row)
    if local := [s for s, rows in sites.items() if any(r["start_time"][-1] != "Z" for r in rows)]:
        raise UsageError(
            f"PARS needs times in a known zone, and the recorder's is not known at {some(local)}."
            " Run the analysis again with --timezone or --deployments; it reuses its work."
        )
    if not sites:
        raise UsageError(
            "PARS needs times, and no recording that was analysed has one. If their names hold"
            " one, run the analysis again with --time-pattern and --timezone."
        )
    untimed = [row["file"] for row in used if not row["start_time"]]
    notes += noted("Recordings left out, as they have no start time", untimed)
    return sites


def _files_with_pauses(study: StudyResults) -> Iterator[str]:
    """Recordings that hold several cycles, as a HARP's do. Their lengths are not the schedule."""
    for file, clock in study.timelines.clocks.items():
        if (
            len(clock.starts_s) > 1
            and abs(np.diff(clock.segment_shifts_s())).max() > _CLOCK_ERROR_S
        ):
            yield study.timelines.files[file]


def _known_answers(recordings: Sequence[Row], pausing: set[str]) -> Cells:
    """The PARS fields on which a site's recordings agree, so that the user need not be asked."""
    known: Cells = {}
    for name, column, unit in (
        ("deployment_latitude", "latitude", 1),
        ("deployment_longitude", "longitude", 1),
        ("recording_sample_rate_khz", "sample_rate", 1000),
        ("recording_n_channels", "channels", 1),
    ):
        [first, *others] = {row[column] for row in recordings}
        if first and not others:
            known[name] = _plain_number(float(first) / unit)
    if pausing.isdisjoint(row["file"] for row in recordings):
        spans = [_recorded_span(row) for row in recordings]
        # Continuous recording is reported by its files: a duration that equals the interval.
        cycle = duty_cycle(spans) or continuous_cycle(spans)
        if cycle and round(cycle.on_s):
            known["recording_duration_secs"] = round(cycle.on_s)
            known["recording_interval_secs"] = round(cycle.every_s)
    return known


def _recorded_span(recording: Row) -> Interval:
    """The start and end of a row of `recordings.csv`, in seconds since 1970."""
    start_s = Instant.parse(recording["start_time"]).epoch_s
    return start_s, start_s + float(recording["duration_s"])


def _monitoring_period(studies: Sequence[StudyResults], site: str) -> Cells:
    """The cells for the start and end of the time that any study analysed at a site."""
    analysed = [
        by_site[site].analysed for by_site in map(_site_timelines, studies) if site in by_site
    ]
    return {
        "monitoring_start_datetime": _utc_text(floor(min(spans[0][0] for spans in analysed))),
        "monitoring_end_datetime": _utc_text(ceil(max(spans[-1][1] for spans in analysed) - 1e-3)),
    }


def _check_consistent(
    deployments: dict[str, Cells], study_answers: Sequence[Cells], details: Path
) -> None:
    """Refuse answers that contradict each other, and codes that are used twice."""
    faults = [
        f"For site {site}: {lesser} is more than {greater}"
        for site, answers in deployments.items()
        for lesser, greater in (
            ("recording_device_depth_m", "deployment_water_depth_m"),
            ("recording_duration_secs", "recording_interval_secs"),
        )
        if float(answers[lesser]) > float(answers[greater])
    ]
    for name, rows in (("deployment_code", deployments.values()), (SOURCE, study_answers)):
        counts = Counter(answers[name] for answers in rows)
        faults += [f"The {name} {code} is used {n} times" for code, n in counts.items() if n > 1]
    if faults:
        raise UsageError("\n  ".join([f"{details} contradicts itself. Correct it.", *faults]))
