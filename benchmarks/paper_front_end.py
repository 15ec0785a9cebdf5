"""Compare the manatee paper's front end with a plain librosa version: its images, and its speed.

The tests use `plain_image` as their reference too.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
from matplotlib import colormaps
from scipy import interpolate, ndimage, signal, special
from threadpoolctl import threadpool_limits

import seapam
from seapam_manatee.paper.front_end import PaperImages

RATE_HZ, N_FFT, HOP = 44_100, 1022, 766
HIGH_PASS = signal.butter(4, 2000, "highpass", fs=RATE_HZ, output="sos")


def plain_gate(spectrogram: np.ndarray) -> np.ndarray:
    keep = np.exp(-HOP / RATE_HZ / 2.0)
    in_silence = np.pad(spectrogram, ((0, 0), (39, 39)))
    background = signal.filtfilt([1 - keep], [1, -keep], in_silence, padtype=None)[:, 39:-39]
    mask = special.expit(10 * (spectrogram / (background + 1e-30) - 3))
    blur = np.outer(signal.windows.triang(11), signal.windows.triang(5))
    return spectrogram * signal.fftconvolve(mask, blur / blur.sum(), "same").clip(0)


def plain_image(window: np.ndarray) -> np.ndarray:
    """At most a second of sound at 44.1 kHz, as a (128, 128, 3) image of bytes."""
    window = librosa.util.fix_length(window.astype(float), size=RATE_HZ, mode="edge")
    filtered = signal.sosfilt(HIGH_PASS, window - window[0])
    spectrogram = plain_gate(np.abs(librosa.stft(filtered, n_fft=N_FFT, hop_length=HOP)))
    harmonic, _ = librosa.decompose.hpss(spectrogram, kernel_size=(5, 27), margin=(7, 1))

    edges_hz = np.geomspace(0.8 * 2000, 0.8 * RATE_HZ / 2, 513)
    bins_hz = librosa.fft_frequencies(sr=RATE_HZ, n_fft=N_FFT)
    on_log_axis = interpolate.interp1d(bins_hz, harmonic, axis=0)
    points = on_log_axis(np.sqrt(edges_hz[:-1] * edges_hz[1:]))
    levels_db = librosa.amplitude_to_db(points, ref=max(points.max(), 1e-20), amin=1e-30, top_db=80)

    rows_db = np.flipud(levels_db).reshape(128, 4, -1).mean(axis=1)
    stretch = (1, 128 / rows_db.shape[1])
    pixels_db = ndimage.zoom(rows_db, stretch, order=1, mode="nearest", grid_mode=True)
    shades = np.rint(255 * (1 + pixels_db / 80)).astype(int)
    return colormaps["viridis"](shades, bytes=True)[..., :3]


def plain_images(samples: np.ndarray) -> np.ndarray:
    starts = range(0, len(samples), RATE_HZ)
    return np.stack([plain_image(samples[start : start + RATE_HZ]) for start in starts])


def timed(work: Callable[..., object], audio: object) -> tuple[float, float]:
    """Seconds of CPU time and of wall time."""
    cpu, wall = time.process_time(), time.perf_counter()
    work(audio)
    return time.process_time() - cpu, time.perf_counter() - wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, nargs="?", help="default: a simulated minute")
    path = parser.parse_args().audio
    with tempfile.TemporaryDirectory() as scratch:
        if path is None:
            seapam.simulate("manatee", Path(scratch), minutes=1, seed=7)
            path = next(Path(scratch).glob("audio/*.wav"))
        samples, _ = librosa.load(path, sr=RATE_HZ, duration=60)
    block, ours = seapam.Block.of(samples, RATE_HZ), PaperImages()

    apart = np.abs(np.rint(255 * ours(block)) - plain_images(samples)).max(axis=-1)
    print(f"{len(apart)} windows: {np.mean(apart > 0):.4%} of pixels differ,", end=" ")
    print(f"by at most {apart.max():.0f} of 255")

    with threadpool_limits(1):
        rounds = [[timed(plain_images, samples), timed(ours, block)] for _ in range(5)]
    plain_s, our_s = np.median(rounds, axis=0)
    print("times real time, one thread, median of 5   librosa     ours    ratio")
    for clock, plain, our in zip(["CPU time", "wall time"], plain_s, our_s, strict=True):
        speeds = block.duration_s / plain, block.duration_s / our
        print(f"{clock:41}{speeds[0]:9.0f}{speeds[1]:9.0f}{plain / our:9.1f}")


if __name__ == "__main__":
    main()
