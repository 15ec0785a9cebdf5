"""`listen` reads what it can, refuses the rest, and never lets a deaf input pass in silence."""

import io
import struct
import warnings

import numpy as np
import pytest
import soxr

import seapam

RATE_HZ = 16_000
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def pcm(samples):
    return np.round(samples * 2**15).astype("<i2").tobytes()


def starts_s(content, rate_hz=RATE_HZ):
    return [round(call.start_s) for call in seapam.listen("manatee", content, rate_hz)]


def heard(content):
    return starts_s(io.BytesIO(content))


@pytest.fixture
def squeak(sea):
    return sea(3, [1], RATE_HZ, pitch_hz=2400)


@pytest.fixture
def listen(pam, monkeypatch, tmp_path):
    def run(content, rate_hz=RATE_HZ):
        (tmp_path / "input").write_bytes(content)
        with (tmp_path / "input").open() as stdin:
            monkeypatch.setattr("sys.stdin", stdin)
            return pam("listen", "manatee", "--sample-rate", rate_hz)

    return run


@pytest.mark.parametrize("container", ["WAVEX", "RF64"])
def test_other_wav_headers_are_read(save, squeak, container):
    wav = save("a.wav", squeak, RATE_HZ, format=container, subtype="PCM_16").read_bytes()
    assert heard(wav) == [1]


def test_long_headers_and_trailing_tags_are_not_audio_even_byte_by_byte(save, squeak):
    class Dribble(io.BytesIO):
        def read1(self, size):
            return self.read(1 if self.tell() < 100 else 999)

    wav = save("a.wav", squeak, RATE_HZ).read_bytes()
    chunk = b"JUNK" + struct.pack("<I", 100_001) + bytes(100_002)
    tagged = wav[:36] + chunk + wav[36:] + chunk
    assert starts_s(Dribble(tagged + tagged)) == [1, 4]


@pytest.mark.parametrize("stated", [0, 1000, 0xFFFFFFFF])
def test_a_header_that_cannot_know_the_length_does_not_cut_the_audio(save, squeak, stated):
    wav = save("a.wav", squeak, RATE_HZ).read_bytes()
    assert heard(wav[:40] + struct.pack("<I", stated) + wav[44:]) == [1]


@pytest.mark.parametrize(
    ("name", "options", "cut", "cause"),
    [
        ("a.mp3", {}, slice(None), "is MP3"),
        ("a.mp3", {}, slice(1001, None), "is MP3"),
        ("a.caf", {}, slice(None), "not WAV"),
        ("a.au", {}, slice(None), "not WAV"),
        ("a.wav", {"format": "WAVEX", "subtype": "FLOAT"}, slice(None), "not integers"),
        ("a.wav", {"format": "WAVEX", "subtype": "PCM_24"}, slice(None), "24 bits"),
        ("a.wav", {}, slice(30), "16000 Hz"),
        ("a.wav", {}, slice(38), "damaged header"),
    ],
)
def test_other_formats_are_refused(listen, save, squeak, name, options, cut, cause):
    done = listen(save(name, squeak, RATE_HZ, **options).read_bytes()[cut])
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


@pytest.mark.parametrize("kind", [">i2", "<f4"])
def test_raw_samples_of_another_type_give_a_warning(listen, squeak, kind):
    samples = squeak if kind == "<f4" else squeak * 2**15
    assert "data of another format" in listen(samples.astype(kind).tobytes()).err


def test_digital_silence_is_an_error(listen):
    flicker = np.random.default_rng(0).integers(-1, 2, 6 * RATE_HZ) / 2**15
    done = listen(pcm(flicker))
    assert done.status == 2
    assert "Warning: From 0 s, the input is digital silence" in done.err
    assert "None of the audio could be listened to" in done.err


def test_an_outage_is_told_and_the_calls_around_it_are_kept(squeak):
    with warnings.catch_warnings(record=True, action="always") as told:
        assert heard(pcm(np.r_[squeak, np.zeros(7 * RATE_HZ), squeak])) == [1, 11]
    began, ended, total = (str(warning.message) for warning in told)
    assert ("From 3 s" in began, "back at 10 s" in ended, "7.00 s" in total) == (True,) * 3


def test_upsampled_audio_is_an_error_only_for_a_study_that_needs_more(listen, sea):
    content = pcm(soxr.resample(sea(70, rate_hz=2000), 2000, RATE_HZ))
    done = listen(content)
    assert done.status == 2
    assert done.err.count("Warning: From 0 s, the input cannot show manatee") == 1
    assert "sampled at 2000 Hz" in done.err
    assert list(seapam.listen("humpback", io.BytesIO(content), RATE_HZ)) == []
