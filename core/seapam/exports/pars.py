"""NOAA's PARS 1.0 tables: a deployment for each site, and a row for each day and study."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil, floor
from pathlib import Path

import numpy as np

from seapam.arrays import Floats
from seapam.errors import UsageError
from seapam.exports.delivery import Delivery
from seapam.exports.pars_days import (
    CALL_TYPE,
    DETECTION_DATA,
    SOURCE,
    Cells,
    cautions,
    day_rows,
    plain_number,
    site_tracks,
    stamp,
)
from seapam.exports.pars_details import read_details
from seapam.instants import Instant
from seapam.phrases import noted, some
from seapam.reports.subject import Subject
from seapam.results import tables
from seapam.results.tables import Row
from seapam.storage import write_table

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


def write_pars(subjects: Sequence[Subject], details: Path, delivery: Delivery) -> None:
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


def _sites(subjects: Sequence[Subject], notes: list[str]) -> dict[str, list[Row]]:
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


def _pausing(subject: Subject) -> Iterator[str]:
    """Recordings that hold several cycles, as a HARP's do. Their lengths are not the schedule."""
    files, _, shifts_s = subject.tracks.shifts.T
    jumps = (np.diff(files) == 0) & (np.abs(np.diff(shifts_s)) > _CLOCK_ERROR_S)
    return (subject.tracks.files[int(file)] for file in np.unique(files[1:][jumps]))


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


def _monitoring(subjects: Sequence[Subject], site: str) -> Cells:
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
