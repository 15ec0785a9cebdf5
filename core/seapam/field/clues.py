"""What a recording's metadata, name and folder say of its time and place."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from seapam.analysis.planning import Recording
from seapam.audio.clock import Clock
from seapam.field.deployments import Deployment


@dataclass(frozen=True)
class Clues:
    recording: Recording
    named: datetime | None
    clock: Clock | None
    recorder: str
    site: str
    notes: tuple[str, ...] = ()
    rows: Sequence[Deployment] = ()  # those that match its path, and could hold at its time
    row: Deployment | None = None  # the one that it belongs to
    zone: tzinfo | None = None  # its deployment's, or the run's
    offset: tzinfo | None = None  # what its clock kept to, in that zone
    fits_pattern: bool = False  # whether `named` was read by the user's pattern

    @property
    def start(self) -> datetime | None:
        return self.clock.start if self.clock else None

    @property
    def clock_zone(self) -> tzinfo | None:
        """The zone of its clock, if that names none."""
        return (self.row and self.row.override_zone) or self.zone

    @property
    def reading(self) -> datetime | None:
        """Its start, if its clock names no zone."""
        return None if self.start is None or self.start.tzinfo else self.start
