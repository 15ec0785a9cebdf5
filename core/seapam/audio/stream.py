"""Raw audio from a pipe, read as if it were an audio file that grows."""

import io
import re
import struct
import threading
from collections.abc import Callable, Iterator
from math import inf
from typing import BinaryIO

import numpy as np

from seapam.audio.containers.mp3 import find_frame
from seapam.base.arrays import Floats
from seapam.base.errors import PamError, UsageError
from seapam.spec.reader import MAX_RATE_HZ, Header

RAW_ADVICE = "Give raw 16-bit mono PCM, as from: ffmpeg -i INPUT -f s16le -ac 1 -"

_OTHER_FORMATS = re.compile(
    rb"fLaC|OggS|FORM|RIFX|riff|caff|wvpk|\.snd|ID3[\x02-\x04]|\x1a\x45\xdf\xa3|....ftyp", re.DOTALL
)
_WAV_STARTS = (b"RIFF", b"RF64", b"BW64")
_MP3_PROOF_BYTES = 4400  # three of the largest frames, and the start of a fourth
_CHUNK_HEADER = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}...\0", re.DOTALL)  # of under 16 MB
_PCM, _EXTENSIBLE = 1, 0xFFFE
_SUBFORMAT_AT = 24  # in an extensible format chunk

_SAMPLE = np.dtype("<i2")
_BACKLOG_S, _MOST_BYTES = 120, 16_000_000  # unread audio; with more, the writer has to wait
_READ_BYTES = 1 << 20


class _Pipe:
    """Bytes that can be looked at before they are taken."""

    def __init__(self, read: Callable[[], bytes]) -> None:
        self._read, self._waiting = read, b""

    def peek(self, count: int) -> bytes:
        """The next bytes. There are fewer only at the end of the input."""
        while len(self._waiting) < count and (piece := self._read()):
            self._waiting += piece
        return self._waiting[:count]

    def pieces(self, count: float = inf) -> Iterator[bytes]:
        """Take so many bytes, as they arrive."""
        while count and self.peek(1):
            size = int(min(count, len(self._waiting)))
            piece, self._waiting = self._waiting[:size], self._waiting[size:]
            count -= size
            yield piece

    def skip(self, count: int) -> None:
        for _ in self.pieces(count):
            pass


def sample_bytes(read: Callable[[], bytes], rate_hz: int) -> Iterator[bytes]:
    """The samples' bytes as they arrive, without the headers and tags of any WAV files."""
    pipe = _Pipe(read)
    if _OTHER_FORMATS.match(pipe.peek(8)):
        raise UsageError(f"The input is an audio file, but not WAV. {RAW_ADVICE}")
    if pipe.peek(4) not in _WAV_STARTS and _is_mp3(pipe.peek(_MP3_PROOF_BYTES)):
        raise UsageError(f"The input is MP3. {RAW_ADVICE}")
    while pipe.peek(4) in _WAV_STARTS:
        yield from pipe.pieces(_take_wav_header(pipe, rate_hz))
        while pipe.peek(4) not in _WAV_STARTS and _CHUNK_HEADER.match(pipe.peek(8)):
            _skip_chunk(pipe)
    # Also where a header, written before the recording began, understates its length.
    yield from pipe.pieces()


def _is_mp3(start: bytes) -> bool:
    """Whether three MP3 frames follow each other. A stream may begin in the middle of one."""
    if not (found := find_frame(io.BytesIO(start), 0)):
        return False
    at, frame = found
    # A test tone that happens to hold a frame's first bytes repeats them, and all else too.
    return start[at : -frame.size] != start[at + frame.size :]


def _take_wav_header(pipe: _Pipe, rate_hz: int) -> int:
    """Check all that precedes a WAV file's samples. Returns their length in bytes, as stated."""
    pipe.skip(12)
    has_format = False
    while not pipe.peek(8).startswith(b"data") and _CHUNK_HEADER.match(pipe.peek(8)):
        if pipe.peek(4) == b"fmt ":
            _check_format(pipe.peek(8 + min(_chunk_bytes(pipe), 40))[8:], rate_hz)
            has_format = True
        _skip_chunk(pipe)
    if not has_format or pipe.peek(4) != b"data":
        raise UsageError(f"The input is a WAV file with a damaged header. {RAW_ADVICE}")
    length = _chunk_bytes(pipe)
    pipe.skip(8)
    return length


def _check_format(chunk: bytes, rate_hz: int) -> None:
    """Refuse a WAV format chunk that is not 16-bit mono PCM at this rate."""
    chunk = chunk.ljust(_SUBFORMAT_AT + 2, b"\0")
    encoding, channels, stated_hz, _, _, bits = struct.unpack_from("<HHIIHH", chunk)
    if encoding == _EXTENSIBLE:
        [encoding] = struct.unpack_from("<H", chunk, _SUBFORMAT_AT)
    if encoding != _PCM:
        raise UsageError(f"The input is a WAV file whose samples are not integers. {RAW_ADVICE}")
    if (channels, bits, stated_hz) != (1, 16, rate_hz):
        raise UsageError(
            f"The input is a WAV file with {channels} channels of {bits} bits at {stated_hz} Hz,"
            f" not one of 16 bits at {rate_hz} Hz. {RAW_ADVICE}"
        )


def _chunk_bytes(pipe: _Pipe) -> int:
    """The size that the next WAV chunk states for its content."""
    return int.from_bytes(pipe.peek(8)[4:], "little")


def _skip_chunk(pipe: _Pipe) -> None:
    size = _chunk_bytes(pipe)
    pipe.skip(8 + size)
    if size % 2 and pipe.peek(1) == b"\0":  # not every writer pads an odd size
        pipe.skip(1)


class Stream:
    """An `AudioFile` that holds the newest audio from a pipe.

    A thread drains the pipe, so that a fast writer's audio is taken in large pieces.
    """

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
        """Samples, counted from the start of the stream. They must be among those still kept."""
        first = self.header.samples - len(self._kept)
        return self._kept[start - first : stop - first, None] * np.float32(2**-15)

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._changed.notify_all()

    def _drain(self, pcm: BinaryIO) -> None:
        """Move bytes from the pipe to the backlog, pausing while that is full. Runs in a thread."""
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
