"""Raw audio from a pipe, posing as a recording that grows."""

import io
import threading
import wave
from typing import BinaryIO

import numpy as np

from seapam.arrays import Floats
from seapam.audio.reader import MAX_RATE_HZ, Header
from seapam.errors import PamError, UsageError

_SAMPLE = np.dtype("<i2")
_BACKLOG_S, _MOST_BYTES = 120, 16_000_000  # unread audio; with more, the writer has to wait
_READ_BYTES = 1 << 20
_CONTAINERS = (b"fLaC", b"OggS", b"RF64", b"FORM", b"ID3\x03", b"ID3\x04")
_RAW = "Give raw 16-bit mono PCM, as from: ffmpeg -i INPUT -f s16le -ac 1 -"


class Stream:
    """A thread drains the pipe, so that a fast writer's audio is taken in large pieces."""

    def __init__(self, pcm: BinaryIO, rate_hz: int) -> None:
        if rate_hz > MAX_RATE_HZ:
            raise UsageError(f"The sample rate can be at most {MAX_RATE_HZ} Hz, not {rate_hz} Hz.")
        self.header = Header(rate_hz, 1, 0)
        self._kept = np.zeros(0, _SAMPLE)  # the newest samples
        self._arrived = bytearray()
        self._is_open, self._error = True, ""
        self._changed = threading.Condition()
        self._drain_thread = threading.Thread(target=self._drain, args=(pcm,), daemon=True)

    def advance(self, keep_from_s: int, least_s: float) -> bool:
        """Wait for more audio, and forget the old. False once the input has ended."""
        rate_hz, samples = self.header.rate_hz, self.header.samples
        if self._drain_thread.ident is None:
            self._drain_thread.start()
        with self._changed:
            least = least_s * rate_hz * _SAMPLE.itemsize
            self._changed.wait_for(lambda: len(self._arrived) >= least or not self._is_open)
            if self._error:
                raise PamError(f"The input cannot be read: {self._error}")
            if not samples:
                del self._arrived[: _header_bytes(bytes(self._arrived), rate_hz)]
            new = np.frombuffer(bytes(self._arrived), _SAMPLE, len(self._arrived) // 2)
            del self._arrived[: new.nbytes]
            is_open = self._is_open
            self._changed.notify_all()
        stale = keep_from_s * rate_hz - (samples - len(self._kept))
        self._kept = np.concatenate([self._kept[max(0, stale) :], new])
        self.header = Header(rate_hz, 1, samples + len(new))
        return is_open

    def read(self, start: int, stop: int) -> Floats:
        first = self.header.samples - len(self._kept)
        return self._kept[start - first : stop - first, None] * np.float32(2**-15)

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._changed.notify_all()

    def _drain(self, pcm: BinaryIO) -> None:
        most = min(_MOST_BYTES, _BACKLOG_S * self.header.rate_hz * _SAMPLE.itemsize)
        read = getattr(pcm, "read1", pcm.read)  # whatever has arrived, without waiting for more
        try:
            while self._is_open and (piece := read(min(most, _READ_BYTES))):
                with self._changed:
                    self._arrived += piece
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: len(self._arrived) < most or not self._is_open)
        except Exception as error:
            self._error = str(error)
        finally:
            self.close()


def _header_bytes(start: bytes, rate_hz: int) -> int:
    """The length of the WAV header that arecord and sox write unless told not to."""
    if start.startswith(_CONTAINERS):
        raise UsageError(f"The input is an audio file. {_RAW}")
    if not start.startswith(b"RIFF"):
        return 0
    file = io.BytesIO(start)
    try:
        with wave.open(file) as header:
            channels, width, own_hz = header.getparams()[:3]
    except (wave.Error, EOFError) as error:
        raise UsageError(f"The input is a WAV file that cannot be streamed. {_RAW}") from error
    if (channels, width, own_hz) != (1, _SAMPLE.itemsize, rate_hz):
        raise UsageError(
            f"The input is a WAV file with {channels} channels of {8 * width} bits at {own_hz} Hz,"
            f" not one of 16 bits at {rate_hz} Hz. {_RAW}"
        )
    return file.tell()
