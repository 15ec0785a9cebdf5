"""Files that repeat another's samples and start time, and so are one recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from seapam.analysis.planning import Recording
from seapam.field.placing import Placed
from seapam.phrases import some
from seapam.recorders.names import read_name

Digests = Callable[[Sequence[tuple[Recording, int]]], Sequence[str]]
"""Hashes so many of each recording's first samples. An empty hash matches nothing."""

_COPY_WORDS = re.compile(r"back.?up|cop(y|ie|ia)|kopi|duplicate|(?<![a-z])(bak|old)(?![a-z])")


def find_copies(placed: Sequence[Placed], digests: Digests) -> dict[str, str]:
    """Each copy's name, with that of the file that stands for it."""
    ranked = _best_first([each for each in placed if each.recording.header])
    alike = defaultdict(list)
    for each in ranked:
        alike[each.recording.audio_checksum].append(each)
    # Reading a file in full is slow, so only those that could be copies are read.
    suspects = [each for group in alike.values() for each in _sharing_a_start(group)]
    hashes = digests([(each.recording, _samples(each)) for each in suspects])
    originals: dict[str, str] = {}
    first_with: dict[tuple[str, object], str] = {}
    for each, own in zip(suspects, hashes, strict=True):
        name, starts = each.recording.name, _starts(each)
        matches = (first_with.get((own, start)) for start in starts or [None])
        if own and (original := next(filter(None, matches), None)):
            originals[name] = original
        else:
            for start in (*starts, None):
                first_with.setdefault((own, start), name)
    left = [each for each in ranked if each.recording.name not in originals]
    partial = _partial_copies(left, digests)
    return {copy: partial.get(name, name) for copy, name in originals.items()} | partial


def converted_copy_doubts(
    placed: Sequence[Placed], same_sound: Callable[[Recording, Recording, float], bool]
) -> Iterator[str]:
    """On files that seem to be another site's, resampled or compressed. Their samples differ."""
    namesakes = defaultdict(list)
    for each in placed:
        if each.is_in_use:
            namesakes[each.recording.path.stem, round(each.recording.duration_s)].append(each)
    pairs = [
        f"{other.recording.name} (of {first.recording.name})"
        for first, *others in namesakes.values()
        for other in others
        if other.recording.format != first.recording.format
        if other.site != first.site or not (first.timing and other.timing)
        if same_sound(first.recording, other.recording, 0)
    ]
    if pairs:
        yield (
            f"These seem to be resampled or compressed copies, and count beside their sources:"
            f" {some(pairs)}. Keep one of each in the input, or name the others in --exclude."
        )


def _partial_copies(ranked: Sequence[Placed], digests: Digests) -> dict[str, str]:
    """Files that a failed transfer cut short, with the whole files that they are the start of."""
    damaged = [each for each in ranked if each.recording.problem]
    stems = {each.recording.path.stem for each in damaged}
    wholes = defaultdict(list)
    for each in ranked:
        if not each.recording.problem and each.recording.path.stem in stems:
            wholes[each.recording.path.stem].append(each)
    originals = {}
    for part in damaged:
        for whole in wholes[part.recording.path.stem]:
            is_longer = _samples(whole) >= _samples(part)
            if is_longer and len(_sharing_a_start([whole, part])) == 2:
                both = [(each.recording, _samples(part)) for each in (part, whole)]
                own, other = digests(both)
                if own and own == other:
                    originals[part.recording.name] = whole.recording.name
                    break
    return originals


def _sharing_a_start(group: Sequence[Placed]) -> list[Placed]:
    """Those that start when another does. A file without a time could start at any."""
    if len(group) < 2:
        return []
    starts = [_starts(each) for each in group]
    if not all(starts):
        return list(group)
    counts = Counter(start for own in starts for start in own)
    shared = {start for start, count in counts.items() if count > 1}
    return [each for each, own in zip(group, starts, strict=True) if shared.intersection(own)]


def _starts(placed: Placed) -> list[object]:
    """Its start as it is used, and as its name gives it: a copy may lack the log or the zone."""
    if not placed.timing:
        return []
    named = read_name(placed.recording.path.stem).time
    used = round(placed.timing.epochs_s[0], 3)
    return [used, named] if named else [used]


def _best_first(placed: Sequence[Placed]) -> list[Placed]:
    """In the order in which files are preferred as the original."""
    neighbours: Counter[Path] = Counter(each.recording.path.parent for each in placed)

    def rank(each: Placed) -> Iterator[object]:
        recording, timing = each.recording, each.timing
        yield timing is None
        yield bool(recording.problem)
        yield each.deployment is None
        yield not (each.ruled_out and each.is_in_use)  # the user's table names a part of it
        yield not (recording.header and recording.header.clock)
        yield bool(_COPY_WORDS.search(recording.name.lower()))
        yield recording.name.count("/")
        yield -neighbours[recording.path.parent]
        yield len(recording.path.stem)
        yield recording.name

    return sorted(placed, key=lambda each: tuple(rank(each)))


def _samples(placed: Placed) -> int:
    assert placed.recording.header
    return placed.recording.header.samples
