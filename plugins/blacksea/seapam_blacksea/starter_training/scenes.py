"""Training windows: a real or simulated background, simulated sources, and any recorder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from seapam import Floats, Mask
from seapam.tools.sounds import synthesis
from seapam.tools.starters import CorpusRecording
from seapam_blacksea.features.featuriser import RATE_HZ, WINDOW_S
from seapam_blacksea.labels import CLICK, FISH, SOUNDSCAPE, SOURCES, VESSEL, WHISTLE
from seapam_blacksea.recipe import FEATURISER
from seapam_blacksea.simulation.shaping import COLOUR_HZ, excerpt, gains, uneven_db
from seapam_blacksea.simulation.sounds import (
    BANDS_HZ,
    KINDS,
    VESSEL_BAND_HZ,
    WEATHER,
    Kind,
    SpectralSound,
    samples_of,
)
from seapam_blacksea.starter_training.corpus import QUIET_KINDS, UNKNOWN, WHALE_KINDS, targets

SCENES_PER_SET = 480

_SPAN_S, _MARGIN = 5.12, 2880  # the faded ends are cut off
_BATCH = 24
_USES = 7  # of each simulated sound
_LEAST_COVER = 0.75  # of a scene by its real clip, as a mirrored one would share its noise
_PASTE_SHARE = 0.16
_REAL_SHARE, _SECOND_SHARE, _SHORT_SHARE, _SLOW_SHARE = 0.6, 0.3, 0.2, 0.35
_RATES_HZ = (2000, 2000, 2000, 4000, 4000, 8000, 12_000, 16_000, 24_000, 32_000, 32_000, 44_100)
_LOST_DB = 3  # under its least level, a source is no longer sure to be heard
_BANDS_HZ = {
    VESSEL: VESSEL_BAND_HZ,
    WHISTLE: (3000, 18_000),
    CLICK: (3000, 20_000),
    FISH: (60, 12_000),
}


class TrainingWindows(NamedTuple):
    """A training set: each window's features, labels and real clips."""

    features: Floats  # (windows, features)
    holds: Floats  # (windows, sources): 1, 0 or UNKNOWN
    clips: Mask  # (windows, clips): the real audio that is in each


class WindowMixer:
    """One set of scenes, which share their simulated sounds.

    In a close one, all sounds are far louder than is usual, and whistles are more common.
    """

    def __init__(
        self, clips: Sequence[CorpusRecording], seed: Sequence[int], is_close: bool
    ) -> None:
        self._is_close = is_close
        self._clips, self._rng = clips, np.random.default_rng(seed)
        self._made: dict[Kind, list[SpectralSound]] = defaultdict(list)
        self._weights = _sampling_weights(clips)
        self._lengths_s = np.array([clip.block.duration_s for clip in clips])
        self._is_whale = np.array([_has_only_calls(clip) for clip in clips], bool)

    def windows(self) -> TrainingWindows:
        """The features and labels of this set's scenes."""
        rng, batches = self._rng, []
        for _ in range(SCENES_PER_SET // _BATCH):
            length_s = (
                synthesis.log_uniform(rng, 0.25, WINDOW_S)
                if rng.random() < _SHORT_SHARE
                else WINDOW_S
            )
            windows, rates_hz, *rest = zip(
                *(self._scene(length_s) for _ in range(_BATCH)), strict=True
            )
            features = FEATURISER.of_windows(list(windows), np.array(rates_hz) / 2)
            batches.append((features, *map(np.stack, rest)))
        return TrainingWindows(*map(np.concatenate, zip(*batches, strict=True)))

    def _scene(self, length_s: float) -> tuple[Floats, float, Floats, Mask]:
        """One window's samples, stated sample rate, labels and real clips."""
        rng, used = self._rng, np.zeros(len(self._clips), bool)
        rate_hz = float(rng.choice(_RATES_HZ)) if rng.random() < _SLOW_SHARE else RATE_HZ
        holds, clip = np.zeros(len(SOURCES), np.float32), None
        is_long = self._lengths_s >= _LEAST_COVER * length_s
        if is_long.any() and rng.random() < _REAL_SHARE:
            clip, base = self._background(is_long, used)
            holds, rate_hz = targets(clip), min(rate_hz, clip.block.recorded_hz)
        else:
            base = self._sound(WEATHER)
        top_hz, parts = 0.45 * rate_hz, [(1.0, base)]
        if clip and rng.random() < 2 * _SECOND_SHARE:
            parts.append(self._under(base, holds, is_long, used, top_hz))
        noise = np.sum([gain**2 * sound.density for gain, sound in parts], axis=0)

        added = []
        busy = rng.choice([0, 0.6, 1.2] if clip else [0.8, 1.8])
        if self._is_whale.any() and rng.random() < _PASTE_SHARE:
            gain, call = self._pasted_call(holds, noise, used, rate_hz, length_s)
            parts.append((gain, call))
            noise = noise + gain**2 * call.density * call.duty
        for kind in KINDS:
            probability = kind.probability * (3 if self._is_close and kind.label == WHISTLE else 1)
            if rng.random() < busy * probability and _can_hear(kind.label, rate_hz):
                sound = self._sound(kind)
                if sound.share_under(top_hz) < 0.15:
                    continue
                least_db, most_db = kind.snr_db
                wanted_db = least_db + (most_db - least_db) * rng.random() ** 1.5
                wanted_db += rng.uniform(10, 35) if self._is_close and least_db > 0 else 0
                gain = 10 ** ((wanted_db - sound.snr_db(kind, noise, top_hz)) / 20)
                added.append((kind, gain, sound, noise))
                parts.append((gain, sound))
                noise = noise + gain**2 * sound.density * sound.duty

        if clip:
            _mark_unknown(holds, clip, base.density / noise, rate_hz, length_s)
        for kind, gain, sound, _ in added:
            _doubt(holds, kind.doubts, rate_hz)
            if kind.label:
                rest = np.maximum(noise - gain**2 * sound.density * sound.duty, base.density)
                is_plain = sound.snr_db(kind, rest / gain**2, top_hz) > kind.snr_db[0] - _LOST_DB
                inside = sound.powers[: int(len(sound.powers) * length_s / _SPAN_S) + 1]
                is_plain &= inside.sum() > 0.5 * length_s / _SPAN_S * sound.powers.sum()
                index = SOURCES.index(kind.label)
                holds[index] = 1 if is_plain or holds[index] == 1 else UNKNOWN
        window = _recorded(rng, parts, rate_hz)[_MARGIN:][: int(length_s * RATE_HZ)]
        # A file that was resampled or compressed does not state its band.
        return window, rate_hz if rng.random() < 0.7 else RATE_HZ, holds, used

    def _under(
        self, base: SpectralSound, holds: Floats, allowed: Mask, used: Mask, top_hz: float
    ) -> tuple[float, SpectralSound]:
        """Other noise beneath a real clip, so that its site's own cannot stand for its source."""
        rng, sound = self._rng, self._sound(WEATHER)
        if rng.random() < 0.5:
            other, background = self._background(allowed, used)
            if other.block.recorded_hz * 0.5 >= top_hz:
                sound = background
                holds[(holds == 0) & (targets(other) != 0)] = UNKNOWN
        ratios = (sound.density / base.density)[(BANDS_HZ > 40) & (min(top_hz, 8000) > BANDS_HZ)]
        return 10 ** (rng.uniform(-12, -1) / 20) / float(np.median(ratios)) ** 0.5, sound

    def _sound(self, kind: Kind) -> SpectralSound:
        made = self._made[kind]
        if not made or self._rng.random() < 1 / _USES:
            made.append(SpectralSound.made(self._rng, kind, _SPAN_S))
        return made[-1 - self._rng.integers(min(len(made), 3))]

    def _clip(self, allowed: Mask, used: Mask) -> CorpusRecording:
        """One of the allowed clips, which is noted in `used`."""
        weights = self._weights * allowed
        index = self._rng.choice(len(weights), p=weights / weights.sum())
        used[index] = True
        return self._clips[index]

    def _background(self, allowed: Mask, used: Mask) -> tuple[CorpusRecording, SpectralSound]:
        clip = self._clip(allowed, used)
        samples = _piece(self._rng, clip, _SPAN_S, synthesis.log_uniform(self._rng, 0.78, 1.28))
        return clip, SpectralSound.of(samples, RATE_HZ)

    def _pasted_call(
        self, holds: Floats, noise: Floats, used: Mask, rate_hz: float, length_s: float
    ) -> tuple[float, SpectralSound]:
        """Real whales, higher or lower and at times overlapping, to be heard over other noise.

        They lie within the scene's `length_s`, so a short one is like a clip that was cut close.
        """
        rng, track = self._rng, np.zeros(round(_SPAN_S * RATE_HZ), np.float32)
        clip, speed = self._clip(self._is_whale, used), synthesis.log_uniform(rng, 0.6, 1.5)
        heard = track[_MARGIN:][: int(length_s * RATE_HZ)]
        for _ in range(rng.choice([1, 1, 2, 3])):
            call_s = min(rng.uniform(1.5, 4.5), clip.block.duration_s / speed)
            call = _piece(rng, clip, call_s, speed * synthesis.log_uniform(rng, 0.95, 1))
            heard += excerpt(rng, call * synthesis.fade(len(call), 0.2, 0.3) ** 2, len(heard))
        sound = SpectralSound.of(track, RATE_HZ, 0.1)
        _doubt(holds, clip.unknown, rate_hz)
        ratios = (sound.density / noise)[(BANDS_HZ > 60) & (min(0.45 * rate_hz, 8000) > BANDS_HZ)]
        return 10 ** (rng.uniform(0, 25) / 20) / float(ratios.max()) ** 0.5, sound


def _piece(rng: Generator, clip: CorpusRecording, length_s: float, speed: float) -> Floats:
    """A random part of a clip at another speed and unit level, mirrored if it is too short."""
    length = round(length_s * RATE_HZ)
    needed = int(length * speed) + 8
    start = rng.integers(max(1, len(clip.block.samples) - needed))
    samples = clip.block.samples[start : start + needed]
    samples = np.pad(samples - samples.mean(), (0, needed - len(samples)), "reflect")
    samples = soxr.resample(samples, speed, 1, "LQ")[:length]
    return samples / samples.std()


def _sampling_weights(clips: Sequence[CorpusRecording]) -> Floats:
    """How often each clip is drawn. Length, and many like clips from a site, count for little."""
    alike, weights = Counter((clip.group, clip.kind) for clip in clips), []
    for clip in clips:
        is_telling = bool(clip.marks) or clip.kind in QUIET_KINDS
        weight = min(clip.block.duration_s, 60) ** 0.2 * (2 if is_telling else 1)
        if VESSEL in clip.kind:  # real ones are subtler than most simulated ones
            weight *= 1.6
        weights.append(weight * min(1, (4 / alike[clip.group, clip.kind]) ** 0.6))
    return np.array(weights)


def _has_only_calls(clip: CorpusRecording) -> bool:
    """Whether it is of whales, and known to have no vessel, fish or shrimp."""
    return clip.kind in WHALE_KINDS and not clip.marks and not {VESSEL, FISH} & set(clip.unknown)


def _doubt(holds: Floats, sources: Sequence[str], rate_hz: float) -> None:
    """Mark these sources as unknown, where they were absent and could be heard."""
    for source in sources:
        if _can_hear(source, rate_hz) and not holds[SOURCES.index(source)]:
            holds[SOURCES.index(source)] = UNKNOWN


def _can_hear(label: str | None, rate_hz: float) -> bool:
    return label is None or SOUNDSCAPE.can_hear(label, rate_hz)


def _mark_unknown(
    holds: Floats, clip: CorpusRecording, shares: Floats, rate_hz: float, length_s: float
) -> None:
    """Mark a real clip's source as unknown if it is now masked, or cut in time or frequency."""
    for index, source in enumerate(SOURCES):
        low_hz, high_hz = _BANDS_HZ[source]
        band_shares = shares[(low_hz < BANDS_HZ) & (min(high_hz, 0.45 * rate_hz) > BANDS_HZ)]
        is_cut = rate_hz < min(clip.block.recorded_hz, 4000 if clip.kind == "fish" else 32_000)
        if not _can_hear(source, rate_hz):
            holds[index] = 0
        elif holds[index] == 1 and (
            np.median(band_shares) < 0.4 or (source != VESSEL and (is_cut or length_s < 3))
        ):
            holds[index] = UNKNOWN


def _recorded(
    rng: Generator, parts: Sequence[tuple[float, SpectralSound]], rate_hz: float
) -> Floats:
    """The mix, through a hydrophone with a response of its own and a filter at each end."""
    spectrum = np.zeros(round(_SPAN_S * RATE_HZ) // 2 + 1, np.complex64)
    for gain, sound in parts:
        spectrum[: len(sound.spectrum)] += np.float32(gain) * sound.spectrum
    octaves = np.log2(COLOUR_HZ / 500)
    colour_db = rng.normal(0, 1.2) * octaves + uneven_db(rng, rng.uniform(0, 3), 5)
    colour_db += uneven_db(rng, rng.uniform(0, 1.5), 50) * np.clip(octaves - 1, 0, 1)
    if rng.random() < 0.5:
        colour_db -= rng.choice([3, 6]) * np.log2(
            1 + (synthesis.log_uniform(rng, 5, 150) / COLOUR_HZ) ** 2
        )
    if rng.random() < 0.12:  # the steep filters of a tape recorder, a sonobuoy or an editor
        corner_hz = synthesis.log_uniform(rng, 30, 300)
        colour_db -= np.minimum(3 * np.log2(1 + (corner_hz / COLOUR_HZ) ** 6), 45)
    if rng.random() < 0.15:  # a housing or a frame that rings
        colour_db += uneven_db(rng, rng.uniform(1, 4), 18) * np.clip(octaves + 1, 0, 1)
    spectrum *= gains(colour_db, len(spectrum), 1 / _SPAN_S)
    if rate_hz < RATE_HZ:
        edge = rng.uniform(0.37, 0.48)  # as a share of the rate
        shares = edge, min(edge + synthesis.log_uniform(rng, 0.01, 0.2), 0.5)
        first, stop = (int(share * rate_hz * _SPAN_S) for share in shares)
        spectrum[first:stop] *= synthesis.gain(-70 * np.linspace(0, 1, stop - first) ** 2)
        spectrum[stop:] *= synthesis.log_uniform(rng, 1e-6, 3e-4)
    return samples_of(spectrum, _SPAN_S)
