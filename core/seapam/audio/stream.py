"""Raw audio from a pipe, posing as a recording that grows."""

import threading
from typing import BinaryIO

import numpy as np

from seapam.arrays import Floats
from seapam.audio.pcm import sample_bytes
from seapam.audio.reader import MAX_RATE_HZ, Header
from seapam.errors import PamError, UsageError

_SAMPLE = np.dtype("<i2")
_BACKLOG_S, _MOST_BYTES = 120, 16_000_000  # unread audio; with more, the writer has to wait
_READ_BYTES = 1 << 20


class Stream:
    """A thread drains the pipe, so that a fast writer's audio is taken in large pieces."""

    def __init__(self, pcm: BinaryIO, rate_hz: int) -> None:
        if rate_hz > MAX_RATE_HZ:
            raise UsageError(f"The sample rate can be at most {MAX_RATE_HZ} Hz, not {rate_hz} Hz.")
        self.header = Header(rate_hz, 1, 0)
        self._kept = np.zeros(0, _SAMPLE)  # the newest samples
        self._arrived = bytearray()
        self._is_open = True
        self._error: Exception | None = None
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
            if isinstance(self._error, PamError):
                raise self._error
            if self._error:
                raise PamError(f"The input cannot be read: {self._error}") from self._error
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
            for piece in sample_bytes(lambda: read(min(most, _READ_BYTES)), self.header.rate_hz):
                with self._changed:
                    self._arrived += piece
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: len(self._arrived) < most or not self._is_open)
                if not self._is_open:
                    break
        except Exception as error:
            self._error = error
        finally:
            self.close()
