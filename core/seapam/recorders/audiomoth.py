"""Open Acoustic Devices' AudioMoth and HydroMoth, which write a sentence in the comment."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from seapam.audio.clock import Clock, Segment
from seapam.audio.reader import Description, Metadata
from seapam.instants import DAY_S
from seapam.recorders.audiomoth_skips import BLOCK_SAMPLES, find_skips
from seapam.recorders.gain_settings import GAIN_WORDS
from seapam.recorders.names import NAME_SOURCE, read_name
from seapam.recorders.times import dated, time_in

_DEVICE = re.compile(r"AudioMoth [0-9A-F]{16}")
_SENTENCE = re.compile(r"Recorded at (.*?) (?:by AudioMoth|during deployment)")
_TIME = re.compile(
    r"(?P<H>\d\d):(?P<M>\d\d):(?P<S>\d\d)(?:\.(?P<f>\d+))? "
    r"(?P<d>\d\d)/(?P<m>\d\d)/(?P<Y>\d{4}) \((?P<z>UTC.*)\)"
)
_GAIN = re.compile(r" at (?:(?P<word>[a-z-]+) gain|gain setting (?P<number>[0-4]))")
_TRIGGERED_NAME = re.compile(r"\d{8}_\d{6}T(?![A-Za-z\d])")
_TRIGGER = re.compile("amplitude threshold|frequency trigger", re.IGNORECASE)

_PLACED = (
    "this is a triggered recording: its times allow for the quiet parts that were left out, which"
    " are no effort, and its levels are those of the loud parts alone"
)
_UNBROKEN = "this is a triggered recording that states no skips, so it is taken to be unbroken"
_UNPLACED = (
    "this is a triggered recording that no longer states its skips, so sounds may be much later"
    " than their times; use the file as it was recorded"
)


def describe(file: Metadata) -> Description | None:
    comment, stem = file.tags.get("comment", ""), file.path.stem
    device = _DEVICE.search(f"{file.tags.get('artist')} {comment}")
    is_named_triggered = bool(_TRIGGERED_NAME.search(stem))
    if sentence := _SENTENCE.search(comment):
        recorder = device[0] if device else "AudioMoth"
        description = dated(recorder, "AudioMoth comment", lambda: _start(sentence[1]))
        description = replace(description, gain=_gain(comment))
    elif is_named_triggered and (named := read_name(stem).time):
        # The comment is written last, so a file that was cut off has none.
        description = Description(device[0] if device else "", Clock.starting(named, NAME_SOURCE))
    else:
        return Description(device[0]) if device else None
    if is_named_triggered or _TRIGGER.search(comment):
        return _with_skips(description, file, is_named_triggered)
    return description


def _start(text: str) -> datetime:
    # The first firmware kept UTC without saying so.
    return time_in(text if "(" in text else f"{text} (UTC)", _TIME)


def _gain(comment: str) -> str:
    match = _GAIN.search(comment)
    if not match:
        return ""
    return match["word"] or GAIN_WORDS[int(match["number"])]  # early firmware numbers them


def _with_skips(description: Description, file: Metadata, is_named_triggered: bool) -> Description:
    """The description of a triggered recording, whose clock jumps after each skip."""
    clock, rate_hz = description.clock, file.header.rate_hz
    skips = find_skips(file.path)
    if not skips:
        # An expanded one has lost its "T", and one that skipped nothing lasts whole seconds.
        if not is_named_triggered:
            return description
        if not clock or file.header.samples % rate_hz == 0:
            return replace(description, notes=(*description.notes, _UNBROKEN))
        clock = replace(clock, uncertainty_s=DAY_S)  # no recording lasts longer
        return replace(description, clock=clock, notes=(*description.notes, _UNPLACED))

    if clock:
        segments, left_out = [clock.segments[0]], 0
        for skip in skips:
            resumes = skip.sample + BLOCK_SAMPLES
            left_out += (skip.blocks - 1) * BLOCK_SAMPLES
            time = clock.start + timedelta(seconds=(resumes + left_out) / rate_hz)
            segments.append(Segment(resumes / rate_hz, time))
        clock = replace(clock, segments=tuple(segments))
    markers_s = tuple((s.sample / rate_hz, (s.sample + BLOCK_SAMPLES) / rate_hz) for s in skips)
    notes = (*description.notes, _PLACED)
    return replace(description, clock=clock, notes=notes, placeholders_s=markers_s)
