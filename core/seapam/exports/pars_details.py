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


class Detail(NamedTuple):
    """A PARS field that the user answers: once for all, for each site or for each study."""

    scope: str
    read: Callable[[str], Answer]  # raises ValueError
    help: str


def _code(text: str) -> str:
    """Parse one of NOAA's codes, in capitals."""
    if not re.fullmatch(r"\w+([.-]\w+)*", text, re.ASCII):
        raise ValueError(f'"{text}" is not a code. Copy one from the PARS guide.')
    return text.upper()


def _number(
    unit: str, least: float, most: float, is_whole: bool = False
) -> Callable[[str], Answer]:
    """A function that parses a number in a range, with or without the pattern `unit` after it."""

    def read(text: str) -> float:
        if re.match(r"[1-9]\d{0,2}[,.]\d{3}(?!\d)", text) and most > 2000:
            raise ValueError(f'"{text}" could be thousands or decimals. Write 1200 or 1.2.')
        number = float(quantity(text, unit) or "nan")
        if not least <= number <= most or (is_whole and not number.is_integer()):
            kind = "whole number" if is_whole else "number"
            raise ValueError(f'"{text}" is not a {kind} from {least:g} to {most:.0f}.')
        return int(number) if number.is_integer() else number

    return read


_DEPTH = _number("m|met(re|er)s?", 0, 11_000)
_SECONDS = _number("s|secs?|seconds?", 0, 31_622_400)

FIELDS = {
    "deployment_organization_code": Detail(ALL, _code, f"{_LISTED} organizations: who recorded"),
    "analysis_organization_code": Detail(ALL, _code, f"{_LISTED} organizations: who analysed"),
    "project_name": Detail(ALL, str, "The project's name"),
    "points_of_contact": Detail(ALL, str, "Name <email address>"),
    "project_funding": Detail(ALL, str, "Who paid for it"),
    "analysis_protocol_reference": Detail(ALL, str, "The paper or report that has your method"),
    "analysis_detector_code": Detail(
        ALL, _code, f"{_LISTED} detectors. pam is not on it: ask NOAA"
    ),
    "deployment_code": Detail(SITE, str, "Your name for this deployment and for no other"),
    "site_code": Detail(SITE, str, "Your name for the site"),
    "deployment_latitude": Detail(SITE, partial(degrees, axis="latitude"), "Degrees north"),
    "deployment_longitude": Detail(SITE, partial(degrees, axis="longitude"), "Degrees east"),
    "deployment_platform_type_code": Detail(SITE, _code, f"{_LISTED} platform types"),
    "deployment_water_depth_m": Detail(SITE, _DEPTH, "Metres"),
    "recording_device_depth_m": Detail(SITE, _DEPTH, "Metres below the surface"),
    "recording_device_code": Detail(SITE, str, "Your name for the recorder or its serial number"),
    "recording_device_type_code": Detail(SITE, _code, f"{_LISTED} device types"),
    "recording_duration_secs": Detail(SITE, _SECONDS, "Seconds recorded in each cycle"),
    "recording_interval_secs": Detail(SITE, _SECONDS, "Seconds from one cycle's start to the next"),
    "recording_sample_rate_khz": Detail(SITE, _number("khz", 0.1, 2000), "In kHz"),
    "recording_bit_depth": Detail(SITE, _number("-?bits?", 1, 64, True), "Bits in a sample"),
    "recording_n_channels": Detail(SITE, _number("", 1, 1024, True), "The number of channels"),
    "recording_timezone": Detail(SITE, str, "The zone of the recorder's clock: UTC or another"),
    "detection_sound_source_code": Detail(STUDY, _code, f"{_LISTED} sound sources"),
    "detection_call_type_code": Detail(
        STUDY, _code, f"{_LISTED} call types if it has one for this"
    ),
}

_NAMES = {plain(name): name for name in (_VERSION, *FIELDS)}

Facts = Mapping[str, Mapping[str, Answer]]
"""By whom they are for, such as "site north" or "study dolphin", and then by field."""


def read_details(path: Path, known: Facts, suggested: Facts) -> dict[str, dict[str, Answer]]:
    """The answer to every field, for each key of `known`.

    If the table does not exist, a template is written and a `UsageError` asks to fill it in.
    """
    is_new = not path.exists()
    if is_new and path.suffix.lower() != ".csv":
        raise UsageError(f"The details {path} do not exist. For a template, name a .csv file.")
    if is_new:
        _write_template(path, known, suggested)
    given, faults = _read_answers(path, list(known))
    answers: dict[str, dict[str, Answer]] = {}
    missing: dict[str, list[str]] = {}
    for whom, facts in known.items():
        found = {**facts, **given[ALL], **given[whom]}
        answers[whom] = {n: found.get(n, "") for n, f in FIELDS.items() if _applies(f.scope, whom)}
        for name in answers[whom]:
            if name not in found and name not in MAY_BE_BLANK:
                missing.setdefault(ALL if FIELDS[name].scope == ALL else whom, []).append(name)
    faults += [f"For {whom}: {', '.join(dict.fromkeys(names))}" for whom, names in missing.items()]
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
    """Whether a field of this scope is answered for `whom`, such as "site north"."""
    return scope in (ALL, whom.split()[0])


def _write_template(path: Path, known: Facts, suggested: Facts) -> None:
    """Write a row for each field that is not `known`, with any suggested value."""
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


def _read_answers(path: Path, wanted: list[str]) -> tuple[dict[str, dict[str, Answer]], list[str]]:
    """The table's answers, by whom they are for, and a message for each row that is wrong.

    Rows for other sites and studies are passed over, so one table can serve several runs.
    """
    table = read_table(path, Schema("details", _SPELLINGS, [("field", "for", "value")]))
    given: dict[str, dict[str, Answer]] = {whom: {} for whom in (ALL, *wanted)}
    spelt = {_normalised(whom): whom for whom in given} | {"": ALL}
    spelt = {_normalised(whom.partition(" ")[2]): whom for whom in wanted} | spelt
    faults = []
    for row in table.rows:
        name, text = _NAMES.get(plain(row["field"])), row["value"]
        whom = row["for"] if row["for"] in given else spelt.get(_normalised(row["for"]))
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
                _add_answer(given[whom], name, whom, text)
            except ValueError as error:
                given[whom].setdefault(name, "")
                faults.append(f"Line {row.line}, {name}: {error}")
    return given, faults


def _add_answer(answers: dict[str, Answer], name: str, whom: str, text: str) -> None:
    """Parse one answer into `answers`. Raises ValueError if it is wrong or contradicts another."""
    field = FIELDS[name]
    scope = "study" if name.startswith("analysis") else "site"
    if whom != ALL and not _applies(scope if field.scope == ALL else field.scope, whom):
        raise ValueError(f"This cannot be given for {whom}.")
    if answers.setdefault(name, answer := field.read(text)) != answer:
        raise ValueError(f"An earlier row gives another value for {whom}. Keep one.")


def _normalised(whom: str) -> str:
    """A name without differences of case or spacing."""
    return " ".join(fold(whom).split())
