"""Recordings labelled by words in their names."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from seapam.errors import UsageError
from seapam.labels.tables import Row
from seapam.phrases import noted
from seapam.study import Study

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DENIALS = ("no", "non", "not", "without")


def keyword_rows(files: Mapping[str, Path], study: Study, notes: list[str]) -> dict[str, list[Row]]:
    """A whole-file row for each label that a name holds. Other recordings stay unlabelled."""
    if not study.soundscape or not study.soundscape.keywords:
        raise UsageError(f"The {study.name} study has no keywords. Leave out --keywords.")
    rows = {}
    for name, path in files.items():
        said = _labels(path.stem, study.soundscape.keywords)
        # As in vessel_noise, a word for the background gives way to a source.
        if labels := sorted(said - {study.soundscape.background} or said):
            rows[name] = [Row(path, 0, None, label) for label in labels]
    counts = Counter(row.label for own in rows.values() for row in own)
    used = [f"{label} ({count:,})" for label, count in counts.items()]
    notes += noted("Labels of whole files, from keywords in their names", used)
    return rows


def _labels(stem: str, keywords: Mapping[str, str]) -> set[str]:
    """A keyword must begin or end a word: a largeship is a ship, and a midshipman is not."""
    words, labels = [word.lower() for word in _WORDS.findall(stem)], set()
    for before, word in zip(["", *words], words, strict=False):
        for keyword, label in keywords.items():
            if word.startswith(keyword) or word.endswith((keyword, f"{keyword}s")):
                if before in _DENIALS or word.partition(keyword)[0] in _DENIALS:
                    return set()
                labels.add(label)
    return labels
