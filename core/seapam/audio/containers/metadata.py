"""The text tags and other metadata that a file carries beside its audio."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

_INFO_TAGS = {b"ICMT": "comment", b"IART": "artist", b"ICRD": "date", b"INAM": "title"}
_VORBIS_TAGS = {"description": "comment"}  # where FFmpeg puts a WAV's comment

VORBIS_COMMENT = b"vorbis comment"


class MetadataChunk(NamedTuple):
    """A named part of a container other than its audio, such as a WAV's `bext` chunk."""

    name: bytes
    content: bytes


def text_of(field: bytes) -> str:
    """The text of a binary field, up to its first zero byte."""
    return field.partition(b"\0")[0].decode(errors="replace").strip()


def read_tags(chunks: Iterable[MetadataChunk]) -> dict[str, str]:
    """The LIST/INFO and Vorbis tags, under Vorbis's names in lower case."""
    tags: dict[str, str] = {}
    for name, content in chunks:
        if name == b"LIST" and content.startswith(b"INFO"):
            tags.update(_info_tags(content))
        elif name == VORBIS_COMMENT:
            tags.update(_vorbis_tags(content))
    return tags


def _info_tags(content: bytes) -> Iterator[tuple[str, str]]:
    at = 4
    while content[at : at + 4].isalnum():
        name, size = content[at : at + 4], int.from_bytes(content[at + 4 : at + 8], "little")
        if name in _INFO_TAGS:
            yield _INFO_TAGS[name], text_of(content[at + 8 : at + 8 + size])
        at += 8 + size
        if content[at : at + 1] == b"\0":  # not every writer pads an odd size
            at += 1


def _vorbis_tags(content: bytes) -> Iterator[tuple[str, str]]:
    at = 8 + int.from_bytes(content[:4], "little")  # past the encoder's name and the count
    while size := int.from_bytes(content[at : at + 4], "little"):
        key, _, value = text_of(content[at + 4 : at + 4 + size]).partition("=")
        yield _VORBIS_TAGS.get(key.lower(), key.lower()), value
        at += 4 + size


def skip_tags(file: BinaryIO, offset: int) -> int:
    """The first offset, from this one on, where no ID3 tag starts."""
    while True:
        file.seek(offset)
        head = file.read(10)
        if head.startswith(b"TAG"):
            offset += 128
        elif head.startswith(b"ID3") and len(head) == 10:
            size = head[6] << 21 | head[7] << 14 | head[8] << 7 | head[9]
            offset += 10 + size + (10 if head[5] & 0x10 else 0)
        else:
            return offset
