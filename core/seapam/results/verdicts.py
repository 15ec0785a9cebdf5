"""A person's verdicts, and the journal that stores them, a line of JSON each."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from filelock import FileLock

from seapam.base.errors import PamError
from seapam.base.storage import digest
from seapam.results import tables
from seapam.results.identities import Identity

CONFIRMED, REJECTED, RELABELLED = "confirmed", "rejected", "relabelled"
UNSURE, MISSED = "unsure", "missed"
KINDS = (CONFIRMED, REJECTED, RELABELLED, UNSURE, MISSED)

FORMAT_VERSION = 1
_NUMBERS = ("start_s", "end_s", "low_hz", "high_hz")


@dataclass(frozen=True)
class Verdict:
    """What a person said of a sound. It belongs to the audio, so it outlives any detection."""

    id: str
    time: str  # when it was given, in UTC
    verdict: str  # one of KINDS
    file: str
    checksum: str  # the recording's, as in recordings.csv
    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    label: str  # what the person says is there, or is not
    detected: str  # the model's label. Empty for a missed call
    score: float | None
    model: str  # its fingerprint
    queue: str
    note: str = ""  # what a rejected sound is instead
    replaces: str = ""  # the id of the verdict that this one corrects
    audio_checksum: str = ""  # as in recordings.csv. Empty if given on results of version 1

    @property
    def recording(self) -> Identity:
        return Identity(self.file, self.checksum, self.audio_checksum)

    @property
    def is_call(self) -> bool:
        """Whether the person says that there is a call."""
        return self.verdict in (CONFIRMED, RELABELLED, MISSED)

    @property
    def extent(self) -> tuple[object, ...]:
        """The channel, box and label: equal, in one recording, for verdicts on one sound."""
        box = self.start_s, self.end_s, self.low_hz, self.high_hz
        return self.channel, *box, self.detected or self.label

    @property
    def subject(self) -> tuple[object, ...]:
        """The recording, and the verdict's extent there."""
        return self.checksum, self.file, *self.extent


VERDICT_COLUMNS = tuple(field.name for field in fields(Verdict))


class Journal:
    """A study's append-only file of verdicts. Several programs may use it at once."""

    def __init__(self, folder: Path, study: str) -> None:
        self.path = folder / tables.REVIEWS_FOLDER / f"{study}.jsonl"
        self._given: dict[str, Verdict] = {}
        self._undone: set[str] = set()  # a joined copy may give them again
        self._lines: list[bytes] = []

    def state(self) -> tuple[int, int] | None:
        """The file's size and time of change, which tell whether to read it again."""
        facts = self.path.stat() if self.path.exists() else None
        return facts and (facts.st_size, facts.st_mtime_ns)

    def given(self) -> list[Verdict]:
        """All the verdicts that have not been undone, oldest first."""
        lines = self.path.read_bytes().splitlines(keepends=True) if self.path.exists() else []
        if lines and _is_cut_short(lines[-1]):
            lines.pop()
        if lines[: len(self._lines)] != self._lines:
            self._given, self._undone, self._lines = {}, set(), []
        for line in lines[len(self._lines) :]:
            if line.strip():
                self._read_line(line)
            self._lines.append(line)
        return [verdict for verdict in self._given.values() if verdict.id not in self._undone]

    def active(self) -> list[Verdict]:
        """The verdicts that no later one corrects, oldest first."""
        given = self.given()
        replaced = {verdict.replaces for verdict in given}
        latest = {verdict.subject: verdict for verdict in given}
        return [v for v in given if v.id not in replaced and latest[v.subject] is v]

    def add(self, verdict: Verdict) -> None:
        self._append(asdict(verdict))

    def undo(self, verdict: Verdict, time: str) -> None:
        self._append({"undo": verdict.id, "time": time})

    def _read_line(self, line: bytes) -> None:
        """Parse one line, and record its verdict or its undoing."""
        try:
            entry = json.loads(line)
            if entry["format_version"] > FORMAT_VERSION:
                raise PamError(f"{self.path} was written by a newer pam. Upgrade to use it.")
            if "undo" in entry:
                self._undone.add(entry["undo"])
                return
            facts = {name: entry[name] for name in VERDICT_COLUMNS if name in entry}
            facts.update((name, float(entry[name])) for name in _NUMBERS)
            verdict = Verdict(**facts)
            if verdict.verdict not in KINDS:
                raise ValueError
            self._given[verdict.id] = verdict
        except (KeyError, TypeError, ValueError) as error:
            raise PamError(
                f"Line {len(self._lines) + 1} of {self.path} is not a verdict that pam wrote."
                " Mend or delete that line; the others are unharmed."
            ) from error

    def _append(self, entry: dict[str, Any]) -> None:
        """Add a line durably, after removing any that a crash left unfinished."""
        line = json.dumps({"format_version": FORMAT_VERSION, **entry}, allow_nan=False)
        self.path.parent.mkdir(exist_ok=True)
        with FileLock(self.path.with_name(".lock")), self.path.open("a+b") as file:
            file.seek(0)
            content = file.read()
            tail = content.rpartition(b"\n")[2]
            if _is_cut_short(tail):
                file.truncate(len(content) - len(tail))
            elif tail:
                line = f"\n{line}"
            file.write(f"{line}\n".encode())
            file.flush()
            os.fsync(file.fileno())


def unread_journals(folder: Path, studies: Collection[str]) -> dict[str, int]:
    """Stray journals, such as a sync's conflicts, with how many lines only they have."""
    paths = [path for path in (folder / tables.REVIEWS_FOLDER).glob("[!.]*") if path.is_file()]
    journals = {Journal(folder, study).path for study in studies}
    others = sorted(path for path in paths if "jsonl" in path.name and path not in journals)
    if not others:
        return {}
    read = {line for path in journals.intersection(paths) for line in _lines(path)}
    counts = {path.name: len(_lines(path) - read) for path in others}
    return {name: count for name, count in counts.items() if count}


def _lines(path: Path) -> set[bytes]:
    return set(map(bytes.strip, path.read_bytes().splitlines())) - {b""}


def stamp(verdicts: Sequence[Verdict]) -> str:
    """A name for these verdicts, to record what a table took account of. Empty without any."""
    # Without an empty audio checksum, the name is the one that results of version 1 record.
    facts = []
    for verdict in verdicts:
        values = list(vars(verdict).values())
        facts.append(values if verdict.audio_checksum else values[:-1])
    return digest(facts) if verdicts else ""


def _is_cut_short(line: bytes) -> bool:
    """Whether a crash cut a line short. Such a verdict was never reported as saved."""
    return bool(line) and not line.endswith((b"\n", b"}"))
