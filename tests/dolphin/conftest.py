import numpy as np
import pytest


@pytest.fixture(scope="session")
def whistling():
    """Noise with whistles, made without the simulator. Each is (start_s, duration_s, kHz...)."""

    def make(duration_s, whistles, rate_hz=48_000, partials=(1,), noise=0.005):
        samples = noise * np.random.default_rng(0).standard_normal(round(duration_s * rate_hz))
        for start_s, length_s, *khz in whistles:
            time = np.linspace(0, 1, round(length_s * rate_hz))
            knots = np.linspace(0, 1, len(khz))
            hz = 1000 * np.polyval(np.polyfit(knots, khz, len(khz) - 1), time)
            phase = 2 * np.pi * np.cumsum(hz) / rate_hz
            edges = np.minimum(1, np.minimum(time, 1 - time) * length_s / 0.02)
            for number, level in enumerate(partials, start=1):
                tone = 0.02 * level * np.sin(number * phase) * edges * (number * hz < rate_hz / 2)
                samples[round(start_s * rate_hz) :][: len(tone)] += tone
        return samples

    return make
