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
"""A function that hashes so many of each recording's first samples. "" matches nothing."""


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
    """A group for each recording that has several files."""
    ranked = _homes_first([file for file in placed if file.recording.header])
    originals = _equal_files(ranked, digests)
    left = [file for file in ranked if file.recording.name not in originals]
    wholes = _partial_copies(left, digests)
    originals = {copy: wholes.get(name, name) for copy, name in originals.items()} | wholes
    originals |= _silent_copies(ranked, originals)
    groups, has_copies = defaultdict(list), set(originals.values())
    for file in ranked:
        if (name := originals.get(file.recording.name, file.recording.name)) in has_copies:
            groups[name].append(file)
    recordings = {file.recording.name: file.recording for file in ranked}
    return [CopyGroup(files[0], recordings[name], files) for name, files in groups.items()]


def copy_doubts(
    groups: Sequence[CopyGroup], placed: Sequence[PlacedRecording], same_sound: SameSound
) -> Iterator[str]:
    """Warnings on recordings that may still count twice, or not at all.

    `placed` lacks the groups' copies.
    """
    in_use = [file for file in placed if file.is_in_use]
    if pairs := [*_equal_but_unmerged(in_use), *_converted(in_use, same_sound)]:
        yield (
            f"These seem to hold one recording, but differ in time, format or some samples, so both"
            f" count: {some(list(dict.fromkeys(pairs)))}. Keep one of each in the input, or name"
            " the other in --exclude."
        )
    sites = {file.site for file in in_use}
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
    """Map each exact copy's name to that of the best-ranked file with its samples and start."""
    alike = defaultdict(list)
    for file in ranked:
        alike[file.recording.audio_checksum].append(file)
    # Reading a file in full is slow, so only those that could be copies are read.
    suspects = [file for group in alike.values() for file in _sharing_a_start(group)]
    hashes = digests([(file.recording, _sample_count(file)) for file in suspects])
    originals: dict[str, str] = {}
    first_with: dict[tuple[str, object], str] = {}
    for file, digest in zip(suspects, hashes, strict=True):
        name, starts = file.recording.name, _starts(file)
        matches = (first_with.get((digest, start)) for start in starts or [None])
        if digest and (original := next(filter(None, matches), None)):
            originals[name] = original
        else:
            for start in (*starts, None):
                first_with.setdefault((digest, start), name)
    return originals


def _partial_copies(ranked: Sequence[PlacedRecording], digests: Digests) -> dict[str, str]:
    """Map the name of each file that a failed transfer cut short to that of the whole file."""
    stems = Counter(file.recording.path.stem for file in ranked)
    damaged = {file.recording.path.stem for file in ranked if file.recording.problem}
    namesakes = [
        file
        for file in ranked
        if file.recording.path.stem in damaged and stems[file.recording.path.stem] > 1
    ]
    openings = digests(
        [
            (namesake.recording, min(_OPENING_SAMPLES, _sample_count(namesake)))
            for namesake in namesakes
        ]
    )
    keys = [
        (namesake.recording.path.stem, digest)
        for namesake, digest in zip(namesakes, openings, strict=True)
    ]
    wholes: dict[tuple[str, str], PlacedRecording] = {}
    for file, key in zip(namesakes, keys, strict=True):
        if not file.recording.problem:
            wholes.setdefault(key, file)
    originals = {}
    for part, key in zip(namesakes, keys, strict=True):
        whole = wholes.get(key) if part.recording.problem else None
        if (
            whole
            and _sample_count(whole) >= _sample_count(part)
            and _sharing_a_start([whole, part])
        ):
            digest, whole_digest = digests(
                [(file.recording, _sample_count(part)) for file in (part, whole)]
            )
            if digest and digest == whole_digest:
                originals[part.recording.name] = whole.recording.name
    return originals


def _silent_copies(
    ranked: Sequence[PlacedRecording], originals: Mapping[str, str]
) -> dict[str, str]:
    """Map the name of each silent copy to that of its original.

    Any two dead inputs give equal files, so they are copies only if other files at their sites are.
    """
    by_name = {file.recording.name: file for file in ranked}
    copied = {(by_name[copy].site, by_name[name].site) for copy, name in originals.items()}
    found: dict[str, str] = {}
    namesakes: dict[tuple[str, str], list[PlacedRecording]] = defaultdict(list)
    if not copied:
        return found
    for file in ranked:
        recording = file.recording
        if is_constant(recording.audio_checksum) and recording.name not in originals:
            better = namesakes[recording.path.stem, recording.checksum]
            if original := next((b for b in better if (file.site, b.site) in copied), None):
                found[recording.name] = original.recording.name
            else:
                better.append(file)
    return found


def _equal_but_unmerged(placed: Sequence[PlacedRecording]) -> Iterator[str]:
    """Pairs of files at different sites that have one checksum, in words."""
    first_with: dict[str, PlacedRecording] = {}
    for file in placed:
        checksum = file.recording.audio_checksum
        first = first_with.setdefault(checksum, file)
        if first.site != file.site and not is_constant(checksum):
            yield f"{first.recording.name} and {file.recording.name}"


def _converted(placed: Sequence[PlacedRecording], same_sound: SameSound) -> Iterator[str]:
    """Pairs of files with one name and one sound, in two formats and on two timelines, in words."""
    first_with: dict[tuple[str, int], PlacedRecording] = {}
    misses = Counter[tuple[str, str]]()
    for file in placed:
        recording = file.recording
        first = first_with.setdefault((recording.path.stem, round(recording.duration_s)), file)
        is_joined = first.site == file.site and first.timing and file.timing
        is_tried_out = misses[first.site, file.site] >= _MISSES_FOR_TWO_SITES
        if first.recording.format == recording.format or is_joined or is_tried_out:
            continue
        if same_sound(first.recording, recording, 0):
            yield f"{first.recording.name} and {recording.name}"
        else:
            misses[first.site, file.site] += 1


def _sharing_a_start(group: Sequence[PlacedRecording]) -> list[PlacedRecording]:
    """The files that start when another of the group does. One without a time may start at any."""
    if len(group) < 2:
        return []
    starts = [_starts(file) for file in group]
    if not all(starts):
        return list(group)
    counts = Counter(start for file_starts in starts for start in file_starts)
    shared = {start for start, count in counts.items() if count > 1}
    return [
        file
        for file, file_starts in zip(group, starts, strict=True)
        if shared.intersection(file_starts)
    ]


def _starts(placed: PlacedRecording) -> list[object]:
    """A file's start as used, and as its name gives it: a copy may lack the log or the zone."""
    if not placed.timing:
        return []
    named = read_name(placed.recording.path.stem).time
    used = round(placed.timing.epochs_s[0], 3)
    return [used, named] if named else [used]


def _homes_first(placed: Sequence[PlacedRecording]) -> list[PlacedRecording]:
    """The files, from the most to the least trusted about where their recording was made."""
    # Whole sites are ranked before their files, so that copies do not split one.
    files_at = Counter(file.site for file in placed)
    sites_in_use = {file.site for file in placed if file.is_in_use}

    def rank(file: PlacedRecording) -> tuple[object, ...]:
        recording = file.recording
        return (
            file.timing is None,
            file.deployment is None,
            _is_named_as_copy(file),
            file.site not in sites_in_use,  # to exclude a whole folder is to prefer the other
            -files_at[file.site],
            not (file.ruled_out and file.is_in_use),  # the user's table names a part of it
            not (recording.header and recording.header.clock),
            bool(recording.problem),
            recording.name.count("/"),
            len(recording.path.stem),
            recording.name,
        )

    return sorted(placed, key=rank)


def _is_named_as_copy(placed: PlacedRecording) -> bool:
    """Whether a file's path has a word such as "backup" or "copy"."""
    return bool(_COPY_WORDS.search(placed.recording.name.lower()))


def _sample_count(placed: PlacedRecording) -> int:
    assert placed.recording.header
    return placed.recording.header.samples
