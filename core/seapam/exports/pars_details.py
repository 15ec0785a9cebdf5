"""The table in which a person gives what PARS wants to know, one answer a row."""

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import NamedTuple

from seapam.base.errors import UsageError
from seapam.base.paths import fold
from seapam.base.storage import FORMULA_STARTS, write_table
from seapam.tables.grids import plain
from seapam.tables.schema import Schema, read_table
from seapam.tables.values import degrees, quantity

ALL, SITE, STUDY = "all", "site", "study"
_LISTED = "From NOAA's list of"
MAY_BE_BLANK = ("detection_call_type_code",)  # the list has none for some animals

FORMAT_VERSION = 1
_VERSION = "format_version"
_SPELLINGS = {"field": ["fields?"], "for": ["for"], "value": ["values?|answers?"]}
_PLACEHOLDERS = {"", "-", "NA", "N/A", "NULL"}  # which PARS forbids

Answer = str | float


class Field(NamedTuple):
    scope: str
    read: Callable[[str], Answer]  # raises ValueError
    help: str


def _code(text: str) -> str:
    if not re.fullmatch(r"\w+([.-]\w+)*", text, re.ASCII):
        raise ValueError(f'"{text}" is not a code. Copy one from the PARS guide.')
    return text.upper()


def _amount(
    unit: str, least: float, most: float, is_whole: bool = False
) -> Callable[[str], Answer]:
    def read(text: str) -> float:
        if re.match(r"[1-9]\d{0,2}[,.]\d{3}(?!\d)", text) and most > 2000:
            raise ValueError(f'"{text}" could be thousands or decimals. Write 1200 or 1.2.')
        number = float(quantity(text, unit) or "nan")
        if not least <= number <= most or (is_whole and not number.is_integer()):
            kind = "whole number" if is_whole else "number"
            raise ValueError(f'"{text}" is not a {kind} from {least:g} to {most:.0f}.')
        return int(number) if number.is_integer() else number

    return read


_DEPTH = _amount("m|met(re|er)s?", 0, 11_000)
_SECONDS = _amount("s|secs?|seconds?", 0, 31_622_400)

FIELDS = {
    "deployment_organization_code": Field(ALL, _code, f"{_LISTED} organizations: who recorded"),
    "analysis_organization_code": Field(ALL, _code, f"{_LISTED} organizations: who analysed"),
    "project_name": Field(ALL, str, "The project's name"),
    "points_of_contact": Field(ALL, str, "Name <email address>"),
    "project_funding": Field(ALL, str, "Who paid for it"),
    "analysis_protocol_reference": Field(ALL, str, "The paper or report that has your method"),
    "analysis_detector_code": Field(ALL, _code, f"{_LISTED} detectors. pam is not on it: ask NOAA"),
    "deployment_code": Field(SITE, str, "Your name for this deployment and for no other"),
    "site_code": Field(SITE, str, "Your name for the site"),
    "deployment_latitude": Field(SITE, partial(degrees, axis="latitude"), "Degrees north"),
    "deployment_longitude": Field(SITE, partial(degrees, axis="longitude"), "Degrees east"),
    "deployment_platform_type_code": Field(SITE, _code, f"{_LISTED} platform types"),
    "deployment_water_depth_m": Field(SITE, _DEPTH, "Metres"),
    "recording_device_depth_m": Field(SITE, _DEPTH, "Metres below the surface"),
    "recording_device_code": Field(SITE, str, "Your name for the recorder or its serial number"),
    "recording_device_type_code": Field(SITE, _code, f"{_LISTED} device types"),
    "recording_duration_secs": Field(SITE, _SECONDS, "Seconds recorded in each cycle"),
    "recording_interval_secs": Field(SITE, _SECONDS, "Seconds from one cycle's start to the next"),
    "recording_sample_rate_khz": Field(SITE, _amount("khz", 0.1, 2000), "In kHz"),
    "recording_bit_depth": Field(SITE, _amount("-?bits?", 1, 64, True), "Bits in a sample"),
    "recording_n_channels": Field(SITE, _amount("", 1, 1024, True), "The number of channels"),
    "recording_timezone": Field(SITE, str, "The zone of the recorder's clock: UTC or another"),
    "detection_sound_source_code": Field(STUDY, _code, f"{_LISTED} sound sources"),
    "detection_call_type_code": Field(STUDY, _code, f"{_LISTED} call types if it has one for this"),
}

_NAMES = {plain(name): name for name in (_VERSION, *FIELDS)}

Facts = Mapping[str, Mapping[str, Answer]]
"""By whom they are for, such as "site north" or "study dolphin", and then by field."""


def read_details(path: Path, known: Facts, suggested: Facts) -> dict[str, dict[str, Answer]]:
    """Every field for each key of `known`. Without a table, one is written to be filled in."""
    is_new = not path.exists()
    if is_new and path.suffix.lower() != ".csv":
        raise UsageError(f"The details {path} do not exist. For a template, name a .csv file.")
    if is_new:
        _write_template(path, known, suggested)
    given, faults = _read(path, list(known))
    answers: dict[str, dict[str, Answer]] = {}
    missing: dict[str, list[str]] = {}
    for whom, facts in known.items():
        own = {**facts, **given[ALL], **given[whom]}
        answers[whom] = {n: own.get(n, "") for n, f in FIELDS.items() if _applies(f.scope, whom)}
        for name in answers[whom]:
            if name not in own and name not in MAY_BE_BLANK:
                missing.setdefault(ALL if FIELDS[name].scope == ALL else whom, []).append(name)
    faults += [f"For {whom}: {', '.join(dict.fromkeys(own))}" for whom, own in missing.items()]
    if faults:
        opening = (
            f"PARS needs details that only you know. They go in {path}, which has just been"
            " written. Fill in its value column, and run the command again."
            if is_new
            else f"{path} has values that are missing or cannot be used. Complete it, adding a row"
            " where there is none, or name another copy with --details."
        )
        raise UsageError("\n  ".join([opening, *faults]))
    return answers


def _applies(scope: str, whom: str) -> bool:
    return scope in (ALL, whom.split()[0])


def _write_template(path: Path, known: Facts, suggested: Facts) -> None:
    rows = [(name, ALL, "", field.help) for name, field in FIELDS.items() if field.scope == ALL]
    rows += [
        (name, whom, str(suggested[whom].get(name, "")), field.help)
        for whom, facts in known.items()
        for name, field in FIELDS.items()
        if field.scope == whom.split()[0] and name not in facts
    ]
    rows.append((_VERSION, ALL, str(FORMAT_VERSION), "Leave this as it is"))
    # Without the byte order mark, Excel misreads a site's name that is not in ASCII.
    write_table(path, ("\ufefffield", "for", "value", "help"), rows)


def _read(path: Path, wanted: list[str]) -> tuple[dict[str, dict[str, Answer]], list[str]]:
    """Rows for other sites and studies are passed over, so one table can serve several runs."""
    table = read_table(path, Schema("details", _SPELLINGS, [("field", "for", "value")]))
    given: dict[str, dict[str, Answer]] = {whom: {} for whom in (ALL, *wanted)}
    spelt = {_loosely(whom): whom for whom in given} | {"": ALL}
    spelt = {_loosely(whom.partition(" ")[2]): whom for whom in wanted} | spelt
    faults = []
    for row in table.rows:
        name, text = _NAMES.get(plain(row["field"])), row["value"]
        whom = row["for"] if row["for"] in given else spelt.get(_loosely(row["for"]))
        text = text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text
        if whom is None or text.upper() in _PLACEHOLDERS:
            continue
        if name is None:
            close = get_close_matches(row["field"], FIELDS, 1)
            advice = f"Did you mean {close[0]}?" if close else "Remove the row."
            faults.append(f'Line {row.line}: there is no field "{row["field"]}". {advice}')
        elif name == _VERSION:
            if text.partition(".")[0].partition(",")[0] != str(FORMAT_VERSION):
                raise UsageError(f"{path} is in format {text}, which needs a newer pam.")
        else:
            try:
                _add(given[whom], name, whom, text)
            except ValueError as error:
                given[whom].setdefault(name, "")
                faults.append(f"Line {row.line}, {name}: {error}")
    return given, faults


def _add(answers: dict[str, Answer], name: str, whom: str, text: str) -> None:
    field = FIELDS[name]
    scope = "study" if name.startswith("analysis") else "site"
    if whom != ALL and not _applies(scope if field.scope == ALL else field.scope, whom):
        raise ValueError(f"This cannot be given for {whom}.")
    if answers.setdefault(name, answer := field.read(text)) != answer:
        raise ValueError(f"An earlier row gives another value for {whom}. Keep one.")


def _loosely(whom: str) -> str:
    return " ".join(fold(whom).split())
