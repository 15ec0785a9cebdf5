import struct
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import seapam

RATE_HZ = 16_000


def _chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


@pytest.fixture
def record(pam):
    """Writes a 16-bit WAV into `drive`, with a recorder's metadata. By default it holds noise."""
    rng = np.random.default_rng(0)

    def write(name, samples=None, *, seconds=1, moth="", guano="", harp=b"", log="", gain=""):
        """`moth`, `guano` and `log` are the start, as each kind of metadata words it."""
        if samples is None:
            samples = rng.normal(0, 0.01, round(seconds * RATE_HZ))
        chunks = _chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16))
        if moth:
            comment = f"Recorded at {moth} by AudioMoth 24F3190361DA539A at {gain or 'low'} gain."
            chunks += _chunk(b"LIST", b"INFO" + _chunk(b"ICMT", comment.encode() + b"\0"))
        if guano:
            text = f"GUANO|Version: 1.0\nModel: SM4\nSerial: S4A0912\nTimestamp: {guano}\n"
            chunks += _chunk(b"guan", text.encode())
        if harp:
            chunks += _chunk(b"harp", harp)
        chunks += _chunk(b"data", np.round(samples * 32768).astype("<i2").tobytes())
        path = Path("drive", f"{name}.wav")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_chunk(b"RIFF", b"WAVE" + chunks))
        if log:
            setting = f'<EVENT><AUDIO Gain="{gain}"/></EVENT>' if gain else ""
            path.with_suffix(".log.xml").write_text(
                f'<ST>{setting}<CFG ID="4" FTYPE="wav"><FS>{RATE_HZ}</FS><SUFFIX>wav</SUFFIX></CFG>'
                f'<PROC_EVENT ID="4"><WavFileHandler SamplingStartTimeUTC="{log}"/></PROC_EVENT>'
                "</ST>"
            )

    return write


@pytest.fixture
def sheet(pam):
    """Writes a table from its lines."""

    def write(*lines):
        Path("sheet.csv").write_text("\n".join(lines))
        return "sheet.csv"

    return write


@pytest.fixture
def survey(pam):
    """Inspects `drive`. The answer has each file's site, start and message as lists of text."""

    def inspect(**options):
        found = seapam.inspect("drive", **options)
        table = found.recordings()
        times = (time.isoformat().replace("+00:00", "Z") for time in table.start_time)
        return SimpleNamespace(
            sites=table.site.tolist(),
            starts=list(times),
            messages=table.message.tolist(),
            notes=" ".join(found.notes),
            doubts=found.doubts(),
        )

    return inspect
