"""Finding a recording again after it was moved, renamed, tagged or converted without loss."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from operator import eq
from pathlib import PurePosixPath
from typing import NamedTuple

from seapam.audio.recording import is_constant
from seapam.results.tables import Row


class Identity(NamedTuple):
    """The name and checksums by which a recording is recognised."""

    file: str
    checksum: str
    audio_checksum: str = ""  # empty in results and verdicts of version 1

    @classmethod
    def of(cls, recording: Row) -> "Identity":
        """The identity in a row of `recordings.csv`."""
        return cls(*(recording.get(column) or "" for column in cls._fields))

    @property
    def stem(self) -> str:
        return PurePosixPath(self.file).stem


class RecordingIndex:
    """Looks recordings up by their content, and tells equal ones apart by their paths."""

    def __init__(self, recordings: Iterable[Identity]) -> None:
        self._recordings = list(recordings)
        self._by_checksum: dict[str, list[int]] = defaultdict(list)
        self._by_checksum_and_stem: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for index, each in enumerate(self._recordings):
            self._by_stem[stem := each.stem].append(index)
            for checksum in filter(None, (each.checksum, each.audio_checksum)):
                self._by_checksum[checksum].append(index)
                self._by_checksum_and_stem[checksum, stem].append(index)

    def find(self, wanted: Identity) -> list[int]:
        """The indices of the recordings with this content whose paths end most like its path."""
        checksums = wanted.checksum, wanted.audio_checksum
        for checksum in checksums:
            if namesakes := self._by_checksum_and_stem.get((checksum, wanted.stem)):
                return self._closest(wanted, namesakes)
        for checksum in checksums:
            renamed = self._by_checksum.get(checksum, [])
            if renamed and not is_constant(self._recordings[renamed[0]].audio_checksum):
                return self._closest(wanted, renamed)
        return []

    def named_like(self, wanted: Identity) -> list[int]:
        """The indices of the recordings with this name, whatever their suffix and content."""
        return self._closest(wanted, self._by_stem.get(wanted.stem, []))

    def _closest(self, wanted: Identity, indices: list[int]) -> list[int]:
        """Those of the indices whose paths end most like the wanted one."""
        if len(indices) < 2:
            return indices
        likeness = [_likeness(wanted.file, self._recordings[index].file) for index in indices]
        best = max(likeness)
        return [index for index, alike in zip(indices, likeness, strict=True) if alike == best]


def _likeness(first: str, second: str) -> tuple[int, bool]:
    """How many folders two paths share, from their ends, and whether their suffixes agree."""
    (name, *folders), (other_name, *other_folders) = (p.split("/")[::-1] for p in (first, second))
    return sum(takewhile(bool, map(eq, folders, other_folders))), name == other_name
