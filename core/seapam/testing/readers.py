"""The contract of a reader."""

import shutil
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.errors import UnreadableAudio
from seapam.base.storage import Location, as_paths, file_hash
from seapam.plugins.validation import reader_faults
from seapam.spec.reader import MAX_RATE_HZ, AudioFile, Header, Metadata, Reader
from seapam.testing.assertions import Part

_MOST_SAMPLES = 2_000_000
_LOUDEST = 8  # floating-point formats may go a little over full scale; integers go far over
_ROUNDING = 1e-6


def check_reader(reader: Reader, recordings: Location | Iterable[Location] = ()) -> None:
    """Check a reader's headers, its samples in pieces of any size, and its handling of damage.

    A reader that opens files needs one or more small, whole `recordings`. Only copies are opened.
    """
    part = Part(f"The reader {reader.name!r}")
    for fault in reader_faults(reader):
        part.require(False, "is wrongly declared", fault[0].upper() + fault[1:])
    readable = [path for path in as_paths(recordings) if path.suffix.lower() in reader.suffixes]
    part.require(
        readable or not reader.open,
        "cannot be checked without a file of its format",
        f"Give a small one, ending in {' or '.join(reader.suffixes)}, as `recordings`",
    )
    with TemporaryDirectory() as scratch:
        for number, path in enumerate(readable):
            (folder := Path(scratch, str(number))).mkdir()
            for sibling in path.parent.iterdir():  # a recording's header may be a file beside it
                if sibling.is_file() and sibling.name.startswith(f"{path.stem}."):
                    shutil.copyfile(sibling, folder / sibling.name)
            _check_file(part, reader, folder / path.name)
        (foreign := Path(scratch, "unknown.wav")).touch()
        with part.must_not_raise("to describe another recorder's file", "Return None for those"):
            description = reader.describe and reader.describe(
                Metadata(foreign, Header(8000, 1, 8), {}, {})
            )
    part.require(description is None, "describes another recorder's file", "Return None for those")


def _check_file(part: Part, reader: Reader, path: Path) -> None:
    """Check the reader on a whole file, and then on damaged versions, which overwrite it."""
    assert reader.open
    before = file_hash(path)
    with part.must_not_raise(f"on {path.name}"), closing(reader.open(path)) as audio:
        header = audio.header
        part.require(
            0 < header.rate_hz <= MAX_RATE_HZ and header.channels > 0 and header.samples > 1,
            f"gives {path.name} the header {header}",
            "It needs a sample rate, channels and samples",
        )
        count = min(header.samples, _MOST_SAMPLES)
        whole = _read(part, audio, 0, count, path.name).copy()
        part.require(
            not header.damage and 0 < np.abs(whole).max() <= _LOUDEST,
            f"finds {path.name} damaged, silent or far beyond full scale",
            "Scale the samples so that full scale is 1, and check with a whole file that has sound",
        )
        edges = sorted({0, 1, count // 7, count // 2 + 1, count - 1, count})
        for start, stop in reversed(list(pairwise(edges))):
            piece = _read(part, audio, start, stop, path.name)
            part.require(
                np.allclose(piece, whole[start:stop], rtol=0, atol=_ROUNDING),
                f"gives other values for samples {start} to {stop} of {path.name} when they are"
                " read alone",
                "Blocks are read in any size and order, so seek to `start` each time",
            )
    part.require(file_hash(path) == before, f"changes {path.name}", "Open it only for reading")

    content = path.read_bytes()
    damaged = {
        "a file that is cut short": content[: len(content) * 2 // 3 | 1],
        "a file of a few bytes": content[:5],
        "an empty file": b"",
        "a file of random bytes": np.random.default_rng(0).bytes(1001),
    }
    remedy = "Raise seapam.UnreadableAudio, or give what is there and say so in the header's damage"
    for trial, remains in damaged.items():
        path.write_bytes(remains)
        with (
            part.must_not_raise(f"on {trial}", remedy),
            suppress(UnreadableAudio),
            closing(reader.open(path)) as audio,
        ):
            if samples := audio.header.samples:
                _read(part, audio, max(0, samples - _MOST_SAMPLES), samples, trial)


def _read(part: Part, audio: AudioFile, start: int, stop: int, source: str) -> Floats:
    """The samples from `start` to `stop`, checked for their shape and type."""
    samples, shape = audio.read(start, stop), (stop - start, audio.header.channels)
    part.require(
        samples.shape == shape and samples.dtype == np.float32,
        f"gives {samples.dtype} {samples.shape} for samples {start} to {stop} of {source}",
        f"Give float32 {shape}. The header must count the samples that are really there",
    )
    return samples
