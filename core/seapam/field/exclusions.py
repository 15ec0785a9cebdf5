"""The table of periods that users rule out."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True)
class Exclusion:
    line: int
    site: str = ""
    file: str = ""
    start: datetime | None = None
    end: datetime | None = None
    start_s: float | None = None
    end_s: float | None = None
    reason: str = ""

    def covers(self, name: str, path: Path) -> bool:
        raise NotImplementedError


def read_exclusions(path: Path) -> list[Exclusion]:
    raise NotImplementedError
