"""A default study and recipe for any call, derived from its frequency band and its length."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

from seapam.models.base_model import base_recipe
from seapam.plugins.validation import calls_faults, extent_faults, refuse
from seapam.simulation import augmentation
from seapam.simulation.sea_sounds import stock_lookalikes
from seapam.spec.recipe import Recipe
from seapam.spec.study import Simulator, Study, Synthesiser

_LONGEST_OVER_TYPICAL = 2.5
_RECORDER_RATES_HZ = (1000, 2000, 4000, 8000, 16_000, 48_000, 96_000, 192_000, 384_000, 512_000)
_OVERSAMPLING = 2.2  # leaves room for a resampler's or a recorder's filter
_LONGEST_S = 30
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
    """The base model's recipe for such calls, with the simulator's look-alikes added."""
    refuse("the default recipe", _faults(band_hz, longest_call_s))
    recipe = base_recipe(band_hz, longest_call_s / _LONGEST_OVER_TYPICAL)
    lookalikes = augmentation.add_lookalikes(simulator, per_s=min(0.4, 0.5 / longest_call_s))
    return replace(recipe, augmentations=(lookalikes, augmentation.add_echoes))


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
