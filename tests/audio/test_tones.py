"""Calibration tones are found where a recording opens with them, and nothing else is."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from seapam import Header
from seapam.audio.tones import tones_end_s

RATE_HZ = 48_000


@dataclass
class Audio:
    samples: np.ndarray  # (samples, channels)
    rate_hz: int = RATE_HZ
    from_a_soundtrap: bool = True
    stops: list[int] = field(default_factory=list)

    @property
    def header(self):
        count, channels = self.samples.shape
        return Header(self.rate_hz, channels, count, may_open_with_tones=self.from_a_soundtrap)

    def read(self, start, stop):
        self.stops.append(stop)
        return self.samples[start:stop].astype(np.float32)


def scene(*tones, seconds=15, rate_hz=RATE_HZ, mutes=()):
    """Noise and tones of (start_s, end_s, hz); hz may be a function of time."""
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    samples = np.random.default_rng(0).normal(0, 0.003, len(time_s))
    for start_s, end_s in mutes:
        samples[(time_s >= start_s) & (time_s < end_s)] *= 0.01
    for start_s, end_s, hz in tones:
        pitch = hz(time_s) if callable(hz) else np.full(len(time_s), hz)
        inside = (time_s >= start_s) & (time_s < end_s)
        samples += 0.2 * inside * np.sin(2 * np.pi * np.cumsum(pitch) / rate_hz)
    return Audio(samples[:, None], rate_hz)


STEPS = [(0.13, 0.9, 250), (0.9, 1.7, 1000), (2.1, 2.6, 2000), (2.6, 3.22, 3100)]


@pytest.mark.parametrize("rate_hz", [8000, 22_050, 96_000])
@pytest.mark.parametrize("seconds", [4, 15])
@pytest.mark.parametrize("tones", [STEPS, [(0, 3.22, 1000)], [(1.2, 2, 3000), (2, 3.22, 1000)]])
def test_the_end_of_the_tones_is_found(tones, seconds, rate_hz):
    assert 3.22 <= tones_end_s(scene(*tones, seconds=seconds, rate_hz=rate_hz)) <= 3.35


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_garbled_sample_does_not_hide_the_tones():
    audio = scene(*STEPS)
    audio.samples[RATE_HZ :: RATE_HZ // 5] = 1e30
    assert 3.22 <= tones_end_s(audio) <= 3.35


def test_a_mute_after_the_tones_is_not_sea_either():
    assert 3.8 <= tones_end_s(scene(*STEPS, mutes=[(0, 3.8)])) <= 3.9


@pytest.mark.parametrize("gain", [1e-3, 4])
def test_level_offset_and_a_dead_channel_do_not_matter(gain):
    audio = scene(*STEPS)
    audio.samples = np.hstack([audio.samples * np.nan, audio.samples * gain + 0.1])
    assert 3.22 <= tones_end_s(audio) <= 3.35


@pytest.mark.parametrize("sound", [(3.3, 15, 400), (3.4, 4.4, lambda t: 2000 * t), (6, 7, 1000)])
def test_a_ship_or_a_call_after_the_tones_is_kept(sound):
    assert 3.22 <= tones_end_s(scene(*STEPS, sound)) <= 3.35


@pytest.mark.parametrize(
    "tones",
    [
        [(0, 15, 1000)],
        [(0, 10.8, 1000)],
        [(0, 3, 440)],
        [(0, 3, lambda t: 700 + 200 * t)],
        [(0, 3, lambda t: 1000 + 15 * np.sin(9 * t))],
        [(n, n + 0.5, 1000) for n in range(15)],
        [(n / 10, n / 10 + 0.002, 1000) for n in range(30)],
        [(0.5, 0.75, 1000)],
        [(4, 7, 1000)],
    ],
    ids=["test", "long", "other", "sweep", "waver", "pinger", "clicks", "one-ping", "late"],
)
def test_other_tonal_sounds_are_not_calibration(tones):
    assert tones_end_s(scene(*tones)) == 0


@pytest.mark.parametrize("seconds", [0.01, 0.07, 3])
def test_a_file_that_is_all_test_tone_or_silence_has_none(seconds):
    assert tones_end_s(scene((0, 9, 1000), seconds=seconds)) == 0
    assert tones_end_s(Audio(np.zeros((round(seconds * RATE_HZ), 1)))) == 0


def test_little_is_read_of_a_file_without_tones_and_nothing_of_other_recorders():
    plain, other = scene(), Audio(scene(*STEPS).samples, from_a_soundtrap=False)
    assert (tones_end_s(plain), tones_end_s(other)) == (0, 0)
    assert (max(plain.stops), other.stops) == (2 * RATE_HZ, [])
