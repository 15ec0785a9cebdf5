"""Files that repeat another's samples and start time, and so are one recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from seapam.audio.recorders.names import read_name
from seapam.audio.recording import Recording, is_constant
from seapam.base.phrases import some
from seapam.deployments.placing import PlacedRecording

Digests = Callable[[Sequence[tuple[Recording, int]]], Sequence[str]]
"""Hashes so many of each recording's first samples. An empty hash matches nothing."""


SameSound = Callable[[Recording, Recording, float], bool]
"""Whether two recordings agree, if the second starts about so many seconds into the first."""


_COPY_WORDS = re.compile(r"back.?up|cop(y|ie|ia)|kopi|duplicate|(?<![a-z])bak(?![a-z])")
_OPENING_SAMPLES = 4096
_MISSES_FOR_TWO_SITES = 3  # namesakes that differ, after which the rest are not compared


class CopyGroup(NamedTuple):
    """The files of one recording."""

    home: PlacedRecording  # the one whose site, time and exclusions hold
    original: Recording  # the one that is read: the home, unless that is cut short
    files: list[PlacedRecording]  # the home first


def find_copies(placed: Sequence[PlacedRecording], digests: Digests) -> list[CopyGroup]:
    """Each recording that has several files."""
    ranked = _homes_first([each for each in placed if each.recording.header])
    originals = _equal_files(ranked, digests)
    left = [each for each in ranked if each.recording.name not in originals]
    wholes = _partial_copies(left, digests)
    originals = {copy: wholes.get(name, name) for copy, name in originals.items()} | wholes
    originals |= _silent_copies(ranked, originals)
    groups, has_copies = defaultdict(list), set(originals.values())
    for each in ranked:
        if (name := originals.get(each.recording.name, each.recording.name)) in has_copies:
            groups[name].append(each)
    recordings = {each.recording.name: each.recording for each in ranked}
    return [CopyGroup(files[0], recordings[name], files) for name, files in groups.items()]


def copy_doubts(
    groups: Sequence[CopyGroup], placed: Sequence[PlacedRecording], same_sound: SameSound
) -> Iterator[str]:
    """On what may still count twice, or not at all. `placed` lacks the groups' copies."""
    in_use = [each for each in placed if each.is_in_use]
    if pairs := [*_equal_but_unmerged(in_use), *_converted(in_use, same_sound)]:
        yield (
            f"These seem to hold one recording, but differ in time, format or some samples, so both"
            f" count: {some(list(dict.fromkeys(pairs)))}. Keep one of each in the input, or name"
            " the other in --exclude."
        )
    sites = {each.site for each in in_use}
    split = {
        f"{copy.site} (of {group.home.site})"
        for group in groups
        for copy in group.files
        if copy.site != group.home.site and copy.site in sites
    }
    if split:
        yield (
            f"These sites hold copies from another, and also recordings that count as their own:"
            f" {some(sorted(split))}. If they are one place, give them one site in --deployments."
        )
    unused = [
        f"{copy.recording.name} (of {group.home.recording.name})"
        for group in groups
        for copy in group.files
        if copy.is_in_use and not group.home.is_in_use and not _is_named_as_copy(copy)
    ]
    if unused:
        yield (
            f"These copies are left out, as their originals are ruled out: {some(unused)}. If they"
            " should count, take the originals out of the input instead."
        )


def _equal_files(ranked: Sequence[PlacedRecording], digests: Digests) -> dict[str, str]:
    """By name, files with the samples and the start of a better one, and that one."""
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
    return originals


def _partial_copies(ranked: Sequence[PlacedRecording], digests: Digests) -> dict[str, str]:
    """By name, files that a failed transfer cut short, and the whole files that they begin."""
    stems = Counter(each.recording.path.stem for each in ranked)
    damaged = {each.recording.path.stem for each in ranked if each.recording.problem}
    namesakes = [
        each
        for each in ranked
        if each.recording.path.stem in damaged and stems[each.recording.path.stem] > 1
    ]
    openings = digests([(e.recording, min(_OPENING_SAMPLES, _samples(e))) for e in namesakes])
    keys = [(e.recording.path.stem, own) for e, own in zip(namesakes, openings, strict=True)]
    wholes: dict[tuple[str, str], PlacedRecording] = {}
    for each, key in zip(namesakes, keys, strict=True):
        if not each.recording.problem:
            wholes.setdefault(key, each)
    originals = {}
    for part, key in zip(namesakes, keys, strict=True):
        whole = wholes.get(key) if part.recording.problem else None
        if whole and _samples(whole) >= _samples(part) and _sharing_a_start([whole, part]):
            own, other = digests([(each.recording, _samples(part)) for each in (part, whole)])
            if own and own == other:
                originals[part.recording.name] = whole.recording.name
    return originals


def _silent_copies(
    ranked: Sequence[PlacedRecording], originals: Mapping[str, str]
) -> dict[str, str]:
    """Any two dead inputs give equal files. They are copies only where their neighbours are."""
    by_name = {each.recording.name: each for each in ranked}
    copied = {(by_name[copy].site, by_name[name].site) for copy, name in originals.items()}
    found, namesakes = {}, defaultdict[tuple[str, str], list[PlacedRecording]](list)
    for each in ranked if copied else ():
        recording = each.recording
        if is_constant(recording.audio_checksum) and recording.name not in originals:
            better = namesakes[recording.path.stem, recording.checksum]
            if original := next((b for b in better if (each.site, b.site) in copied), None):
                found[recording.name] = original.recording.name
            else:
                better.append(each)
    return found


def _equal_but_unmerged(placed: Sequence[PlacedRecording]) -> Iterator[str]:
    first_with: dict[str, PlacedRecording] = {}
    for each in placed:
        checksum = each.recording.audio_checksum
        first = first_with.setdefault(checksum, each)
        if first.site != each.site and not is_constant(checksum):
            yield f"{first.recording.name} and {each.recording.name}"


def _converted(placed: Sequence[PlacedRecording], same_sound: SameSound) -> Iterator[str]:
    """Namesakes in two formats that no timeline joins, and that hold the same sound."""
    first_with: dict[tuple[str, int], PlacedRecording] = {}
    misses = Counter[tuple[str, str]]()
    for each in placed:
        recording = each.recording
        first = first_with.setdefault((recording.path.stem, round(recording.duration_s)), each)
        is_joined = first.site == each.site and first.timing and each.timing
        is_tried_out = misses[first.site, each.site] >= _MISSES_FOR_TWO_SITES
        if first.recording.format == recording.format or is_joined or is_tried_out:
            continue
        if same_sound(first.recording, recording, 0):
            yield f"{first.recording.name} and {recording.name}"
        else:
            misses[first.site, each.site] += 1


def _sharing_a_start(group: Sequence[PlacedRecording]) -> list[PlacedRecording]:
    """Those that start when another does. A file without a time could start at any."""
    if len(group) < 2:
        return []
    starts = [_starts(each) for each in group]
    if not all(starts):
        return list(group)
    counts = Counter(start for own in starts for start in own)
    shared = {start for start, count in counts.items() if count > 1}
    return [each for each, own in zip(group, starts, strict=True) if shared.intersection(own)]


def _starts(placed: PlacedRecording) -> list[object]:
    """Its start as it is used, and as its name gives it: a copy may lack the log or the zone."""
    if not placed.timing:
        return []
    named = read_name(placed.recording.path.stem).time
    used = round(placed.timing.epochs_s[0], 3)
    return [used, named] if named else [used]


def _homes_first(placed: Sequence[PlacedRecording]) -> list[PlacedRecording]:
    """In the order in which files are believed about where their recording was made."""
    # Whole sites are ranked before their files, so that copies do not split one.
    files_at = Counter(each.site for each in placed)
    sites_in_use = {each.site for each in placed if each.is_in_use}

    def rank(each: PlacedRecording) -> tuple[object, ...]:
        recording = each.recording
        return (
            each.timing is None,
            each.deployment is None,
            _is_named_as_copy(each),
            each.site not in sites_in_use,  # to exclude a whole folder is to prefer the other
            -files_at[each.site],
            not (each.ruled_out and each.is_in_use),  # the user's table names a part of it
            not (recording.header and recording.header.clock),
            bool(recording.problem),
            recording.name.count("/"),
            len(recording.path.stem),
            recording.name,
        )

    return sorted(placed, key=rank)


def _is_named_as_copy(placed: PlacedRecording) -> bool:
    return bool(_COPY_WORDS.search(placed.recording.name.lower()))


def _samples(placed: PlacedRecording) -> int:
    assert placed.recording.header
    return placed.recording.header.samples
