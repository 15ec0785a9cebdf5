"""Which recording is meant by a file's name in a table, or by a table's own name."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from filecmp import cmp
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from seapam.base.errors import UsageError
from seapam.base.paths import Parts, fold, path_parts
from seapam.base.phrases import some

_TABLE_WORDS = re.compile("table|selection|label|annot|audacity|raven|calls|marks")

# What may follow a recording's name in its table's. In rec1_2 or rec1_b it is still the name.
_ADDITION = re.compile(r"$|[._ -]+([^\W\d_]{2,}(?![^\W_])|(table|chan|ch|labels?|annotator)\d)")


class Match(NamedTuple):
    """The recording that a path in a table names."""

    name: str
    depth: int  # how many parts of the path agree, from its end
    parts: Parts  # of the path as written


class Owner(NamedTuple):
    """The recording that a table is named after."""

    stem: str
    addition: str  # the rest of the table's name, without its suffix

    @property
    def says_labels(self) -> bool:
        """Whether the rest of the name has a word such as "labels" or "selections"."""
        return bool(_TABLE_WORDS.search(self.addition))


class Catalogue:
    """The recordings, indexed so that a look-up costs the same however many there are."""

    def __init__(
        self, files: Mapping[str, Path], suffixes: Collection[str], nearby: Collection[Path]
    ) -> None:
        self.files = files
        self._suffixes, self._nearby = suffixes, nearby
        self._by_tail: dict[Parts, list[str]] = defaultdict(list)
        self._beside: dict[Parts, list[str]] = defaultdict(list)
        self._under: dict[Parts, list[str]] = defaultdict(list)
        for name, path in files.items():
            parts = self._parts_without_suffix(path)
            self._beside[parts].append(name)
            for cut in range(len(parts)):
                self._by_tail[parts[cut:]].append(name)
                self._under[(*parts[:cut], parts[-1])].append(name)
        self._folders = {parts[:-1] for parts in self._beside}

    def named(self, written: str, table: Path) -> Match | None:
        """The recording whose path ends most like `written`, in any audio format."""
        parts = self._parts_without_suffix(written)
        folder = path_parts(table.parent)
        relative = path_parts(os.path.normpath(table.parent / written.replace("\\", "/")))
        if parts and (found := self._beside.get((*relative[:-1], parts[-1]))):
            return Match(self._only_match(found, written, table), len(parts), parts)
        if len(parts) > 1 and written in self.files:
            return Match(written, len(parts), parts)
        for cut in range(len(parts)):
            if found := self._by_tail.get(parts[cut:]):
                if len(found) > 1 and cut == len(parts) - 1:
                    found = self._under.get((*folder, parts[-1])) or found
                if written in self.files and len(found) > 1:
                    found = [written]
                return Match(self._only_match(found, written, table), len(parts) - cut, parts)
        return None

    def owner(self, table: Path) -> Owner | None:
        """The stem of the audio file that a table is named after, if any.

        All the audio nearby is considered, so that rec does not get the table of rec_north.
        """
        name = fold(table.stem)
        ends = [len(name), *(match.start() for match in re.finditer("[._ -]", name))]
        for end in sorted(ends, reverse=True):
            stem = self._parts_without_suffix(name[:end])
            if stem and (stem in self._by_tail or stem[0] in self._other_stems):
                return Owner(name[:end], name[end:]) if _ADDITION.match(name[end:]) else None
        return None

    def owned(self, owner: Owner, table: Path) -> str | None:
        """The input recording with the owner's stem that is nearest to the table."""
        folder, stem = path_parts(table.parent), self._parts_without_suffix(owner.stem)[-1]
        found = self._beside.get((*folder, stem))
        if not found and folder in self._folders:  # then not another site's file of the same name
            found = self._under.get((*folder, stem))
        elif not found:
            found = self._nearest(folder, stem)
        return self._only_match(found, owner.stem, table) if found else None

    def without_prefix(self, written: str, table: Path) -> str | None:
        """The recording that is named once a program's prefix is taken off `written`."""
        name = path_parts(written)[-1] if path_parts(written) else ""
        for separator in re.finditer("[_ -]", name):
            rest = name[separator.end() :]
            is_distinctive = len(re.findall(r"\d", rest)) >= 8  # a date, at the least
            if is_distinctive and (match := self.named(rest, table)):
                return match.name
        return None

    def is_nearby(self, written: str) -> bool:
        """Whether audio of this name lies near the inputs or the tables, without being an input."""
        return any(stem in self._other_stems for stem in self._parts_without_suffix(written)[-1:])

    def _nearest(self, folder: Parts, stem: str) -> list[str]:
        """The recordings with this stem in the folders that best match a table's folder."""
        # labels/north/a.txt is of audio/north/a.wav, and so is north/labels/a.txt.
        mirrored = (self._by_tail.get((*folder[cut:], stem)) for cut in range(len(folder)))
        around = (self._under.get((*folder[:cut], stem)) for cut in range(len(folder), -1, -1))
        choices = [next(filter(None, found), None) for found in (mirrored, around)]
        return min(filter(None, choices), key=len, default=[])

    def _only_match(self, names: list[str], written: str, table: Path) -> str:
        """The one recording that is meant. Several that are not copies are an error."""
        if len(names) > 1:
            last = path_parts(written)[-1]
            names = [name for name in names if path_parts(name)[-1] == last] or names
        if len(names) > 1 and self._are_copies(names):
            return min(names, key=len)
        if len(names) > 1:
            raise UsageError(
                f'{table}: "{written}" could be any of {some(names)}. Give the folder and the'
                " suffix in a file column, or put each table beside its recording, named in full."
            )
        return names[0]

    def _are_copies(self, names: list[str]) -> bool:
        with suppress(OSError):
            return all(cmp(self.files[names[0]], self.files[name], False) for name in names[1:])
        return False

    def _parts_without_suffix(self, path: object) -> Parts:
        """A path's parts without an audio suffix. Others stay: 6741.2106 is a SoundTrap name."""
        parts = path_parts(path)
        stem, dot, suffix = parts[-1].rpartition(".") if parts else ("", "", "")
        return (*parts[:-1], stem) if stem and dot + suffix in self._suffixes else parts

    @cached_property
    def _other_stems(self) -> set[str]:
        """The stems of the audio files nearby that are not inputs."""
        inputs = set(map(str, self.files.values()))
        return {
            self._parts_without_suffix(path.name)[-1]
            for path in self._audio()
            if str(path) not in inputs
        }

    def _audio(self) -> Iterator[Path]:
        for folder in self._nearby:
            with suppress(OSError):
                yield from (p for p in folder.iterdir() if p.suffix.lower() in self._suffixes)
