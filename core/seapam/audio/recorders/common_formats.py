"""Recorders whose metadata is one field: AMAR, icListen, and the shared BWF and GUANO formats."""

import re
from dataclasses import replace
from datetime import timedelta

from seapam.audio.containers.metadata import text_of
from seapam.audio.recorders.times import dated, time_in
from seapam.base.instants import DAY_S
from seapam.spec.reader import Clock, Description, Metadata

_AMAR_NAME = re.compile(r"(?<![A-Z])AMAR\d+(?=\..*\d{8}T\d{6})", re.IGNORECASE)

_BWF_SOURCE = "BWF header"
_BWF_ROUNDING_S = 2

_ICLISTEN_ARTIST = re.compile(r"icListen(?:.*# ?(\d+))?", re.IGNORECASE)
_ICLISTEN_NAME = re.compile(r"SBW(\d+)_\d{8}_\d{6}")


def describe_amar(file: Metadata) -> Description | None:
    """The serial number in the name of a JASCO AMAR's file."""
    match = _AMAR_NAME.search(file.path.name)
    return Description(match[0].upper()) if match else None


def describe_bwf(file: Metadata) -> Description | None:
    """The recorder and the start time in a Broadcast WAV's `bext` chunk."""
    chunk = file.chunks.get(b"bext")
    if chunk is None:
        return None
    written = f"{text_of(chunk[320:330])} {text_of(chunk[330:338])}".strip()
    description = dated(text_of(chunk[256:288]), _BWF_SOURCE, lambda: time_in(written))
    since_midnight_s = int.from_bytes(chunk[338:346], "little") / file.header.rate_hz
    if not description.clock or not since_midnight_s:
        return description

    # The count of samples is finer, but may follow a time code that is not the time of day.
    time = description.clock.start
    ahead_s = since_midnight_s - (time.hour * 3600 + time.minute * 60 + time.second)
    ahead_s = (ahead_s + DAY_S / 2) % DAY_S - DAY_S / 2
    if abs(ahead_s) <= _BWF_ROUNDING_S:
        return replace(description, clock=Clock.starting(time + timedelta(0, ahead_s), _BWF_SOURCE))
    note = (
        f"the {_BWF_SOURCE}'s count of samples since midnight is {abs(ahead_s):.0f} s from its"
        f" time of day, {time.time()}, and is not used"
    )
    return replace(description, notes=(note,))


def describe_guano(file: Metadata) -> Description | None:
    """The recorder and the start time in a `guan` chunk."""
    if b"guan" not in file.chunks:
        return None
    lines = (line.partition(":") for line in text_of(file.chunks[b"guan"]).split("\n"))
    fields = {key.strip(): value.strip() for key, _, value in lines}
    recorder = f"{fields.get('Model') or fields.get('Make', '')} {fields.get('Serial', '')}".strip()
    return dated(recorder, "GUANO metadata", lambda: time_in(fields.get("Timestamp", "")))


def describe_iclisten(file: Metadata) -> Description | None:
    """An Ocean Sonics icListen's serial number and start time, from its tags or its name."""
    artist, name = (
        _ICLISTEN_ARTIST.match(file.tags.get("artist", "")),
        _ICLISTEN_NAME.match(file.path.name),
    )
    if not artist and not name:
        return None  # in others' files the date is as likely to be that of an edit
    serial = (artist and artist[1]) or (name and name[1]) or ""
    recorder = f"icListen {serial}".strip()
    if not artist and "date" not in file.tags:
        return Description(recorder)
    return dated(recorder, "icListen header", lambda: time_in(file.tags.get("date", "")))
