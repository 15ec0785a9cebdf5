"""The paper's count (sections 2.7, 2.8 and 3.4): eleven descriptors, and the elbow of k-means.

It names ten. The eleventh here is the duration, which section 3.4 mentions among them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from seapam import Floats, Ints
from seapam.tools.signal import magnitudes
from seapam_manatee.counting import pitch
from seapam_manatee.counting.calls import (
    FIXED_SEED,
    RATE_HZ,
    CallDescription,
    Excerpt,
    Grouping,
    Method,
    TooFewCalls,
)

NAMES = (
    *("f0_hz", "duration_s", "bandwidth_hz", "centroid_hz", "rolloff_hz", "contrast_db"),
    *("flatness", "zero_crossing_rate", "kurtosis", "skewness", "rms"),
)

_HIGH_PASS_HZ = 2000
_GATE_WINDOW, _GATE_HOP = 1022, 766  # section 2.3

# The paper gives no other settings. The gate's are those of noisereduce, and the rest librosa's.
_GATE_TIME_CONSTANT_S, _GATE_RATIO, _GATE_SLOPE = 2.0, 3, 10
_GATE_SMOOTHING = (11, 5)  # bins, frames
_WINDOW, _HOP = 2048, 512
_LEAST_MAGNITUDE = 1e-5 / _WINDOW
_ROLLOFF_SHARE = 0.85
_OCTAVE_EDGES_HZ = 200 * 2 ** np.arange(6)
_CONTRAST_SHARE = 0.02

_TREES = 100
_KEPT_DESCRIPTORS = 3
_MOST_CLUSTERS = 10
LEAST_CALLS = 3  # an elbow needs a point on either side


def describe(excerpt: Excerpt) -> CallDescription | None:
    """A call's eleven descriptors, or None where the paper would drop it (section 2.8)."""
    track = pitch.track(excerpt)
    if track is None:
        return None
    samples = _cleaned(excerpt)
    standard = (samples - samples.mean()) / samples.std()
    values: list[Any] = [
        np.median(track.pitch_hz),
        len(samples) / RATE_HZ,
        *spectral_shape(samples),
        np.diff(np.signbit(samples)).mean(),
        (standard**4).mean() - 3,
        (standard**3).mean(),
        np.sqrt((samples**2).mean()),
    ]
    return CallDescription(tuple(map(float, values))) if np.isfinite(values).all() else None


def spectral_shape(samples: Floats) -> Floats:
    """Bandwidth, centroid, roll-off, contrast and flatness, each averaged over the frames."""
    from librosa import feature

    spectra = np.maximum(magnitudes(samples, _WINDOW, _HOP).astype(float), _LEAST_MAGNITUDE)
    by_frame = [
        feature.spectral_bandwidth(S=spectra.T, sr=RATE_HZ)[0],
        feature.spectral_centroid(S=spectra.T, sr=RATE_HZ)[0],
        feature.spectral_rolloff(S=spectra.T, sr=RATE_HZ, roll_percent=_ROLLOFF_SHARE)[0],
        _contrast_db(spectra),
        feature.spectral_flatness(S=spectra.T, amin=_LEAST_MAGNITUDE**2)[0],
    ]
    return np.mean(by_frame, axis=1)


def _contrast_db(spectra: Floats) -> Floats:
    """Each frame's spectral contrast: peaks over valleys, averaged over the octaves.

    `librosa.feature.spectral_contrast` puts other bins in each octave. For a tone in white noise it
    gives 15.6 dB where this gives 14.2 dB, so using it would change the counts.
    """
    bin_hz = np.fft.rfftfreq(_WINDOW, 1 / RATE_HZ)
    contrasts_db = []
    for octave in np.split(spectra, np.searchsorted(bin_hz, _OCTAVE_EDGES_HZ), axis=1):
        ordered = np.sort(octave, axis=1)
        count = max(1, round(_CONTRAST_SHARE * octave.shape[1]))
        peaks, valleys = ordered[:, -count:].mean(axis=1), ordered[:, :count].mean(axis=1)
        contrasts_db.append(10 * np.log10(peaks / valleys))
    return np.mean(contrasts_db, axis=0)


def _cleaned(excerpt: Excerpt) -> Floats:
    """The call alone: high-passed, normalised, and gated against the sea around it."""
    from scipy import signal

    call = slice(excerpt.start, excerpt.stop)
    high_pass = signal.butter(4, _HIGH_PASS_HZ, "highpass", fs=RATE_HZ, output="sos")
    samples = signal.sosfilt(high_pass, excerpt.samples)
    samples /= np.abs(samples[call]).max()

    transform = {"nperseg": _GATE_WINDOW, "noverlap": _GATE_WINDOW - _GATE_HOP}
    spectra = signal.stft(samples, **transform)[2]
    levels = np.abs(spectra) + 1e-12
    lags_s = np.subtract.outer(*[np.arange(levels.shape[1]) * _GATE_HOP / RATE_HZ] * 2)
    weights = np.exp(-np.abs(lags_s) / _GATE_TIME_CONSTANT_S)
    background = levels @ (weights / weights.sum(axis=0))
    mask = 1 / (1 + np.exp(_GATE_SLOPE * (_GATE_RATIO - levels / background).clip(-_GATE_RATIO)))
    kernel = np.outer(*map(signal.windows.triang, _GATE_SMOOTHING))
    mask = signal.fftconvolve(mask, kernel / kernel.sum(), "same")
    return signal.istft(spectra * mask, **transform)[1][call]


class _Sweep(NamedTuple):
    """k-means with 1, 2, 3 and more clusters."""

    labels: list[Ints]
    inertia: Floats

    @property
    def at_elbow(self) -> Ints:
        """The labels at the elbow: the point furthest below the chord. The paper goes by eye."""
        below = np.linspace(self.inertia[0], self.inertia[-1], len(self.inertia)) - self.inertia
        return self.labels[1 + int(np.argmax(below[1:-1]))]


def group(calls: Sequence[CallDescription]) -> Grouping:
    """Cluster the calls by k-means, on two principal components of the three best descriptors."""
    from sklearn.decomposition import PCA
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.preprocessing import minmax_scale

    values = np.array([call.values for call in calls])
    scaled = minmax_scale(values.astype(np.float32))
    # The forest needs something to predict. Section 3.4 points to labels from k-means.
    forest = RandomForestClassifier(_TREES, criterion="gini", random_state=FIXED_SEED)
    importance = forest.fit(scaled, _sweep(scaled).at_elbow).feature_importances_
    kept = np.argsort(-importance, kind="stable")[:_KEPT_DESCRIPTORS]
    projection = PCA(2, random_state=FIXED_SEED).fit_transform(scaled[:, kept])
    sweep = _sweep(projection)
    labels = sweep.at_elbow
    details = {
        "importance": dict(zip(NAMES, importance.round(4).tolist(), strict=True)),
        "kept_descriptors": [NAMES[index] for index in kept],
        "silhouette": _silhouette(projection, labels),
        "sweep": [
            {"k": k, "inertia": float(inertia), "silhouette": _silhouette(projection, found)}
            for k, (found, inertia) in enumerate(zip(*sweep, strict=True), start=1)
        ],
    }
    return Grouping(values, labels, None, [], details, projection)


def _sweep(points: Floats) -> _Sweep:
    """The fits of k-means with 1 to 10 clusters, or as many as there are distinct points."""
    from sklearn.cluster import KMeans

    distinct = len(np.unique(points.round(5), axis=0))
    if distinct < LEAST_CALLS:
        raise TooFewCalls
    fits = [
        KMeans(
            k,
            init="k-means++",
            n_init=100,
            max_iter=400,
            tol=1e-4,
            algorithm="lloyd",
            random_state=FIXED_SEED,
        ).fit(points)
        for k in range(1, min(_MOST_CLUSTERS, distinct) + 1)
    ]
    return _Sweep([fit.labels_ for fit in fits], np.array([fit.inertia_ for fit in fits]))


def _silhouette(points: Floats, labels: Ints) -> float | None:
    from sklearn.metrics import silhouette_score

    is_defined = 1 < len(np.unique(labels)) < len(points)
    return round(float(silhouette_score(points, labels)), 4) if is_defined else None


METHOD = Method(
    name="paper",
    summary="Calls are grouped by k-means, on two principal components of the three descriptors"
    " that a random forest ranks highest.",
    descriptors=NAMES,
    describe=describe,
    group=group,
    warnings=(
        "The paper's method never answers one animal, gives no range, and can group calls by"
        " how clearly they were received.",
    ),
)
