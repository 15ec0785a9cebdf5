"""Taking 16-bit mono PCM from a pipe, raw or as WAV, and refusing other formats."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from math import inf

from seapam.audio.containers.mp3 import find_frame
from seapam.errors import UsageError

RAW_ADVICE = "Give raw 16-bit mono PCM, as from: ffmpeg -i INPUT -f s16le -ac 1 -"

_OTHER_FORMATS = re.compile(
    rb"fLaC|OggS|FORM|RIFX|riff|caff|wvpk|\.snd|ID3[\x02-\x04]|\x1a\x45\xdf\xa3|....ftyp", re.DOTALL
)
_WAV_STARTS = (b"RIFF", b"RF64", b"BW64")
_MP3_PROOF_BYTES = 4400  # three of the largest frames, and the start of a fourth
_CHUNK_HEADER = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}...\0", re.DOTALL)  # of under 16 MB
_PCM, _EXTENSIBLE = 1, 0xFFFE
_SUBFORMAT_AT = 24  # in an extensible format chunk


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
    chunk = chunk.ljust(_SUBFORMAT_AT + 2, b"\0")
    encoding, channels, own_hz, _, _, bits = struct.unpack_from("<HHIIHH", chunk)
    if encoding == _EXTENSIBLE:
        [encoding] = struct.unpack_from("<H", chunk, _SUBFORMAT_AT)
    if encoding != _PCM:
        raise UsageError(f"The input is a WAV file whose samples are not integers. {RAW_ADVICE}")
    if (channels, bits, own_hz) != (1, 16, rate_hz):
        raise UsageError(
            f"The input is a WAV file with {channels} channels of {bits} bits at {own_hz} Hz,"
            f" not one of 16 bits at {rate_hz} Hz. {RAW_ADVICE}"
        )


def _chunk_bytes(pipe: _Pipe) -> int:
    return int.from_bytes(pipe.peek(8)[4:], "little")


def _skip_chunk(pipe: _Pipe) -> None:
    size = _chunk_bytes(pipe)
    pipe.skip(8 + size)
    if size % 2 and pipe.peek(1) == b"\0":  # not every writer pads an odd size
        pipe.skip(1)
