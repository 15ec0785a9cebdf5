"""A default study and recipe for any call, derived from its frequency band and its length."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import count
from math import ceil, sqrt
from pathlib import Path

from seapam.features.excess import ExcessSpectrogram
from seapam.models.call_finder import CallFinder
from seapam.plugins.validation import calls_faults, extent_faults, refuse
from seapam.simulation import augmentation
from seapam.simulation.sea_sounds import stock_lookalikes
from seapam.spec.recipe import Recipe, Training
from seapam.spec.study import Simulator, Study, Synthesiser

_FRAME_RATES = (160, 80, 40, 24, 16, 8, 4)  # a second holds whole steps and background updates
_MOST_STEPS = 30  # in a call: the network sees half as far to either side
_STEPS_PER_EXAMPLE = 80
_BINS_PER_COLUMN, _MOST_BINS, _BINS_BELOW_MERGING = 16, 224, 96
_RECORDER_RATES_HZ = (1000, 2000, 4000, 8000, 16_000, 48_000, 96_000, 192_000, 384_000, 512_000)
_OVERSAMPLING = 2.2  # leaves room for a resampler's or a recorder's filter
_LONGEST_S = _MOST_STEPS * CallFinder.stride / _FRAME_RATES[-1]
_HIGHEST_HZ = 220_000
_LEAST_CYCLES, _LEAST_WIDTH = 20, 1.2


def call_study(
    *,
    name: str,
    summary: str,
    calls: dict[str, Synthesiser],
    band_hz: tuple[float, float],
    longest_call_s: float,
    starter: Path,
    lookalikes: Sequence[Synthesiser] = (),
) -> Study:
    """A study that finds calls, with its simulator and its `default_recipe`.

    `calls` has a function for each label. `lookalikes` make sounds that must not be taken for
    calls, and join the stock ones. Recordings that do not hold the whole band count as no
    effort. To change anything else, pass the result to `dataclasses.replace`.
    """
    refuse(f"the study {name!r}", calls_faults(calls))
    refuse(f"the study {name!r}", _faults(band_hz, longest_call_s))
    stock = stock_lookalikes(band_hz, longest_call_s)
    simulator = Simulator(
        calls,
        stock | {sound: sum(stock.values()) / len(lookalikes) for sound in lookalikes},
        rate_hz=next(rate for rate in _RECORDER_RATES_HZ if rate >= _OVERSAMPLING * band_hz[1]),
        calls_per_minute=min(15, 20 / longest_call_s),
    )
    return Study(
        name=name,
        summary=summary,
        labels=tuple(calls),
        longest_call_s=longest_call_s,
        window_s=ceil(longest_call_s),
        band_hz=band_hz,
        min_rate_hz=ceil(2 * band_hz[1]),
        recipes=(default_recipe(band_hz, longest_call_s, simulator),),
        simulator=simulator,
        starter=starter,
    )


def default_recipe(
    band_hz: tuple[float, float], longest_call_s: float, simulator: Simulator
) -> Recipe:
    """A small frame-level network, on a spectrogram whose resolution suits such calls."""
    refuse("the default recipe", _faults(band_hz, longest_call_s))
    frames_per_s = next(
        rate for rate in _FRAME_RATES if longest_call_s * rate <= _MOST_STEPS * CallFinder.stride
    )
    example_s = ceil(_STEPS_PER_EXAMPLE * CallFinder.stride / frames_per_s)
    return Recipe(
        name="default",
        featuriser=_featuriser(band_hz, longest_call_s, frames_per_s),
        network=CallFinder(channels=(16, 32, 32, 32), width=64),
        training=Training(example_s, batch_size=9, learning_rate=4e-3, epochs=16, hard_share=0.15),
        augmentations=(
            augmentation.add_lookalikes(simulator, per_s=1.6 / max(example_s, 4)),
            augmentation.add_noise,
            augmentation.add_echoes,
            augmentation.change_speed,
        ),
    )


def _faults(band_hz: tuple[float, float], longest_call_s: float) -> Iterator[str]:
    """Why the default recipe cannot suit this band and call length, if it cannot."""
    yield from extent_faults(band_hz, longest_call_s=longest_call_s)
    low_hz, high_hz = band_hz
    if not 10 <= high_hz <= _HIGHEST_HZ:
        yield f"the band must end between 10 and {_HIGHEST_HZ:,} Hz, not at {high_hz}. Is it in Hz?"
    if high_hz < _LEAST_WIDTH * low_hz:
        yield (
            "a call is known by its surroundings too, so widen the band: to at least"
            f" {_LEAST_WIDTH * low_hz:g} Hz, or downwards"
        )
    if not _LEAST_CYCLES / high_hz <= longest_call_s <= _LONGEST_S:
        yield (
            f"in this band, longest_call_s must be from {_LEAST_CYCLES / high_hz:.2g} to"
            f" {_LONGEST_S:g} seconds, not {longest_call_s}. For a song, give its longest unit"
        )


def _featuriser(
    band_hz: tuple[float, float], longest_call_s: float, frames_per_s: int
) -> ExcessSpectrogram:
    """A spectrogram whose window suits the calls, and whose bins cover the band."""
    low_hz, high_hz = band_hz
    # A sweep through the band is sharpest if it crosses about a bin in a window's length.
    window_s = 1.5 * sqrt(longest_call_s / (high_hz - low_hz))
    quarter_hops = _fast_size(max(5, 4 * window_s * frames_per_s))
    bin_hz = 4 * frames_per_s / quarter_hops
    first = max(1, int(low_hz / bin_hz))
    stop = max(first + 1, ceil(high_hz / bin_hz))
    merge_above_hz = max(first, _BINS_BELOW_MERGING) * bin_hz if stop - first > _MOST_BINS else None
    frames_per_chunk = min(frames_per_s, 8)

    def spanning(first: int, stop: int) -> ExcessSpectrogram:
        """The spectrogram of the frequency bins from `first` up to `stop`."""
        # Under 1 kHz, too few samples would tell silence from sound.
        quarter = _fast_size(max(1000, _OVERSAMPLING * stop * bin_hz) / frames_per_s / 4)
        return ExcessSpectrogram(
            rate_hz=4 * quarter * frames_per_s,
            window=quarter_hops * quarter,
            hop=4 * quarter,
            low_hz=round(first * bin_hz, 3),
            high_hz=round(stop * bin_hz, 3),
            frames_per_chunk=frames_per_chunk,
            # Twice the longest call, so that a call never becomes its own background.
            chunks_before=2 * _MOST_STEPS * CallFinder.stride // frames_per_chunk,
            chunks_after=5,
            chunks_per_update=min(frames_per_s // frames_per_chunk, 5),
            merge_above_hz=merge_above_hz,
        )

    # The network would not see the bins of a last, partial column. So the band is widened to fill
    # it: downwards first, since a slow recording holds nothing above.
    [bins] = spanning(first, stop).frame_shape
    missing = -bins % _BINS_PER_COLUMN
    first, tops = max(1, first - missing), range(stop, 2 * stop + _BINS_PER_COLUMN)
    least = bisect_left(tops, bins + missing, key=lambda top: spanning(first, top).frame_shape[0])
    return spanning(first, tops[least])


def _fast_size(least: float) -> int:
    """The smallest fast FFT size from `least` on: one with no prime factor above 5."""
    return next(size for size in count(ceil(least)) if 30**20 % size == 0)
