from contextlib import closing

import pytest

import seapam
from seapam.tools.recordings import open_recording


@pytest.fixture(scope="session")
def readers():
    return seapam.load_plugins().readers


@pytest.fixture(scope="session")
def header_of(readers):
    def read(path):
        with closing(open_recording(path, readers)) as audio:
            return audio.header

    return read


@pytest.fixture(scope="session")
def wav(tmp_path_factory, header_of):
    """Writes a 16-bit WAV with these tags and chunks, by name, and returns its header."""
    folder = tmp_path_factory.mktemp("wav")

    def packed(chunks):
        return b"".join(
            name.ljust(4).encode() + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)
            for name, body in chunks.items()
        )

    def write(name="a.wav", *, seconds=1, channels=1, info=None, after=None, **chunks):
        fields = [
            (1, 2),
            (channels, 2),
            (1000, 4),
            (2000 * channels, 4),
            (2 * channels, 2),
            (16, 2),
        ]
        fmt = b"".join(value.to_bytes(size, "little") for value, size in fields)
        if info:
            chunks["LIST"] = b"INFO" + packed({k: v.encode() + b"\0" for k, v in info.items()})
        audio = b"\1\2" * (1000 * seconds * channels)
        body = b"WAVE" + packed({"fmt": fmt, **chunks, "data": audio, **(after or {})})
        (folder / name).write_bytes(packed({"RIFF": body}))
        return header_of(folder / name)

    return write
