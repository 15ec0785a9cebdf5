"""The built-in reader: libsndfile decodes, after a survey of what the file really holds."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from seapam.audio.containers.chunks import survey_chunks
from seapam.audio.containers.flac import survey_flac
from seapam.audio.containers.mp3 import survey_mp3
from seapam.audio.containers.ogg import survey_ogg
from seapam.audio.decoder import ByteSource, ContainerLayout, Decoder
from seapam.base.arrays import Floats
from seapam.base.errors import UnreadableAudio
from seapam.spec.reader import MAX_RATE_HZ, AudioFile, Header

_MIN_RATE_HZ = 50
_MAX_CHANNELS = 256
_COMPRESSED = ("FLAC", "MP3", "OGG")


def open_sound_file(path: Path) -> AudioFile:
    """Open a recording, or raise UnreadableAudio."""
    try:
        with path.open("rb") as file, ExitStack() as on_failure:
            if not file.peek(1):
                raise UnreadableAudio("the file is empty")
            decoder = Decoder(ByteSource(path))
            on_failure.callback(decoder.close)
            audio = _SoundFile(decoder, _survey(path, file, decoder.sound))
            on_failure.pop_all()
            return audio
    except FileNotFoundError as error:
        raise UnreadableAudio("the file does not exist") from error
    except PermissionError as error:
        raise UnreadableAudio("permission to read the file was denied") from error
    except OSError as error:
        raise UnreadableAudio(f"the file cannot be read: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        # Its words mislead: for text named .mp3 they are "File does not exist".
        cause = "the file is not audio in a supported format, or its header is damaged"
        raise UnreadableAudio(cause) from error


def _survey(path: Path, file: BinaryIO, sound: soundfile.SoundFile) -> ContainerLayout:
    """Refuse a rate or format that pam cannot use, and find what the container really holds."""
    if not _MIN_RATE_HZ <= sound.samplerate <= MAX_RATE_HZ:
        raise UnreadableAudio(
            f"the header gives a sample rate of {sound.samplerate} Hz; the limit is"
            f" {_MIN_RATE_HZ} to {MAX_RATE_HZ}"
        )
    if sound.channels > _MAX_CHANNELS:
        raise UnreadableAudio(
            f"the header gives {sound.channels} channels; the limit is {_MAX_CHANNELS}"
        )
    if sound.format == "FLAC":
        return survey_flac(path, file, sound.channels)
    if sound.format == "OGG":
        return survey_ogg(path, 48_000 // sound.samplerate if sound.subtype == "OPUS" else 1)
    if (sound.format, sound.subtype) == ("MP3", "MPEG_LAYER_III"):
        return survey_mp3(path, file, sound.frames)
    if sound.subtype.startswith("MPEG") or not soundfile.SoundFile.seekable(sound):
        raise UnreadableAudio(
            f"{sound.subtype_info} in this format is not supported; convert it to FLAC"
        )
    return survey_chunks(path, file, sound)


def _header(layout: ContainerLayout, sound: soundfile.SoundFile) -> Header:
    """The header, with the true length and a description of any damage."""
    rate_hz, damage = sound.samplerate, layout.damage
    samples = sound.frames if layout.samples is None else layout.samples
    if layout.promised:
        promised_s, held_s = layout.promised / rate_hz, samples / rate_hz
        digits = next((n for n in range(1, 7) if round(promised_s, n) != round(held_s, n)), 7)
        damage = (
            f"the header promises {promised_s:.{digits}f} s"
            f" but the file holds {held_s:.{digits}f} s"
        )
    return Header(rate_hz, sound.channels, samples, damage)


class _SoundFile:
    """An open audio file. Samples that are outside it, or cannot be decoded, read as NaN."""

    def __init__(self, decoder: Decoder, layout: ContainerLayout) -> None:
        self._decoder = decoder
        decoder.switch_to(layout.source)
        self.chunks = layout.chunks
        self.header = _header(layout, self._decoder.sound)
        if self.header.samples <= 0:
            raise UnreadableAudio("the file holds no samples")
        self._layout = layout
        # Keeping the last read spares a compressed file the seek back for an overlapping block.
        self._keeps_last_read = self._decoder.sound.format in _COMPRESSED
        self._kept_start, self._kept = 0, np.empty((0, self.header.channels), np.float32)

    def read(self, start: int, stop: int) -> Floats:
        out = np.empty((stop - start, self.header.channels), np.float32)
        first = min(max(start, 0), stop)
        last = max(min(stop, self._end), first)
        out[: first - start] = out[last - start :] = np.nan
        self._fill(first, out[first - start : last - start])
        return out

    def close(self) -> None:
        self._decoder.close()

    @cached_property
    def _end(self) -> int:
        """Where the audio whose position is certain ends."""
        count_intact = self._layout.count_intact
        try:
            return count_intact() if count_intact else self.header.samples
        except OSError:
            return 0

    def _fill(self, start: int, out: Floats) -> None:
        """Fill `out` from the last read where they overlap, and decode the rest."""
        known = out[:0]
        if start >= self._kept_start:
            known = self._kept[start - self._kept_start :][: len(out)]
        out[: len(known)] = known
        rest = out[len(known) :]
        if not len(rest):
            return
        if self._decoder.decode(start + len(known), rest) < len(rest):
            self._salvage(start + len(known), rest)
        if self._keeps_last_read:
            self._kept_start, self._kept = start, out.copy()

    def _salvage(self, start: int, out: Floats) -> None:
        """Decode a frame at a time, leaving NaN for those that fail."""
        step, stop = self._layout.frame_samples, start + len(out)
        for edge in range(start - start % step, stop, step):
            first = max(start, edge)
            piece = out[first - start : edge + step - start]
            piece[self._decoder.decode(first, piece) :] = np.nan
