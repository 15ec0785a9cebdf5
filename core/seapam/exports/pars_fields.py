"""The fields of NOAA's PARS 1.0 that a run may not know, and how people's answers are read."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from seapam.sheets.numbers import degrees, quantity

ALL, SITE, STUDY = "all", "site", "study"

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
_LISTED = "From NOAA's list of"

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
MAY_BE_BLANK = ("detection_call_type_code",)  # the list has none for some animals
