"""How much audio a FLAC file holds, from its last frame (RFC 9639).

Seeking cannot tell: near the end, libFLAC may fall back on decoding the file from its start.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from seapam.audio.containers.metadata import VORBIS_COMMENT, MetadataChunk, skip_tags
from seapam.audio.decoder import UNFINISHED, ByteSource, ContainerLayout, Decoder

_FRAME_SYNCS = (b"\xff\xf8", b"\xff\xf9")
_APPLICATION, _VORBIS_COMMENT = 2, 4  # types of metadata block
_LENGTH_MASK = 2**36 - 1
_SEARCH_BYTES = 65_536


def survey_flac(path: Path, file: BinaryIO, channels: int) -> ContainerLayout:
    """Find the last frame that decodes, and compare its position with the header's length."""
    file_bytes = path.stat().st_size
    file.seek(skip_tags(file, 0) + 8)
    info = file.read(34)
    frame_samples = max(16, int.from_bytes(info[2:4]))
    claimed = int.from_bytes(info[10:18]) & _LENGTH_MASK
    first, chunks = _read_blocks(file)

    samples, end = 0, file_bytes
    for offset in _possible_frames(file, first, file_bytes):
        # No frame is much larger than its samples, uncompressed.
        frame = range(offset, min(end, offset + 5 * channels * frame_samples + 64))
        if _decodes(ByteSource(path, frame, _header(info, 0)), channels):
            file.seek(offset)
            samples, end = _last_sample(file.read(16), frame_samples), frame.stop
            break

    last_seek = max(0, samples // frame_samples - 4) * frame_samples
    source = ByteSource(path, last_seek=last_seek)
    layout = ContainerLayout(source, samples, frame_samples=frame_samples, chunks=chunks)
    if samples == claimed:
        return layout
    # With a wrong length in the header, seeking is slow or fails.
    source = ByteSource(path, range(first, end), _header(info, samples), last_seek=last_seek)
    if samples < claimed:
        return replace(layout, source=source, promised=claimed)
    return replace(layout, source=source, damage=UNFINISHED)


def _read_blocks(file: BinaryIO) -> tuple[int, tuple[MetadataChunk, ...]]:
    """The first frame's offset, and the metadata before it: tags, and chunks kept from a WAV."""
    offset = skip_tags(file, 0) + 4
    chunks = []
    while True:
        file.seek(offset)
        head = file.read(4)
        kind, size = int.from_bytes(head[:1]) & 0x7F, int.from_bytes(head[1:])
        if kind == _VORBIS_COMMENT:
            chunks.append(MetadataChunk(VORBIS_COMMENT, file.read(size)))
        elif kind == _APPLICATION and (block := file.read(size)).startswith(b"riff"):
            chunks.append(MetadataChunk(block[4:8], block[12:]))  # flac --keep-foreign-metadata
        offset += 4 + size
        if len(head) < 4 or head[0] & 0x80:
            return offset, tuple(chunks)


def _possible_frames(file: BinaryIO, first: int, file_bytes: int) -> Iterator[int]:
    """Offsets that begin as the first frame does, from the end of the file backwards."""
    file.seek(first)
    format_bits = 0xFFFF_0F0F  # the sync code, the sample rate and the depth
    head = file.read(4)
    sync, expected = head[:2], int.from_bytes(head) & format_bits
    if sync not in _FRAME_SYNCS:
        return
    for stop in range(file_bytes, first, -_SEARCH_BYTES):
        start = max(first, stop - _SEARCH_BYTES)
        file.seek(start)
        data = file.read(stop - start + 3)
        at = stop - start
        while (at := data.rfind(sync, 0, at + 1)) >= 0:
            if int.from_bytes(data[at : at + 4]) & format_bits == expected:
                yield start + at


def _decodes(source: ByteSource, channels: int) -> bool:
    """Whether the first sample of a source can be decoded."""
    decoder = Decoder(source)
    count = decoder.decode(0, np.empty((1, channels), np.float32))
    decoder.close()
    return count == 1


def _header(info: bytes, samples: int) -> bytes:
    """A header with this stream information and length, and nothing else."""
    packed = int.from_bytes(info[10:18]) & ~_LENGTH_MASK | samples & _LENGTH_MASK
    return b"fLaC\x80\0\0\x22" + info[:10] + packed.to_bytes(8) + info[18:]


def _last_sample(frame: bytes, frame_samples: int) -> int:
    """The number of samples up to the end of this frame (sections 9.1.1 and 9.1.5)."""
    ones = 8 - (frame[4] ^ 0xFF).bit_length()
    number, after = frame[4] & 0x7F >> ones, 4 + max(1, ones)
    for byte in frame[5:after]:
        number = number << 6 | byte & 0x3F
    code = frame[2] >> 4
    if code in (6, 7):
        length = int.from_bytes(frame[after : after + code - 5]) + 1
    else:
        length = 192 if code == 1 else (144 if code < 6 else 1) << code
    counts_samples = frame[1] & 1
    return number * (1 if counts_samples else frame_samples) + length
