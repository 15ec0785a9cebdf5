"""`listen`: the calls in audio that is still arriving."""

from collections.abc import Iterator
from math import ceil, inf
from typing import BinaryIO

from seapam.analysis.live_effort import LiveEffort
from seapam.analysis.stretches import Listener
from seapam.audio.blocks import read_blocks
from seapam.audio.stream import Stream
from seapam.calls import Detection
from seapam.errors import UsageError
from seapam.models.detector import Detector
from seapam.models.folder import load_model
from seapam.plugins.registry import load_plugins
from seapam.storage import Location

_STEP_S = 0.2  # the least new audio that is worth another look
_RESAMPLER_S = 0.05
_LOOK_AGAIN_S = 1  # a call's end can move a little between two looks
_SAME_S = 0.005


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
    registry = load_plugins()
    chosen = registry.study(study)
    if rate_hz < chosen.min_rate_hz:
        raise UsageError(chosen.too_slow(rate_hz))
    detector = load_model(model, chosen, registry).detector(threshold)
    stream = Stream(pcm, rate_hz)
    effort = LiveEffort(stream, Listener(detector, chosen.min_rate_hz))
    return _whole_calls(_settled(stream, detector, chosen.longest_call_s, effort), detector)


def _settled(
    stream: Stream, detector: Detector, longest_s: float, effort: LiveEffort
) -> Iterator[tuple[list[Detection], float]]:
    """New detections that no later audio can change, and the time before which all have ended.

    Each look analyses the newest audio as a block, with the context that `run` gives one.
    """
    settled_s, told = 0.0, list[Detection]()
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
            new = [call for call in recent if not any(_same(call, old) for old in told)]
            told = [call for call in told + new if call.end_s > settled_s - 2 * _LOOK_AGAIN_S]
            yield new, settled_s
            effort.update(new, settled_s)
        effort.finish()
    finally:
        stream.close()


def _whole_calls(
    looks: Iterator[tuple[list[Detection], float]], detector: Detector
) -> Iterator[Detection]:
    """A run of windows is held back until no later window can join it."""
    held, window_s = list[Detection](), 0.0
    for new, settled_s in looks:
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
