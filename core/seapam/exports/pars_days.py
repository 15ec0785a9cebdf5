"""PARS's detection data: a row for each site, study and day."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil, floor

from seapam.exports.pars_fields import Answer
from seapam.instants import DAY_S, Instant
from seapam.intervals import union
from seapam.reports.subject import Subject
from seapam.reports.timelines import (
    CONFIRMED,
    DETECTED,
    NO_EFFORT,
    NOT_DETECTED,
    POSSIBLY,
    state_of,
)
from seapam.results.tables import Row
from seapam.results.tracks import END, START, Track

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

Cells = dict[str, Answer]


def site_tracks(subject: Subject) -> dict[str, Track]:
    return {t.site: t for t in subject.tracks.tracks if t.is_utc and t.analysed}


def day_rows(
    subject: Subject, sites: dict[str, list[Row]], deployments: dict[str, Cells], own: Cells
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
        heard = union(map(tuple, track.confirmed[:, [START, END]].tolist()))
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


def _analysis(subject: Subject, recorded_hz: int) -> Cells:
    model, (low_hz, high_hz) = subject.settings["model"], subject.settings["band_hz"]
    rate_hz, version = min(recorded_hz, model["sample_rate"]), subject.settings["software"]
    return {
        "analysis_sample_rate_khz": plain_number(rate_hz / 1000),
        "analysis_min_frequency_khz": plain_number(low_hz / 1000),
        "analysis_max_frequency_khz": plain_number(min(high_hz, rate_hz / 2) / 1000),
        "analysis_processing_code": "POST_PROCESSED",
        "analysis_detector_version": f"pam {version['seapam']} model {model['fingerprint'][:12]}",
    }


def _is_unproven(subject: Subject) -> bool:
    unproven = subject.declared and subject.declared.unproven
    return bool(unproven and unproven.label in subject.settings["model"]["labels"])


def _code(subject: Subject, state: int) -> str:
    """A model that cannot tell the species says neither that it was there nor that it was not."""
    return _CODES[NO_EFFORT if state in (POSSIBLY, DETECTED) and _is_unproven(subject) else state]


def cautions(subject: Subject, days: Sequence[Cells]) -> Iterator[str]:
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
