"""The real clips, and what each is known to hold.

A clip's published label names one sound. What else it holds is model-labelled, from spectrograms.
Where that left a doubt, the clip neither teaches nor tests that source.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seapam import Block, Floats
from seapam.tools.starters import corpus_entries
from seapam_blacksea.labels import CLICK, FISH, SOURCES, VESSEL, WHISTLE
from seapam_blacksea.traits.featuriser import RATE_HZ

UNKNOWN = -1
QUIET_KINDS = ("weather", "fish", "snapping_shrimp")  # no vessel, by their published labels

_LONGEST_S = 90  # of recordings of whales, which last up to 15 minutes
# Each is a part of a path.
_HOLDS = {
    WHISTLE: (
        *("CI01_03_dolphins", "FK03_01_dolphins", "OC02_02_Odontocetes", "OC03_02_killerwhale"),
        *("SB03_09_dolphins", "SB03_05_soundscape", "HI04_01_dolphinsandfish"),
    ),
    CLICK: ("SpermWhale", "HI03_02_dolphin", "OC02_02_Odontocetes", "20190929T074436Z"),
    FISH: ("FK01_04_soundscape", "FK03_01_highambient", "GR02_02", "FK03_01_dolphins"),
}
# Samaná's recorder draws the same lines on every day, so they are its own.
_RECORDER_AND_SONG = ("PU194_20090112", "PU194_200902", "PU194_200903")
_DOLPHINS = ("olphin", "Odontocete", "killerwhale", "SB03_05_soundscape", "_04_highambient")
_SHIPPING = (
    "samana",
    "NOPP6",
    "GSC",
    "CI04",
    "CI05",
    "_OC0",
    "_SB0",
    "glacier",
    "CI01_03",
    "CI02_02",
)
_MAY_HOLD = {
    VESSEL: _SHIPPING,
    WHISTLE: (*_DOLPHINS, "acousticrelease"),
    CLICK: _DOLPHINS,
    FISH: (
        "_CI01",
        "_CI02",
        "_CI04",
        "_FK0",
        "_GR0",
        "_HI01",
        "_HI04",
        "_HI06",
        "airplane",
        "samana",
    ),
}


@dataclass(frozen=True)
class Clip:
    path: str
    kind: str  # its published label
    site: str
    block: Block
    fingerprint: str
    holds: Floats  # for each source: 1, 0 or UNKNOWN


def load_clips(folder: Path, use: str) -> list[Clip]:
    """`use` is `train` or `check`. Long recordings are cut short."""
    clips = []
    for entry in corpus_entries(folder, use):
        if entry.label == "manatee":  # mostly digital silence
            continue
        block, identity = entry.read(RATE_HZ, None if entry.label in QUIET_KINDS else _LONGEST_S)
        kind = "humpback" if entry.label == "see events.csv" else entry.label
        site = entry.group.split("-2009")[0]  # Samaná's groups are days of one recorder
        clips.append(Clip(entry.path, kind, site, block, identity, _holds(entry.path, kind)))
    return clips


def _holds(path: str, kind: str) -> Floats:
    stated = {
        VESSEL: VESSEL in kind,
        WHISTLE: kind == "dolphin_whistles",
        FISH: kind in ("fish", "snapping_shrimp"),
    }
    holds = np.zeros(len(SOURCES), np.float32)
    for index, source in enumerate(SOURCES):
        if stated.get(source) or any(part in path for part in _HOLDS.get(source, ())):
            holds[index] = 1
        elif (source == VESSEL and kind in QUIET_KINDS) or any(
            part in path for part in _RECORDER_AND_SONG
        ):
            holds[index] = 0
        elif any(part in path for part in _MAY_HOLD[source]) or (
            source == CLICK and kind == "dolphin_whistles"
        ):
            holds[index] = UNKNOWN
    return holds
