"""Putting exported files into a folder that may hold a person's work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from seapam.base.errors import UsageError
from seapam.base.outputs import drafting, file_hashes, is_edited, locked, replace_together
from seapam.base.paths import FileNames
from seapam.base.phrases import noted, some
from seapam.base.storage import digest, read_record, write_json

FORMAT_VERSION = 1


@dataclass
class Delivery:
    """An export being written: its draft folder, its files' names, and notes for the user."""

    draft: Path
    names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # recordings that could not be read
    _taken: FileNames = field(default_factory=FileNames)

    def place(self, *parts: str, suffix: str) -> Path:
        """Where to draft a file, under a name that every system can hold and tell from the rest."""
        self.names.append(name := self._taken.new(*parts, suffix=suffix))
        (self.draft / name).parent.mkdir(parents=True, exist_ok=True)
        return self.draft / name


@contextmanager
def delivering(folder: Path, kind: str, results: Path) -> Iterator[Delivery]:
    """Give a draft to write into, and move its files into `folder` if the block succeeds.

    An earlier export of this kind and these results is replaced, where nobody has changed it.
    """
    work = folder / f".pam-{kind}"
    with (
        locked(work / "lock", f"Another export is writing to {folder}. Wait for it."),
        drafting(work / "draft", folder) as drafts,
    ):
        delivery = Delivery(drafts)
        yield delivery
        _deliver(delivery, folder, work / f"{digest(str(results.resolve()))}.json")


def _deliver(delivery: Delivery, folder: Path, record: Path) -> None:
    """Move the drafts into place, unless that would overwrite a file that pam did not write.

    `record` keeps the hash of each exported file, by which a user's later edit is recognised.
    """
    new_hashes = {name: [sha256] for name, sha256 in file_hashes(delivery.draft).items()}
    earlier_hashes: dict[str, list[str]] = read_record(record).get("sha256", {})
    our_hashes = {
        name: [*earlier_hashes.get(name, ()), *new_hashes.get(name, ())]
        for name in earlier_hashes | new_hashes
        if name in new_hashes or (folder / name).exists()
    }
    users_files = {name for name, ours in our_hashes.items() if is_edited(folder / name, *ours)}
    if in_the_way := sorted(users_files & new_hashes.keys()):
        raise UsageError(
            f"Nothing was exported, as {folder} holds files that pam did not write from these"
            f" results, or that have been changed since: {some(in_the_way)}. Move them, or give"
            " another output folder."
        )
    # Old and new hashes are both recorded first, in case of a crash.
    write_json(record, {"format_version": FORMAT_VERSION, "sha256": our_hashes})
    replace_together(folder, delivery.draft, list(new_hashes))
    delivery.notes += noted(
        "Changed files of an earlier export, left as they are", sorted(users_files)
    )
    if not delivery.problems:  # or the old files may be all that is left of a recording
        for name in our_hashes.keys() - new_hashes.keys() - users_files:
            (folder / name).unlink()
            with suppress(OSError):
                os.removedirs((folder / name).parent)
        write_json(record, {"format_version": FORMAT_VERSION, "sha256": new_hashes})
