"""Finding the recordings under the paths that a user gave, and naming them."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from seapam.audio.describing import described
from seapam.audio.reader import AudioFile, Reader
from seapam.errors import UnreadableAudio, UsageError
from seapam.storage import FORMULA_STARTS

_SYSTEM_FOLDERS = {"$recycle.bin", "system volume information", "__macosx", "lost+found", "@eadir"}
_OTHER_AUDIO = {".sud", ".dtg", ".m4a", ".aac", ".wma", ".wv", ".w4v", ".wac", ".caf", ".au"}


@dataclass(frozen=True)
class Input:
    """A file or folder as given, and what the names of its recordings start with."""

    path: Path
    prefix: str

    def name_of(self, path: Path) -> str:
        name = Path(self.prefix, path.relative_to(self.path)).as_posix()
        # "./" keeps the name a valid path and stops a spreadsheet from running it.
        return f"./{name}" if name.startswith(FORMULA_STARTS) else name

    def path_of(self, name: str) -> Path | None:
        if Path(name).is_relative_to(self.prefix):
            return self.path / Path(name).relative_to(self.prefix)
        return None


@dataclass(frozen=True)
class Found:
    inputs: list[Input]
    files: dict[str, Path]  # by name, in order; a folder that cannot be listed is among them
    passed_over: Counter[str]  # audio that no reader opens, by suffix


def find_recordings(paths: Sequence[Path], readers: Sequence[Reader]) -> Found:
    """Search folders recursively. A file that can be reached in two ways is taken once."""
    suffixes = {suffix for reader in readers for suffix in reader.suffixes}
    found = Found(name_inputs(paths), {}, Counter())
    seen: set[str] = set()
    # Links come last, so that a file keeps the name, and so the site, of its real place.
    starts = deque((given, given.path) for given in found.inputs)
    while starts:
        given, start = starts.popleft()
        links: list[Path] = []
        for path, real, listed in _walk(start, os.path.realpath(start), seen, links):
            if path.suffix.lower() in suffixes or path == given.path or not listed:
                if real not in seen:
                    seen.add(real)
                    found.files[given.name_of(path)] = path
            elif path.suffix.lower() in _OTHER_AUDIO:
                found.passed_over[path.suffix.lower()] += 1
        starts.extend((given, link) for link in links)
    if not found.files:
        others = ", ".join(found.passed_over)
        raise UsageError(
            f"No recordings were found in {', '.join(map(str, paths))}. "
            + (f"Convert the {others} files to WAV or FLAC first. " if others else "")
            + f"pam reads {' '.join(sorted(suffixes))}."
        )
    return Found(found.inputs, dict(sorted(found.files.items())), found.passed_over)


def open_recording(path: Path, readers: Sequence[Reader]) -> AudioFile:
    """Try the readers that claim the file's suffix, plugins' before the host's."""
    if path.is_dir():
        raise UnreadableAudio("the folder cannot be listed; check its permissions")
    openers = [(reader, reader.open) for reader in readers if reader.open]
    claiming = [pair for pair in openers if path.name.lower().endswith(pair[0].suffixes)]
    cause = UnreadableAudio("no reader is installed")
    for reader, open_file in reversed(claiming or openers):
        try:
            return described(open_file(path), path, readers)
        except UnreadableAudio as error:
            cause = error
        except Exception as error:  # a reader's bug on one file must not stop the others
            raise UnreadableAudio(f"the {reader.name} reader failed: {error!r}") from error
    raise cause


def name_inputs(paths: Sequence[Path]) -> list[Input]:
    for path in paths:
        if not path.exists():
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


def _walk(
    path: Path, real: str, seen: set[str], links: list[Path]
) -> Iterator[tuple[Path, str, bool]]:
    """Each file with its real path, and False for a folder that cannot be listed.

    Links are only added to `links`, unless they lead back up the tree.
    """
    try:
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        yield path, real, not os.path.isdir(path)  # noqa: PTH112 - Path.is_dir can raise
        return
    if real in seen:
        return
    seen.add(real)
    for entry in entries:
        inner, is_link = path / entry.name, entry.is_symlink()
        is_folder = os.path.isdir(entry) if is_link else entry.is_dir()  # noqa: PTH112
        hidden = entry.name.startswith("." if is_folder else "._")  # "._": macOS's notes on a file
        if hidden or entry.name.lower() in _SYSTEM_FOLDERS:
            continue
        if is_link:
            if not Path(real).is_relative_to(os.path.realpath(entry)):
                links.append(inner)
        elif is_folder:
            yield from _walk(inner, f"{real}{os.sep}{entry.name}", seen, links)
        else:
            yield inner, f"{real}{os.sep}{entry.name}", True
