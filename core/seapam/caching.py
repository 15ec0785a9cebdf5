"""Cached values, stored with a checksum, so that a damaged one is worked out again and not used."""

import json
import zlib
from pathlib import Path
from typing import Any

from seapam.storage import write_bytes

_CHECKSUM_BYTES = 8


def with_checksum(name: str, content: bytes) -> bytes:
    """The content, after a checksum of it and of the name that it is stored under."""
    checksum = zlib.crc32(content, zlib.crc32(name.encode()))
    return f"{checksum:08x}".encode() + content


def verified(name: str, stored: bytes) -> bytes | None:
    """The content that `with_checksum` was given, or None if it is damaged."""
    content = stored[_CHECKSUM_BYTES:]
    return content if with_checksum(name, content) == stored else None


def save_bytes(path: Path, content: bytes) -> None:
    write_bytes(path, with_checksum(path.name, content))


def load_bytes(path: Path) -> bytes | None:
    """What `save_bytes` wrote, or None if it is missing or damaged."""
    try:
        return verified(path.name, path.read_bytes())
    except OSError:
        return None


def save(path: Path, value: Any) -> None:
    """Cache anything that JSON can hold."""
    save_bytes(path, json.dumps(value).encode())


def load(path: Path) -> Any:
    """What `save` wrote, or None if it is missing or damaged."""
    content = load_bytes(path)
    return None if content is None else json.loads(content)
