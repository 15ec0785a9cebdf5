"""Whales and seals whose calls are none of the sources, though they may pass for one."""

import numpy as np
from numpy.random import Generator

from seapam import Floats
from seapam.tools.sounds import animal_sounds, synthesis
from seapam_blacksea.simulation.shaping import excerpt, placed, scattered

_OTHERS = (
    *(animal_sounds.rorqual, animal_sounds.boing, animal_sounds.upcall, animal_sounds.barks),
    *(animal_sounds.bearded_seals, animal_sounds.ross_seal, animal_sounds.weddell_seal),
    *(animal_sounds.leopard_seal, animal_sounds.ribbon_seal, animal_sounds.roar),
)


def song(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """One humpback or bowhead, which repeats a few units: moans, cries, whoops and growls."""
    units = [_unit(rng, rate_hz) for _ in range(rng.integers(1, 4))]
    gap_s, start_s, sounds = synthesis.log_uniform(rng, 0.1, 2.5), rng.uniform(-0.3, 1.5), []
    while start_s < samples / rate_hz:
        unit = _varied(rng, units[rng.integers(len(units))])
        sounds.append((start_s, unit))
        start_s += len(unit) / rate_hz + gap_s * synthesis.log_uniform(rng, 0.6, 1.6)
    return _received(rng, placed(sounds, samples, rate_hz), rate_hz)


def song_chorus(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Many singers far off, who share their units and leave no pause."""
    units = [_unit(rng, rate_hz) for _ in range(rng.integers(2, 6))]

    def another() -> Floats:
        return _varied(rng, units[rng.integers(len(units))], 0.15)

    track = scattered(rng, another, synthesis.log_uniform(rng, 6, 40), samples, rate_hz)
    return _received(rng, track, rate_hz)


def pulsed_calls(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """A group of killer whales or belugas. A large one calls without a pause."""
    make = animal_sounds.killer_whale_pod if rng.random() < 0.75 else animal_sounds.belugas
    calls = make(rng, rate_hz)
    track = excerpt(rng, calls, samples)
    for _ in range(rng.integers(4)):
        track = track + excerpt(rng, _varied(rng, calls), samples) * rng.uniform(0.3, 1)
    return _received(rng, track, rate_hz)


def pulse_trains(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """One or two minke whales. With their echoes, fast trains are as steady as an engine."""
    track = np.zeros(samples, np.float32)
    for _ in range(rng.integers(1, 3)):
        make = animal_sounds.minke_train if rng.random() < 0.8 else animal_sounds.bio_duck
        train = synthesis.at_speed(make(rng, rate_hz), synthesis.log_uniform(rng, 0.9, 1.8))
        track += excerpt(rng, train / train.std(), samples)
    return _received(rng, track, rate_hz)


def other_calls(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Rorquals, right whales, sea lions and seals."""
    make = _OTHERS[rng.integers(len(_OTHERS))]
    return _received(rng, excerpt(rng, make(rng, rate_hz), samples), rate_hz)


def _unit(rng: Generator, rate_hz: int) -> Floats:
    """A tone or a growl that glides, as a fish's does not, or else lasts longer than a hoot."""
    is_growl = rng.random() < 0.35
    duration_s = synthesis.log_uniform(rng, 0.25, 3.5)
    time = animal_sounds.shares(duration_s, rate_hz)
    glide = rng.choice([-1, 1]) * synthesis.log_uniform(rng, 0.03 if duration_s > 1 else 0.2, 1.2)
    contour = glide * (time ** synthesis.log_uniform(rng, 0.4, 4) - 0.5)
    bends = synthesis.log_uniform(rng, 0.05 if is_growl else 0.01, 0.25)
    contour += bends * synthesis.wander(rng, len(time), rng.uniform(0.5, 4))
    if is_growl:
        pitch_hz, jitter = synthesis.log_uniform(rng, 25, 130), 0.15 * rng.random() ** 2
        peak_hz = synthesis.log_uniform(rng, 100, 900)
    else:
        pitch_hz, jitter = synthesis.log_uniform(rng, 90, min(2500, rate_hz / 8)), 0
        peak_hz = pitch_hz * synthesis.log_uniform(rng, 0.8, 3)
        if rng.random() < 0.25:  # a near singer, whose harmonics reach the band of whistles
            peak_hz = max(peak_hz, synthesis.log_uniform(rng, 0.04, 0.16) * rate_hz)
    slope = synthesis.log_uniform(rng, 4, 30)
    unit = animal_sounds.voice(rng, pitch_hz * np.exp(contour), rate_hz, peak_hz, slope, jitter)
    return unit * (synthesis.log_uniform(rng, 0.3, 1) / unit.std())


def _varied(rng: Generator, unit: Floats, spread: float = 0.03) -> Floats:
    return synthesis.stretch(unit, round(len(unit) * np.exp(rng.normal(0, spread))))


def _received(rng: Generator, track: Floats, rate_hz: int) -> Floats:
    """The track near by, or after a long path whose echoes fill its pauses."""
    if rng.random() < 0.35:
        return synthesis.propagate(rng, track, rate_hz, rng.uniform(0.05, 0.8))[: len(track)]
    echoing = synthesis.convolve(track, synthesis.long_path(rng, rate_hz))
    return echoing[: len(track)] + placed([(0, echoing[len(track) :])], len(track), rate_hz)
