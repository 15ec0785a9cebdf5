"""Finding the recordings under the paths that a user gave, naming them and opening them."""

import os
import posixpath
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from seapam.audio.describing import with_recorder_metadata
from seapam.audio.own_outputs import exported_clips, in_results_folders
from seapam.base.errors import UnreadableAudio, UsageError
from seapam.base.paths import special_kind, why_not_a_file
from seapam.base.phrases import passed_over as passed_over_phrases, some
from seapam.base.storage import FORMULA_STARTS
from seapam.spec.reader import AudioFile, Reader

_SYSTEM_FOLDERS = {"$recycle.bin", "system volume information", "__macosx", "lost+found", "@eadir"}
_OTHER_AUDIO = {".sud", ".dtg", ".m4a", ".aac", ".wma", ".wv", ".w4v", ".wac", ".caf", ".au"}


@dataclass(frozen=True)
class Input:
    """A file or folder as given, and what the names of its recordings start with."""

    path: Path
    prefix: str

    def name_of(self, path: Path) -> str:
        """The name that results give to a file under this input."""
        name = Path(self.prefix, path.relative_to(self.path)).as_posix()
        # "./" keeps the name a valid path and stops a spreadsheet from running it.
        return f"./{name}" if name.startswith(FORMULA_STARTS) else name

    def path_of(self, name: str) -> Path | None:
        """The path that a recording's name stands for, or None if the name is not of this input."""
        if Path(name).is_relative_to(self.prefix):
            return self.path / Path(name).relative_to(self.prefix)
        return None


@dataclass(frozen=True)
class FoundFiles:
    """The recordings under the inputs, and a count of the files that were passed over."""

    inputs: list[Input]
    # By name, in order. Dangling links and folders that cannot be listed are among them, as they
    # may hide recordings.
    files: dict[str, Path]
    passed_over: Counter[str]  # by a suffix that no reader opens, or by another reason in words


class _FolderEntry(NamedTuple):
    """Something in a folder, other than a folder that could be searched."""

    path: Path
    real: str  # its path with links resolved
    may_hide_audio: bool = False  # a dangling link, or a folder that cannot be listed
    kind: str = ""  # in words, if it is no ordinary file


def find_recordings(paths: Sequence[Path], readers: Sequence[Reader]) -> FoundFiles:
    """Search folders recursively. A file that can be reached in two ways is taken once.

    pam's own outputs are passed over, unless they are themselves given as an input.
    """
    suffixes = {suffix for reader in readers for suffix in reader.suffixes}
    inputs = name_inputs(paths)
    names: dict[Path, str] = {}
    taken: set[str] = set()
    passed_over: Counter[str] = Counter()
    special: dict[str, list[str]] = defaultdict(list)
    for given, entry in _entries(inputs):
        suffix = entry.path.suffix.lower()
        if suffix in suffixes or entry.path == given.path or entry.may_hide_audio:
            if entry.real not in taken:
                taken.add(entry.real)
                names[entry.path] = given.name_of(entry.path)
        elif entry.kind:
            special[entry.kind].append(given.name_of(entry.path))
        elif suffix in _OTHER_AUDIO:
            passed_over[suffix] += 1
    for kind, special_names in special.items():
        passed_over[f"{kind} ({some(special_names)})"] = len(special_names)
    for reason, outputs in _pam_outputs(names, [given.path for given in inputs]):
        folders = dict.fromkeys(posixpath.dirname(names.pop(path)) or "." for path in outputs)
        passed_over[f"{reason} ({some(folders)})"] = len(outputs)
    if not names:
        raise _nothing_found(paths, passed_over, suffixes)
    return FoundFiles(
        inputs, dict(sorted((name, path) for path, name in names.items())), passed_over
    )


def _pam_outputs(files: Collection[Path], inputs: Sequence[Path]) -> list[tuple[str, list[Path]]]:
    """The files that pam itself wrote, grouped under the reason for passing them over."""
    in_results = in_results_folders(files, inputs)
    clips = [path for path in exported_clips(files, inputs) if path not in in_results]
    kinds = ("audio in a results folder", in_results), ("clips that pam exported", clips)
    return [(reason, sorted(outputs)) for reason, outputs in kinds if outputs]


def _nothing_found(
    paths: Sequence[Path], passed_over: Counter[str], suffixes: set[str]
) -> UsageError:
    """The error for inputs without recordings, with what was passed over and what to do."""
    sentences = [f"No recordings were found in {', '.join(map(str, paths))}."]
    sentences += [f"Passed over {phrase}." for phrase in passed_over_phrases(passed_over)]
    if others := [kind for kind in passed_over if kind in _OTHER_AUDIO]:
        sentences.append(f"Convert the {', '.join(others)} files to WAV or FLAC first.")
    elif passed_over:
        sentences.append("To use a folder of pam's own outputs, give that folder as the input.")
    return UsageError(" ".join([*sentences, f"pam reads {' '.join(sorted(suffixes))}."]))


def open_recording(path: Path, readers: Sequence[Reader]) -> AudioFile:
    """Open a file with a reader that claims its suffix, trying plugins' before the host's."""
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file can raise
        if reason := why_not_a_file(path):
            raise UnreadableAudio(reason)
        if path.is_dir():
            raise UnreadableAudio("the folder cannot be listed; check its permissions")
    openers = [(reader, reader.open) for reader in readers if reader.open]
    claiming = [pair for pair in openers if path.name.lower().endswith(pair[0].suffixes)]
    cause = UnreadableAudio("no reader is installed")
    for reader, open_file in reversed(claiming or openers):
        try:
            return with_recorder_metadata(open_file(path), path, readers)
        except UnreadableAudio as error:
            cause = error
        except Exception as error:  # a reader's bug on one file must not stop the others
            raise UnreadableAudio(f"the {reader.name} reader failed: {error!r}") from error
    raise cause


def name_inputs(paths: Sequence[Path]) -> list[Input]:
    """Give each input the shortest prefix that tells it from the others. A lone folder has none."""
    for path in paths:
        if not path.exists():
            if reason := why_not_a_file(path):
                raise UsageError(f"The input {path} cannot be read: {reason}")
            raise UsageError(f"The input {path} does not exist.")
    # Not resolved: a link keeps the name that the user gave it.
    unique = list(dict.fromkeys(Path(os.path.normpath(path.absolute())) for path in paths))
    if len(unique) == 1 and unique[0].is_dir():
        return [Input(unique[0], "")]
    depth = 1
    while True:
        tails = [[part.strip(":\\/") or "_" for part in p.parts[-depth:]] for p in unique]
        prefixes = ["/".join(tail) for tail in tails]
        if len(set(prefixes)) == len(prefixes) or depth > max(len(p.parts) for p in unique):
            return [Input(path, prefix) for path, prefix in zip(unique, prefixes, strict=True)]
        depth += 1


def _entries(inputs: Sequence[Input]) -> Iterator[tuple[Input, _FolderEntry]]:
    """Everything under the inputs, each with its input. Each folder is searched once."""
    seen: set[str] = set()
    # Links come last, so that a file keeps the name, and so the site, of its real place.
    starts = deque((given, given.path) for given in inputs)
    while starts:
        given, start = starts.popleft()
        links: list[Path] = []
        for entry in _walk(start, seen, links):
            yield given, entry
        starts.extend((given, link) for link in sorted(links))


def _walk(start: Path, seen: set[str], links: list[Path]) -> Iterator[_FolderEntry]:
    """Everything under a folder, breadth first.

    Links are not followed, but added to `links`, unless they lead back up the tree.
    """
    waiting = deque([(start, os.path.realpath(start))])
    while waiting:
        path, real = waiting.popleft()
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            kind = special_kind(path)
            is_file = os.path.isfile(path)  # noqa: PTH113 - Path.is_file can raise
            yield _FolderEntry(path, real, may_hide_audio=not (kind or is_file), kind=kind)
            continue
        if real in seen:
            continue
        seen.add(real)
        for entry in filterfalse(_is_hidden, entries):
            inner, inner_real = path / entry.name, os.path.join(real, entry.name)  # noqa: PTH118
            if entry.is_symlink():
                if Path(real).is_relative_to(os.path.realpath(entry)):
                    yield _FolderEntry(inner, inner_real, kind="a link to a folder above it")
                else:
                    links.append(inner)
            elif entry.is_dir():
                waiting.append((inner, inner_real))
            else:
                yield _FolderEntry(
                    inner, inner_real, kind="" if entry.is_file() else special_kind(inner)
                )


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    """Whether to skip an entry: a hidden or system folder, or macOS's "._" notes on a file.

    Any other file whose name starts with a dot is kept.
    """
    if entry.name.startswith("."):
        return entry.name.startswith("._") or not os.path.isfile(entry)  # noqa: PTH113
    return entry.name.lower() in _SYSTEM_FOLDERS
