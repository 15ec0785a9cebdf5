"""What a person said about a stretch of a recording."""

from dataclasses import dataclass, fields

from seapam.results.identities import Identity

CONFIRMED, REJECTED, RELABELLED = "confirmed", "rejected", "relabelled"
UNSURE, MISSED = "unsure", "missed"
KINDS = (CONFIRMED, REJECTED, RELABELLED, UNSURE, MISSED)


@dataclass(frozen=True)
class Verdict:
    """It belongs to the audio, so it outlives the detection that it was given on."""

    id: str
    time: str  # when it was given, in UTC
    verdict: str  # one of KINDS
    file: str
    checksum: str  # the recording's, as in recordings.csv
    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    label: str  # what the person says is there, or is not
    detected: str  # the model's label. Empty for a missed call
    score: float | None
    model: str  # its fingerprint
    queue: str
    note: str = ""  # what a rejected sound is instead
    replaces: str = ""  # the id of the verdict that this one corrects
    audio_checksum: str = ""  # as in recordings.csv. Empty if given on results of version 1

    @property
    def recording(self) -> Identity:
        return Identity(self.file, self.checksum, self.audio_checksum)

    @property
    def is_call(self) -> bool:
        return self.verdict in (CONFIRMED, RELABELLED, MISSED)

    @property
    def extent(self) -> tuple[object, ...]:
        """Within one recording, equal for two verdicts on the very same detection or mark."""
        box = self.start_s, self.end_s, self.low_hz, self.high_hz
        return self.channel, *box, self.detected or self.label

    @property
    def subject(self) -> tuple[object, ...]:
        """Its file and its extent there."""
        return self.checksum, self.file, *self.extent


VERDICT_COLUMNS = tuple(field.name for field in fields(Verdict))
