"""A network that marks where a whistle's fundamental passes, so that it can be traced."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam import Event, Floats, Mark
from seapam_dolphin.calls import LABELS, UNTYPED, type_of
from seapam_dolphin.tracing import linking
from seapam_dolphin.tracing.linking import ridge_points
from seapam_dolphin.tracing.targets import loss, targets
from seapam_dolphin.tracing.traces import LONGEST_DELAY, is_copy, score

if TYPE_CHECKING:
    import jax
    from flax import nnx


@dataclass(frozen=True)
class Tracer:
    """The whistle tracer, for frames of 240 bins from 750 Hz, 120 to the second.

    Types are given to its traces by rule.
    """

    name: ClassVar[str] = "whistle-tracer"
    joins: ClassVar[bool] = False
    stride: ClassVar[int] = 8

    channels: int = 32
    width: int = 64
    dilations: tuple[int, ...] = (1, 2, 4)
    past_dilations: tuple[int, ...] = (5, 11)  # layers that only look back, so add no delay

    def reach_s(self, frame_s: float) -> tuple[float, float]:
        past = 2 * sum(self.past_dilations) * self.stride + linking.LONGEST + LONGEST_DELAY
        return self.lag_s(frame_s) + past * frame_s, self.lag_s(frame_s)

    def lag_s(self, frame_s: float) -> float:
        # The layers that keep frequencies apart see seven steps ahead.
        return ((7 + sum(self.dilations)) * self.stride + linking.LOOK_AHEAD) * frame_s

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_dolphin.tracing.tracer_layers import TracerModule

        return TracerModule(self, frame_shape[0], nnx.Rngs(seed))

    def targets(
        self, marks: Sequence[Mark], labels: Sequence[str], frames: int, frame_s: float
    ) -> Floats:
        return targets(marks, frames, frame_s).reshape(frames // self.stride, -1)

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        return loss(outputs, targets)

    def decode(self, outputs: Floats, frame_s: float, threshold: float) -> list[Event]:
        """An event for each trace over the threshold that is no harmonic, sideband or echo.

        Traces under the threshold still count as what another may be a copy of.
        """
        traces, events = linking.traces(ridge_points(outputs)), []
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
            label = UNTYPED if len(trace.hz) == linking.LONGEST else type_of(contour)
            span_s = trace.first * frame_s, trace.stop * frame_s
            anchor_s = (trace.stop - 0.5) * frame_s
            events.append(Event(anchor_s, *span_s, LABELS.index(label), sureness, contour))
        return events
