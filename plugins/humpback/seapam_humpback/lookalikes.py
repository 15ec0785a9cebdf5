"""Simulated sounds that share the humpback's water and band."""

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser, sea_sounds
from seapam import synthesis as syn


def _voice(
    rng: Generator, pitch_hz: Floats, rate_hz: int, peak_hz: float, slope: float, jitter: float = 0
) -> Floats:
    """Pulses through one resonance, whose flanks fall by `slope` dB an octave."""
    colour_db = syn.resonance_db(rate_hz, peak_hz, 0.6, slope) + 3 * syn.wander(rng, 512, 12)
    sound = syn.equalise(syn.pulses(rng, pitch_hz, rate_hz, jitter), colour_db)
    return sound * syn.fade(len(sound), rng.uniform(0.03, 0.3), rng.uniform(0.03, 0.3))


def _time(duration_s: float, rate_hz: int) -> Floats:
    return np.linspace(0, 1, int(duration_s * rate_hz), dtype=np.float32)


def _repeated(rng: Generator, sound: Floats, rate_hz: int, every_s: float, count: float) -> Floats:
    steps_s = every_s * np.exp(rng.normal(0, syn.log_uniform(rng, 0.005, 0.2), int(count)))
    steps_s *= np.linspace(1, syn.log_uniform(rng, 0.6, 1.6), len(steps_s))
    gains = syn.gain(3 * syn.wander(rng, len(steps_s), 2) + rng.normal(0, 1.5, len(steps_s)))
    return syn.series([sound * gain for gain in gains], np.cumsum(steps_s) - steps_s[0], rate_hz)


def _upcall(rng: Generator, rate_hz: int) -> Floats:
    """A right whale's: about a second long, rising smoothly by about an octave."""
    time = _time(rng.uniform(0.65, 1.5), rate_hz)
    rise = rng.uniform(0.45, 1.1) * time ** rng.uniform(1.1, 2.6)
    pitch_hz = rng.uniform(65, 135) * np.exp(rise + 0.01 * syn.wander(rng, len(time), 3))
    return _voice(rng, pitch_hz, rate_hz, rng.uniform(110, 220), rng.uniform(8, 30))


def _rorqual(rng: Generator, rate_hz: int) -> Floats:
    """Fin, sei and blue whales' downsweeps, and the blue whale's long low moan."""
    if rng.random() < 0.25:
        time = _time(rng.uniform(6, 18), rate_hz)
        pitch_hz = rng.uniform(14, 27) * (1 - rng.uniform(0, 0.12) * time)
        return _voice(rng, pitch_hz, rate_hz, rng.uniform(25, 60), rng.uniform(10, 25))
    time = _time(syn.log_uniform(rng, 0.5, 3.5), rate_hz)
    end_hz, fall = rng.uniform(16, 45), rng.uniform(0.3, 1)
    pitch_hz = end_hz * np.exp(fall * (1 - time) ** rng.uniform(0.8, 2))
    return _voice(rng, pitch_hz, rate_hz, 1.3 * end_hz, rng.uniform(16, 40))


def _thumps(rng: Generator, rate_hz: int) -> Floats:
    """A minke whale's pulse train, a haddock's knocks, or a gray whale's."""
    time = _time(syn.log_uniform(rng, 0.03, 0.16), rate_hz)
    colour_db = syn.resonance_db(rate_hz, syn.log_uniform(rng, 55, 500), 0.7, rng.uniform(6, 30))
    thump = syn.equalise(syn.white_noise(rng, len(time)), colour_db) * syn.fade(len(time), 0.1, 0.8)
    every_s = syn.log_uniform(rng, 0.08, 0.7)
    return _repeated(rng, thump, rate_hz, every_s, syn.log_uniform(rng, 1, 20) / every_s + 1)


def _boing(rng: Generator, rate_hz: int) -> Floats:
    """A Pacific minke whale's."""
    time = _time(rng.uniform(1.5, 4), rate_hz)
    per_s = rng.uniform(88, 122) * (1 - 0.04 * np.exp(-12 * time) - 0.01 * time)
    return _voice(rng, per_s, rate_hz, rng.uniform(1300, 1500), rng.uniform(30, 90)) * (1.1 - time)


def _drumming(rng: Generator, rate_hz: int) -> Floats:
    """A fish's swim bladder, beaten at an even rate, in one roll or several."""
    time = _time(syn.log_uniform(rng, 0.08, 2.5), rate_hz)
    per_s = syn.log_uniform(rng, 14, 90) * np.exp(rng.normal(-0.05, 0.12) * time)
    peak_hz = syn.log_uniform(rng, 50, 220 if len(time) > 0.6 * rate_hz else 900)
    roll = _voice(rng, per_s, rate_hz, peak_hz, rng.uniform(8, 30), rng.uniform(0, 0.1))
    every_s = len(roll) / rate_hz + syn.log_uniform(rng, 0.05, 1.5)
    return _repeated(rng, roll, rate_hz, every_s, syn.log_uniform(rng, 1, 1 + 8 / every_s))


def _grouper(rng: Generator, rate_hz: int) -> Floats:
    """A low tone that warbles several times a second."""
    duration_s = rng.uniform(1, 5)
    time = _time(duration_s, rate_hz)
    warble = np.sin(time * duration_s * rng.uniform(12, 40))
    pitch_hz = rng.uniform(60, 115) * (1 + rng.uniform(0.04, 0.2) * warble)
    sound = _voice(rng, pitch_hz, rate_hz, 90, rng.uniform(10, 30), rng.uniform(0, 0.08))
    return sound * syn.gain(rng.uniform(0, 8) * warble)


def _boatwhistle(rng: Generator, rate_hz: int) -> Floats:
    """A toadfish's hoot: short, dead level and rich in harmonics."""
    time = _time(rng.uniform(0.15, 0.6), rate_hz)
    pitch_hz = syn.log_uniform(rng, 90, 330) * (1 + rng.normal(0, 0.012) * time)
    return _voice(rng, pitch_hz, rate_hz, pitch_hz[0] * rng.uniform(1, 2.5), rng.uniform(5, 16))


def _rasp(rng: Generator, rate_hz: int) -> Floats:
    """Fish teeth, a lobster, or a sperm whale's creak: pulses with a high resonance."""
    time = _time(syn.log_uniform(rng, 0.15, 1.5), rate_hz)
    per_s = syn.log_uniform(rng, 14, 200) * np.exp(rng.normal(0, 0.15) * time)
    rasp = _voice(rng, per_s, rate_hz, rng.uniform(900, 2500), rng.uniform(8, 40), 0.02)
    every_s = len(rasp) / rate_hz + syn.log_uniform(rng, 0.2, 1.5)
    return _repeated(rng, rasp, rate_hz, every_s, syn.log_uniform(rng, 1, 8))


def _clicks(rng: Generator, rate_hz: int) -> Floats:
    """A sperm whale, an echo sounder or a tapping shackle."""
    colour_db = syn.resonance_db(rate_hz, syn.log_uniform(rng, 300, 3000), 1, rng.uniform(2, 15))
    samples = rate_hz // 20
    click = syn.white_noise(rng, samples) * syn.gain(np.linspace(0, -rng.uniform(40, 300), samples))
    every_s = syn.log_uniform(rng, 0.1, 2)
    count = 1 + rng.uniform(2, 20) / every_s
    return _repeated(rng, syn.equalise(click, colour_db), rate_hz, every_s, count)


def _chorus(rng: Generator, rate_hz: int) -> Floats:
    """So many fish that they make a flickering band of noise."""
    duration_s = rng.uniform(6, 24)
    samples = int(duration_s * rate_hz)
    flicker = syn.white_noise(rng, int(duration_s * syn.log_uniform(rng, 2, 25)))
    noise = syn.white_noise(rng, samples) * syn.stretch(
        syn.gain(rng.uniform(2, 7) * flicker), samples
    )
    colour_db = syn.resonance_db(rate_hz, syn.log_uniform(rng, 80, 1500), 0.4, rng.uniform(10, 50))
    return syn.equalise(noise, colour_db) * syn.fade(samples, 0.1, 0.1)


def _puffs(rng: Generator, rate_hz: int) -> Floats:
    """Waves, a propeller's beat or a diver's breath: noise with a song's rhythm and no pitch."""
    duration_s = syn.log_uniform(rng, 0.12, 2.5)
    samples = int(duration_s * rate_hz)
    colour_db = syn.resonance_db(rate_hz, syn.log_uniform(rng, 60, 2000), 1, rng.uniform(2, 20))
    colour_db += rng.uniform(0, 4) * syn.wander(rng, 512, syn.log_uniform(rng, 3, 40))
    puff = syn.equalise(syn.white_noise(rng, samples), colour_db)
    puff *= syn.fade(samples, rng.uniform(0.05, 0.5), rng.uniform(0.2, 0.6))
    every_s = duration_s * rng.uniform(1.2, 4)
    return _repeated(rng, puff, rate_hz, every_s, 1 + rng.uniform(0, 16) / every_s)


def _barks(rng: Generator, rate_hz: int) -> Floats:
    """A sea lion's: short, hoarse, arched and evenly spaced."""
    time = _time(rng.uniform(0.14, 0.38), rate_hz)
    contour = rng.normal(-0.06, 0.08) * (2 * time - 1) ** 2 + rng.normal(0, 0.08) * time
    contour += rng.uniform(0.01, 0.05) * syn.wander(rng, len(time), 5)
    pitch_hz = syn.log_uniform(rng, 180, 650) * np.exp(contour)
    bark = _voice(
        rng, pitch_hz, rate_hz, rng.uniform(400, 1200), rng.uniform(4, 14), rng.uniform(0.01, 0.12)
    )
    every_s = len(bark) / rate_hz + rng.uniform(0.12, 0.8)
    return _repeated(rng, bark, rate_hz, every_s, rng.uniform(3, 18))


def _killer_whale(rng: Generator, rate_hz: int) -> Floats:
    """Parts with abrupt shifts of pitch between them, and most energy above 1 kHz."""
    duration_s, usual_hz = rng.uniform(0.5, 1.8), syn.log_uniform(rng, 480, 1700)
    parts = []
    for _ in range(rng.integers(1, 5)):
        time = np.linspace(0, 1, rng.integers(15, 100))
        glide = rng.normal(0, 0.25) * (1 - time) ** syn.log_uniform(rng, 1, 6)
        parts.append(rng.normal(0, 0.25) + glide)
    if rng.random() < 0.4:  # an opening buzz
        parts.insert(0, np.full(rng.integers(8, 30), -rng.uniform(1, 2.2)))
    pitch_hz = usual_hz * np.exp(syn.stretch(np.concatenate(parts), int(duration_s * rate_hz)))
    return _voice(
        rng, pitch_hz, rate_hz, rng.uniform(1100, 3500), rng.uniform(4, 14), rng.uniform(0, 0.02)
    )


def _whistles(rng: Generator, rate_hz: int) -> Floats:
    """The lowest of dolphins' and pilot whales'."""
    whistles, usual_hz = [], rng.uniform(1300, 2600)
    for _ in range(rng.integers(1, 7)):
        samples = int(syn.log_uniform(rng, 0.15, 3) * rate_hz)
        contour = syn.log_uniform(rng, 0.02, 0.25) * syn.wander(rng, samples, rng.uniform(0.5, 6))
        pitch_hz = usual_hz * np.exp(contour + rng.normal(0, 0.15))
        whistles.append(sea_sounds.whistle_along(rng, pitch_hz, rate_hz))
    return syn.series(whistles, np.append(0, rng.uniform(0, 4, len(whistles) - 1)), rate_hz)


def _trill(rng: Generator, rate_hz: int) -> Floats:
    """A bearded seal's: a warble that sinks for many seconds."""
    duration_s = rng.uniform(6, 24)
    time = _time(duration_s, rate_hz)
    fall = rng.uniform(0.5, 2) * (1 - time) ** rng.uniform(1, 2.5)
    warble = rng.uniform(0.01, 0.12) * np.sin(time * duration_s * syn.log_uniform(rng, 8, 70))
    return sea_sounds.whistle_along(rng, rng.uniform(220, 700) * np.exp(fall + warble), rate_hz)


LOOKALIKES: dict[Synthesiser, float] = {
    _upcall: 2.5,
    _rorqual: 1.2,
    _thumps: 1.5,
    _boing: 0.5,
    _drumming: 2.5,
    _grouper: 0.7,
    _boatwhistle: 1,
    _rasp: 1,
    _clicks: 1,
    _chorus: 0.8,
    _puffs: 2.5,
    _barks: 1.8,
    _killer_whale: 2.5,
    _whistles: 1.2,
    _trill: 0.7,
    sea_sounds.vessel: 2.5,
    sea_sounds.hum: 1.5,
    sea_sounds.squeaking: 2,
    sea_sounds.spin_up: 1,
    sea_sounds.long_sweep: 1,
    sea_sounds.ping: 0.7,
    sea_sounds.bang: 1.5,
    sea_sounds.noise_burst: 1.2,
    sea_sounds.knock: 0.7,
}
