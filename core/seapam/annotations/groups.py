"""Which labelled recordings are copies, and which must stay on one side of a split."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from filecmp import cmp
from pathlib import Path, PurePosixPath

import numpy as np

from seapam.audio.files import open_recording
from seapam.audio.recording import Recording
from seapam.base.errors import UnreadableAudio
from seapam.spec.reader import Reader

GROUPINGS = ("recording", "folder")

_BLOCK_SAMPLES = 2**18


def default_group(recording: Recording, group_by: str, labelled_by: Collection[Path]) -> str:
    """The group of a recording whose table gives none: its name or its folder.

    A folder that is one of `labelled_by` names a class, and is no part of the group.
    """
    if group_by == "recording":
        return recording.name
    names = reversed(PurePosixPath(recording.name).parent.parts)
    folders = zip(names, recording.path.parents, strict=False)
    kept = [name for name, folder in folders if folder not in labelled_by]
    outer = (folder.name for folder in recording.path.parents if folder not in labelled_by)
    return "/".join(reversed(kept)) or next(outer, "")


def merged_groups(groups: Mapping[str, Collection[str]]) -> dict[str, str]:
    """One group for each fingerprint, from all that it is in. Groups that share audio merge."""
    parents: dict[str, str] = {}

    def root(group: str) -> str:
        while (above := parents.setdefault(group, group)) != group:
            parents[group] = parents[above]  # shortens the way, for long chains of copies
            group = above
        return group

    for together in groups.values():
        roots = set(map(root, together))
        parents.update(dict.fromkeys(roots, min(roots)))
    return {fingerprint: root(min(together)) for fingerprint, together in groups.items()}


def with_copies(
    fingerprints: Mapping[Recording, str], readers: Sequence[Reader]
) -> dict[Recording, list[Recording]]:
    """Each distinct recording with its copies. The one with the shortest path stands for them."""
    by_fingerprint: dict[str, list[Recording]] = defaultdict(list)
    by_stem: dict[str, list[Recording]] = defaultdict(list)
    copies: dict[Recording, list[Recording]] = {}
    for recording in sorted(fingerprints, key=_rank):
        same_print, same_stem = (
            by_fingerprint[fingerprints[recording]],
            by_stem[recording.path.stem],
        )
        # A copy that a failed transfer cut short has another fingerprint.
        likely = [*same_print, *same_stem] if recording.problem else same_print
        if original := next((r for r in likely if _is_copy(recording, r, readers)), None):
            copies[original].append(recording)
        else:
            same_print.append(recording)
            same_stem.append(recording)
            copies[recording] = []
    return {recording: copies[recording] for recording in fingerprints if recording in copies}


def _rank(recording: Recording) -> tuple[bool, int, int, str]:
    """A sort key that puts intact recordings first, and then those with the shortest paths."""
    name = recording.name
    return bool(recording.problem), name.count("/"), len(name), name


def _is_copy(copy: Recording, original: Recording, readers: Sequence[Reader]) -> bool:
    """Whether all of `copy` is the start of `original`. Fingerprints cover only excerpts."""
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
