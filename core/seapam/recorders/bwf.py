"""Broadcast Wave's `bext` chunk (EBU Tech 3285), whose time has no zone."""

from dataclasses import replace
from datetime import timedelta

from seapam.audio.clock import Clock
from seapam.audio.containers.metadata import text_of
from seapam.audio.reader import Description, Metadata
from seapam.instants import DAY_S
from seapam.recorders.times import dated, time_in

_SOURCE = "BWF header"
_ROUNDING_S = 2


def describe(file: Metadata) -> Description | None:
    chunk = file.chunks.get(b"bext")
    if chunk is None:
        return None
    written = f"{text_of(chunk[320:330])} {text_of(chunk[330:338])}".strip()
    description = dated(text_of(chunk[256:288]), _SOURCE, lambda: time_in(written))
    since_midnight_s = int.from_bytes(chunk[338:346], "little") / file.header.rate_hz
    if not description.clock or not since_midnight_s:
        return description

    # The count of samples is finer, but may follow a time code that is not the time of day.
    time = description.clock.start
    ahead_s = since_midnight_s - (time.hour * 3600 + time.minute * 60 + time.second)
    ahead_s = (ahead_s + DAY_S / 2) % DAY_S - DAY_S / 2
    if abs(ahead_s) <= _ROUNDING_S:
        return replace(description, clock=Clock.starting(time + timedelta(0, ahead_s), _SOURCE))
    note = (
        f"the {_SOURCE}'s count of samples since midnight is {abs(ahead_s):.0f} s from its"
        f" time of day, {time.time()}, and is not used"
    )
    return replace(description, notes=(note,))
