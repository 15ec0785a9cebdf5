"""Paths in tables, made comparable across systems, letter cases and Unicode forms."""

import re
from unicodedata import normalize

Parts = tuple[str, ...]


def fold(text: str) -> str:
    return normalize("NFC", text).casefold()


def path_parts(path: object) -> Parts:
    return tuple(part for part in re.split(r"[\\/]", fold(str(path))) if part.strip("."))
