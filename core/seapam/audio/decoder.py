"""Decoding with libsndfile, so that a sample has the same value whatever seek reached it."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from seapam.audio.containers.metadata import MetadataChunk
from seapam.base.arrays import Floats

# Scaling these here is several times faster than asking for floats; for 24 bits it is not.
_INTEGERS = {"PCM_16": ("int16", np.float32(2**-15)), "PCM_32": ("int32", np.float32(2**-31))}

# Lossy frames depend on earlier ones. An MP3 frame at 8 kbit/s can reach 85 frames back.
_RUN_UP_SAMPLES = {"MPEG_LAYER_III": 65_536, "VORBIS": 8_192, "OPUS": 48_000}


@dataclass(frozen=True)
class ByteSource:
    """A file, and how to show it to libsndfile where it would misread the file as it stands."""

    path: Path
    excerpt: range | None = None  # show only these bytes...
    prefix: bytes = b""  # ...after these,
    lead_in: int = 0  # ...which add this many samples that are not part of the recording
    raw: dict[str, Any] = field(default_factory=dict)  # the format of an excerpt with no header
    last_seek: int = sys.maxsize  # later samples are reached by decoding on from here


@dataclass(frozen=True)
class ContainerLayout:
    """What a file really holds, as found by inspecting its container."""

    source: ByteSource
    samples: int | None = None  # None where libsndfile counts the source correctly
    promised: int | None = None  # the header's count, where the file falls short of it
    damage: str = ""  # any other fault
    frame_samples: int = 4096  # the pieces in which audio around damage is salvaged
    count_intact: Callable[[], int] | None = None  # a slower check, put off until the first read
    chunks: tuple[MetadataChunk, ...] = ()  # all but the audio


UNFINISHED = "the header was never finished, so the length is taken from the audio that is there"
JOINED = "another recording is joined to the end of the file, and was not read"
CUT_SHORT = "the file is cut short"


class Decoder:
    """Decodes any span of a byte source, and reports how much of it could be decoded."""

    def __init__(self, source: ByteSource) -> None:
        self._source = source
        self._resources = ExitStack()
        self._open()

    def decode(self, start: int, out: Floats) -> int:
        """Fill `out` (samples, channels). Returns the number of good samples: 0 after an error."""
        start += self._source.lead_in
        try:
            count = self._read(out) if self._move_to(start) else 0
        except (soundfile.LibsndfileError, OSError):
            count = 0
        self._position = start + count
        if count < len(out):
            self.close()  # libsndfile's position can no longer be trusted
        return count

    def switch_to(self, source: ByteSource) -> None:
        """Show the same file in another way. It is opened again only if its bytes would differ."""
        same_bytes = source.excerpt is None and self._source.excerpt is None
        self._source = source
        if not same_bytes:
            self._open()

    def close(self) -> None:
        self._resources.close()

    def _open(self) -> None:
        self.close()
        source = self._source
        file: str | bytes | _ByteRangeFile
        if source.excerpt is not None:
            opened = self._resources.enter_context(source.path.open("rb"))
            file = _ByteRangeFile(opened, source.excerpt, source.prefix)
        else:
            # Windows needs text, and elsewhere a name need not be valid in any encoding.
            file = str(source.path) if sys.platform == "win32" else os.fsencode(source.path)
        try:
            self.sound = self._resources.enter_context(_NoSeekSoundFile(file, **source.raw))
        except soundfile.LibsndfileError:
            self.close()
            raise
        self._subtype: str = self.sound.subtype  # soundfile searches for it each time it is asked
        self._position = 0

    def _move_to(self, start: int) -> bool:
        """Move to a sample, decoding a run-up for lossy formats. Returns whether it was reached."""
        # Vorbis seeks exactly only in a file that has just been opened.
        if self.sound.closed or (self._subtype == "VORBIS" and start != self._position):
            self._open()
        if start == self._position:
            return True
        run_up = _RUN_UP_SAMPLES.get(self._subtype, 0)
        position = max(0, min(start, self._source.last_seek) - run_up)
        if position != self._position and self.sound.seek(position) != position:
            return False
        if position == start:
            return True
        return len(self.sound.read(start - position, "float32")) == start - position

    def _read(self, out: Floats) -> int:
        if self._subtype not in _INTEGERS:
            return len(self.sound.read(out=out))
        dtype, scale = _INTEGERS[self._subtype]
        integers = np.empty(out.shape, dtype)
        count: int = self.sound.buffer_read_into(integers, dtype)
        out[:count] = integers[:count]
        out[:count] *= scale
        return count


class _NoSeekSoundFile(soundfile.SoundFile):  # type: ignore[misc]
    """A sound file that is read without implicit seeks."""

    def seekable(self) -> bool:
        """Stops soundfile from seeking after each read, which upsets MP3 and Vorbis."""
        return False


class _ByteRangeFile:
    """A read-only file object made of a prefix and then a range of another file's bytes."""

    def __init__(self, file: io.BufferedReader, excerpt: range, prefix: bytes) -> None:
        self._file = file
        self._prefix = prefix
        self._shift = excerpt.start - len(prefix)
        self._size = excerpt.stop - self._shift
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = max(0, offset + origins[whence])
        return self._position

    def read(self, count: int) -> bytes:
        stop = min(self._position + count, self._size)
        data = self._prefix[self._position : stop]
        self._position += len(data)
        if self._position < stop:
            self._file.seek(self._position + self._shift)
            rest = self._file.read(stop - self._position)
            self._position += len(rest)
            data += rest
        return data
