"""Open Acoustic Devices' AudioMoth and HydroMoth, which write a sentence in the comment."""

import re
from dataclasses import replace
from datetime import datetime

from seapam.audio.reader import Description, Metadata
from seapam.recorders.times import dated, time_in

_DEVICE = re.compile(r"AudioMoth [0-9A-F]{16}")
_SENTENCE = re.compile(r"Recorded at (.*?) (?:by AudioMoth|during deployment)")
_TIME = re.compile(
    r"(?P<H>\d\d):(?P<M>\d\d):(?P<S>\d\d)(?:\.(?P<f>\d+))? "
    r"(?P<d>\d\d)/(?P<m>\d\d)/(?P<Y>\d{4}) \((?P<z>UTC.*)\)"
)
_TRIGGERED_NAME = re.compile(r"_\d{6}T$")
_TRIGGERED = (
    "this is a triggered recording with its quiet parts left out, so times after the first of them"
    " are too early; expand it with the AudioMoth Configuration App"
)


def describe(file: Metadata) -> Description | None:
    comment = file.tags.get("comment", "")
    device = _DEVICE.search(f"{file.tags.get('artist')} {comment}")
    sentence = _SENTENCE.search(comment)
    if not sentence:
        return Description(device[0]) if device else None
    recorder = device[0] if device else "AudioMoth"
    description = dated(recorder, "AudioMoth comment", lambda: _start(sentence[1]))
    if _TRIGGERED_NAME.search(file.path.stem):
        return replace(description, notes=(*description.notes, _TRIGGERED))
    return description


def _start(text: str) -> datetime:
    # The first firmware kept UTC without saying so.
    return time_in(text if "(" in text else f"{text} (UTC)", _TIME)
