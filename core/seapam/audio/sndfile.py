"""The built-in reader, on libsndfile."""

from pathlib import Path

import numpy as np
import soundfile

from seapam.arrays import Floats
from seapam.audio.reader import AudioFile, Header
from seapam.errors import UnreadableAudio

SUFFIXES = (
    *(".wav", ".rf64", ".w64", ".bwf", ".flac", ".aif", ".aiff", ".aifc"),
    *(".mp3", ".ogg", ".oga", ".opus"),
)


def open_sound_file(path: Path) -> AudioFile:
    """Open a recording, or raise UnreadableAudio."""
    try:
        return _SoundFile(soundfile.SoundFile(path))
    except soundfile.LibsndfileError as error:
        raise UnreadableAudio(error.error_string) from error


class _SoundFile:
    def __init__(self, sound: soundfile.SoundFile) -> None:
        self._sound = sound
        self.header = Header(sound.samplerate, sound.channels, sound.frames)

    def read(self, start: int, stop: int) -> Floats:
        out = np.full((stop - start, self.header.channels), np.nan, np.float32)
        self._sound.seek(start)
        self._sound.read(out=out)
        return out

    def close(self) -> None:
        self._sound.close()
