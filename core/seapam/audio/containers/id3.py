"""The tags that may come before MP3 or FLAC audio."""

from typing import BinaryIO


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
