from dataclasses import replace
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pytest
import soundfile

from seapam import LabelOptions, UsageError, load_plugins, read_labels

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


@pytest.fixture(scope="session")
def study():
    """Manatee calls last at most 2 s. A slow rate keeps the recordings small."""
    return replace(load_plugins().study("manatee"), min_rate_hz=100)


@pytest.fixture
def data(tmp_path, study):
    """A folder to put recordings and tables in, and ways to read it."""

    def audio(*names, duration_s=10, channels=1, rate_hz=100):
        for name in names:
            samples = np.random.default_rng(crc32(name.encode())).uniform(
                -0.5, 0.5, (round(duration_s * rate_hz), channels)
            )
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(tmp_path / name, samples, rate_hz)

    def text(name, content, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode(encoding))

    def table(*rows, name="labels.csv", more=""):
        text(name, "\n".join([f"file,start_s,end_s,label{more}", *rows]))

    def raven(name, columns, *rows):
        """Each row is a start, an end, and its cells under `columns`."""
        lines = ["\t".join([RAVEN, *columns])] + [
            "\t".join(map(str, [number, view, 1, start, end, 2000, 8000, *rest]))
            for number, (start, end, *rest) in enumerate(rows, 1)
            for view in ("Waveform 1", "Spectrogram 1")
        ]
        text(name, "\n".join(lines) + "\n")

    def read(inputs=("",), labels=(), study=study, **options):
        inputs, labels = ([tmp_path / name for name in names] for names in (inputs, labels))
        return read_labels(study, inputs, labels, LabelOptions(**options))

    def marks(*arguments, **options):
        return {
            each.recording.name: [
                (round(mark.start_s, 6), round(mark.end_s, 6), mark.label + "~" * mark.loose)
                for mark in each.marks
            ]
            for each in read(*arguments, **options).recordings
        }

    def notes(*arguments, **options):
        return "\n".join(read(*arguments, **options).notes)

    def refusal(*arguments, **options):
        with pytest.raises(UsageError) as caught:
            read(*arguments, **options)
        return str(caught.value)

    tools = (audio, text, table, raven, read, marks, notes, refusal)
    return SimpleNamespace(path=tmp_path, **{tool.__name__: tool for tool in tools})
