"""Times as seconds since 1970 and as text, independent of the computer's time zone."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

HOUR_S, DAY_S = 3600, 86_400
_EPOCH, _UTC_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)


class Instant(NamedTuple):
    """A time, and whether its zone is known."""

    epoch_s: float
    is_utc: bool  # otherwise it is the reading of a clock in an unknown zone

    @classmethod
    def of(cls, time: datetime) -> "Instant":
        """The instant of a datetime. One with a zone is converted to UTC."""
        is_utc = time.tzinfo is not None
        return cls((time - (_UTC_EPOCH if is_utc else _EPOCH)).total_seconds(), is_utc)

    @classmethod
    def parse(cls, text: str) -> "Instant":
        """The instant of an ISO 8601 text."""
        return cls.of(datetime.fromisoformat(text))

    @property
    def reading(self) -> datetime:
        """The date and time that the clock showed, without a zone."""
        return _EPOCH + timedelta(seconds=self.epoch_s)

    def text(self, timespec: str = "auto") -> str:
        """The time in ISO 8601, ending in Z only if the zone is known."""
        time = self.reading
        if timespec == "milliseconds":
            time += timedelta(microseconds=500)  # isoformat truncates
        elif time.microsecond and not time.microsecond % 1000:
            timespec = "milliseconds"
        return time.isoformat(timespec=timespec) + ("Z" if self.is_utc else "")
