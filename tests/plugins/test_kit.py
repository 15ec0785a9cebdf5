"""Every check of the test kit passes a sound part, and fails one that is broken on purpose."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import seapam
from seapam import testing
from seapam.testing.plugins import check_simulator
from seapam.tools.networks import WindowClassifier

MANATEE = seapam.load_plugins().study("manatee")


def fails(words):
    return pytest.raises(testing.BrokenContract, match=words)


@dataclass(frozen=True)
class Peaks:
    """The peaks in four parts of each quarter second, relative to the highest."""

    name: ClassVar[str] = "peaks"
    fault: object = None
    frame_s: float = 0.25
    rate_hz: ClassVar[int] = 800
    frame_shape: ClassVar[tuple] = (4,)
    reach_s: ClassVar[tuple] = (0.25, 0.25)

    def __call__(self, block):
        samples = block.samples
        if self.fault == "in place":
            samples *= 2
        tail = np.pad(samples, (0, -len(samples) % 200))
        kept = samples[: len(samples) // 200 * 200] if self.fault == "tail" else tail
        peaks = np.abs(kept).reshape(-1, 4, 50).max(axis=2)
        scale = peaks.max(axis=1, keepdims=True)
        scale = {
            "whole block": lambda: scale.mean(),
            "half a second": lambda: np.roll(scale, -2),
            "floor": lambda: scale + np.float32(1e-4),
            "random": lambda: scale * np.random.default_rng().random(1, "f4"),
            "double": lambda: scale.astype(float),
            "constant": lambda: np.inf,
        }.get(self.fault, lambda: scale)()
        with np.errstate(invalid="ignore"):
            return peaks / (scale + np.float32(0 if self.fault == "silence" else 1e-30))

    def band_hz(self, frames):
        return 10, 4000 if self.fault == "band" else 400


@pytest.mark.parametrize(
    ("featuriser", "words"),
    [
        (Peaks, "not an instance of a frozen dataclass"),
        (Peaks(Path()), "fails to be saved with a model"),
        (Peaks(((1, 2),)), "changes when it is saved"),
        (Peaks(frame_s=0.3), "fall differently in each block"),
        (Peaks(frame_s=0.5), "gives the shape"),
        (Peaks("tail"), "on a file of 1 samples"),
        (Peaks("double"), "gives float64"),
        (Peaks("constant"), "the same value throughout"),
        (Peaks("in place"), "changes its block"),
        (Peaks("random"), "on a second call"),
        (Peaks("whole block"), "depend on block size"),
        (Peaks("half a second"), "beyond its reach_s"),
        (Peaks("floor"), "level changes by -60 dB"),
        (Peaks("silence"), "NaN or infinity on digital silence"),
        (Peaks("band"), "the band 10 to 4000 Hz"),
    ],
)
def test_a_broken_featuriser_fails(featuriser, words):
    with fails(words):
        testing.check_featuriser(featuriser)


def test_a_sound_featuriser_passes_and_so_does_one_that_means_to_measure_level():
    testing.check_featuriser(Peaks())
    testing.check_featuriser(Peaks("floor"), true_levels=True)


@dataclass(frozen=True)
class Dense(WindowClassifier):
    name: ClassVar[str] = "dense"
    fault: str = ""

    @property
    def stride(self):
        return 3 if self.fault == "stride" else 1

    def build(self, frame_shape, labels, seed):
        from flax import nnx

        zero = nnx.initializers.zeros  # which must not hide a fault before it
        layer = nnx.Linear(*frame_shape, 1 + labels, kernel_init=zero, rngs=nnx.Rngs(seed))
        before = {
            "shape": lambda x: x[:, 0],
            "whole block": lambda x: x - x.mean(axis=1, keepdims=True),
            "batch": lambda x: x - x.mean(axis=0, keepdims=True),
            "numpy": np.sqrt,
        }
        return nnx.Sequential(before.get(self.fault, lambda x: x), layer)

    def loss(self, outputs, targets):
        return targets.sum() if self.fault == "loss" else super().loss(outputs, targets)

    def decode(self, outputs, frame_s, threshold):
        events = super().decode(outputs, frame_s, 0 if self.fault == "threshold" else threshold)
        return (
            [event._replace(label_index=1) for event in events] if self.fault == "label" else events
        )


def test_a_sound_network_passes():
    testing.check_network(Dense(), Peaks())


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("numpy", "fails to be exported"),
        ("stride", "steps of 0.75 s"),
        ("shape", "outputs of the shape"),
        ("whole block", "beyond its reach"),
        ("batch", "other outputs in ONNX"),
        ("loss", "cannot learn from"),
        ("label", "index of one of the labels"),
        ("threshold", "does more than drop"),
    ],
)
def test_a_broken_network_fails(fault, words):
    with fails(words):
        testing.check_network(Dense(fault), Peaks())


def tone(rng, rate_hz, pitch_hz=3000):
    return np.sin(2 * np.pi * pitch_hz * np.arange(rng.uniform(0.2, 0.4) * rate_hz) / rate_hz)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda rng: None, "called with a NumPy Generator and a sample rate"),
        (lambda rng, rate_hz: (tone(rng, rate_hz), rate_hz), "not a NumPy array"),
        (lambda rng, rate_hz: 0 * tone(rng, rate_hz), "silent"),
        (lambda rng, rate_hz: tone(np.random.default_rng(), rate_hz), "twice with one seed"),
        (lambda rng, rate_hz: tone(np.random.default_rng(0), rate_hz), "the same every time"),
        (lambda rng, rate_hz: np.tile(tone(rng, rate_hz), 9), "longest_call_s is 2"),
        (lambda rng, rate_hz: tone(rng, rate_hz, 100), "0% of its energy in the band"),
    ],
)
def test_a_broken_simulator_fails(call, words):
    with fails(words):
        check_simulator(replace(MANATEE, simulator=replace(MANATEE.simulator, calls={"a": call})))


def test_a_wrongly_declared_study_fails():
    with fails("labels must be a tuple"):
        testing.check_study(replace(MANATEE, labels="manatee"))


class Moved(seapam.ExcessSpectrogram):
    name = "moved"

    def __call__(self, block):
        return np.roll(super().__call__(block), int(block.duration_s), axis=0)


class Floored(seapam.ExcessSpectrogram):
    name = "floored"

    def __call__(self, block):
        return super().__call__(block) * min(1, 100 * float(block.samples.std()))


class Deaf(seapam.ExcessSpectrogram):
    name = "deaf"

    def __call__(self, block):
        return 0 * super().__call__(block)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda saved: saved.pop("sha256"), "fails to load"),
        (lambda saved: saved.update(labels=["dugong"]), "its study now has"),
        (lambda saved: saved["card"].pop("never_tested"), "what was never tested"),
        (lambda saved: saved["card"].pop("noise"), "false alarms"),
        (lambda saved: saved.update(threshold=0.11), "threshold other than"),
        (lambda saved: saved["card"].update(notes=[r"from C:\Users\me"]), r"computer: C:\\Users"),
        (lambda saved: saved["card"].update(unreadable={"/data/a.wav": ""}), "/data/a.wav"),
        (lambda saved: saved["featuriser"].update(name="moved"), "other calls in blocks"),
        (lambda saved: saved["featuriser"].update(name="floored"), "60 dB fainter"),
        (lambda saved: saved["featuriser"].update(name="deaf"), "finds nothing"),
        (lambda saved: saved["network"]["settings"].update(dilations=[1, 2, 4, 7]), "in ONNX"),
    ],
)
def test_a_broken_model_fails(spoil, words, tmp_path, install_plugin, monkeypatch):
    monkeypatch.setattr(seapam, "_spoilt", [Moved, Floored, Deaf], raising=False)
    hook = "import seapam\n@seapam.hookimpl\ndef seapam_featurisers(): return seapam._spoilt"
    install_plugin("spoilt", hook)
    path = shutil.copytree(MANATEE.starter, tmp_path / "model") / "model.json"
    saved = json.loads(path.read_bytes())
    spoil(saved)
    path.write_text(json.dumps(saved))
    with fails(words):
        testing.check_model("manatee", path.parent)


class Raw:
    """16-bit samples after a count of them."""

    def __init__(self, fault, path):
        self.fault, self.place, content = fault, 0, path.read_bytes()
        if len(content) < 8 and fault != "crash":
            raise seapam.UnreadableAudio("it has no header")
        [claimed] = np.frombuffer(content[:8], np.int64)
        self.samples = np.frombuffer(content, np.int16, len(content) // 2 - 4, 8)[:, None]
        count = int(claimed) if fault == "trusting" else len(self.samples)
        self.header = seapam.Header(0 if fault == "rate" else 8000, 1, count)
        if fault == "writing":
            path.write_bytes(content + b"\0")

    def read(self, start, stop):
        samples = self.samples[: stop - start] if self.fault == "seek" else self.samples[start:stop]
        scaled = samples.astype(np.float32) / (1 if self.fault == "scale" else 2**15)
        return scaled[:, 0] if self.fault == "shape" else scaled

    def close(self):
        pass


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("rate", "needs a sample rate"),
        ("shape", r"gives float32 \(900,\)"),
        ("scale", "far beyond full scale"),
        ("seek", "when they are read alone"),
        ("writing", "changes a.raw"),
        ("trusting", "a file that is cut short"),
        ("crash", "fails on a file of a few bytes.*Raise seapam.UnreadableAudio"),
    ],
)
def test_a_broken_reader_fails_and_the_users_file_is_safe(fault, words, tmp_path):
    content = np.int64(900).tobytes() + np.arange(900, dtype=np.int16).tobytes()
    (path := tmp_path / "a.raw").write_bytes(content)
    with fails(words):
        testing.check_reader(seapam.Reader("raw", (".raw",), lambda p: Raw(fault, p)), path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("reader", "words"),
    [
        (seapam.Reader("raw", ".raw", open), "must be a tuple"),
        (seapam.Reader("raw", (".raw",), open), "without a file of its format"),
        (seapam.Reader("buoy", describe=lambda file: file.tags["artist"]), "KeyError"),
        (seapam.Reader("buoy", describe=lambda file: seapam.Description()), "another recorder's"),
    ],
)
def test_a_reader_that_claims_too_much_fails(reader, words):
    with fails(words):
        testing.check_reader(reader)


def append(path):
    with path.open("a") as file:
        file.write("\n")


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda results: next(results.rows("manatee", "detections.csv")), "results with no calls"),
        (lambda results: append(results.folder / "recordings.csv"), "changes recordings.csv"),
        (lambda results: append(results.folder / "own.txt"), "adds to what it wrote"),
    ],
)
def test_a_broken_reporter_fails(write, words):
    with fails(words):
        testing.check_reporter(seapam.Reporter("own", write), "manatee")


COMMAND = """
import seapam
@seapam.hookimpl
def seapam_commands():
    {}
    return [seapam.Command("kelp go", {})]
"""


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (None, "not among those installed"),
        ("import kelp_forest", "is disabled.*kelp_forest"),
        (COMMAND.format("import pandas", "print"), "imports pandas in plugin_kelp, line 5"),
        (COMMAND.format("", "seapam.deferred('kelp_forest:go')"), "fails to be imported"),
        (COMMAND.format("", "lambda depth: 0"), "lacks a docstring"),
    ],
)
def test_a_broken_plugin_fails(source, words, install_plugin):
    if source:
        install_plugin("kelp", source)
    with fails(words):
        testing.check_plugin("kelp")
