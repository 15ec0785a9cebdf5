"""NOAA's PARS 1.0 tables: a deployment for each site, and a row for each day and study."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil, floor
from pathlib import Path

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.errors import UsageError
from seapam.base.instants import DAY_S, Instant
from seapam.base.intervals import union
from seapam.base.phrases import noted, some
from seapam.base.storage import write_table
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


def site_tracks(subject: StudyResults) -> dict[str, SiteTimeline]:
    return {t.site: t for t in subject.timelines.sites if t.is_utc and t.analysed}


def day_rows(
    subject: StudyResults, sites: dict[str, list[Row]], deployments: dict[str, Cells], own: Cells
) -> Iterator[Cells]:
    tracks, analysed_s = site_tracks(subject), subject.results.totals(subject.name).analysed_s
    presence: dict[str, dict[str, Row]] = {}
    for row in subject.results.overall_presence(subject.name, "day"):
        presence.setdefault(row["site"], {})[row["start_time"]] = row
    for site, track in tracks.items():
        first, stop = (
            floor(track.analysed[0][0] / DAY_S),
            ceil((track.analysed[-1][1] - 1e-3) / DAY_S),
        )
        rate_hz = min(int(r["sample_rate"]) for r in sites[site] if analysed_s.get(r["file"]))
        shared = (
            own
            | _analysis(subject, rate_hz)
            | {
                "deployment_code": deployments[site]["deployment_code"],
                "analysis_sound_source_codes": own[SOURCE],
                "analysis_start_datetime": stamp(first * DAY_S),
                "analysis_end_datetime": stamp(stop * DAY_S),
            }
        )
        heard = union(map(tuple, track.confirmed.timeline_spans_s().tolist()))
        validated = Counter(int(start_s // DAY_S) for start_s, _ in heard)
        for day in range(first, stop):
            if (start := stamp(day * DAY_S)) not in presence[site]:
                continue  # in a pause of years
            row = presence[site][start]
            code = _code(subject, state_of(row))
            is_found = code in (_CODES[CONFIRMED], _CODES[POSSIBLY])
            yield shared | {
                "detection_start_datetime": start,
                "detection_end_datetime": stamp((day + 1) * DAY_S),
                "detection_effort_secs": plain_number(min(float(row["effort_s"]), float(DAY_S))),
                "detection_n_validated": validated[day] if is_found else "",
                "detection_result_code": code,
            }


def _analysis(subject: StudyResults, recorded_hz: int) -> Cells:
    model, (low_hz, high_hz) = subject.settings["model"], subject.settings["band_hz"]
    rate_hz, version = min(recorded_hz, model["sample_rate"]), subject.settings["software"]
    return {
        "analysis_sample_rate_khz": plain_number(rate_hz / 1000),
        "analysis_min_frequency_khz": plain_number(low_hz / 1000),
        "analysis_max_frequency_khz": plain_number(min(high_hz, rate_hz / 2) / 1000),
        "analysis_processing_code": "POST_PROCESSED",
        "analysis_detector_version": f"pam {version['seapam']} model {model['fingerprint'][:12]}",
    }


def _is_unproven(subject: StudyResults) -> bool:
    unproven = subject.declared and subject.declared.unproven
    return bool(unproven and unproven.label in subject.settings["model"]["labels"])


def _code(subject: StudyResults, state: int) -> str:
    """A model that cannot tell the species says neither that it was there nor that it was not."""
    return _CODES[NO_EFFORT if state in (POSSIBLY, DETECTED) and _is_unproven(subject) else state]


def cautions(subject: StudyResults, days: Sequence[Cells]) -> Iterator[str]:
    counts = Counter(str(day["detection_result_code"]) for day in days)
    outcomes = ", ".join(f"{number:,} {code}" for code, number in sorted(counts.items()))
    yield f"Days for {subject.name}: {outcomes or 'none, as no audio was analysed'}."
    if _is_unproven(subject):
        yield (
            f"The {subject.name} model cannot tell the species, so a day with detections is"
            " NOT_AVAILABLE until one is confirmed, or all are rejected, with `pam review`."
        )
    if any(day["detection_n_validated"] != "" and not day[CALL_TYPE] for day in days):
        yield (
            f"{CALL_TYPE} is blank for {subject.name}, and PARS refuses a detection without one."
            " Ask NOAA which to use, put it in the details, and export again."
        )


def stamp(epoch_s: int) -> str:
    return Instant(epoch_s, True).text()


def plain_number(value: float) -> float:
    return int(value) if value.is_integer() else value


def write_pars(subjects: Sequence[StudyResults], details: Path, delivery: Delivery) -> None:
    codes = {s.name: s.declared.pars for s in subjects if s.declared and s.declared.pars}
    uncoded = [subject.name for subject in subjects if subject.name not in codes]
    cause = "no installed plugin gives a PARS code for"
    if not codes:
        raise UsageError(
            f"Nothing can be exported, as {cause} {some(uncoded)}. A plugin's author gives it"
            " as the study's `pars`. The other formats need none."
        )
    delivery.notes += noted(f"Left out, as {cause} them", uncoded)
    subjects = [subject for subject in subjects if subject.name in codes]
    sites = _sites(subjects, delivery.notes)
    pausing = {file for subject in subjects for file in _pausing(subject)}
    known = {f"site {site}": _known(own, pausing) for site, own in sites.items()}
    suggested = {f"site {site}": {"site_code": site} for site in sites}
    for name, own in codes.items():
        known[f"study {name}"] = {}
        suggested[f"study {name}"] = {SOURCE: own.sound_source, CALL_TYPE: own.call_type}
    answers = read_details(details, known, suggested)
    deployments = {site: answers[f"site {site}"] | _monitoring(subjects, site) for site in sites}
    _check(deployments, [answers[f"study {name}"] for name in codes], details)
    days = []
    for subject in subjects:
        own_days = list(day_rows(subject, sites, deployments, answers[f"study {subject.name}"]))
        delivery.notes += cautions(subject, own_days)
        days += own_days
    for name, columns, rows in (
        ("metadata", _METADATA, list(deployments.values())),
        ("detectiondata", DETECTION_DATA, days),
    ):
        cells = ([row[column] for column in columns] for row in rows)
        write_table(delivery.place(name, suffix=".csv"), columns, cells)


def _sites(subjects: Sequence[StudyResults], notes: list[str]) -> dict[str, list[Row]]:
    """The recordings that were analysed and have a time, by site."""
    results, sites = subjects[0].results, dict[str, list[Row]]()
    analysed = [results.totals(subject.name).analysed_s for subject in subjects]
    recordings = results.rows(tables.RECORDINGS_FILE)
    used = [row for row in recordings if any(own.get(row["file"]) for own in analysed)]
    for row in used:
        if row["start_time"]:
            sites.setdefault(row["site"], []).append(row)
    if local := [s for s, own in sites.items() if any(r["start_time"][-1] != "Z" for r in own)]:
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


def _pausing(subject: StudyResults) -> Iterator[str]:
    """Recordings that hold several cycles, as a HARP's do. Their lengths are not the schedule."""
    for file, clock in subject.timelines.clocks.items():
        if (
            len(clock.starts_s) > 1
            and abs(np.diff(clock.segment_shifts_s())).max() > _CLOCK_ERROR_S
        ):
            yield subject.timelines.files[file]


def _known(recordings: Sequence[Row], pausing: set[str]) -> Cells:
    """What a site's recordings agree on."""
    known: Cells = {}
    for name, column, unit in (
        ("deployment_latitude", "latitude", 1),
        ("deployment_longitude", "longitude", 1),
        ("recording_sample_rate_khz", "sample_rate", 1000),
        ("recording_n_channels", "channels", 1),
    ):
        [first, *others] = {row[column] for row in recordings}
        if first and not others:
            known[name] = plain_number(float(first) / unit)
    starts_s = np.sort([Instant.parse(row["start_time"]).epoch_s for row in recordings])
    on_s = _usual(np.array([float(row["duration_s"]) for row in recordings]))
    every_s = _usual(np.diff(starts_s))
    is_plain = pausing.isdisjoint(row["file"] for row in recordings)
    if is_plain and on_s and every_s and on_s <= every_s + 1:
        known |= {"recording_duration_secs": min(on_s, every_s), "recording_interval_secs": every_s}
    return known


def _usual(lengths_s: Floats) -> int:
    """In whole seconds, if three in four are within a second or so of it. Otherwise 0."""
    usual_s = round(float(np.median(lengths_s))) if len(lengths_s) > 1 else 0
    return (
        usual_s if usual_s and np.mean(np.abs(lengths_s - usual_s) <= _CLOCK_ERROR_S) >= 0.75 else 0
    )


def _monitoring(subjects: Sequence[StudyResults], site: str) -> Cells:
    heard = [own[site].analysed for own in map(site_tracks, subjects) if site in own]
    return {
        "monitoring_start_datetime": stamp(floor(min(spans[0][0] for spans in heard))),
        "monitoring_end_datetime": stamp(ceil(max(spans[-1][1] for spans in heard) - 1e-3)),
    }


def _check(deployments: dict[str, Cells], studies: Sequence[Cells], details: Path) -> None:
    faults = [
        f"For site {site}: {lesser} is more than {greater}"
        for site, own in deployments.items()
        for lesser, greater in (
            ("recording_device_depth_m", "deployment_water_depth_m"),
            ("recording_duration_secs", "recording_interval_secs"),
        )
        if float(own[lesser]) > float(own[greater])
    ]
    for name, rows in (("deployment_code", deployments.values()), (SOURCE, studies)):
        counts = Counter(own[name] for own in rows)
        faults += [f"The {name} {code} is used {n} times" for code, n in counts.items() if n > 1]
    if faults:
        raise UsageError("\n  ".join([f"{details} contradicts itself. Correct it.", *faults]))
