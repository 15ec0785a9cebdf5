"""Levels that may be averaged together: one site and channel, on one scale and one timeline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from seapam.tools.recordings import FULL_SCALE, Calibration, PlacedRecording, reference
from seapam.tools.tables import FileNames, slug
from seapam_blacksea.levels.gauge import MINUTE_S
from seapam_blacksea.levels.readings import Span


class Series(NamedTuple):
    """What levels must share to be averaged: site, channel, reference, clock and recorder."""

    site: str
    channel: int
    reference: str
    clock: str  # UTC, recorder or none
    recorder: str  # with its gain; only where a site has several scales without a calibration

    @property
    def unit(self) -> str:
        return "dB re full scale" if self.reference == FULL_SCALE else "dB re 1 µPa"

    @property
    def density_unit(self) -> str:
        return "dB re (full scale)²/Hz" if self.reference == FULL_SCALE else "dB re 1 µPa²/Hz"

    @property
    def title(self) -> str:
        undated = "undated" if self.clock == "none" else ""
        return ", ".join(
            filter(None, (self.site, self.recorder, f"channel {self.channel}", undated))
        )


@dataclass(frozen=True)
class ChannelSource:
    """One channel of one recording."""

    placed: PlacedRecording
    series: Series
    rate_hz: int
    calibration: Calibration | None
    undated_s: int  # recordings without a time lie end to end, each from a whole minute

    @property
    def gain(self) -> float:
        """The part of the calibration that readings leave out."""
        return 10 ** (self.calibration.db / 10) if self.calibration else 1

    @property
    def has_curve(self) -> bool:
        return bool(self.calibration and self.calibration.curve)

    @property
    def band_hz(self) -> tuple[float, float]:
        """The band that its broadband level covers."""
        top_hz, curve = self.rate_hz / 2, self.calibration and self.calibration.curve
        return (min(curve.hz[0], top_hz), min(curve.hz[-1], top_hz)) if curve else (0, top_hz)

    def epoch_s(self, time_s: float) -> float:
        """A time in the file, on the series' timeline."""
        timing = self.placed.trusted_timing
        return timing.at(time_s).epoch_s if timing else self.undated_s + time_s

    def interval_s(self, span: Span) -> tuple[float, float]:
        """A span on the series' timeline, placed by its middle as the clock may jump."""
        middle_s, half_s = self.epoch_s(span.middle_s), (span.end_s - span.start_s) / 2
        return middle_s - half_s, middle_s + half_s


def sources(placed: Sequence[PlacedRecording]) -> Iterator[ChannelSource]:
    """Each channel of each readable recording, with the series that it belongs to."""
    undated_s, uncalibrated = Counter[Series](), defaultdict(set)
    for each in placed:
        if (header := each.recording.header) and not all(
            each.calibration[channel] for channel in range(1, header.channels + 1)
        ):
            uncalibrated[each.site].add((each.recorder, each.gain))
    for each in placed:
        if not (header := each.recording.header):
            continue
        timing = each.trusted_timing
        for channel in range(1, header.channels + 1):
            known = each.calibration[channel]
            clock = "none" if not timing else "UTC" if timing.is_utc else "recorder"
            recorder = "" if known else _scale_name(each, uncalibrated[each.site])
            series = Series(each.site, channel, reference(known), clock, recorder)
            yield ChannelSource(each, series, header.rate_hz, known, undated_s[series])
            if not timing:
                undated_s[series] += ceil(header.duration_s / MINUTE_S) * MINUTE_S


def _scale_name(placed: PlacedRecording, at_site: set[tuple[str, str]]) -> str:
    """What tells a recording's full scale from those of its site's other recorders and gains."""
    if len(at_site) < 2:
        return ""
    gains = {gain for recorder, gain in at_site if recorder == placed.recorder}
    if len(gains) < 2:
        return placed.recorder
    return f"{placed.recorder} at {placed.gain or 'unstated'} gain".strip()


def file_stems(all_series: Sequence[Series]) -> dict[Series, str]:
    """A distinct file name, without a suffix, for each series."""
    stems, names = {}, FileNames()
    for series in sorted(all_series):
        stem = f"{slug(f'{series.site} {series.recorder}')}_ch{series.channel}"
        if series.reference == FULL_SCALE:
            stem += "_full-scale"
        stem += {"UTC": "", "recorder": "_recorder-clock", "none": "_undated"}[series.clock]
        stems[series] = names.new(stem)
    return stems
