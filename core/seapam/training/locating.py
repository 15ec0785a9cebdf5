"""Model-labelled calls: finding them under loose marks, and lifting sounds off their background."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from seapam.arrays import Floats
from seapam.calls import Detection, Mark
from seapam.features.spectra import magnitudes

_LIKELY = 0.3
_WINDOW = 512
_CLEAR_DB = 14  # a sound that is fainter over its background cannot be parted from it
_EDGE_S = 0.05


def locate(marks: Iterable[Mark], detections: Sequence[Detection]) -> list[Mark]:
    """Each loose mark gives way to the likely calls in it, or else to the best one."""
    located = []
    for mark in marks:
        if not mark.loose:
            located.append(mark)
            continue
        inside = [d for d in detections if mark.start_s <= (d.start_s + d.end_s) / 2 < mark.end_s]
        least = min(_LIKELY, max((call.score for call in inside), default=0))
        located += [
            replace(mark, start_s=call.start_s, end_s=call.end_s, loose=False)
            for call in inside
            if call.score >= least
        ]
    return located


def lifted(
    samples: Floats, rate_hz: int, top_hz: float, marks: Sequence[Mark]
) -> Iterator[tuple[str, Floats]]:
    """The label and sound of each clear mark, less the recording's noise.

    Pasted elsewhere with that noise, a call could be told by the patch around it.
    """
    from scipy import ndimage, signal

    if not marks:
        return
    spectra = magnitudes(samples, _WINDOW, _WINDOW)
    # The power of noise in a bin is exponential, so a low quantile gives its mean.
    quiet = np.quantile(spectra[:: 1 + len(spectra) // 500], 0.3, axis=0) ** 2 / -np.log(0.7)
    floor = 4 * quiet + 1e-30  # SciPy scales its transform by the window's sum, half our divisor
    floor[np.fft.rfftfreq(_WINDOW, 1 / rate_hz) > top_hz] = np.inf
    for mark in marks:
        first = max(0, int((mark.start_s - _EDGE_S) * rate_hz))
        sound = samples[first : int((mark.end_s + _EDGE_S) * rate_hz)]
        if len(sound) < 2 * _WINDOW:
            continue
        cells = signal.stft(sound, nperseg=_WINDOW)[2]
        ratios = np.abs(cells) ** 2 / floor[:, None]
        if np.median(ratios[3:].max(axis=0)) >= 10 ** (_CLEAR_DB / 10):
            kept = np.clip(1 - 2.5 / (ndimage.uniform_filter(ratios, 3).clip(1e-9)), 0, 1)
            kept[:3] = 0  # an offset, or swell
            yield mark.label, signal.istft(cells * kept)[1][: len(sound)].astype(np.float32)
