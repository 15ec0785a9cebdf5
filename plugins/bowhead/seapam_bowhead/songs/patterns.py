"""Each sample's pattern, from its audio or from what an earlier run kept."""

from collections.abc import Sequence
from math import ceil, floor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seapam import AudioFile, Floats, Progress, Results, Step, UnreadableAudio
from seapam.tools.matching import RunRecordings
from seapam.tools.recordings import in_order, read_blocks, usable_cores
from seapam.tools.results import with_audio
from seapam.tools.tables import storage
from seapam_bowhead.songs import phrases, units
from seapam_bowhead.songs.phrases import Pattern
from seapam_bowhead.songs.sampling import Sample

_METHOD = 2  # raise it when a pattern would come out differently
_EXCERPT_S, _CONTEXT_S = 120, 3
_LONGEST_UNIT_S = 30
_FEWEST_COMPARED = 3  # these may still match a known song


class _SongExcerpt(NamedTuple):
    """The audio around a sample's units."""

    samples: Floats
    first_s: int
    units_s: Floats  # from the start of the file
    top_hz: float


def densest(units_s: Floats, length_s: float) -> Floats:
    """The units in the span of this length that has most."""
    stops = np.searchsorted(units_s[:, 0], units_s[:, 0] + length_s)
    first = int((stops - np.arange(len(stops))).argmax())
    return units_s[first : stops[first]]


def find_patterns(
    results: Results, recordings: RunRecordings, samples: Sequence[Sample], progress: Progress
) -> list[Pattern]:
    """Each sample's pattern of units. They are cached, so a rerun is quick and needs no drive."""
    cache = results.folder / ".cache" / "bowhead-songs"
    patterns: dict[Sample, Pattern] = {}
    wanted: dict[Sample, tuple[Floats, Path]] = {}
    for sample in samples:
        units_s = sample.units_s[np.diff(sample.units_s)[:, 0] <= _LONGEST_UNIT_S]
        if len(units_s) < _FEWEST_COMPARED:
            is_few = len(units_s) == len(sample.units_s)
            patterns[sample] = Pattern.without(phrases.FEW_UNITS if is_few else phrases.NO_UNITS)
            continue
        units_s = densest(units_s, _EXCERPT_S)
        key = [_METHOD, recordings.files[sample.file].checksum, sample.channel, units_s.tolist()]
        path = cache / storage.digest(key)
        if kept := storage.load(path):
            patterns[sample] = _unpacked(kept)
        else:
            wanted[sample] = units_s, path
    # Recordings are read here, one at a time, and the work on them is spread over the cores.
    excerpts = (
        _excerpt(audio, sample.channel, wanted[sample][0]) if audio else None
        for sample, audio in with_audio(results, list(wanted))
    )
    found = in_order(_pattern, excerpts, usable_cores())
    for done, (sample, pattern) in enumerate(zip(wanted, found, strict=True), 1):
        if pattern:
            storage.save(wanted[sample][1], _packed(pattern))
        patterns[sample] = _unpacked(_packed(pattern or Pattern.without(phrases.NO_AUDIO)))
        progress(Step("Comparing units", done, len(wanted)))
    return [patterns[sample] for sample in samples]


def _excerpt(audio: AudioFile, channel: int, units_s: Floats) -> _SongExcerpt | None:
    first_s, last_s = max(0, floor(units_s.min() - _CONTEXT_S)), ceil(units_s.max() + _CONTEXT_S)
    try:
        (block,) = read_blocks(audio, [channel], first_s, last_s, units.RATE_HZ)
    except (UnreadableAudio, OSError):
        return None
    return _SongExcerpt(block.samples, first_s, units_s, 0.46 * audio.header.rate_hz)


def _pattern(excerpt: _SongExcerpt | None) -> Pattern | None:
    if excerpt is None:
        return None
    samples, first_s, units_s, top_hz = excerpt
    described = units.describe(samples, units_s - first_s, top_hz)
    return phrases.pattern_of(described, units_s[:, 0])


def _packed(pattern: Pattern) -> list[object]:
    kinds = pattern.kinds.astype("<f2").tobytes().hex()
    return [
        pattern.finding,
        pattern.sequence,
        kinds,
        pattern.counts.tolist(),
        pattern.steps.tolist(),
    ]


def _unpacked(kept: list[Any]) -> Pattern:
    finding, sequence, text, counts, steps = kept
    kinds = np.frombuffer(bytes.fromhex(text), "<f2").reshape(-1, units.SIZE)
    return Pattern(finding, sequence, kinds, np.array(counts), np.array(steps))
