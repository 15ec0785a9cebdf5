"""How much of an Ogg file is one unbroken stream (RFC 3533).

libsndfile ignores chained streams, and passes over a damaged page in silence, which would move
all later audio earlier. Only checking every page reveals either.
"""

import struct
import zlib
from functools import lru_cache
from pathlib import Path

from seapam.audio.decoder import CUT_SHORT, JOINED, ByteSource, ContainerLayout

_PAGE_HEAD = struct.Struct("<4sxBqIIIB")
_END_OF_STREAM = 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def survey_ogg(path: Path, granules_per_sample: int) -> ContainerLayout:
    """Show libsndfile only the pages before the first fault."""
    status = path.stat()
    end, last_page_granule, damage = _check_pages(path, status.st_mtime_ns, status.st_size)
    last_seek = last_page_granule // granules_per_sample  # a seek into the last page can miss
    return ContainerLayout(
        ByteSource(path, range(end) if damage else None, last_seek=last_seek), damage=damage
    )


@lru_cache(maxsize=64)  # each thread opens a long recording anew
def _check_pages(path: Path, modified_ns: int, file_bytes: int) -> tuple[int, int, str]:
    """The end of the good pages, the position at which the last one starts, and the fault."""
    end, previous, latest = 0, 0, 0
    expected = None
    with path.open("rb") as file:
        while len(head := file.read(_PAGE_HEAD.size)) == _PAGE_HEAD.size:
            magic, flags, granule, serial, number, checksum, segments = _PAGE_HEAD.unpack(head)
            sizes = file.read(segments)
            body = file.read(sum(sizes))
            if magic == b"OggS" and len(sizes) + len(body) < segments + sum(sizes):
                break
            is_intact = _checksum(head[:22] + bytes(4) + head[26:] + sizes + body) == checksum
            if magic != b"OggS" or not is_intact or expected not in (None, (serial, number)):
                return end, previous, "what follows a break in the stream was not read"
            end, expected = file.tell(), (serial, number + 1)
            if granule > latest:
                previous, latest = latest, granule
            if flags & _END_OF_STREAM:
                is_chained = b"OggS" in file.read(65_536)
                return end, previous, JOINED if is_chained else ""
    return end, previous, CUT_SHORT


def _checksum(page: bytes) -> int:
    """Ogg's CRC is zlib's with the bits in the opposite order, and without its inversions."""
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED))
