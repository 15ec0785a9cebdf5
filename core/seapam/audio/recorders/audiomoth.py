"""Open Acoustic Devices' AudioMoth and HydroMoth, which write a sentence in the comment.

A triggered recording skips quiet periods, and the firmware writes one marker block in place of
each. The block's first 32 samples are the bits of the skip's length in blocks, lowest first, as 1
for one and -1 for zero. The rest are 0.
"""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seapam.audio.recorders.names import GAIN_WORDS, NAME_SOURCE, read_name
from seapam.audio.recorders.times import dated, time_in
from seapam.audio.sndfile import open_sound_file
from seapam.base.instants import DAY_S
from seapam.spec.reader import Clock, Description, Metadata, Segment, playable

BLOCK_SAMPLES = 256

_BITS = 32
_FULL_SCALE = 32768
_SAMPLES_PER_READ = 2**19

# No skip is long enough to set the highest bit.
_MARKER_END = np.array([-1] + [0] * (BLOCK_SAMPLES - _BITS), np.int16).tobytes()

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


class Skip(NamedTuple):
    """A quiet period that a triggered recording left out."""

    sample: int  # where its marker starts in the file
    blocks: int  # how long the period was, with the marker's own block


def find_skips(path: Path) -> tuple[Skip, ...]:
    """The file's skips, in order. This reads the whole file, so the result is cached."""
    status = path.stat()
    return _skips(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=64)
def _skips(path: Path, size: int, modified_ns: int) -> tuple[Skip, ...]:
    """Search the file for markers. The size and the date only tell the cache of a change."""
    skips: list[Skip] = []
    with closing(open_sound_file(path)) as audio:
        for start in range(0, audio.header.samples, _SAMPLES_PER_READ):
            stop = min(start + _SAMPLES_PER_READ + BLOCK_SAMPLES - 1, audio.header.samples)
            samples = playable(audio.read(start, stop)[:, 0]).clip(-1, 1 - 1 / _FULL_SCALE)
            counts = (samples * _FULL_SCALE).astype(np.int16)
            skips += (Skip(start + at, blocks) for at, blocks in _markers(counts.tobytes()))
    return tuple(skips)


def _markers(data: bytes) -> Iterator[Skip]:
    """The skips whose markers lie wholly within these 16-bit samples, at any alignment."""
    offset = data.find(_MARKER_END)
    while offset >= 0:
        first = offset // 2 - (_BITS - 1)
        if offset % 2 == 0 and first >= 0:
            bits = np.frombuffer(data, np.int16, _BITS, 2 * first).tolist()
            blocks = sum(1 << place for place, bit in enumerate(bits) if bit == 1)
            if blocks and set(bits) <= {1, -1}:
                yield Skip(first, blocks)
        offset = data.find(_MARKER_END, offset + 1)


def describe_audiomoth(file: Metadata) -> Description | None:
    """An AudioMoth file's device, start time, gain and skips. None for another recorder's."""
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
