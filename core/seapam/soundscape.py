"""For a study that says what fills each window of audio, rather than finding calls."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Soundscape:
    """The study's labels are sources, of which several can hold at once. Users may train others."""

    background: str  # the label of a window in which no source is found
    bands_hz: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by label
    # A slower recording cannot hold the source, so it says nothing about its absence.
    min_rates_hz: Mapping[str, int] = field(default_factory=dict)
    synonyms: Mapping[str, str] = field(default_factory=dict)  # users' words for the labels
    keywords: Mapping[str, str] = field(default_factory=dict)  # in file names, with their labels

    def can_hear(self, label: str, rate_hz: float) -> bool:
        return rate_hz >= self.min_rates_hz.get(label, 0)
