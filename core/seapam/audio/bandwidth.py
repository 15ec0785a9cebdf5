"""Finding audio that holds less than its sample rate promises, as upsampled audio does.

A resampler adds nothing of the sea above the old Nyquist frequency. A good one leaves a sharp edge
there, with only rounding noise above it. A poor one leaves images, which are shifted copies of the
band below. Audio is band-limited only if it shows one of these two signs. A band that is merely
quiet, or that fades gradually, could still hold a call.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil

import numpy as np
from numpy.typing import NDArray

from seapam.base.arrays import Floats, Ints
from seapam.spec.block import SOUND, Block, classify_cells
from seapam.spec.reader import AudioFile, playable

_LOWEST_NEEDED_HZ = 1000  # under this sample rate, frames have too few bins to judge by

_COMMON_RATES_HZ = (500, 1000, 2000, 4000, 8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000)
_OTHER_RATES_HZ = (
    *(200, 250, 400, 512, 600, 800, 1024, 1200, 1500, 1600, 2048, 2400, 2500, 3000, 3200, 4096),
    *(4410, 4800, 5000, 6000, 8192, 9600, 10_000, 16_384, 20_000, 44_100, 48_000, 96_000, 192_000),
)
# Shares of the band that a study needs. Filters and codecs take the top of any recording's band.
_LIMITED_BELOW, _CHECKED_UP_TO = 0.77, 0.95

_QUICK_FRAMES, _QUICK_BINS, _MIRROR_BINS = 12, 16, 64
_QUICK_FRAME_SAMPLES, _SHORTEST_FRAME_SAMPLES = 400, 100  # at the needed rate
_FEWEST_STEP_SAMPLES, _MOST_STEP_SAMPLES = 2048, 32_768  # to find the step between sample values
_FRAME_S, _MOST_FRAMES, _FEWEST_FRAMES = 0.4, 64, 16
_KAISER_BETA, _MAIN_LOBE_BINS = 16, 6  # beyond its main lobe, it leaks less than -120 dB
_LOWEST_EDGE_BIN = 30  # below it, a tone is too wide to be told from a band of noise

_ROUNDING_POWER = 0.45  # in squared steps. Rounding adds 1/12, and with triangular dither 1/4
_ARITHMETIC_POWER = 1e-10  # of the whole: what a resampler's own arithmetic may add
_BAND_RATIO = 2 ** (1 / 8)
_EDGE_DROPS_DB = {1: 12, 2: 26}  # over so many bands. An 8th-order low-pass loses 6 dB in each
_FAINTEST_EDGE = 1e-5  # the power under it, as a share of the whole
_NOISE_SPREAD = 2.5  # between the quartiles of power. Gaussian noise has 4.8, and a tone 1
_WRONG_BY_HZ = 100  # a multiple of most rates at which a looped sound repeats
_IMAGE_COHERENCE = 0.6
_CHANCE_COHERENCE, _QUICK_CHANCE_COHERENCE = 0.3, 0.4  # few frames give more by chance


@dataclass(frozen=True)
class _Spectra:
    """Frames of one channel, up to the highest frequency that is checked."""

    values: NDArray[np.complex128]  # (frames, bins)
    starts_s: Floats  # (frames,)
    bin_hz: float
    floor: float  # the most power that rounding can put into a bin
    variance: float  # of the samples

    @classmethod
    def of(
        cls, frames: Floats, starts: Ints, rate_hz: int, needed_hz: int, rounding_power: float
    ) -> "_Spectra":
        """The frames' spectra, less the quarter that are loudest at the top, as if clipped."""
        size = frames.shape[1]
        offsets = frames.mean(axis=1, keepdims=True, dtype=float)
        varying = frames - offsets
        variance = float(np.vdot(varying, varying)) / varying.size
        floor = rounding_power + _ARITHMETIC_POWER * (variance + float(offsets.mean()) ** 2)
        bins = int(_CHECKED_UP_TO * needed_hz / 2 * size / rate_hz)
        values = np.fft.rfft(varying * _window(size))[:, :bins]
        loudness = _squared(values[:, int(_LIMITED_BELOW * bins) :]).sum(axis=1)
        kept = np.argsort(loudness)[: ceil(0.75 * len(frames))]
        return cls(values[kept], starts[kept] / rate_hz, rate_hz / size, floor, variance)

    @property
    def bins(self) -> int:
        return self.values.shape[1]

    @property
    def highest_edge(self) -> int:
        """The last bin at which band-limited audio may end."""
        return int(_LIMITED_BELOW / _CHECKED_UP_TO * self.bins)

    @cached_property
    def power(self) -> Floats:
        """The mean in each bin."""
        return np.asarray(_squared(self.values).mean(axis=0))

    @cached_property
    def _levelled(self) -> NDArray[np.complex128]:
        """With every frame equally loud, so that a few cannot decide a coherence."""
        norms = np.linalg.norm(self.values, axis=1, keepdims=True)
        return np.asarray(self.values / np.maximum(norms, np.finfo(float).tiny))

    def has_noise_below(self, edge: int) -> bool:
        """Whether the octave under a bin holds noise, as any sea does, and not just test signals.

        Noise is there in most frames and bins, and its power varies from frame to frame.
        """
        power = _squared(self.values[:, edge // 2 : edge])
        # Lossy codecs drop bands that are too faint to hear, but would keep a call in them.
        upper_half = power[:, power.shape[1] // 2 :]
        if np.median(upper_half) <= max(self.floor, _FAINTEST_EDGE * self.variance):
            return False
        quartiles = np.quantile(power, [0.25, 0.75], axis=0)
        return bool(np.mean(quartiles[1] > _NOISE_SPREAD * quartiles[0]) > 0.75)

    def image_coherence(self, old_rates_hz: Floats, bins: Ints) -> Floats:
        """(rates, bins): the share of a bin's power that is an image, if upsampled from a rate."""
        rates_hz, bins_hz = old_rates_hz[:, None], bins * self.bin_hz
        shifts_hz = np.round(bins_hz / rates_hz) * rates_hz
        sources = np.round((bins_hz - shifts_hz) / self.bin_hz).astype(int)
        cycles = self.starts_s[:, None, None] * shifts_hz
        phases = ((cycles - np.floor(cycles)) * (2 * np.pi)).astype(np.float32)
        levelled = self._levelled
        two_sided = np.hstack([levelled, levelled[:, :0:-1].conj()])  # negative bins come last
        expected = two_sided.take(sources, axis=1) * (np.cos(phases) + 1j * np.sin(phases))
        shared = _squared(np.einsum("fb,frb->rb", levelled[:, bins].conj(), expected))
        power = _squared(levelled).sum(axis=0)
        most = power[bins] * power[np.abs(sources)]
        return np.asarray(shared / np.maximum(most, np.finfo(float).tiny))


def is_too_narrow(limit_hz: int, needed_hz: int) -> bool:
    """Whether audio that the sample rate `limit_hz` would hold lacks much of the needed band."""
    return limit_hz <= _LIMITED_BELOW * needed_hz


class Bandwidth:
    """Judges the parts of one open recording."""

    def __init__(self, audio: AudioFile) -> None:
        self._audio = audio
        self._read_opening = cache(audio.read)  # several studies ask for the same second

    def limits_hz(
        self,
        channels: Sequence[int],
        start_s: float,
        stop_s: float,
        needed_hz: int,
        resampled: Mapping[int, Block],
    ) -> dict[int, int]:
        """The channels that are too narrow for the sample rate `needed_hz` between two times.

        Each comes with a sample rate that would hold all its sound. `resampled` has, by channel,
        the first second as a detector was given it, which is quicker to judge than as recorded.
        """
        first, stop = self._span(start_s, stop_s)
        if needed_hz < _LOWEST_NEEDED_HZ or stop <= first:
            return {}
        limits_hz = {}
        for channel in channels:
            opening = self._opening_spectra(channel, first, stop, needed_hz, resampled.get(channel))
            if opening and _is_plainly_full(opening, needed_hz):
                continue
            spectra = _read_spectra(self._audio, channel, first, stop, needed_hz)
            limit_hz = spectra and (_rate_by_images(spectra, needed_hz) or _rate_by_edge(spectra))
            if limit_hz and is_too_narrow(limit_hz, needed_hz):
                limits_hz[channel] = limit_hz
        return limits_hz

    def has_sound_above(
        self, channel: int, start_s: float, stop_s: float, limit_hz: int, needed_hz: int
    ) -> bool:
        """Whether a moment of band-limited audio may hold more than images and rounding noise."""
        samples = self._audio.read(*self._span(start_s, stop_s))[:, channel - 1]
        spectra = _quick_spectra(
            samples, self._audio.header.rate_hz, needed_hz, _rounding_power(samples)
        )
        return not spectra or any(band.mean() > 0 for band in _unexplained_power(spectra, limit_hz))

    def _opening_spectra(
        self, channel: int, first: int, stop: int, needed_hz: int, resampled: Block | None
    ) -> _Spectra | None:
        """Spectra of the second that starts at the sample `first`."""
        rate_hz = self._audio.header.rate_hz
        if resampled and needed_hz <= resampled.rate_hz < rate_hz:
            recorded = self._read_opening(first, min(first + _FEWEST_STEP_SAMPLES, stop))[
                :, channel - 1
            ]
            # Rounding noise is white, so resampling keeps only a share of its power.
            if rounding_power := _rounding_power(recorded) * resampled.rate_hz / rate_hz:
                return _quick_spectra(
                    resampled.samples, resampled.rate_hz, needed_hz, rounding_power
                )
        recorded = self._read_opening(first, min(first + rate_hz, stop))[:, channel - 1]
        return _quick_spectra(recorded, rate_hz, needed_hz, _rounding_power(recorded))

    def _span(self, start_s: float, stop_s: float) -> tuple[int, int]:
        header = self._audio.header
        return round(start_s * header.rate_hz), min(round(stop_s * header.rate_hz), header.samples)


def _rounding_power(recorded: Floats) -> float:
    """The most power that rounding gave these samples, whatever their level. 0 if all are alike."""
    gaps = np.diff(np.sort(playable(recorded[:_MOST_STEP_SAMPLES])))
    return _ROUNDING_POWER * float(gaps[gaps > 0].min()) ** 2 if gaps.any() else 0


def _quick_spectra(
    samples: Floats, rate_hz: int, needed_hz: int, rounding_power: float
) -> _Spectra | None:
    """A few short frames of a moment. None if it is too short."""
    size = _frame_size(min(_QUICK_FRAME_SAMPLES / needed_hz, len(samples) / rate_hz / 4), rate_hz)
    if size / rate_hz * needed_hz < _SHORTEST_FRAME_SAMPLES:
        return None
    starts = np.arange(_QUICK_FRAMES) * (len(samples) - size) // (_QUICK_FRAMES - 1)
    frames = playable(np.array([samples[start : start + size] for start in starts.tolist()]))
    return _Spectra.of(frames, starts, rate_hz, needed_hz, rounding_power)


def _is_plainly_full(spectra: _Spectra, needed_hz: int) -> bool:
    """Whether a moment of audio has sound, other than images, near the top of the needed band.

    Nearly all audio has, and this quick test spares it the others.
    """
    first = spectra.highest_edge + _MAIN_LOBE_BINS
    bins = np.arange(first, spectra.bins, ceil((spectra.bins - first) / _QUICK_BINS))
    if _squared(spectra.values[:, bins]).mean(axis=1).min() < spectra.floor:
        return False
    coherence = spectra.image_coherence(_old_rates_hz(needed_hz), bins)
    return bool(coherence.mean(axis=1).max() < _QUICK_CHANCE_COHERENCE)


def _read_spectra(
    audio: AudioFile, channel: int, first: int, stop: int, needed_hz: int
) -> _Spectra | None:
    """Frames spread evenly between two samples. None if there is too little sound to judge by."""
    rate_hz = audio.header.rate_hz
    size = _frame_size(min(_FRAME_S, (stop - first) / rate_hz / 8), rate_hz)
    if size / rate_hz * needed_hz < _SHORTEST_FRAME_SAMPLES:
        return None
    frames = {}
    for start in np.linspace(first, stop - size, _MOST_FRAMES).astype(int).tolist():
        frame = np.ascontiguousarray(audio.read(start, start + size)[:, channel - 1])
        if (classify_cells(frame, rate_hz)[0] == SOUND).all():
            frames[start] = frame
    if len(frames) < _FEWEST_FRAMES:
        return None
    starts, samples = np.array(list(frames)), np.array(list(frames.values()))
    return _Spectra.of(samples, starts, rate_hz, needed_hz, _rounding_power(samples[0]))


def _rate_by_images(spectra: _Spectra, needed_hz: int) -> int | None:
    """The old rate, if all above its Nyquist frequency is images and rounding noise."""
    for rate_hz in _old_rates_hz(needed_hz).tolist():
        if _is_mirrored(spectra, rate_hz):
            bands = _unexplained_power(spectra, rate_hz)
            if all(np.median(band) <= 0 for band in bands):
                return int(rate_hz)
    return None


def _is_mirrored(spectra: _Spectra, rate_hz: int) -> bool:
    """Whether the noise under a rate's Nyquist frequency is repeated above it."""
    edge = ceil(rate_hz / 2 / spectra.bin_hz)
    filled = edge + np.flatnonzero(spectra.power[edge : 2 * edge] > 2 * spectra.floor)
    if edge < _LOWEST_EDGE_BIN or len(filled) < (_BAND_RATIO - 1) / 2 * edge:
        return False
    # A periodic sound, or a few loud clicks, seem to be images at a wrong rate too.
    rates_hz = np.array([rate_hz, rate_hz - _WRONG_BY_HZ])
    coherence = spectra.image_coherence(rates_hz, filled[:: ceil(len(filled) / _MIRROR_BINS)])
    at_rate, at_wrong_rate = np.median(coherence, axis=1)
    is_coherent = at_rate > _IMAGE_COHERENCE and at_wrong_rate < _CHANCE_COHERENCE
    return is_coherent and spectra.has_noise_below(edge)


def _unexplained_power(spectra: _Spectra, rate_hz: int) -> list[Floats]:
    """Above a rate's Nyquist frequency, each bin's power less all that images and rounding allow.

    It comes in bands as wide as the old one, which span the ripples of any resampler's filter.
    """
    edge = ceil(rate_hz / 2 / spectra.bin_hz)
    above = np.arange(edge, spectra.bins)
    [coherence] = spectra.image_coherence(np.array([rate_hz]), above)
    unexplained = (1 - coherence / _IMAGE_COHERENCE) * spectra.power[above] - spectra.floor
    return np.array_split(unexplained, max(1, len(above) // edge))


def _rate_by_edge(spectra: _Spectra) -> int | None:
    """Twice the frequency at which broadband noise drops at once to rounding noise, if it does."""
    power = spectra.power
    firsts = np.arange(_LOWEST_EDGE_BIN, int(spectra.bins / _BAND_RATIO))
    stops = np.ceil(firsts * _BAND_RATIO).astype(int)
    from_top = np.r_[np.cumsum(power[::-1])[::-1], 0]  # summed from the quiet end, for precision
    filled = firsts[(from_top[firsts] - from_top[stops]) / (stops - firsts) > spectra.floor]
    if not len(filled) or filled[-1] >= spectra.highest_edge:
        return None
    edge = int(filled[-1]) + 1
    above = np.median(power[edge : ceil(edge * _BAND_RATIO)])
    is_steep = any(
        np.median(power[int(edge / _BAND_RATIO**bands) : int(edge / _BAND_RATIO ** (bands - 1))])
        > 10 ** (drop_db / 10) * above
        for bands, drop_db in _EDGE_DROPS_DB.items()
    )
    if not is_steep or not spectra.has_noise_below(edge):
        return None
    # A resampler's edge lies near half the old rate. A round figure is also the same each minute.
    rate_hz = 2 * edge * spectra.bin_hz
    nearest_hz = min(_COMMON_RATES_HZ, key=lambda usual_hz: abs(usual_hz - rate_hz))
    return nearest_hz if abs(nearest_hz / rate_hz - 1) < 0.06 else int(float(f"{rate_hz:.2g}"))


@cache
def _old_rates_hz(needed_hz: int) -> Floats:
    """The rates whose images are looked for."""
    rates_hz = sorted(_COMMON_RATES_HZ + _OTHER_RATES_HZ)
    return np.array([rate_hz for rate_hz in rates_hz if is_too_narrow(rate_hz, needed_hz)])


def _frame_size(frame_s: float, rate_hz: int) -> int:
    """Rounded down to a power of two, or three times one, which transforms quickly."""
    most = max(2, int(frame_s * rate_hz))
    power_of_two = 1 << (most.bit_length() - 1)
    return power_of_two * 3 // 2 if most >= power_of_two * 3 // 2 else power_of_two


@cache
def _window(size: int) -> Floats:
    """Scaled so that white noise has its variance as the power of every bin."""
    window = np.kaiser(size, _KAISER_BETA)
    return window / np.sqrt(np.sum(window**2))


def _squared(values: NDArray[np.complex128]) -> Floats:
    return values.real**2 + values.imag**2
