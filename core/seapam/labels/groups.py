"""Which recordings must stay on one side of a split."""

from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from seapam.analysis.planning import Recording

GROUPINGS = ("recording", "folder")


def default_group(recording: Recording, group_by: str) -> str:
    if group_by == "recording":
        return recording.name
    folder = PurePosixPath(recording.name).parent
    return str(folder) if folder.name else recording.path.parent.name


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
