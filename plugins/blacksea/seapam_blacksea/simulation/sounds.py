"""Sounds as spectra, so that mixing and filtering them is quick, and how audible one is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from seapam import Floats, Mark, Scene, Simulator
from seapam.tools.sounds import synthesis
from seapam_blacksea.features.featuriser import BAND_HZ, RATE_HZ, WINDOW_S
from seapam_blacksea.labels import AMBIENT, CLICK, FISH, SOURCES, VESSEL, WHISTLE
from seapam_blacksea.simulation import ambience, animals, whales
from seapam_blacksea.simulation.vessels import far_ship, vessel

_EDGES_HZ = np.geomspace(12, 24_000, 34)
BANDS_HZ = np.sqrt(_EDGES_HZ[1:] * _EDGES_HZ[:-1])

VESSEL_BAND_HZ = (150, 3000)
"""Where a vessel must stand out. Far shipping fills the band below, nearly everywhere."""

_SEGMENT_WINDOWS = 2
_QUIET_SHARE, _BUSY_SHARE, _OTHER_SHARE = 0.33, 0.2, 0.25

Spectrum = np.ndarray[Any, Any]  # complex


class Kind(NamedTuple):
    """A kind of simulated sound: how it is made, how common it is, and how loud."""

    label: str | None
    make: Callable[[Generator, int, int], Floats]
    rate_hz: int  # at which it is made
    probability: float  # of being in a training scene
    snr_db: tuple[float, float]  # from just plain to loud
    width_hz: float | None = None  # that its power is counted over; None for a broad, steady sound
    moment_s: float | None = None  # that its power is counted over, if it comes and goes
    doubts: tuple[str, ...] = ()  # sources that it may count as or not


WEATHER = Kind(None, ambience.weather, RATE_HZ, 1, (0, 0))
KINDS = (
    Kind(VESSEL, vessel, RATE_HZ, 0.3, (4, 30)),
    Kind(WHISTLE, animals.whistles, RATE_HZ, 0.19, (15, 38), 150, 0.02),
    Kind(CLICK, animals.clicks, RATE_HZ, 0.2, (7, 30), 15_000, 0.001),
    Kind(FISH, animals.shrimp, RATE_HZ, 0.11, (8, 28), 15_000, 0.001),
    Kind(FISH, animals.fish_calls, 4000, 0.07, (17, 36), 150, 0.1),
    Kind(FISH, animals.named_fish, 4000, 0.04, (16, 36), 150, 0.1),
    Kind(FISH, animals.fish_hum, 4000, 0.04, (17, 40), 10),
    Kind(FISH, animals.fish_chorus, 12_000, 0.03, (11, 26), 500),
    Kind(None, vessel, 12_000, 0.04, (-22, -11)),  # lost among the rest of the shipping
    Kind(None, far_ship, 4000, 0.12, (-20, -6)),
    Kind(None, whales.song, 32_000, 0.16, (10, 50), 60, 0.1),
    Kind(None, whales.song_chorus, 6000, 0.06, (10, 40), 60, 0.1),
    Kind(None, whales.pulsed_calls, 24_000, 0.09, (12, 50), 150, 0.1, (WHISTLE, CLICK)),
    Kind(None, whales.pulse_trains, 2000, 0.07, (10, 48), 100, 0.1),
    Kind(None, whales.other_calls, 12_000, 0.06, (8, 45), 100, 0.1),
    Kind(None, ambience.ice_and_moorings, 6000, 0.04, (8, 35), 100, 0.1),
    Kind(None, ambience.rumbles, 2000, 0.12, (5, 30), 10, 0.1),
    Kind(None, ambience.hum, 6000, 0.14, (8, 42), 4),
    Kind(None, ambience.whines, RATE_HZ, 0.1, (5, 30), 4),
    Kind(None, ambience.ticks, RATE_HZ, 0.04, (8, 28), 15_000, 0.001),
    Kind(None, ambience.pings, RATE_HZ, 0.08, (12, 40), 150, 0.02),
    Kind(None, ambience.bumps, RATE_HZ, 0.08, (5, 30), 3000, 0.02),
)


@dataclass(frozen=True)
class SpectralSound:
    """A sound as its spectrum, with its power by band and over time."""

    spectrum: Spectrum  # it ends at half the rate at which the sound was made
    density: Floats  # mean power per Hz at BANDS_HZ
    powers: Floats  # over time; one value for a steady sound

    @classmethod
    def of(cls, samples: Floats, rate_hz: int, moment_s: float | None = None) -> "SpectralSound":
        """The spectrum of these samples. Their ends are faded, as a spectrum joins them."""
        samples, edge = samples.astype(np.float32), rate_hz // 20
        ramp = synthesis.fade(2 * edge, 0.5, 0.5) ** 2
        samples[:edge] *= ramp[:edge]
        samples[-edge:] *= ramp[edge:]
        spectrum, duration_s = np.fft.rfft(samples, norm="forward"), len(samples) / rate_hz
        starts = np.minimum(_EDGES_HZ[:-1] * duration_s, len(spectrum)).astype(int)
        bands = np.add.reduceat(np.r_[np.abs(spectrum) ** 2, np.float32(0)], starts)
        step = int(moment_s * rate_hz) if moment_s else len(samples)
        moments = samples[: len(samples) // step * step].reshape(-1, step)
        powers = np.einsum("ij,ij->i", moments, moments).astype(float) + 1e-30
        return cls(spectrum, bands / np.diff(_EDGES_HZ) + 1e-30, powers)

    @classmethod
    def made(cls, rng: Generator, kind: Kind, duration_s: float) -> "SpectralSound":
        samples = kind.make(rng, round(duration_s * kind.rate_hz), kind.rate_hz)
        return cls.of(samples, kind.rate_hz, kind.moment_s)

    @property
    def duty(self) -> float:
        """The share of the time for which it sounds."""
        return float(self.powers.mean() ** 2 / np.mean(self.powers**2))

    def share_under(self, top_hz: float) -> float:
        powers = self.density * np.diff(_EDGES_HZ)
        return float(powers[_EDGES_HZ[1:] <= 1.1 * top_hz].sum() / powers.sum())

    def snr_db(self, kind: Kind, noise: Floats, top_hz: float) -> float:
        """Its SNR while it sounds, over noise of this density, up to `top_hz`."""
        ratios, in_band = self.density / noise, _EDGES_HZ[1:] <= 1.1 * top_hz
        if kind.width_hz is None:
            low_hz, high_hz = VESSEL_BAND_HZ
            ratio = np.sort(ratios[in_band & (low_hz < BANDS_HZ) & (high_hz > BANDS_HZ)])
            return float(10 * np.log10(ratio[len(ratio) * 2 // 3]))
        # Where the sound is a mere trace of itself, the noise may be too.
        in_band &= self.density > 1e-4 * self.density[in_band].max()
        excess_hz = ratios[in_band] @ np.diff(_EDGES_HZ)[in_band]
        return float(10 * np.log10(excess_hz / self.duty / min(kind.width_hz, top_hz)))


def samples_of(spectrum: Spectrum, duration_s: float) -> Floats:
    """A spectrum's samples, at the study's rate."""
    length = round(duration_s * RATE_HZ)
    return np.fft.irfft(spectrum, length, norm="ortho") * np.float32(length**0.5)


def scene(rng: Generator, duration_s: float) -> Scene:
    """A simulated scene, in segments of whole windows. Some hold two sources, and a third none."""
    weather = SpectralSound.made(rng, WEATHER, duration_s + 0.2)
    samples = samples_of(weather.spectrum, duration_s + 0.2)[RATE_HZ // 10 :]
    made = Scene(samples[: round(duration_s * RATE_HZ)], RATE_HZ, BAND_HZ)
    starts_s = np.arange(0, duration_s, _SEGMENT_WINDOWS * WINDOW_S).tolist()
    quiet = max(round(_QUIET_SHARE * len(starts_s)), len(starts_s) > 1)
    dealt = np.resize(rng.permutation(SOURCES), len(starts_s) - quiet).tolist() + [AMBIENT] * quiet
    for start_s, label in zip(starts_s, rng.permutation(dealt).tolist(), strict=True):
        end_s = min(start_s + _SEGMENT_WINDOWS * WINDOW_S, duration_s)
        labels: list[str | None] = [label] if end_s - start_s >= 3 else [AMBIENT]
        if labels[0] not in (AMBIENT, VESSEL) and rng.random() < _BUSY_SHARE:
            labels.insert(0, VESSEL)
        made.marks += [Mark(start_s, end_s, each) for each in labels if each]
        if labels == [AMBIENT]:
            labels = [None] if end_s - start_s >= 3 and rng.random() < _OTHER_SHARE else []
        noise = weather.density
        for kind in (_some_kind(rng, each) for each in labels):
            sound = SpectralSound.made(rng, kind, end_s - start_s)
            wanted_db = kind.snr_db[0] + rng.uniform(5, 15)
            gain = 10 ** ((wanted_db - sound.snr_db(kind, noise, BAND_HZ[1])) / 20)
            segment = made.samples[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]
            segment += gain * samples_of(sound.spectrum, end_s - start_s)[: len(segment)]
            noise = noise + gain**2 * sound.density
    return made


def _some_kind(rng: Generator, label: str | None) -> Kind:
    kinds = [kind for kind in KINDS if kind.label == label and not kind.doubts]
    probabilities = np.array([kind.probability for kind in kinds])
    return kinds[rng.choice(len(kinds), p=probabilities / probabilities.sum())]


def _one_window(label: str | None, rng: Generator, rate_hz: int) -> Floats:
    return _some_kind(rng, label).make(rng, WINDOW_S * rate_hz, rate_hz)


SIMULATOR = Simulator(
    calls={label: partial(_one_window, label) for label in SOURCES},
    lookalikes={partial(_one_window, None): 1},
    rate_hz=RATE_HZ,
    calls_per_minute=4,
    scene=scene,
)
