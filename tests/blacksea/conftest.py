import numpy as np
import pytest


class Sounds:
    """Made without the study's simulator. Each is of a level to be added to `wind`."""

    def __init__(self, duration_s, rate_hz=48_000, seed=0):
        self.rate_hz, self.rng = rate_hz, np.random.default_rng(seed)
        self.time = np.arange(round(duration_s * rate_hz)) / rate_hz

    def _noise(self, corner_hz, slope):
        hz = np.fft.rfftfreq(len(self.time), 1 / self.rate_hz)
        spectrum = np.fft.rfft(self.rng.standard_normal(len(self.time)))
        shaped = np.fft.irfft(spectrum / (1 + hz / corner_hz) ** slope, len(self.time))
        return shaped * (self.rate_hz / 48_000) ** 0.5

    def wind(self):
        return 0.02 * self._noise(600, 0.9)

    def ship(self):
        beating = self._noise(200, 1) * (1 + 0.4 * np.sin(2 * np.pi * 7.3 * self.time))
        echoing = beating - 0.7 * np.roll(beating, round(0.013 * self.rate_hz))
        lines_hz = (*np.arange(2, 14) * 23.7, 411, 587, 733)
        lines = sum(np.sin(2 * np.pi * hz * (self.time + hz)) / hz**0.3 for hz in lines_hz)
        return 0.15 * echoing + 0.012 * lines

    def _voice(self, pitch_hz, harmonics):
        phase = 2 * np.pi * np.cumsum(pitch_hz) / self.rate_hz
        return sum(np.sin(number * phase) / number for number in range(1, harmonics + 1))

    def song(self):
        """A humpback's rising moans: 1.8 s long, every 3 s."""
        share = np.minimum(self.time % 3 / 1.8, 1)
        return 0.05 * self._voice(160 + 120 * share**2, 12) * np.sin(np.pi * share)

    def killer_whales(self):
        """Two animals' calls, level and then rising, which leave no pause."""
        shares = self.time % 1.7 / 1.7, (self.time + 0.6) % 2.1 / 2.1
        calls = [
            self._voice(pitch_hz * (1 + 0.4 * share**6), 8) * np.sin(np.pi * share)
            for pitch_hz, share in zip((950, 1130), shares, strict=True)
        ]
        return 0.03 * sum(calls)

    def hum(self):
        return 0.005 * self._voice(np.full(len(self.time), 60), 9)

    def whistles(self):
        pitch_hz = 9000 + 2500 * np.sin(2 * np.pi * 0.9 * self.time)
        return (
            0.003 * np.sin(2 * np.pi * np.cumsum(pitch_hz) / self.rate_hz) * (self.time % 1.6 < 0.9)
        )

    def clicks(self):
        beats = np.diff(np.floor(14 * self.time + np.sin(self.time)), prepend=0)
        return 0.02 * np.convolve(beats, [1, -3, 3, -1], "same") * (1.5 + np.sin(2 * self.time))

    def shrimp(self):
        snaps = self.rng.lognormal(0, 1, len(self.time))
        snaps *= self.rng.random(len(self.time)) < 150 / self.rate_hz
        return 0.015 * np.convolve(snaps, [0.5, 1, 0, -1, -0.5], "same")


@pytest.fixture(scope="session")
def sounds():
    return Sounds
