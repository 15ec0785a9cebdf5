"""The real clips, and what each is known to hold.

A clip's published label names one sound. What else it holds is model-labelled, from spectrograms.
Where that left a doubt, the clip is used neither to train nor to test that source.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from seapam import Floats, Study
from seapam.tools.starters import CorpusRecording, corpus_entries
from seapam_blacksea.labels import CLICK, FISH, SOURCES, VESSEL, WHISTLE

UNKNOWN = -1
QUIET_KINDS = ("weather", "fish", "snapping_shrimp")  # no vessel, by their published labels
WHALE_KINDS = ("humpback", "killer_whale", "right_whale", "other_baleen", "pinniped")

_LONGEST_S = 90  # of recordings of whales, which last up to 15 minutes

# Each is a part of a path.
_HOLDS = {
    WHISTLE: (
        *("CI01_03_dolphins", "FK03_01_dolphins", "OC02_02_Odontocetes", "OC03_02_killerwhale"),
        *("SB03_09_dolphins", "SB03_05_soundscape", "HI04_01_dolphinsandfish"),
    ),
    CLICK: ("SpermWhale", "HI03_02_dolphin", "OC02_02_Odontocetes", "20190929T074436Z", "_clicks_"),
    FISH: ("FK01_04_soundscape", "FK03_01_highambient", "GR02_02", "FK03_01_dolphins"),
}

_DOLPHINS = ("olphin", "Odontocete", "killerwhale", "SB03_05_soundscape", "_04_highambient")
_TOOTHED_WHALES = (*_DOLPHINS, "/gulf/", "ketos", "oregon", "Biggs", "_clan_", "_pod_")
# Whales over an engine, whose lines and ripple are plain. Oregon's may be an instrument's pump.
_WHALES_AND_ENGINE = (
    *("20090111_025000", "20090111_113000", "CI05_04_finwhale", "OC02_02_finwhale"),
    *("OC02_02_bluewhale", "oregon"),
)
_SHIPPING = ("GSC", "CI04", "CI05", "_OC0", "_SB0", "CI01_03", "/gulf/", "ketos")
_MAY_HOLD = {
    WHISTLE: (*_TOOTHED_WHALES, "acousticrelease"),
    CLICK: _TOOTHED_WHALES,
    FISH: (
        *("_CI01", "_CI02", "_CI04", "_FK0", "_GR0", "HI01_02", "_HI04", "_HI06"),
        *("airplane", "PU194_20090111"),
    ),
}


def load_clips(folder: Path, study: Study, use: str) -> list[CorpusRecording]:
    """The clips for `train` or `check`, marked with their sources. Long ones are cut short."""
    clips = []
    for entry in corpus_entries(folder, use):
        if entry.label == "manatee":  # mostly digital silence
            continue
        kind = "humpback" if entry.label == "see events.csv" else entry.label
        site = entry.group.split("-2009")[0]  # Samaná's groups are days of one recorder
        truths = dict(zip(SOURCES, _holds(entry.path, kind), strict=True))
        clip = entry.as_background(study, None if kind in QUIET_KINDS else _LONGEST_S)
        clip = clip.holding(source for source in SOURCES if truths[source] == 1)
        unknown = tuple(source for source in SOURCES if truths[source] == UNKNOWN)
        clips.append(replace(clip, group=site, kind=kind, unknown=unknown))
    return clips


def targets(clip: CorpusRecording) -> Floats:
    """Whether a loaded clip holds each source: 1, 0 or UNKNOWN."""
    marked = {mark.label for mark in clip.marks}
    return np.array([UNKNOWN if s in clip.unknown else s in marked for s in SOURCES], np.float32)


def _holds(path: str, kind: str) -> Floats:
    """Whether a clip holds each source: 1, 0 or UNKNOWN."""
    stated = {
        VESSEL: VESSEL in kind,
        WHISTLE: kind == "dolphin_whistles",
        FISH: kind in ("fish", "snapping_shrimp"),
    }
    holds = np.zeros(len(SOURCES), np.float32)
    for index, source in enumerate(SOURCES):
        if stated.get(source) or any(part in path for part in _HOLDS.get(source, ())):
            holds[index] = 1
        elif _may_hold(source, path, kind):
            holds[index] = UNKNOWN
    return holds


def _may_hold(source: str, path: str, kind: str) -> bool:
    """Whether a source that the clip is not labelled with may yet be in it."""
    doubtful: tuple[str, ...]
    if source == VESSEL:
        doubtful = _WHALES_AND_ENGINE if kind in (*WHALE_KINDS, *QUIET_KINDS) else _SHIPPING
    else:
        doubtful = _MAY_HOLD[source]
    return any(part in path for part in doubtful) or (source, kind) == (CLICK, "dolphin_whistles")
