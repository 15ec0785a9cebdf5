"""Which of a table's folders, files and wildcard patterns name a recording, and how closely."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from seapam.base.paths import Parts, path_parts

_WILDCARD = re.compile(r"[*?]")
_EXACT = 1_000_000  # more letters than any pattern has


class Closeness(NamedTuple):
    """How specifically a table's cell names a recording."""

    folder: tuple[int, int]  # the depth of the last folder that is named, and the letters given
    letters: int = 0  # of the file's name, without its suffix
    has_suffix: bool = False

    def beats(self, other: "Closeness") -> bool:
        """Whether this is the more specific. Of a folder and a file pattern, neither is."""
        is_within = self.folder >= other.folder and self.letters >= other.letters
        return (is_within and self > other) or self.letters == _EXACT > other.letters


@dataclass(eq=False)
class _Node:
    """One part of a path, in the tree of all the cells."""

    part: str = ""
    cells: list[str] = field(default_factory=list)  # that end here
    children: dict[str, "_Node"] = field(default_factory=dict)
    # Wildcard children by a piece of their text and its length, so that few need to be tried.
    wild: dict[int, dict[str, list["_Node"]]] = field(default_factory=dict)

    def add(self, parts: Parts, cell: str) -> None:
        node = self
        for part in parts:
            if part not in node.children:
                node.children[part] = _Node(part)
                if _WILDCARD.search(part):
                    piece = max(_WILDCARD.split(part), key=lambda p: (p[:1] not in ".", len(p)))
                    same_length = node.wild.setdefault(len(piece), {})
                    same_length.setdefault(piece, []).append(node.children[part])
            node = node.children[part]
        node.cells.append(cell)

    def children_named(self, *names: str) -> list["_Node"]:
        return [self.children[name] for name in names if name in self.children]

    def wildcards_matching(self, name: str) -> Iterator["_Node"]:
        for length, by_piece in self.wild.items():
            pieces = {name[at : at + length] for at in range(len(name) - length + 1)}
            for piece in pieces & by_piece.keys():
                yield from (n for n in by_piece[piece] if fnmatchcase(name, _escaped(n.part)))

    @property
    def letters(self) -> int:
        """How many letters the part spells out: `_EXACT` if it has no wildcard."""
        return len(_WILDCARD.sub("", self.part)) if _WILDCARD.search(self.part) else _EXACT


_States = set[tuple[_Node, tuple[int, int]]]


class _Reach(NamedTuple):
    """How far the cells get along one folder's path."""

    here: _States  # the next part may be a file of this folder
    above: _States  # the next part may be a pattern for the files at any depth below
    hits: list[tuple[str, Closeness]]


class PathPatterns:
    """The cells of one table, indexed so that a look-up costs the same however many there are."""

    def __init__(self, cells: Iterable[str], table_folder: Path) -> None:
        self._relative, self._absolute = _Node(), _Node()
        self._reaches: dict[tuple[str, int], _Reach] = {}
        self._listings: dict[Path, set[_Node]] = {}
        self._last: tuple[str, Path, dict[str, list[Closeness]]] = ("", Path(), {})
        folders = {os.path.abspath(table_folder), os.path.realpath(table_folder)}  # noqa: PTH100
        for cell in set(cells):
            written = os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111
            is_absolute = bool(PureWindowsPath(written).anchor)
            if not is_absolute and ".." not in written.split("/"):
                parts = _without_trailing_stars(path_parts(written))
                self._relative.add(parts, cell)
                if not parts or (len(parts) == 1 and _WILDCARD.search(written)):
                    continue
            for folder in folders:
                whole = os.path.normpath(written if is_absolute else f"{folder}/{written}")
                self._absolute.add(_without_trailing_stars(path_parts(whole)), cell)

    def naming(self, name: str, path: Path) -> dict[str, list[Closeness]]:
        """Each cell that names the recording, with the ways in which it does."""
        last = self._last  # every row of a table asks about one recording in turn
        if last[0] != name or (last[1] is not path and last[1] != path):
            last = self._last = (name, path, self._naming(name, path))
        return last[2]

    def closest(self, name: str, path: Path) -> frozenset[str]:
        """The cells that name a recording, less those that a more specific one beats."""
        found = self.naming(name, path)
        closenesses = [closeness for of_cell in found.values() for closeness in of_cell]
        best = {
            closeness
            for closeness in closenesses
            if not any(other.beats(closeness) for other in closenesses)
        }
        return frozenset(cell for cell, of_cell in found.items() if not best.isdisjoint(of_cell))

    def _naming(self, name: str, path: Path) -> dict[str, list[Closeness]]:
        levels = name.removeprefix("./").count("/")
        key = (str(path).removesuffix(path.name), levels)
        if key not in self._reaches:
            self._reaches[key] = self._reach(path.parent, levels)
        reach, file = self._reaches[key], "".join(path_parts(path.name))
        hits = list(reach.hits)
        for node, folder in reach.here:
            for child in node.children_named(file, file.rpartition(".")[0]):
                if self._may_start(node, child, path, levels):
                    hits += [(cell, Closeness(folder, _EXACT)) for cell in child.cells]
        for node, folder in reach.above:
            for child in node.wildcards_matching(file):
                stem = re.sub(r"\.(\*|[a-z]\w*)$", "", child.part)
                closeness = Closeness(folder, len(_WILDCARD.sub("", stem)), stem != child.part)
                hits += [(cell, closeness) for cell in child.cells]
        found: dict[str, list[Closeness]] = {}
        for cell, closeness in hits:
            found.setdefault(cell, []).append(closeness)
        return found

    def _reach(self, folder: Path, levels: int) -> _Reach:
        """Match the cells against a folder, which lies `levels` below the input."""
        parts = path_parts(folder)
        top = len(parts) - levels
        start = (self._relative, (0, 0))
        absolute: _States = {(self._absolute, (0, 0))}
        relative: _States = set()
        passed = {start, *absolute}
        for depth, part in enumerate(parts, 1):
            absolute = _stepped(absolute, part, depth)
            first = _stepped({start}, part, depth)
            if depth <= top:  # a cell may start with the input folder's own name, or its parent's
                first = {state for state in first if state[0].letters == _EXACT}
            else:
                first = {s for s in first if self._is_free(s[0], folder, levels, depth - top - 1)}
            relative = _stepped(relative, part, depth) | first
            passed |= absolute | relative if depth >= top else absolute
        hits = [(cell, Closeness(closeness)) for node, closeness in passed for cell in node.cells]
        here = _with_skips({start, *absolute, *relative})
        return _Reach(here, {state for state in _with_skips(passed) if state[0].wild}, hits)

    def _may_start(self, node: _Node, child: _Node, path: Path, levels: int) -> bool:
        return node is not self._relative or self._is_free(child, path.parent, levels, levels)

    def _is_free(self, first: _Node, folder: Path, levels: int, below: int) -> bool:
        """Whether a cell's first part may match `below` levels under the top of the input.

        A cell may start below the top of the input only if nothing at the top has that name.
        """
        if not below or levels > len(folder.parents):
            return True
        top = folder.parents[levels - 1]
        if top not in self._listings:
            self._listings[top] = set()
            with suppress(OSError):
                for name in ("".join(path_parts(entry.name)) for entry in top.iterdir()):
                    self._listings[top].update(self._relative.children_named(name))
                    self._listings[top].update(self._relative.wildcards_matching(name))
        return first not in self._listings[top]


def _stepped(states: _States, part: str, depth: int) -> _States:
    """The states that follow from matching one more folder of the path."""
    stepped = {state for state in states if state[0].part == "**"}
    for node, closeness in _with_skips(states):
        for child in (*node.children_named(part), *node.wildcards_matching(part)):
            stepped.add((child, (depth, child.letters) if child.letters else closeness))
    return stepped


def _with_skips(states: _States) -> _States:
    """The states, and those after a `**`, which may stand for no folder at all."""
    return states | {
        (child, closeness) for node, closeness in states for child in node.children_named("**")
    }


def _without_trailing_stars(parts: Parts) -> Parts:
    """A path's parts, less any wildcards at its end that match everything."""
    while parts and parts[-1] in ("*", "**", "*.*"):
        parts = parts[:-1]
    return parts


def _escaped(pattern: str) -> str:
    """A pattern for `fnmatch`, in which square brackets are plain characters."""
    return pattern.replace("[", "[[]")
