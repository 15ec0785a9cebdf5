"""The paper's features (section 2.2), for each 5 s at 44.1 kHz."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam import Block, Floats, Mask
from seapam.tools.signal import hann, mel
from seapam_blacksea.features.featuriser import heard_windows

RATE_HZ, WINDOW_S = 44_100, 5
BANDS_HZ = 10, 500, 5000, 22_050
MOMENTS = tuple(
    f"{band}_{moment}" for band in ("low", "mid", "high") for moment in ("mean", "variance", "skew")
)

_SIZE, _HOP, _MELS, _RANGE_DB = 2048, 512, 128, 80
_TAPER = hann(_SIZE)
BINS_HZ = np.fft.rfftfreq(_SIZE, 1 / RATE_HZ)


@dataclass(frozen=True)
class _Windows:
    """A featuriser that makes one frame of each 5 s window."""

    rate_hz: ClassVar[int] = RATE_HZ
    frame_s: ClassVar[float] = WINDOW_S
    reach_s: ClassVar[tuple[float, float]] = (WINDOW_S, WINDOW_S)

    def __call__(self, block: Block) -> Floats:
        """One frame for each window. A short clip is repeated: silence would show its length."""
        whole = (np.resize(w, WINDOW_S * RATE_HZ) for w in heard_windows(block, WINDOW_S))
        return np.stack([self._frame(w - w.mean()) for w in whole], dtype=np.float32)

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        return BANDS_HZ[0], BANDS_HZ[-1]

    def _frame(self, samples: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class MelSpectrograms(_Windows):
    """Images of (mel band, highest first; time; 1), each scaled from 0 to 1."""

    name: ClassVar[str] = "blacksea-paper-mel"
    frame_shape: ClassVar[tuple[int, ...]] = (_MELS, 1 + WINDOW_S * RATE_HZ // _HOP, 1)

    def _frame(self, samples: Floats) -> Floats:
        levels_db = _mel_db(samples)
        return ((levels_db - levels_db.min()) / (np.ptp(levels_db) or 1))[::-1, :, None]


@dataclass(frozen=True)
class PsdMoments(_Windows):
    """The mean, variance and skewness of the spectral level in three bands, then mean MFCCs."""

    name: ClassVar[str] = "blacksea-paper-moments"

    mfccs: int = 0
    # What makes each bin's level dB re 1 µPa²/Hz; NaN where it is not known. Empty for full scale.
    calibration_db: tuple[float, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return (*MOMENTS, *(f"mfcc_{number}" for number in range(self.mfccs)))

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return (len(self.columns),)

    def _frame(self, samples: Floats) -> Floats:
        # Welch's method, with half overlap.
        density = 2 * _powers(samples, _SIZE // 2).mean(axis=0, dtype=float) * _SIZE**2
        levels_db = 10 * np.log10(density / (RATE_HZ * np.sum(_TAPER**2)) + 1e-30)
        levels_db += self.calibration_db or 0
        features = []
        for band in bands():
            band_db = levels_db[band & np.isfinite(levels_db)]
            apart = band_db - band_db.mean()
            features += [
                band_db.mean(),
                band_db.var(),
                np.mean(apart**3) / (band_db.std() ** 3 + 1e-9),
            ]
        if self.mfccs:
            features += list(mel.cepstrum(self.mfccs, _MELS) @ _mel_db(samples).mean(axis=1))
        return np.array(features)


def bands() -> list[Mask]:
    """Which bins are in each of the three bands."""
    return [(low_hz <= BINS_HZ) & (high_hz > BINS_HZ) for low_hz, high_hz in pairwise(BANDS_HZ)]


def _mel_db(samples: Floats) -> Floats:
    """A (bands, frames) mel spectrogram in dB against its peak, centred as in librosa."""
    scaled = samples / max(np.abs(samples).max(), np.float32(1e-30))
    filters = mel.filters(_MELS, 0, RATE_HZ / 2, _SIZE, RATE_HZ)
    return mel.decibels(filters @ _powers(np.pad(scaled, _SIZE // 2), _HOP).T, _RANGE_DB)


def _powers(samples: Floats, hop: int) -> Floats:
    frames = sliding_window_view(samples, _SIZE)[::hop]
    return np.abs(np.fft.rfft(frames * _TAPER, norm="forward")) ** 2
