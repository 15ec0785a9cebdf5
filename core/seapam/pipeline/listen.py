"""`listen`: the calls in audio that is still arriving."""

import warnings
from collections.abc import Iterator, Sequence
from math import ceil, inf
from typing import BinaryIO

import numpy as np

from seapam.audio.bandwidth import Bandwidth, is_too_narrow
from seapam.audio.blocks import read_blocks, read_pieces
from seapam.audio.stream import RAW_ADVICE, Stream
from seapam.base.arrays import Floats
from seapam.base.errors import UsageError
from seapam.base.storage import Location
from seapam.models.detector import Detector
from seapam.models.folder import load_model
from seapam.pipeline.chunks import (
    MINUTE_S,
    SILENCE,
    ChunkDetector,
    is_proven,
    limit_message,
    lost_labels,
)
from seapam.plugins.registry import load_plugins
from seapam.spec.block import CELLS_PER_S, SOUND
from seapam.spec.calls import Detection

_OUTAGE_S = 5  # shorter silences are only added up
_GARBLED_JUMP = 0.6  # the RMS step between samples, of full scale. Random bytes give 0.82

_STEP_S = 0.2  # the least new audio that is worth another look
_RESAMPLER_S = 0.05
_LOOK_AGAIN_S = 1  # a call's end can move a little between two steps
_SAME_S = 0.005


class LiveEffort:
    """Follows a stream, warns as each fault begins, and sums up at the end."""

    def __init__(self, stream: Stream, chunk_detector: ChunkDetector) -> None:
        self._stream, self._min_rate_hz = stream, chunk_detector.min_rate_hz
        self._rates_hz = chunk_detector.label_rates_hz(stream.header.rate_hz)
        self._calls: list[Detection] = []
        self._checked_s = 0  # for silence
        self._silent_s = self._outage_s = self._heard_s = 0.0
        self._minute_heard_s: dict[int, float] = {}  # by the start of each minute not yet judged
        self._limit_hz: int | None = None  # of the last minute
        self.needs_from_s = 0
        """The start of the audio that the stream must still keep."""

    def update(self, calls: Sequence[Detection], settled_s: float) -> None:
        """Take in the newest audio and calls. All calls before `settled_s` have been given."""
        end_s = self._stream.header.duration_s
        self._calls += calls
        self._check_silence(ceil(end_s) if settled_s > end_s else int(end_s))
        while self.needs_from_s < end_s and self.needs_from_s + MINUTE_S <= settled_s:
            self._check_minute(self.needs_from_s)
            self.needs_from_s += MINUTE_S

    def finish(self) -> None:
        """Raise UsageError if none of the input could be listened to."""
        if not self._stream.header.samples:
            raise UsageError("The input ended without any audio. Check the program that sends it.")
        if not self._heard_s:
            cause = limit_message(self._limit_hz) if self._limit_hz else SILENCE
            raise UsageError(f"None of the audio could be listened to: {cause}. Check its source.")
        if self._silent_s:
            _warn(f"In all, {self._silent_s:.2f} s were digital silence, and not listened to.")

    def _check_silence(self, stop_s: int) -> None:
        for start_s, [piece] in read_pieces(self._stream, [1], self._checked_s, stop_s):
            for at_s in range(ceil(piece.duration_s)):
                second = piece.part(at_s, at_s + 1)
                if start_s + at_s == 0 and _is_garbled(second.samples):
                    _warn(f"The input sounds like data of another format. {RAW_ADVICE}")
                heard_s = min(second.duration_s, np.sum(second.cells == SOUND) / CELLS_PER_S)
                self._add_second(start_s + at_s, float(heard_s), second.duration_s)
        self._checked_s = stop_s

    def _add_second(self, start_s: int, heard_s: float, duration_s: float) -> None:
        minute_s = start_s // MINUTE_S * MINUTE_S
        self._minute_heard_s[minute_s] = self._minute_heard_s.get(minute_s, 0) + heard_s
        self._silent_s += duration_s - heard_s
        if heard_s and self._outage_s >= _OUTAGE_S:
            _warn(f"The sound is back at {start_s} s.")
        self._outage_s = 0 if heard_s else self._outage_s + 1
        if self._outage_s == _OUTAGE_S:
            since_s = start_s + 1 - _OUTAGE_S
            _warn(f"From {since_s} s, the input is digital silence: {SILENCE}. Check its source.")

    def _check_minute(self, start_s: int) -> None:
        stop_s, bandwidth = start_s + MINUTE_S, Bandwidth(self._stream)
        calls = [call for call in self._calls if start_s <= call.start_s < stop_s]
        self._calls = [call for call in self._calls if call.start_s >= stop_s]
        heard_s = self._minute_heard_s.pop(start_s)
        needed_hz = max(self._rates_hz.values(), default=self._min_rate_hz)
        limit_hz = bandwidth.limits_hz([1], start_s, stop_s, needed_hz, {}).get(1)
        if limit_hz:
            lost = lost_labels(self._rates_hz, limit_hz)
            calls = [call for call in calls if call.label in lost]
            if is_proven(bandwidth, 1, limit_hz, needed_hz, calls):
                limit_hz = None
            elif not self._limit_hz:
                _warn(
                    f"From {start_s} s, the input cannot show {', '.join(sorted(lost))}:"
                    f" {limit_message(limit_hz)}. Check its source."
                )
        if not (limit_hz and is_too_narrow(limit_hz, self._min_rate_hz)):
            self._heard_s += heard_s
        self._limit_hz = limit_hz


def _is_garbled(samples: Floats) -> bool:
    """Compressed audio, or samples of another size or byte order, read as loud white noise."""
    return len(samples) > 100 and float(np.std(np.diff(samples))) > _GARBLED_JUMP


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=1)


def listen(
    study: str,
    pcm: BinaryIO,
    rate_hz: int,
    *,
    model: Location | None = None,
    threshold: float | None = None,
) -> Iterator[Detection]:
    """The calls that `run` would find in 16-bit little-endian mono audio, each soon after its end.

    Times count from the first sample. `pcm` should be unbuffered, so that reads return at once.
    Audio in which no call could be heard gives a warning, and an error if it is all there was.
    """
    registry = load_plugins().with_models(model)
    chosen = registry.study(study)
    if rate_hz < chosen.min_rate_hz:
        raise UsageError(chosen.too_slow(rate_hz))
    detector = load_model(model, chosen, registry).detector(threshold)
    stream = Stream(pcm, rate_hz)
    effort = LiveEffort(stream, ChunkDetector(detector, chosen.min_rate_hz))
    return _whole_calls(_settled(stream, detector, chosen.longest_call_s, effort), detector)


def _settled(
    stream: Stream, detector: Detector, longest_s: float, effort: LiveEffort
) -> Iterator[tuple[list[Detection], float]]:
    """New detections that no later audio can change, and the time before which all have ended.

    Each look analyses the newest audio as a block, with the context that `run` gives one.
    """
    settled_s, reported = 0.0, list[Detection]()
    past_s = sum(detector.context_s) + longest_s + _LOOK_AGAIN_S
    try:
        while settled_s < inf:
            first_s = detector.block_start_s(settled_s - past_s)
            is_open = stream.advance(min(first_s, effort.needs_from_s), _STEP_S)
            end_s = stream.header.duration_s
            if not end_s:
                break
            [block] = read_blocks(stream, [1], first_s, ceil(end_s), detector.rate_hz)
            since_s = settled_s - _LOOK_AGAIN_S
            settled_s = end_s - detector.lag_s - _RESAMPLER_S if is_open else inf
            found = (call.shifted(first_s, end_s) for call in detector.detect(block))
            recent = [call for call in found if since_s < call.end_s <= settled_s]
            new = [call for call in recent if not any(_same(call, old) for old in reported)]
            reported = [
                call for call in reported + new if call.end_s > settled_s - 2 * _LOOK_AGAIN_S
            ]
            yield new, settled_s
            effort.update(new, settled_s)
        effort.finish()
    finally:
        stream.close()


def _whole_calls(
    steps: Iterator[tuple[list[Detection], float]], detector: Detector
) -> Iterator[Detection]:
    """A run of windows is held back until no later window can join it."""
    held, window_s = list[Detection](), 0.0
    for new, settled_s in steps:
        if detector.recipe.network.joins:
            window_s = max([window_s, *(call.end_s - call.start_s for call in new)])
        calls = detector.join(held + new)
        held = [call for call in calls if call.end_s + window_s > settled_s]
        yield from (call for call in calls if call not in held)


def _same(first: Detection, second: Detection) -> bool:
    gaps_s = abs(first.start_s - second.start_s), abs(first.end_s - second.end_s)
    return (
        max(gaps_s) < _SAME_S and first.low_hz <= second.high_hz and second.low_hz <= first.high_hz
    )
