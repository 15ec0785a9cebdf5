"""The contract of a featuriser."""

from math import ceil, isclose

import numpy as np

from seapam.base.arrays import Floats
from seapam.spec.block import Block
from seapam.spec.recipe import Featuriser
from seapam.testing.assertions import Part, alike

_GAINS = (2**-10, 2**7)  # powers of two scale a sample exactly


def check_featuriser(
    featuriser: Featuriser, *, true_levels: bool = False, clips: bool = False
) -> None:
    """Check a featuriser's settings, shapes and reach, on noise, silence and short files.

    Its frames must not depend on the recording's level. `true_levels` is for one that measures
    level on purpose, as of a calibrated recorder. `clips` is for a call-type classifier's, which is
    given clips and never blocks.
    """
    part = Part(f"The featuriser {type(featuriser).__name__}")
    part.require_settings(featuriser)
    with part.must_not_raise("to give its declared properties", "See seapam.Featuriser"):
        rate_hz, frame_s, (_, _) = featuriser.rate_hz, featuriser.frame_s, featuriser.reach_s
    ratio = max(frame_s, 1 / frame_s)
    part.require(
        clips or isclose(ratio, round(ratio)),
        f"has frames of {frame_s:g} s, which would fall differently in each block",
        "Let a second hold whole frames, or a frame whole seconds",
    )
    grid_s = ceil(frame_s)
    # Long enough to show a reach that is a few times what is declared.
    margins_s = [grid_s * ceil(reach_s / grid_s) for reach_s in featuriser.reach_s]
    start_s = 2 * margins_s[0] + 3 * grid_s
    samples = changing_sound(start_s + 2 * margins_s[1] + 3 * grid_s, rate_hz)
    whole = _frames(part, featuriser, samples, "noise with tones")
    part.require(np.ptp(whole) > 0, "gives the same value throughout a sound", "Use the samples")
    part.require(
        np.array_equal(whole, _frames(part, featuriser, samples, "a second call")),
        "gives other frames for the same audio on a second call",
        "Keep no state, and draw no random numbers",
    )
    if not clips:
        _check_reach(part, featuriser, samples, whole, start_s, margins_s)
    for gain in () if true_levels else _GAINS:
        level = f"{20 * np.log10(gain):+.0f} dB"
        part.require(
            alike(whole, _frames(part, featuriser, gain * samples, f"audio at {level}")),
            f"gives other frames when the recording's level changes by {level}",
            "Divide by a background or a peak of the audio itself, and add no fixed floor",
        )
    _frames(part, featuriser, np.zeros(2 * grid_s * rate_hz, np.float32), "digital silence")
    for count in (1, rate_hz // 2, round(1.3 * grid_s * rate_hz) + 1):
        _frames(part, featuriser, samples[:count], f"a file of {count:,} samples")
    for frames in (whole[:1], whole[len(whole) // 2 :][:8]):
        with part.must_not_raise(f"to give band_hz for {len(frames)} frames"):
            low_hz, high_hz = featuriser.band_hz(frames)
        part.require(
            0 <= low_hz < high_hz <= rate_hz / 2,
            f"gives a call the band {low_hz} to {high_hz} Hz",
            "band_hz must give the lowest frequency and then the highest, up to half of rate_hz",
        )


def changing_sound(duration_s: float, rate_hz: int, seed: int = 0) -> Floats:
    """Noise that swells, with a sweep every few seconds, so that no two moments are alike."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    sweeps = np.sin(0.2 * rate_hz * (time_s % 2.3 + 0.7) ** 2) * (time_s % 2.3 < 0.8)
    level = 0.01 * (1.2 + np.sin(0.9 * time_s + seed)) * (1 + 3 * time_s / duration_s)
    return (level * (rng.standard_normal(len(time_s)) + 2 * sweeps)).astype(np.float32)


def _frames(part: Part, featuriser: Featuriser, samples: Floats, trial: str) -> Floats:
    """The featuriser's frames for these samples, checked for shape, type and finite values."""
    block = Block.of(samples.copy(), featuriser.rate_hz)
    with part.must_not_raise(f"on {trial}"):
        frames = featuriser(block)
    part.require(
        np.array_equal(block.samples, samples),
        "changes its block, which other studies share",
        "Work on a copy",
    )
    count = ceil(block.duration_s / featuriser.frame_s - 1e-9)
    shape = (count, *featuriser.frame_shape)
    part.require(
        np.shape(frames) == shape,
        f"gives the shape {np.shape(frames)} on {trial}, not {shape}",
        "Give one frame of frame_shape for each frame_s, and pad the last so that no audio is lost",
    )
    part.require(
        frames.dtype == np.float32, f"gives {frames.dtype}", "Convert with astype(np.float32)"
    )
    part.require(
        np.isfinite(frames).all(),
        f"gives NaN or infinity on {trial}",
        "Add a tiny number, such as 1e-30, before dividing or taking a logarithm",
    )
    return frames


def _check_reach(
    part: Part,
    featuriser: Featuriser,
    samples: Floats,
    whole: Floats,
    start_s: int,
    margins_s: list[int],
) -> None:
    """Check that the frames from `start_s` depend on no audio beyond the declared reach."""
    rate_hz, frame_s = featuriser.rate_hz, featuriser.frame_s
    stop_s = start_s + ceil(frame_s)
    expected = whole[round(start_s / frame_s) : round(stop_s / frame_s)]
    remedy = "Declare in reach_s all the audio that a frame depends on, and use no more"

    block = samples[(start_s - margins_s[0]) * rate_hz : (stop_s + margins_s[1]) * rate_hz]
    frames = _frames(part, featuriser, block, "a part of a recording")
    part.require(
        alike(expected, frames[round(margins_s[0] / frame_s) :][: len(expected)]),
        "gives other frames in a block than in the whole file, so results depend on block size",
        remedy,
    )
    # Blocks have whole seconds to spare. Live input has none.
    before_s, after_s = featuriser.reach_s
    changed = 20 * changing_sound(len(samples) / rate_hz, rate_hz, seed=1)
    kept = slice(int((start_s - before_s) * rate_hz), ceil((stop_s + after_s) * rate_hz))
    changed[kept] = samples[kept]
    frames = _frames(part, featuriser, changed, "audio with jumps in level")
    part.require(
        alike(expected, frames[round(start_s / frame_s) :][: len(expected)]),
        f"gives frames that depend on audio beyond its reach_s of {featuriser.reach_s}",
        remedy,
    )
