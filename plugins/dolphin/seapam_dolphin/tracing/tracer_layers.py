"""The layers of `Tracer`."""

import jax
from flax import nnx

from seapam.tools.networks import conv_layer
from seapam_dolphin.tracing.targets import FIELDS, OFFSET, PATCH
from seapam_dolphin.tracing.tracer import Tracer


class TracerModule(nnx.Module):
    """A small U-Net. At its bottom, layers across all frequencies weigh harmonics and context."""

    frames_per_step = Tracer.stride

    def __init__(self, shape: Tracer, bins: int, rngs: nnx.Rngs) -> None:
        channels, width, across = shape.channels, shape.width, (1, bins // 16)
        layer = conv_layer()
        self.lines = layer(1, channels // 2, (6, 8), rngs, (2, 4))
        self.fine = layer(channels // 2, channels, (4, 4), rngs, (2, 2))
        self.coarse = layer(channels, channels, (4, 4), rngs, (2, 2))
        self.shapes = nnx.List(
            layer(channels, channels, (3, 3), rngs, dilation=dilation) for dilation in (1, 2)
        )
        self.spectrum = layer(channels, width, across, rngs, across)
        self.context = nnx.List(
            layer(width, width, (3, 1), rngs, dilation=dilation, past_only=past_only)
            for past_only, dilations in ((False, shape.dilations), (True, shape.past_dilations))
            for dilation in dilations
        )
        self.spread = nnx.Conv(width, across[1] * channels, (1, 1), rngs=rngs)
        self.blend = layer(channels, channels, (3, 3), rngs)
        self.up = nnx.Conv(channels, 2 * 2 * channels, (1, 1), rngs=rngs)
        self.refine = layer(channels, channels, (3, 3), rngs)
        self.hidden = layer(channels, 2 * channels, (1, 1), rngs)
        cells = PATCH[0] * PATCH[1]
        self.head = nnx.Conv(
            2 * channels, FIELDS * cells, (1, 1), kernel_init=nnx.initializers.zeros, rngs=rngs
        )
        assert self.head.bias is not None
        self.head.bias[: OFFSET * cells] = -5.0  # whistles are rare

    def __call__(self, frames: jax.Array) -> jax.Array:
        """(batch, frames, bins) to (batch, frames / 8, outputs), for `targets.as_patches`."""
        fine = self.fine(self.lines(frames[..., None]))
        coarse = self.coarse(fine)
        for layer in self.shapes:
            coarse = coarse + layer(coarse)
        batch, steps = coarse.shape[:2]
        # Silence then looks like the end of a file, so short clips can be learned side by side.
        peaks = frames.reshape(batch, steps, 1, -1).max(axis=-1, keepdims=True)
        has_sound = (peaks > 0).astype(coarse.dtype)
        whole = self.spectrum(coarse) * has_sound
        for layer in self.context:
            whole = whole + layer(whole) * has_sound
        coarse = coarse + self.blend(coarse + self.spread(whole).reshape(coarse.shape))
        # Each position fills four. A transposed convolution would train far slower on a CPU.
        up = self.up(coarse).reshape(*coarse.shape[:3], 2, -1).transpose(0, 1, 3, 2, 4)
        fine = self.refine(fine + up.reshape(fine.shape))
        return self.head(self.hidden(fine)).reshape(batch, steps, -1)
