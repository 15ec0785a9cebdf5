"""Labelled files that hold the same samples, and so are one recording to learn from or score."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from filecmp import cmp

import numpy as np

from seapam.analysis.planning import Recording
from seapam.audio.files import open_recording
from seapam.audio.reader import Reader
from seapam.errors import UnreadableAudio

_BLOCK_SAMPLES = 2**18


def with_copies(
    fingerprints: Mapping[Recording, str], readers: Sequence[Reader]
) -> dict[Recording, list[Recording]]:
    """Each distinct recording with its copies. The one with the shortest path stands for them."""
    by_fingerprint: dict[str, list[Recording]] = defaultdict(list)
    by_stem: dict[str, list[Recording]] = defaultdict(list)
    copies: dict[Recording, list[Recording]] = {}
    for recording in sorted(fingerprints, key=_rank):
        alike, namesakes = by_fingerprint[fingerprints[recording]], by_stem[recording.path.stem]
        # A copy that a failed transfer cut short has another fingerprint.
        likely = [*alike, *namesakes] if recording.problem else alike
        if original := next((r for r in likely if _repeats(recording, r, readers)), None):
            copies[original].append(recording)
        else:
            alike.append(recording)
            namesakes.append(recording)
            copies[recording] = []
    return {recording: copies[recording] for recording in fingerprints if recording in copies}


def _rank(recording: Recording) -> tuple[bool, int, int, str]:
    name = recording.name
    return bool(recording.problem), name.count("/"), len(name), name


def _repeats(copy: Recording, original: Recording, readers: Sequence[Reader]) -> bool:
    """Whether all its samples are the original's. A fingerprint is only of a few excerpts."""
    with suppress(UnreadableAudio, OSError):
        if cmp(copy.path, original.path, shallow=False):
            return True
        with (
            closing(open_recording(copy.path, readers)) as one,
            closing(open_recording(original.path, readers)) as other,
        ):
            samples = one.header.samples
            blocks = (
                (at, min(at + _BLOCK_SAMPLES, samples)) for at in range(0, samples, _BLOCK_SAMPLES)
            )
            return samples <= other.header.samples and all(
                np.array_equal(one.read(*block), other.read(*block), equal_nan=True)
                for block in blocks
            )
    return False
