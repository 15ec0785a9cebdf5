"""Small spectrograms of calls, for pages."""

import io
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby
from math import log2
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from seapam.audio.files import open_recording
from seapam.base.arrays import Floats
from seapam.base.errors import UnreadableAudio
from seapam.features.spectra import magnitudes
from seapam.media.drawing import data_url, shaded
from seapam.spec.reader import AudioFile, Reader, playable

_COLUMNS = 256


@dataclass(frozen=True)
class Clip:
    """A spectrogram as an image, with the limits of its axes."""

    image: str  # a data URL
    start_s: float
    end_s: float
    top_hz: float


class AudioSpan(NamedTuple):
    """A span of time in one channel of a recording."""

    path: Path
    start_s: float
    end_s: float
    channel: int


def draw_clip(audio: AudioFile, channel: int, start_s: float, end_s: float, rate_hz: int) -> Clip:
    """A spectrogram of a call and some time around it, up to half the lower of the two rates."""
    header = audio.header
    rate_hz = min(rate_hz, header.rate_hz)
    window = 2 ** max(8, round(log2(rate_hz / 64)))
    half_s = max(0.8 * (end_s - start_s), 40 * window / rate_hz)
    first = max(0, int(((start_s + end_s) / 2 - half_s) * header.rate_hz))
    last = min(header.samples, int(((start_s + end_s) / 2 + half_s) * header.rate_hz))
    samples = playable(audio.read(first, last)[:, channel - 1])
    samples = soxr.resample(samples - samples.mean(), header.rate_hz, rate_hz)
    spectra = magnitudes(samples, window, int(np.clip(len(samples) // _COLUMNS, 1, window)))
    level_db = 20 * np.log10(spectra + 1e-4 * spectra.max() + 1e-30)
    # The background's spectral slope is taken out in wide bands, so that steady tones still show.
    not_silent = level_db[spectra.mean(axis=1) >= 1e-3 * spectra.mean(axis=1).max()]
    background_db = np.sort(not_silent, axis=0)[len(not_silent) // 2]
    level_db -= np.sort(sliding_window_view(np.pad(background_db, 12, "edge"), 25))[:, 12]
    image = as_image(level_db / np.clip(level_db.max(), 20, 45))
    return Clip(image, first / header.rate_hz, last / header.rate_hz, rate_hz / 2)


def draw_clips(
    spans: Sequence[AudioSpan], rate_hz: int, readers: Sequence[Reader]
) -> list[Clip | None]:
    """A spectrogram of each span, in order, or None where its recording can no longer be read."""
    clips: dict[AudioSpan, Clip] = {}
    for path, in_file in groupby(sorted(spans), lambda span: span.path):
        with suppress(UnreadableAudio, OSError), closing(open_recording(path, readers)) as audio:
            for span in in_file:
                clips[span] = draw_clip(audio, span.channel, span.start_s, span.end_s, rate_hz)
    return [clips.get(span) for span in spans]


def as_image(values: Floats) -> str:
    """A data URL of (time, frequency) values, shaded from 0 to 1."""
    from PIL import Image

    content = io.BytesIO()
    Image.fromarray(shaded(values.T[::-1])).save(content, "JPEG", quality=80)
    return data_url(content.getvalue(), "jpeg")
