"""The quiet stretches that a triggered AudioMoth recording leaves out.

The firmware writes one marker block in place of each. The block's first 32 samples are the bits of
the stretch's length in blocks, lowest first, as 1 for one and -1 for zero. The rest are 0.
"""

from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seapam.audio.reader import playable
from seapam.audio.sndfile import open_sound_file

BLOCK_SAMPLES = 256

_BITS = 32
_FULL_SCALE = 32768
_SAMPLES_PER_READ = 2**19
# No stretch is long enough to set the highest bit.
_MARKER_END = np.array([-1] + [0] * (BLOCK_SAMPLES - _BITS), np.int16).tobytes()


class Skip(NamedTuple):
    sample: int  # where its marker starts in the file
    blocks: int  # how long the stretch was, with the marker's own block


def find_skips(path: Path) -> tuple[Skip, ...]:
    """In order. It reads the whole file, once however often the file is opened."""
    facts = path.stat()
    return _skips(path, facts.st_size, facts.st_mtime_ns)


@lru_cache(maxsize=64)
def _skips(path: Path, size: int, modified_ns: int) -> tuple[Skip, ...]:
    """The size and the date only tell the cache that the file has changed."""
    skips: list[Skip] = []
    with closing(open_sound_file(path)) as audio:
        for start in range(0, audio.header.samples, _SAMPLES_PER_READ):
            stop = min(start + _SAMPLES_PER_READ + BLOCK_SAMPLES - 1, audio.header.samples)
            samples = playable(audio.read(start, stop)[:, 0]).clip(-1, 1 - 1 / _FULL_SCALE)
            counts = (samples * _FULL_SCALE).astype(np.int16)
            skips += (Skip(start + at, blocks) for at, blocks in _markers(counts.tobytes()))
    return tuple(skips)


def _markers(data: bytes) -> Iterator[Skip]:
    """Those that lie wholly within these 16-bit samples, at any alignment."""
    offset = data.find(_MARKER_END)
    while offset >= 0:
        first = offset // 2 - (_BITS - 1)
        if offset % 2 == 0 and first >= 0:
            bits = np.frombuffer(data, np.int16, _BITS, 2 * first).tolist()
            blocks = sum(1 << place for place, bit in enumerate(bits) if bit == 1)
            if blocks and set(bits) <= {1, -1}:
                yield Skip(first, blocks)
        offset = data.find(_MARKER_END, offset + 1)
