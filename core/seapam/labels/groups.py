"""Which recordings must stay on one side of a split."""

from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from seapam.analysis.planning import Recording

GROUPINGS = ("recording", "folder")


def default_group(recording: Recording, group_by: str, labelled_by: Collection[Path]) -> str:
    """A folder that is one of `labelled_by` names a class, and is no part of the group."""
    if group_by == "recording":
        return recording.name
    names = reversed(PurePosixPath(recording.name).parent.parts)
    folders = zip(names, recording.path.parents, strict=False)
    kept = [name for name, folder in folders if folder not in labelled_by]
    outer = (folder.name for folder in recording.path.parents if folder not in labelled_by)
    return "/".join(reversed(kept)) or next(outer, "")


def joined(groups: Mapping[str, Collection[str]]) -> dict[str, str]:
    """One group for each fingerprint, from all that it is in. Groups that share audio merge."""
    leaders: dict[str, str] = {}

    def leader(group: str) -> str:
        while (above := leaders.setdefault(group, group)) != group:
            leaders[group] = leaders[above]  # shortens the way, for long chains of copies
            group = above
        return group

    for together in groups.values():
        tops = set(map(leader, together))
        leaders.update(dict.fromkeys(tops, min(tops)))
    return {fingerprint: leader(min(together)) for fingerprint, together in groups.items()}
