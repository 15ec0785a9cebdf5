"""Recordings labelled by their folder, or by words in their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from seapam.annotations.tables import LabelRow
from seapam.annotations.vocabulary import Vocabulary
from seapam.base.errors import UsageError
from seapam.base.phrases import noted
from seapam.spec.calls import OTHER
from seapam.spec.study import Study

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DENIALS = ("no", "non", "not", "without")


def class_folders(
    files: Mapping[str, Path],
    inputs: Sequence[Path],
    with_tables: Collection[str],
    study: Study,
    vocabulary: Vocabulary,
    notes: list[str],
) -> dict[str, list[LabelRow]]:
    """A whole-file row for each recording in a folder that is named after a class.

    A project's folder is often named after the animal too. So a folder is not a class if it holds
    tables' recordings or another class, or if it is an input with no other class to go with it.
    """
    known = cache(vocabulary.known)
    input_folders = {path if path.is_dir() else path.parent for path in inputs}
    chains = {
        folder: _folders_up_to(folder, input_folders)
        for folder in {path.parent for path in files.values()}
    }
    with_table = {folder for name in with_tables for folder in chains[files[name].parent]}
    classes_in: dict[Path, set[str]] = defaultdict(set)
    for chain in chains.values():
        inner: set[str] = set()
        for folder in chain:
            if meaning := known(folder.name):
                inner.add(meaning)
            classes_in[folder] |= inner
    classes = {
        folder: meaning
        for folder, held in classes_in.items()
        if (meaning := known(folder.name)) and held == {meaning} and folder not in with_table
    }
    if len(set(classes.values())) == 1:
        classes = {
            folder: meaning
            for folder, meaning in classes.items()
            if folder not in input_folders
            or meaning not in study.labels
            or _has_background_sibling(folder, vocabulary)
        }
    parents = {folder.parent for folder in classes}
    unknown = {
        folder
        for folder, held in classes_in.items()
        if folder.parent in parents and not held and folder not in with_table
    }
    has_only_folders = not (classes or with_tables) and len({f.name for f in chains}) > 1
    if has_only_folders and study.task.learns_any_class:
        unknown = set(chains)  # its users name their own classes
    if not vocabulary.takes_any:
        notes += noted(
            'Folders beside the classes that are not known; --map "NAME=other" or'
            f' "NAME={study.labels[0]}" uses one',
            sorted({folder.name for folder in unknown}),
            20,
        )
    usable = {*classes, *(unknown if vocabulary.takes_any else ())}
    rows = {}
    for name, path in files.items():
        chain = chains[path.parent]
        if found := next((folder for folder in chain if folder in usable), None):
            rows[name] = [LabelRow(found, 0, None, found.name)]
    return rows


def class_folder_notes(rows: Mapping[str, list[LabelRow]], vocabulary: Vocabulary) -> list[str]:
    """A note on what each of the `class_folders` is taken as."""
    counts = Counter(row.source.name for (row,) in rows.values())
    used = [
        f"{name} as {vocabulary.known(name) or vocabulary.rest or 'a class of its own'} ({count:,})"
        for name, count in counts.items()
    ]
    return noted("Folders taken as labels of whole files", used, 20)


def _folders_up_to(folder: Path, input_folders: set[Path]) -> list[Path]:
    """The folder and those above it, as far as an input."""
    chain = [folder, *folder.parents]
    return chain[
        : 1 + next((index for index, above in enumerate(chain) if above in input_folders), 0)
    ]


def _has_background_sibling(folder: Path, vocabulary: Vocabulary) -> bool:
    """Whether a folder beside this one is named after the background class."""
    meanings = set()
    with suppress(OSError):
        meanings = {vocabulary.known(p.name) for p in folder.parent.iterdir() if p.is_dir()}
    return OTHER in meanings


def keyword_rows(
    files: Mapping[str, Path], study: Study, notes: list[str]
) -> dict[str, list[LabelRow]]:
    """A whole-file row for each label that a name holds. Other recordings stay unlabelled."""
    if not study.task.keywords:
        raise UsageError(f"The {study.name} study has no keywords. Leave out --keywords.")
    rows = {}
    for name, path in files.items():
        named = _labels(path.stem, study.task.keywords)
        # As in vessel_noise, a word for the background gives way to a source.
        if labels := sorted(named - {study.task.background} or named):
            rows[name] = [LabelRow(path, 0, None, label) for label in labels]
    counts = Counter(row.label for file_rows in rows.values() for row in file_rows)
    used = [f"{label} ({count:,})" for label, count in counts.items()]
    notes += noted("Labels of whole files, from keywords in their names", used)
    return rows


def _labels(stem: str, keywords: Mapping[str, str]) -> set[str]:
    """The labels whose keywords are in a file's stem, or none if one is negated.

    A keyword must begin or end a word: a largeship is a ship, and a midshipman is not.
    """
    words, labels = [word.lower() for word in _WORDS.findall(stem)], set()
    for before, word in zip(["", *words], words, strict=False):
        for keyword, label in keywords.items():
            if word.startswith(keyword) or word.endswith((keyword, f"{keyword}s")):
                if before in _DENIALS or word.partition(keyword)[0] in _DENIALS:
                    return set()
                labels.add(label)
    return labels
