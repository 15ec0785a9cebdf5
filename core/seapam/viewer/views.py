"""The spectrogram and the sound of a detection, for the review page."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from math import ceil, log2

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from seapam.audio.files import open_recording
from seapam.audio.recording import audio_checksum, file_checksum_and_mtime
from seapam.base.arrays import Floats
from seapam.base.errors import PamError, UnreadableAudio
from seapam.base.intervals import Interval
from seapam.features.spectra import magnitudes
from seapam.media.clips import as_image
from seapam.media.sounds import HIGHEST_TOP_HZ, Sound, make_sound
from seapam.results.snapshot import Candidate
from seapam.spec.reader import AudioFile, Reader, playable

_COLUMNS, _ROWS = 900, 400
_MOST_SAMPLES = 2**22  # a longer span is drawn from a short excerpt for each column
_WIDE_BAND = 200  # from this ratio of its edges, a band is drawn in octaves
_SHORTEST_S, _LONGEST_SOUND_S = 0.2, 20


@dataclass(frozen=True)
class View:
    """A spectrogram as an image, with the limits of its axes."""

    image: str  # a data URL
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    is_log: bool
    duration_s: float  # of the file


@contextmanager
def recording_of(candidate: Candidate, readers: Sequence[Reader]) -> Iterator[AudioFile]:
    """Open a candidate's recording, and refuse it unless it is the one that was analysed."""
    path = candidate.path
    try:
        with closing(open_recording(path, readers)) as audio:
            if candidate.audio_checksum:
                is_same = audio_checksum(audio) == candidate.audio_checksum
            else:
                is_same = file_checksum_and_mtime(path)[0] == candidate.checksum
            if not is_same:
                raise PamError(
                    f"{path} is not the recording that was analysed: it has changed, or another"
                    " has its name. Put the first one back, or run the analysis again."
                )
            yield audio
    except (OSError, UnreadableAudio) as error:
        raise PamError(
            f"{path} cannot be read. Is the drive unplugged? Plug it in and try again. If the"
            " recordings have moved, run the analysis on their new place; your verdicts are kept."
        ) from error


def usual_span_s(candidate: Candidate, band_hz: Interval) -> Interval:
    """The span to show first: the detection, with more time around it for lower sounds."""
    context_s = 30 if _is_wide(band_hz) else float(np.clip(45_000 / band_hz[1], 3, 18))
    half_s = max(context_s, 1.5 * (candidate.end_s - candidate.start_s)) / 2
    middle_s = (candidate.start_s + candidate.end_s) / 2
    return middle_s - half_s, middle_s + half_s


def draw(audio: AudioFile, channel: int, span_s: Interval, band_hz: Interval) -> View:
    """The spectrogram of a span. One that reaches beyond the file is moved into it."""
    header, is_log = audio.header, _is_wide(band_hz)
    length = min(round(max(span_s[1] - span_s[0], _SHORTEST_S) * header.rate_hz), header.samples)
    first = int(np.clip(span_s[0] * header.rate_hz, 0, header.samples - length))
    rate_hz = min(header.rate_hz, 2.2 * band_hz[1])
    spectra = _spectra(audio, channel, first, length, rate_hz, is_log)
    high_hz, low_hz = 0.48 * rate_hz, band_hz[0] if is_log else 0
    edges_hz = (np.geomspace if is_log else np.linspace)(low_hz, high_hz, _ROWS + 1)
    edges = np.rint(edges_hz / (rate_hz / 2) * (spectra.shape[1] - 1)).astype(int)
    if not is_log:
        edges = np.unique(edges)
    powers = np.add.reduceat(spectra[:, : edges[-1] + 1] ** 2, edges[:-1], axis=1)
    image = as_image(_brightness(powers / np.maximum(np.diff(edges), 1), is_log))
    times_s = first / header.rate_hz, (first + length) / header.rate_hz
    return View(image, *times_s, low_hz, high_hz, is_log, header.duration_s)


def play(audio: AudioFile, candidate: Candidate, span_s: Interval, band_hz: Interval) -> Sound:
    """The sound of a span's first 20 s, shifted in pitch only if the detection's band needs it."""
    top_hz = min(band_hz[1], max(2 * candidate.high_hz, band_hz[1] / 16))
    if candidate.high_hz <= HIGHEST_TOP_HZ or _is_wide(band_hz):
        top_hz = min(top_hz, HIGHEST_TOP_HZ)
    end_s = min(span_s[1], span_s[0] + _LONGEST_SOUND_S)
    return make_sound(audio, candidate.channel, span_s[0], end_s, (band_hz[0], top_hz))


def _is_wide(band_hz: Interval) -> bool:
    return band_hz[1] > _WIDE_BAND * band_hz[0] > 0


def _spectra(
    audio: AudioFile, channel: int, first: int, length: int, rate_hz: float, is_log: bool
) -> Floats:
    """Magnitudes (columns, bins) up to half of `rate_hz`."""

    def read(start: int, count: int) -> Floats:
        samples = audio.read(start, start + count)[:, channel - 1]
        samples = playable(samples)
        return soxr.resample(samples - samples.mean(), audio.header.rate_hz, rate_hz, "MQ")

    ratio = audio.header.rate_hz / rate_hz
    columns = 60 if is_log else 200  # that do not overlap
    window = 2 ** round(np.clip(log2(length / ratio / columns), 8, 14 if is_log else 10))
    if length * audio.header.channels <= _MOST_SAMPLES:
        samples = read(first, length)
        step = max(1, len(samples) // _COLUMNS)
        parts = ceil(step / window)  # frames in a column, so that no sample is left out
        powers = magnitudes(samples, window, min(step // parts, window)) ** 2
        return np.sqrt(np.add.reduceat(powers, np.arange(0, len(powers), parts)))
    count = min(length, round(window * ratio))
    starts = np.linspace(first, first + length - count, _COLUMNS // 2).astype(int).tolist()
    return np.stack([magnitudes(read(start, count), window, window)[0] for start in starts])


def _brightness(powers: Floats, keeps_shape: bool) -> Floats:
    """Powers as brightness from 0 to 1, less the background's slope, so steady sounds show."""
    level_db = 10 * np.log10(powers + 1e-10 * powers.max() + 1e-30)
    not_silent = level_db[powers.mean(axis=1) >= 1e-6 * powers.mean(axis=1).max()]
    background_db, rows = np.median(not_silent, axis=0), np.arange(powers.shape[1])
    if keeps_shape:  # of a broad, steady source such as a vessel
        level_db -= np.polyval(np.polyfit(rows, background_db, 1), rows) - 10
    else:
        level_db -= np.median(sliding_window_view(np.pad(background_db, 12, "edge"), 25), 1) - 2
    return level_db / np.clip(np.percentile(level_db, 99.95), 20, 45)
