"""A network that marks where a whistle's fundamental passes, so that it can be traced."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam import Event, Floats, Mark
from seapam_dolphin.calls import LABELS, UNTYPED, type_of
from seapam_dolphin.tracing import fades, linking
from seapam_dolphin.tracing.linking import ridge_points
from seapam_dolphin.tracing.targets import loss, targets
from seapam_dolphin.tracing.traces import LONGEST, LONGEST_DELAY, Trace, is_copy, score

if TYPE_CHECKING:
    import jax
    from flax import nnx


@dataclass(frozen=True)
class Tracer:
    """The whistle tracer, for frames of 240 bins of 93.75 Hz, 120 to the second.

    Types are given to its traces by rule. A stored model that lacks a setting has its default.
    """

    name: ClassVar[str] = "whistle-tracer"
    joins: ClassVar[bool] = False
    stride: ClassVar[int] = 8

    channels: int = 32
    width: int = 64
    dilations: tuple[int, ...] = (1, 2, 4)
    past_dilations: tuple[int, ...] = (5, 11)  # layers that only look back, so add no delay
    low_hz: float = 750  # of the frames' first bin
    compact: bool = False  # with few and narrow layers at the finest resolution, which cost most
    longest_fade: int = 0  # frames across which the parts of a whistle are joined

    def reach_s(self, frame_s: float) -> tuple[float, float]:
        past = self._around + 2 * sum(self.past_dilations) * self.stride + LONGEST
        past += self.longest_fade + fades.LOOK_BACK if self.longest_fade else LONGEST_DELAY
        return past * frame_s, self.lag_s(frame_s)

    def lag_s(self, frame_s: float) -> float:
        joining = self.longest_fade + fades.LOOK_AHEAD if self.longest_fade else 0
        return (self._around + joining) * frame_s

    @property
    def _around(self) -> int:
        """The frames on either side of a point that decide it and its links."""
        local_steps = 4 if self.compact else 7  # of the layers that keep frequencies apart
        return (local_steps + sum(self.dilations)) * self.stride + linking.LOOK_AHEAD

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_dolphin.tracing.tracer_layers import TracerModule

        return TracerModule(self, frame_shape[0], nnx.Rngs(seed))

    def targets(
        self, marks: Sequence[Mark], labels: Sequence[str], frames: int, frame_s: float
    ) -> Floats:
        return targets(marks, frames, frame_s, self.low_hz).reshape(frames // self.stride, -1)

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        return loss(outputs, targets)

    def decode(self, outputs: Floats, frame_s: float, threshold: float) -> list[Event]:
        """An event for each trace over the threshold that is no harmonic, sideband or echo.

        Traces under the threshold still count as what another may be a copy of.
        """
        traces, events = self._traces(outputs), []
        firsts, stops = np.array([(t.first, t.stop) for t in traces]).reshape(-1, 2).T
        for trace in traces:
            if (sureness := score(trace)) < threshold:
                continue
            near = np.flatnonzero((firsts < trace.stop) & (stops > trace.first - LONGEST_DELAY))
            if is_copy(trace, [traces[i] for i in near.tolist() if traces[i] is not trace]):
                continue
            # From the middles of frames to their edges.
            padded = np.concatenate([trace.hz[:1], trace.hz, trace.hz[-1:]])
            contour = tuple(np.round((padded[:-1] + padded[1:]) / 2).tolist())
            label = UNTYPED if len(trace.hz) == LONGEST else type_of(contour)
            span_s = trace.first * frame_s, trace.stop * frame_s
            anchor_s = (trace.stop - 0.5) * frame_s
            events.append(Event(anchor_s, *span_s, LABELS.index(label), sureness, contour))
        return events

    def _traces(self, outputs: Floats) -> list[Trace]:
        traces = linking.traces(ridge_points(outputs), self.low_hz)
        if self.longest_fade:
            traces = fades.join_fades(traces, self.longest_fade)
        return [trace.shortened() for trace in traces]
