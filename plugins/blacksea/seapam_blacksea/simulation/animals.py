"""Toothed whales, fish and snapping shrimp."""

import numpy as np
from numpy.random import Generator

from seapam import Floats
from seapam.tools.sounds import animal_sounds, sea_sounds, synthesis
from seapam_blacksea.simulation.shaping import coloured, hump_db, scattered, spikes, uneven_db


def whistles(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Dolphin whistles of one usual pitch and length, scattered in time."""
    usual_hz = (
        synthesis.log_uniform(rng, 4500, 15_000) if rng.random() < 0.85 else rng.uniform(2500, 4500)
    )
    usual_s = synthesis.log_uniform(rng, 0.2, 1.1)

    def whistle() -> Floats:
        duration_s = usual_s * synthesis.log_uniform(rng, 0.6, 1.6)
        length = int(duration_s * rate_hz)
        bends = synthesis.log_uniform(rng, 0.04, 0.3) * synthesis.wander(
            rng, 200, 0.5 + rng.uniform(0, 4) * duration_s
        )
        shape = bends + np.linspace(-1, 1, 200) * rng.normal(0.05, 0.18) + rng.normal(0, 0.15)
        return sea_sounds.whistle_along(
            rng, synthesis.stretch(usual_hz * np.exp(shape), length), rate_hz
        )

    return scattered(rng, whistle, synthesis.log_uniform(rng, 0.6, 22), samples, rate_hz)


def clicks(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Dolphins' trains and buzzes, which rise towards the top of the band, or a sperm whale's."""
    is_sperm_whale, duration_s = rng.random() < 0.3, samples / rate_hz
    track = np.zeros(samples, np.float32)
    usual_s = (
        synthesis.log_uniform(rng, 0.3, 1.1)
        if is_sperm_whale
        else synthesis.log_uniform(rng, 0.012, 0.25)
    )
    for number in range(int(synthesis.log_uniform(rng, 1, 7 if is_sperm_whale else 14))):
        gap_s, length_s = usual_s * synthesis.log_uniform(rng, 0.7, 1.4), duration_s
        if not is_sperm_whale and (number or duration_s < 6) and rng.random() < 0.6:
            gap_s *= synthesis.log_uniform(rng, 0.1, 1)
            length_s = min(max(12 * gap_s, synthesis.log_uniform(rng, 0.4, 4)), duration_s - 0.2)
        count = int(length_s / gap_s) + 2
        pace = synthesis.log_uniform(rng, 0.03, 0.1 if is_sperm_whale else 0.45)
        gaps = pace * synthesis.wander(rng, count, 1 + length_s / 2)
        gaps += rng.normal(0, synthesis.log_uniform(rng, 0.005, 0.06), count)
        times_s = rng.uniform(0, duration_s - length_s) + gap_s * (np.cumsum(np.exp(gaps)) - 0.5)
        levels_db = rng.uniform(1, 7) * synthesis.wander(
            rng, count, 1 + min(count / 8, 2 * length_s)
        )
        levels_db += rng.normal(-rng.uniform(0, 14) * bool(number), rng.uniform(0.3, 2), count)
        track += spikes(times_s, synthesis.gain(levels_db), samples, rate_hz)
    if is_sperm_whale:
        colour_db = hump_db(
            synthesis.log_uniform(rng, 2500, 12_000), rng.uniform(4, 15), rng.uniform(3, 18)
        )
    else:
        colour_db = hump_db(synthesis.log_uniform(rng, 7000, 40_000), rng.uniform(3, 20), 6)
    decay_s = synthesis.log_uniform(rng, 0.002, 0.2 if is_sperm_whale else 0.03)
    echoing = synthesis.propagate(rng, track, rate_hz, decay_s)[:samples]
    return coloured(echoing, colour_db + uneven_db(rng, 2, 25), rate_hz)


def shrimp(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Many snap far off and a few near by, each with an echo of its own."""
    duration_s = samples / rate_hz
    count = int(synthesis.log_uniform(rng, 12, 1500) * duration_s)
    times_s, sizes = (
        rng.uniform(0, duration_s, count),
        rng.lognormal(0, rng.uniform(0.6, 1.2), count),
    )
    echoes_s = times_s + rng.uniform(0.2, 1, count) * synthesis.log_uniform(rng, 0.001, 0.04)
    both = np.r_[times_s, echoes_s], np.r_[sizes, -rng.uniform(0, 0.7) * sizes]
    track = synthesis.propagate(
        rng, spikes(*both, samples, rate_hz), rate_hz, synthesis.log_uniform(rng, 5e-4, 0.01)
    )
    colour_db = hump_db(
        synthesis.log_uniform(rng, 2500, 12_000), rng.uniform(4, 14), rng.uniform(0, 6)
    )
    return coloured(track[:samples], colour_db + uneven_db(rng, 2, 25), rate_hz)


def fish_calls(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """A swim bladder that is drummed: slowly it knocks, and faster it grunts, purrs or hoots."""
    peak_hz, per_s = synthesis.log_uniform(rng, 70, 900), synthesis.log_uniform(rng, 4, 260)
    usual_s = (
        synthesis.log_uniform(rng, 0.1, 0.6)
        if per_s > 90
        else synthesis.log_uniform(rng, 0.15, 3.5)
    )
    jitter, glide = (
        synthesis.log_uniform(rng, 0.002, 0.12),
        rng.normal(0, 0.25 if per_s < 90 else 0.04),
    )

    def call() -> Floats:
        length = int(max(usual_s * synthesis.log_uniform(rng, 0.5, 1.5), 2.5 / per_s) * rate_hz)
        pace = per_s * np.exp(np.linspace(0, glide, length) + rng.normal(0, 0.06))
        edges = synthesis.fade(length, rng.uniform(0.02, 0.4), rng.uniform(0.05, 0.6))
        return synthesis.pulses(rng, pace, rate_hz, jitter) * edges

    track = scattered(
        rng, call, synthesis.log_uniform(rng, 1, 30 if usual_s < 0.7 else 5), samples, rate_hz
    )
    colour_db = hump_db(peak_hz, rng.uniform(8, 25), rng.uniform(6, 25), rng.uniform(0.1, 0.6))
    return coloured(track, colour_db, rate_hz)


def named_fish(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Groupers, toadfish and drums, from one voice to a chorus."""
    makers = animal_sounds.grouper, animal_sounds.boatwhistle, animal_sounds.drumming
    make = makers[rng.integers(len(makers))]
    call = make(rng, rate_hz)
    most = 60 if make is animal_sounds.boatwhistle else 2

    def another() -> Floats:
        return synthesis.at_speed(call, synthesis.log_uniform(rng, 0.96, 1.04))

    return scattered(rng, another, synthesis.log_uniform(rng, 1, most), samples, rate_hz)


def fish_hum(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Midshipman or toadfish in chorus: one harmonic series, on a pitch that all nearly share."""
    pitch_hz = rng.uniform(78, 125) if rng.random() < 0.6 else rng.uniform(125, 290)
    levels_db = rng.normal(0, 4, 10) - rng.uniform(1, 7) * np.abs(np.arange(10) - rng.integers(5))
    spread, restless = synthesis.log_uniform(rng, 0.002, 0.025), synthesis.log_uniform(rng, 0.5, 9)
    sound = np.zeros(samples, np.float32)
    for _ in range(rng.integers(2, 7)):
        voice_hz = pitch_hz * (
            1 + spread * (rng.normal() + 0.2 * synthesis.wander(rng, samples, 4))
        )
        swell = synthesis.gain(
            restless * synthesis.wander(rng, samples, samples / rate_hz * restless / 3)
        )
        sound += (
            synthesis.harmonics(rng, voice_hz, levels_db + rng.normal(0, 3, 10), rate_hz) * swell
        )
    return sound


def fish_chorus(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """So many drumming fish, or grazing urchins, that they merge into a band of crackle."""
    duration_s = samples / rate_hz
    count = int(synthesis.log_uniform(rng, 15, 400) * duration_s)
    track = spikes(
        rng.uniform(0, duration_s, count), rng.lognormal(0, 0.7, count), samples, rate_hz
    )
    track = synthesis.propagate(rng, track, rate_hz, synthesis.log_uniform(rng, 0.01, 0.1))[
        :samples
    ]
    rise_db, fall_db = rng.uniform(14, 40, 2)
    return coloured(
        track, hump_db(synthesis.log_uniform(rng, 200, 2200), rise_db, fall_db, 0.3), rate_hz
    )
