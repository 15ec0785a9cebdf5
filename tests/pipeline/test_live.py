"""`listen` finds what `run` finds, soon after each call's end."""

import io
import json
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
import soundfile

import seapam
from seapam.audio import recording as recording_module, stream
from seapam.audio.stream import Stream
from seapam.models.detector import Detector

STUDIES = [s.name for s in seapam.load_plugins().parts("studies").values() if s.starter.exists()]


@pytest.fixture(scope="module", params=STUDIES)
def recorded(request, tmp_path_factory):
    """A study, its simulated audio as PCM, the rate, and what `run` finds there."""
    folder = tmp_path_factory.mktemp("live")
    seapam.simulate(request.param, folder / "made", minutes=0.6, seed=3)
    [path] = (folder / "made/audio").iterdir()
    samples, rate_hz = soundfile.read(path, dtype="int16")
    soundfile.write(folder / "a.wav", samples, rate_hz)
    calls = seapam.run(request.param, folder / "a.wav", folder / "out").detections(request.param)
    assert len(calls) >= 3
    return request.param, samples.astype("<i2").tobytes(), rate_hz, calls


def latest_s(study):
    """A run of 5 s windows is known to have ended only when the next has been heard."""
    return 11 if seapam.load_plugins().study(study).soundscape else 3


def assert_same(heard, calls):
    heard = sorted(heard, key=lambda call: call["start_s"])
    assert [call["label"] for call in heard] == calls.label.tolist()
    for name in ("start_s", "end_s", "score"):
        assert [call[name] for call in heard] == pytest.approx(calls[name].tolist(), abs=0.002)


def test_a_slow_stream_gives_each_call_soon_after_its_end(recorded, monkeypatch):
    study, pcm, rate_hz, calls = recorded
    wanted, rng, advance = threading.Event(), np.random.default_rng(0), Stream.advance

    class Trickle(io.BytesIO):
        """Lets through pieces of odd sizes, and only while the detector waits."""

        def read1(self, size):
            while not wanted.is_set() or len(streams[0]._arrived) >= 0.4 * rate_hz:
                time.sleep(0.001)
            return self.read(rng.integers(1, rate_hz // 5))

    def waiting(self, *arguments):
        streams.append(self)
        wanted.set()
        return advance(self, *arguments)

    streams, heard = [], []
    monkeypatch.setattr(Stream, "advance", waiting)
    for call in seapam.listen(study, Trickle(pcm), rate_hz):
        assert streams[0].header.duration_s - call.end_s < latest_s(study)
        heard.append(call._asdict())
    assert len(streams) > 100
    assert_same(heard, calls)


def test_the_command_prints_before_its_input_ends_and_stops_with_it(recorded):
    study, pcm, rate_hz, calls = recorded
    command = [sys.executable, "-m", "seapam_cli", "listen", study, "--sample-rate", str(rate_hz)]
    early = 2 * round((calls.end_s.min() + latest_s(study)) * rate_hz)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        process.stdin.write(pcm[:early])
        process.stdin.flush()
        lines = [process.stdout.readline()]
        process.stdin.write(pcm[early:] + b"\0")
        process.stdin.close()
        lines += process.stdout.readlines()
        watchdog.cancel()
    assert process.returncode == 0
    assert_same(list(map(json.loads, lines)), calls)


def test_long_windows_fall_alike_live_and_in_blocks_of_any_length(save, sea, monkeypatch, tmp_path):
    """A stand-in for a paper's network finds the 6 s windows whose image is mostly dark."""

    def forward(images):
        darkness = -images[..., 1].mean(axis=(2, 3))
        return np.stack([np.zeros_like(darkness), 40 * (darkness + 0.6)], axis=-1)

    recipe = seapam.load_plugins().study("humpback").recipe("paper-cnn")
    detector = Detector(recipe, ("humpback",), forward, 0.5)
    monkeypatch.setattr(seapam.Model, "detector", lambda *_: detector)
    samples = sea(80, rate_hz=22_050) / 20
    for start_s in (31, 70):
        samples[start_s * 22_050 :][:11_025] += 0.5 * np.sin(np.arange(11_025) / 5)
    path = save("a.wav", samples, 22_050)
    monkeypatch.setattr(recording_module, "BLOCK_S", 17)
    calls = seapam.run("humpback", path, tmp_path / "out").detections("humpback")
    assert calls[["start_s", "end_s"]].to_numpy().tolist() == [[27, 36], [66, 75]]
    monkeypatch.setattr(stream, "_BACKLOG_S", 2)
    heard = seapam.listen("humpback", io.BytesIO(path.read_bytes()), 22_050)
    assert_same([call._asdict() for call in heard], calls)


def test_memory_does_not_grow_with_the_stream(sea, monkeypatch):
    monkeypatch.setattr(stream, "_BACKLOG_S", 20)
    minute = (sea(60, [30], 16_000, pitch_hz=2400) * 2**15).astype("<i2").tobytes()
    calls = seapam.listen("manatee", io.BytesIO(minute * 10), 16_000)
    tracemalloc.start()
    try:
        held = [tracemalloc.get_traced_memory()[0] for _ in calls]
    finally:
        tracemalloc.stop()
    assert len(held) == 10
    assert max(held) < 7 * len(minute)


def test_a_wav_header_is_skipped_if_it_agrees_and_refused_if_not(save, sea):
    wav = save("a.wav", sea(3, [1])).read_bytes()
    [call] = seapam.listen("manatee", io.BytesIO(wav), 48_000)
    assert [call] == list(seapam.listen("manatee", io.BytesIO(wav[44:]), 48_000))
    with pytest.raises(seapam.UsageError, match="at 48000 Hz"):
        list(seapam.listen("manatee", io.BytesIO(wav), 44_100))
    with pytest.raises(seapam.UsageError, match="raw 16-bit"):
        list(seapam.listen("manatee", io.BytesIO(save("a.flac", sea(1)).read_bytes()), 48_000))


@pytest.mark.parametrize("pcm", [b"", b"\0", bytes(2), bytes(200_000)], ids=len)
@pytest.mark.filterwarnings("ignore:From 0 s")
def test_nothing_and_silence_are_an_error(pcm):
    with pytest.raises(seapam.UsageError, match=r"without any audio|samples are constant"):
        list(seapam.listen("manatee", io.BytesIO(pcm), 16_000))


@pytest.mark.parametrize("rate_hz", [0, 8000, 10**9])
def test_a_rate_that_cannot_serve_is_refused_at_once(rate_hz):
    with pytest.raises(seapam.UsageError, match="sample rate"):
        seapam.listen("manatee", io.BytesIO(), rate_hz)
