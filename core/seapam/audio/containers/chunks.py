"""How much audio a WAV, RF64, Wave64 or AIFF file holds, whatever its header says."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal

import soundfile

from seapam.audio.containers.metadata import MetadataChunk
from seapam.audio.decoder import CUT_SHORT, JOINED, UNFINISHED, ByteSource, ContainerLayout

_SAMPLE_BYTES = {
    **dict.fromkeys(("PCM_S8", "PCM_U8", "ULAW", "ALAW"), 1),
    **{"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8},
}
_WRAP = 2**32
_PLACEHOLDERS = (0, 2**31 - 1, _WRAP - 1, 2**63 - 25, 2**64 - 1)  # written until the size is known
_METADATA = (b"LIST", b"guan", b"bext", b"iXML", b"cue ", b"id3 ", b"ID3", b"TAG")
_MAX_PADDING_BYTES = 65_536  # recorders fill up the card's last cluster
_MAX_CHUNKS = 64  # kept from each side of the audio
_MAX_CHUNK_BYTES = 2**22  # a HARP's longest table of segments fits


@dataclass(frozen=True)
class _Dialect:
    """How one member of the RIFF family lays out the name and size of a chunk."""

    order: Literal["little", "big"]
    name_bytes: int = 4
    size_bytes: int = 4
    counted_bytes: int = 0  # how much of a chunk's own head its size includes
    alignment: int = 2

    @property
    def first_chunk(self) -> int:
        return 2 * self.name_bytes + self.size_bytes

    def chunks_from(self, file: BinaryIO, offset: int) -> Iterator[tuple[bytes, int, int]]:
        """As `chunk_at`, for each chunk in turn, with the file at the start of its content."""
        file_bytes = file.seek(0, os.SEEK_END)
        while offset < file_bytes:
            name, start, size = self.chunk_at(file, offset)
            if not _is_name(name):
                return
            yield name, start, size
            offset = start + size + -size % self.alignment

    def chunk_at(self, file: BinaryIO, offset: int) -> tuple[bytes, int, int]:
        """The chunk's name, and the offset and size of its content."""
        file.seek(offset)
        name = file.read(self.name_bytes)[:4]
        size = int.from_bytes(file.read(self.size_bytes), self.order) - self.counted_bytes
        return name, offset + self.name_bytes + self.size_bytes, max(0, size)


_DIALECTS = {
    b"RIFF": _Dialect("little"),
    b"RF64": _Dialect("little"),
    b"RIFX": _Dialect("big"),
    b"FORM": _Dialect("big"),
    b"riff": _Dialect("little", name_bytes=16, size_bytes=8, counted_bytes=24, alignment=8),
}


def survey_chunks(path: Path, file: BinaryIO, sound: soundfile.SoundFile) -> ContainerLayout:
    """Compare the size of the audio chunk with the bytes that are there."""
    file_bytes = os.fstat(file.fileno()).st_size
    dialect = _DIALECTS.get(file.read(4))
    found = dialect and _find_audio(file, dialect)
    if not dialect or not found:
        return ContainerLayout(ByteSource(path))
    start, declared = found
    present = file_bytes - start
    if sound.subtype not in _SAMPLE_BYTES:
        damage = CUT_SHORT if declared > present else ""
        chunks = _metadata(file, dialect, start + min(declared, present))
        return ContainerLayout(ByteSource(path), damage=damage, chunks=chunks)

    # A 32-bit size wraps round at 4 GiB.
    size = declared + max(0, present - declared) // _WRAP * _WRAP
    stride = _SAMPLE_BYTES[sound.subtype] * sound.channels
    promised, damage = None, ""
    if size > present:
        if declared in _PLACEHOLDERS:
            damage = UNFINISHED
        elif size // stride > present // stride:
            promised = size // stride
        size = present
    elif _starts_another_file(file, start + size):
        damage = JOINED
    elif not _audio_ends_at(file, dialect, start + size, file_bytes):
        size, damage = present, UNFINISHED

    source = ByteSource(path)
    if size // stride > sound.frames:
        endian = dialect.order if sound.endian == "FILE" else sound.endian
        raw = {"samplerate": sound.samplerate, "channels": sound.channels, "endian": endian}
        raw |= {"format": "RAW", "subtype": sound.subtype}
        source = ByteSource(path, range(start, start + size), raw=raw)
    chunks = _metadata(file, dialect, start + size)
    return ContainerLayout(source, size // stride, promised, damage, chunks=chunks)


def _find_audio(file: BinaryIO, dialect: _Dialect) -> tuple[int, int] | None:
    """The offset of the first sample, and the number of bytes that the header claims."""
    long_size = None
    for name, start, size in dialect.chunks_from(file, dialect.first_chunk):
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data":
            return start, size if long_size is None else long_size
        elif name == b"SSND":
            skip = 8 + int.from_bytes(file.read(4), "big")
            return start + skip, max(0, size - skip)
    return None


def _metadata(file: BinaryIO, dialect: _Dialect, audio_end: int) -> tuple[MetadataChunk, ...]:
    """The chunks before and after the audio."""
    file.seek(audio_end)
    after = audio_end + (-audio_end % dialect.alignment if file.read(1) == b"\0" else 0)
    chunks = []
    for offset in (dialect.first_chunk, after):
        for name, _, size in islice(dialect.chunks_from(file, offset), _MAX_CHUNKS):
            if name in (b"data", b"SSND") or name in _DIALECTS:
                break
            if size <= _MAX_CHUNK_BYTES:
                chunks.append(MetadataChunk(name, file.read(size)))
    return tuple(chunks)


def _audio_ends_at(file: BinaryIO, dialect: _Dialect, end: int, file_bytes: int) -> bool:
    """Whether what follows `end` is metadata or padding, and not more audio."""
    for offset in (end, end + -end % dialect.alignment):  # not every recorder pads its chunks
        name, start, size = dialect.chunk_at(file, offset)
        if name.startswith(_METADATA):
            return True
        # Loud audio can look like the head of one chunk, but hardly of two in a row.
        if _is_name(name) and start + size <= file_bytes:
            after = start + size + -size % dialect.alignment
            if _is_padding(file, after, file_bytes) or _is_name(dialect.chunk_at(file, after)[0]):
                return True
    return _is_padding(file, end, file_bytes)


def _is_padding(file: BinaryIO, offset: int, file_bytes: int) -> bool:
    """Whether the rest of the file is short, and all but empty."""
    file.seek(offset)
    return file_bytes - offset <= _MAX_PADDING_BYTES and len(file.read().strip(b"\0")) < 8


def _starts_another_file(file: BinaryIO, offset: int) -> bool:
    file.seek(offset)
    return file.read(5).removeprefix(b"\0")[:4] in _DIALECTS


def _is_name(name: bytes) -> bool:
    """Whether four bytes are printable, as a chunk's name is."""
    return len(name) == 4 and all(32 <= letter < 127 for letter in name)
