"""How much audio an MP3 file holds.

libsndfile believes the Xing header, and without one guesses from the first frame's bit rate. It
never reads past that length, so a low guess would lose audio.
"""

import os
import re
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from seapam.audio.containers.metadata import skip_tags
from seapam.audio.decoder import CUT_SHORT, ByteSource, ContainerLayout
from seapam.base.errors import UnreadableAudio

_RATES_HZ = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_FRAME_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
_SEARCH_BYTES = 65_536
_HAS_FRAMES, _HAS_BYTES = 1, 2  # flags in a Xing header


@dataclass(frozen=True)
class _Frame:
    """What the header of one MP3 frame says."""

    size: int
    samples: int
    format: tuple[int, bool]  # the rate, and whether it is mono
    xing_offset: int


_NO_FRAME = _Frame(0, 0, (0, False), 0)


def survey_mp3(path: Path, file: BinaryIO, claimed: int) -> ContainerLayout:
    """Find the file's true length by counting frames. `claimed` is libsndfile's count of samples.

    If a Xing header accounts for every byte, the count is put off until the first read.
    """
    status = path.stat()
    found = find_frame(file, skip_tags(file, 0))
    if found is None:
        raise UnreadableAudio("the file holds no MP3 audio with a standard bit rate")
    start, frame = found
    file.seek(start)
    first = file.read(frame.size)
    at = frame.xing_offset
    has_xing = first[at : at + 4] in (b"Xing", b"Info")
    flags, xing_frames, xing_bytes = (int.from_bytes(first[at + i :][:4]) for i in (4, 8, 12))
    audio_start = start + frame.size if has_xing else start
    count = partial(_count_frames, path, status.st_mtime_ns, status.st_size, audio_start, frame)

    if not (has_xing and flags & _HAS_FRAMES and xing_frames):
        frames, end, damage = count()
        samples = frames * frame.samples
        if samples <= claimed and not has_xing:
            return ContainerLayout(ByteSource(path), samples, damage=damage)
        # After a silent frame at the lowest bit rate, the guess can only be too high.
        head = bytes([0xFF, first[1] | 1, first[2] & 0x0C | 0x10, first[3]])
        silence = head.ljust(_parse(head).size, b"\0")
        source = ByteSource(path, range(audio_start, end), silence, lead_in=frame.samples)
        return ContainerLayout(source, samples, damage=damage)

    def samples_in(frames: int) -> int:
        return claimed + (frames - xing_frames) * frame.samples

    if flags & _HAS_BYTES and skip_tags(file, start + xing_bytes) == status.st_size:
        # Frames are not numbered, so after a break the decoder would return audio too early.
        return ContainerLayout(
            ByteSource(path), count_intact=lambda: min(claimed, samples_in(count()[0]))
        )
    frames, end, damage = count()
    if frames <= xing_frames:
        promised = claimed if frames < xing_frames else None
        return ContainerLayout(ByteSource(path), samples_in(frames), promised, damage)
    # Recordings were joined, and the header counts only the first.
    counts = frames.to_bytes(4)
    if flags & _HAS_BYTES:
        counts += ((end - start) % 2**32).to_bytes(4)
    corrected = first[: at + 8] + counts + first[at + 8 + len(counts) :]
    source = ByteSource(path, range(audio_start, end), corrected)
    return ContainerLayout(source, samples_in(frames), damage=damage)


@lru_cache(maxsize=64)  # each thread opens a long recording anew
def _count_frames(
    path: Path, modified_ns: int, file_bytes: int, offset: int, first: _Frame
) -> tuple[int, int, str]:
    """The number of frames in an unbroken run from `offset`, its end, and what broke it."""
    count = 0
    with path.open("rb") as file:
        while True:
            frame = _frame_at(file, offset)
            if frame.format == first.format:
                if offset + frame.size > file_bytes:
                    return count, offset, CUT_SHORT
                count, offset = count + 1, offset + frame.size
            elif _frame_at(file, after_tags := skip_tags(file, offset)).format == first.format:
                offset = after_tags
            elif find_frame(file, after_tags):
                return count, offset, "what follows a break or a change of format was not read"
            else:
                return count, offset, ""


def find_frame(file: BinaryIO, offset: int) -> tuple[int, _Frame] | None:
    """The offset and header of the next frame that is followed by two more of its format."""
    file_bytes = file.seek(0, os.SEEK_END)
    for start in range(offset, file_bytes, _SEARCH_BYTES):
        file.seek(start)
        for match in _FRAME_SYNC.finditer(file.read(_SEARCH_BYTES + 1)):
            at = start + match.start()
            frame = _frame_at(file, at)
            second = _frame_at(file, at + frame.size)
            third = _frame_at(file, at + frame.size + second.size)
            if frame.size and frame.format == second.format == third.format:
                return at, frame
    return None


def _frame_at(file: BinaryIO, offset: int) -> _Frame:
    file.seek(offset)
    head = file.read(4)
    return _parse(head) if len(head) == 4 and _FRAME_SYNC.match(head) else _NO_FRAME


@lru_cache(maxsize=1024)
def _parse(head: bytes) -> _Frame:
    """Read the four bytes of a frame's header. `_NO_FRAME` if they are not valid."""
    version, rate_index, is_mono = head[1] >> 3 & 3, head[2] >> 2 & 3, head[3] >> 6 == 3
    is_mpeg1 = version == 3
    kbps = (_MPEG1_KBPS if is_mpeg1 else _MPEG2_KBPS)[head[2] >> 4]
    if rate_index == 3 or not kbps:
        return _NO_FRAME
    rate_hz, samples = _RATES_HZ[version][rate_index], 1152 if is_mpeg1 else 576
    size = samples * kbps * 125 // rate_hz + (head[2] >> 1 & 1)
    mono_side_bytes, stereo_side_bytes = (17, 32) if is_mpeg1 else (9, 17)
    side_bytes = mono_side_bytes if is_mono else stereo_side_bytes
    return _Frame(size, samples, (rate_hz, is_mono), 4 + side_bytes)
