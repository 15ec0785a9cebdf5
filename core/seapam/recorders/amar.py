"""JASCO's AMAR, whose serial number and time, in UTC, are only in the file's name."""

import re

from seapam.audio.reader import Description, Metadata

_NAME = re.compile(r"(?<![A-Z])AMAR\d+(?=\..*\d{8}T\d{6})", re.IGNORECASE)


def describe(file: Metadata) -> Description | None:
    match = _NAME.search(file.path.name)
    return Description(match[0].upper()) if match else None
