"""The table that says where each recorder was, and when."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path


@dataclass(frozen=True)
class Deployment:
    line: int
    path: str
    site: str = ""
    latitude: float | None = None
    longitude: float | None = None
    zone: tzinfo | None = None
    calibration: str = ""
    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True)
class Deployments:
    table: Path
    rows: tuple[Deployment, ...]

    def matching(self, name: str, path: Path) -> tuple[Deployment, ...]:
        raise NotImplementedError


def read_deployments(path: Path) -> Deployments:
    raise NotImplementedError
