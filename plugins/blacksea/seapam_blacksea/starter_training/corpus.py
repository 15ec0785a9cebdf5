"""The real clips, what each is known to hold, and what the starter's card says of them.

A clip's published label names one sound. What else it holds is model-labelled, from spectrograms.
Where that left a doubt, the clip is used neither to train nor to test that source.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seapam import Block, Floats
from seapam.tools import starters
from seapam.tools.starters import corpus_entries
from seapam_blacksea.features.featuriser import RATE_HZ, WINDOW_S
from seapam_blacksea.labels import CLICK, FISH, SOUNDSCAPE, SOURCES, VESSEL, WHISTLE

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

QUIET = "weather, fish and shrimp"


@dataclass(frozen=True)
class CorpusClip:
    """A real recording of the corpus, with the sources that it holds."""

    path: str
    kind: str  # its published label
    site: str
    block: Block
    fingerprint: str
    holds: Floats  # for each source: 1, 0 or UNKNOWN


def load_clips(folder: Path, use: str) -> list[CorpusClip]:
    """`use` is `train` or `check`. Long recordings are cut short."""
    clips = []
    for entry in corpus_entries(folder, use):
        if entry.label == "manatee":  # mostly digital silence
            continue
        block, identity = entry.read(RATE_HZ, None if entry.label in QUIET_KINDS else _LONGEST_S)
        kind = "humpback" if entry.label == "see events.csv" else entry.label
        site = entry.group.split("-2009")[0]  # Samaná's groups are days of one recorder
        clips.append(CorpusClip(entry.path, kind, site, block, identity, _holds(entry.path, kind)))
    return clips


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
        elif (source == VESSEL and kind in QUIET_KINDS) or any(
            part in path for part in _RECORDER_AND_SONG
        ):
            holds[index] = 0
        elif any(part in path for part in _MAY_HOLD[source]) or (
            source == CLICK and kind == "dolphin_whistles"
        ):
            holds[index] = UNKNOWN
    return holds


class ScoredClip(NamedTuple):
    """A clip with a model's scores for it."""

    clip: CorpusClip
    scores: Floats  # (windows, sources)


def source_metrics(trials: Sequence[ScoredClip], threshold: float) -> list[dict[str, Any]]:
    """For each source, how often it is found where it is, and where it is not."""
    rows = []
    for index, source in enumerate(SOURCES):
        audible = [t for t in trials if SOUNDSCAPE.can_hear(source, t.clip.block.recorded_hz)]
        present, absent = ([t for t in audible if t.clip.holds[index] == truth] for truth in (1, 0))
        sets = {"present": present, "absent": absent}
        if source == VESSEL:
            sets |= {
                "present: DeepShip": [t for t in present if t.clip.site == "deepship"],
                "present: SanctSound": [t for t in present if t.clip.site != "deepship"],
                f"absent: {QUIET}": [t for t in absent if t.clip.kind in QUIET_KINDS],
            }
        rows += [
            {"source": source, "clips_where_it_is": name, **_shares(subset, index, threshold)}
            for name, subset in sets.items()
            if subset
        ]
    return rows


def _shares(trials: Sequence[ScoredClip], index: int, threshold: float) -> dict[str, Any]:
    """The shares of these clips, and of their windows, in which one source is found."""
    predicted = [trial.scores[:, index] >= threshold for trial in trials]
    found = sum(bool(windows.any()) for windows in predicted)
    interval = starters.wilson_interval(found / len(trials), len(trials))
    return {
        "clips": len(trials),
        "sites": len({trial.clip.site for trial in trials}),
        "minutes": round(sum(trial.clip.block.duration_s for trial in trials) / 60, 1),
        "clips_found_in": found,
        "share_of_clips": round(found / len(trials), 3),
        "interval": [round(end, 2) for end in interval],
        "share_of_windows": round(float(np.concatenate(predicted).mean()), 3),
    }


def noise_records(trials: Sequence[ScoredClip]) -> list[dict[str, Any]]:
    """The false alarms of the source that has most, since presence tests all labels by one rate.

    Presence counts a run of windows once in each half minute, and so does this.
    """
    by_source = [
        [
            starters.noise_record(
                clip.site, clip.block.duration_s, _top_scores(scores[:, index]), True
            )
            for clip, scores in trials
            if clip.holds[index] == 0 and SOUNDSCAPE.can_hear(source, clip.block.recorded_hz)
        ]
        for index, source in enumerate(SOURCES)
    ]
    return max(by_source, key=_strong_alarms_per_s)


def _top_scores(scores: Floats) -> list[tuple[float, float]]:
    """The start and the highest score of each 30 s of windows."""
    step = 30 // WINDOW_S
    return [
        (float(first * WINDOW_S), float(scores[first : first + step].max()))
        for first in range(0, len(scores), step)
    ]


def _strong_alarms_per_s(records: Sequence[dict[str, Any]]) -> float:
    strong = sum(score >= 0.5 for record in records for score in record["scores"])
    return strong / max(sum(record["duration_s"] for record in records), 1)
