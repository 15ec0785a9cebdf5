"""What the starter's card says about clips that a model had not learned from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from seapam import Floats
from seapam.tools import starters
from seapam_blacksea.labels import SOUNDSCAPE, SOURCES, VESSEL
from seapam_blacksea.teaching.corpus import QUIET_KINDS, Clip
from seapam_blacksea.traits.featuriser import WINDOW_S

QUIET = "weather, fish and shrimp"


class Trial(NamedTuple):
    clip: Clip
    scores: Floats  # (windows, sources)


def figures(trials: Sequence[Trial], threshold: float) -> list[dict[str, Any]]:
    """For each source, how often it is found where it is, and where it is not."""
    rows = []
    for index, source in enumerate(SOURCES):
        heard = [t for t in trials if SOUNDSCAPE.can_hear(source, t.clip.block.recorded_hz)]
        present, absent = ([t for t in heard if t.clip.holds[index] == truth] for truth in (1, 0))
        sets = {"present": present, "absent": absent}
        if source == VESSEL:
            sets |= {
                "present: DeepShip": [t for t in present if t.clip.site == "deepship"],
                "present: SanctSound": [t for t in present if t.clip.site != "deepship"],
                f"absent: {QUIET}": [t for t in absent if t.clip.kind in QUIET_KINDS],
            }
        rows += [
            {"source": source, "clips_where_it_is": name, **_shares(own, index, threshold)}
            for name, own in sets.items()
            if own
        ]
    return rows


def _shares(trials: Sequence[Trial], index: int, threshold: float) -> dict[str, Any]:
    said = [trial.scores[:, index] >= threshold for trial in trials]
    found = sum(bool(windows.any()) for windows in said)
    interval = starters.share_interval(found / len(trials), len(trials))
    return {
        "clips": len(trials),
        "sites": len({trial.clip.site for trial in trials}),
        "minutes": round(sum(trial.clip.block.duration_s for trial in trials) / 60, 1),
        "clips_found_in": found,
        "share_of_clips": round(found / len(trials), 3),
        "interval": [round(end, 2) for end in interval],
        "share_of_windows": round(float(np.concatenate(said).mean()), 3),
    }


def noise(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """The false alarms of the source that has most, since presence judges all labels by one rate.

    Presence counts a run of windows once in each half minute, and so does this.
    """
    by_source = [
        [
            starters.noise_record(clip.site, clip.block.duration_s, _alarms(scores[:, index]), True)
            for clip, scores in trials
            if clip.holds[index] == 0 and SOUNDSCAPE.can_hear(source, clip.block.recorded_hz)
        ]
        for index, source in enumerate(SOURCES)
    ]
    return max(by_source, key=_strong_alarms_per_s)


def _alarms(scores: Floats) -> list[tuple[float, float]]:
    step = 30 // WINDOW_S
    return [
        (float(first * WINDOW_S), float(scores[first : first + step].max()))
        for first in range(0, len(scores), step)
    ]


def _strong_alarms_per_s(records: Sequence[dict[str, Any]]) -> float:
    strong = sum(score >= 0.5 for record in records for score in record["scores"])
    return strong / max(sum(record["duration_s"] for record in records), 1)
