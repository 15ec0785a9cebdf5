"""What a recording's metadata, name and folder say of its time and place, and faults in that."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import NamedTuple

from seapam.audio.recording import Recording
from seapam.base.phrases import counted, some
from seapam.deployments.table import Deployment
from seapam.spec.reader import Clock


@dataclass(frozen=True)
class RecordingEvidence:
    """What is known of one recording's time and place. `place` fills it in step by step."""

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
        """What its clock showed at the start, if that clock names no zone. Otherwise None."""
        return None if self.start is None or self.start.tzinfo else self.start


class DriveProblem(NamedTuple):
    """A fault in some files' times or calibrations, with the text that reports it."""

    note: str  # for each file's row of recordings.csv; may be empty
    sentence: str  # for the summary, with "{files}" where the files are named
    files: Sequence[RecordingEvidence]
    is_doubt: bool = True  # whether it makes a number doubtful, or is only good to know
    is_reset: bool = False  # whether the files' clocks started again from a default date

    @property
    def text(self) -> str:
        """The sentence for the summary, with the files named."""
        names = [file.recording.name for file in self.files]
        return self.sentence.replace("{files}", f"{counted(len(names), 'file')} ({some(names, 2)})")
