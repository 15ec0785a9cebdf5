"""What a reader must be told about the state of a results folder, in sentences."""

from collections.abc import Iterator, Sequence

from seapam.base.phrases import counted, some
from seapam.plugins.registry import load_plugins
from seapam.results.store import RunTables
from seapam.results.tables import REVIEWS_FOLDER
from seapam.results.verdict_matching import ReviewedTimelines
from seapam.results.verdicts import Verdict, unread_journals


def folder_doubts(run: RunTables) -> Iterator[str]:
    """Warnings about edited tables, and about files of verdicts that are not read."""
    if edited := run.edited():
        yield (
            f"Edited or removed since the run: {some(edited)}. pam goes by what it wrote, so the"
            " edits count for nothing. To take calls out, review them or give --exclude."
        )
    studies = {*run.settings["studies"], *load_plugins().parts("studies")}
    for name, count in unread_journals(run.folder, studies).items():
        yield (
            f"{REVIEWS_FOLDER}/{name} is not read, and has {counted(count, 'line')} of verdicts"
            " that the study's own file lacks. To use them, add its lines to the end of that file."
            " If they are not wanted, move it away."
        )


def verdict_doubts(study: str, reviewed: ReviewedTimelines) -> Iterator[str]:
    """Warnings about verdicts that name this run's files, and yet do not apply."""
    yield from _not_applied(study, reviewed.changed, "the audio is not what was reviewed")
    yield from _not_applied(study, reviewed.unanalysed, "that time was not analysed")


def verdict_notes(study: str, reviewed: ReviewedTimelines) -> Iterator[str]:
    """Notes about verdicts on other recordings, which leave this run's numbers as they are."""
    absent = list(set(reviewed.matched.lapsed) - set(reviewed.changed))
    yield from _not_applied(study, absent, "this run lacks the recording")


def _not_applied(study: str, verdicts: Sequence[Verdict], cause: str) -> Iterator[str]:
    if verdicts:
        files = some(sorted({verdict.file for verdict in verdicts}))
        count = counted(len(verdicts), "verdict")
        yield f"{count} on {study} cannot be applied, as {cause}: {files}. No verdict is deleted."
