"""Ocean Sonics' icListen, which writes its time and offset in the date tag."""

import re

from seapam.audio.reader import Description, Metadata
from seapam.recorders.times import dated, time_in

_ARTIST = re.compile(r"icListen(?:.*# ?(\d+))?", re.IGNORECASE)
_NAME = re.compile(r"SBW(\d+)_\d{8}_\d{6}")


def describe(file: Metadata) -> Description | None:
    artist, name = _ARTIST.match(file.tags.get("artist", "")), _NAME.match(file.path.name)
    if not artist and not name:
        return None  # in others' files the date is as likely to be that of an edit
    serial = (artist and artist[1]) or (name and name[1]) or ""
    recorder = f"icListen {serial}".strip()
    if not artist and "date" not in file.tags:
        return Description(recorder)
    return dated(recorder, "icListen header", lambda: time_in(file.tags.get("date", "")))
