"""The built-in reader returns each sample at its own position, or says that it cannot."""

import io
import os
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings, strategies as st

from seapam.audio.sndfile import open_sound_file
from seapam.base.errors import UnreadableAudio
from seapam.plugins.builtin import SUFFIXES

SHARED = Path(__file__).parents[3] / "shared"
RATE_HZ = 48_000
SAMPLES = 6 * RATE_HZ
KINDS = {
    "16.wav": {"format": "WAV", "subtype": "PCM_16"},
    "8.wav": {"format": "WAV", "subtype": "PCM_U8"},
    "24.wav": {"format": "WAVEX", "subtype": "PCM_24"},
    "float.wav": {"format": "WAV", "subtype": "FLOAT"},
    "32.rf64": {"format": "RF64", "subtype": "PCM_32"},
    "16.w64": {"format": "W64", "subtype": "PCM_16"},
    "24.aiff": {"format": "AIFF", "subtype": "PCM_24"},
    "16.flac": {"format": "FLAC", "subtype": "PCM_16"},
    "24.flac": {"format": "FLAC", "subtype": "PCM_24"},
    "vbr.mp3": {"format": "MP3", "bitrate_mode": "VARIABLE", "compression_level": 0.5},
    "vorbis.ogg": {"format": "OGG", "subtype": "VORBIS"},
    "opus.opus": {"format": "OGG", "subtype": "OPUS"},
}


@cache
def encoded(kind):
    """A stereo tone with bursts of noise, so that the bit rate varies."""
    time_s = np.arange(SAMPLES)[:, None] / RATE_HZ
    noise = np.random.default_rng(0).normal(0, 0.1, (SAMPLES, 2)) * (time_s % 1.5 < 0.7)
    audio = noise + 0.2 * np.sin(2 * np.pi * time_s * [441.3, 1013.7])
    file = io.BytesIO()
    soundfile.write(file, audio, RATE_HZ, **KINDS[kind])
    return file.getvalue()


@cache
def decoded(kind):
    """One straight decode from the start."""
    with soundfile.SoundFile(io.BytesIO(encoded(kind))) as sound:
        return sound.read(dtype="float32")


def assert_same(actual, expected, kind):
    is_lossy = kind.endswith(("mp3", "ogg", "opus"))
    assert (actual.shape, actual.dtype) == (expected.shape, np.float32)
    assert np.abs(actual - expected).max(initial=0) <= (1e-5 if is_lossy else 0)


def patched(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


def without_xing(data):
    """Drops the first frame, by finding the next that starts like it."""
    return data[data.index(data[:2], 150) :]


@pytest.fixture
def load(tmp_path):
    """Writes bytes to a file; returns its header and all its audio, read in overlapping blocks."""

    def load(name, data):
        (tmp_path / name).write_bytes(data)
        with closing(open_sound_file(tmp_path / name)) as file:
            samples = file.header.samples
            audio = file.read(0, samples)
        with closing(open_sound_file(tmp_path / name)) as file:
            for start in reversed(range(0, samples, 50_000)):
                block = file.read(start, min(samples, start + 60_000))
                assert np.allclose(block, audio[start:][:60_000], atol=1e-5, equal_nan=True)
            return file.header, audio

    return load


@pytest.fixture(scope="module", params=KINDS)
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / request.param
    path.write_bytes(encoded(request.param))
    return path


def test_a_whole_file_has_its_length_and_no_damage(recording, capfd):
    with closing(open_sound_file(recording)) as file:
        header = file.header
        assert_same(file.read(0, SAMPLES), decoded(recording.name), recording.name)
    assert (header.rate_hz, header.channels, header.samples) == (RATE_HZ, 2, SAMPLES)
    assert header.damage == capfd.readouterr().err == ""


starts = st.integers(0, SAMPLES) | st.integers(SAMPLES - 20_000, SAMPLES)


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(starts, st.integers(0, 70_000)), min_size=2, max_size=5))
def test_a_read_is_a_slice_of_one_straight_decode(recording, reads):
    with closing(open_sound_file(recording)) as file:
        for start, length in reads:
            stop = min(SAMPLES, start + length)
            block = file.read(start, stop)
            assert_same(block, decoded(recording.name)[start:stop], recording.name)
            block[:] = 9  # the caller owns it


def test_what_lies_outside_the_recording_is_nan(recording):
    with closing(open_sound_file(recording)) as file:
        assert np.isnan(file.read(-2, 2)[:, 0]).tolist() == [True, True, False, False]
        assert np.isnan(file.read(SAMPLES - 1, SAMPLES + 1)[:, 0]).tolist() == [False, True]
        assert np.isnan(file.read(SAMPLES + 5, SAMPLES + 9)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_short_says_so_and_gives_what_is_there(kind, load):
    header, audio = load(kind, encoded(kind)[: len(encoded(kind)) * 2 // 3])
    assert header.damage
    assert 0.45 * SAMPLES < header.samples < 0.75 * SAMPLES
    assert_same(audio, decoded(kind)[: header.samples], kind)


def test_damage_gives_both_lengths(load):
    header, _ = load("cut.wav", encoded("16.wav")[: 44 + 4 * 120_000])
    assert header.damage == "the header promises 6.0 s but the file holds 2.5 s"


@pytest.mark.parametrize("size", [0, 4000, 0xFFFFFFFF])
@pytest.mark.parametrize("kind", ["16.wav", "24.wav", "float.wav"])
def test_a_wav_whose_sizes_were_never_finished_keeps_its_audio(kind, size, load):
    data = patched(encoded(kind), 4, size.to_bytes(4, "little"))
    header, audio = load(kind, patched(data, data.index(b"data") + 4, size.to_bytes(4, "little")))
    assert "never finished" in header.damage
    assert_same(audio, decoded(kind), kind)


@pytest.mark.skipif(sys.platform == "win32", reason="needs sparse files")
@pytest.mark.parametrize(
    ("size", "tail"),
    [(4 * SAMPLES, b""), (4 * SAMPLES, b"guan\2\0\0\0ok"), (0, b""), (0xFFFFFFFF, b"")],
    ids=["wrapped", "wrapped-with-metadata", "zero", "largest"],
)
def test_a_wav_over_4_gib_is_read_to_its_end(size, tail, tmp_path):
    data = patched(encoded("16.wav"), 40, size.to_bytes(4, "little")) + tail
    with (tmp_path / "long.wav").open("wb") as file:
        file.write(data[:44])
        file.seek(44 + 2**32)
        file.write(data[44:])
    with closing(open_sound_file(tmp_path / "long.wav")) as file:
        assert file.header.samples == 2**30 + SAMPLES
        assert bool(file.header.damage) == (size != 4 * SAMPLES)
        assert_same(file.read(2**30, 2**30 + SAMPLES), decoded("16.wav"), "wav")


@pytest.mark.parametrize(
    ("kind", "tail"),
    [
        ("16.wav", b"guan\x11\0\0\0GUANO|Version:1.0"),
        ("16.wav", b"wamd\x0c\0\0\0" + b"x" * 12 + b"note\2\0\0\0ok"),
        ("16.wav", bytes(468)),
        ("16.w64", b"note" + bytes(12) + (40).to_bytes(8, "little") + b"x" * 16),
        ("16.flac", b"TAG" + bytes(125)),
        ("vbr.mp3", b"TAG" + bytes(125)),
        ("vbr.mp3", bytes(300)),
    ],
    ids=["guano", "unknown", "padding", "w64", "flac-tag", "mp3-tag", "mp3-padding"],
)
def test_metadata_after_the_audio_is_neither_audio_nor_damage(kind, tail, load):
    header, audio = load(kind, encoded(kind) + tail)
    assert not header.damage
    assert_same(audio, decoded(kind), kind)


def test_a_flac_with_no_length_in_its_header_keeps_its_audio(load):
    _, audio = load("piped.flac", patched(encoded("16.flac"), 22, bytes(4)))
    assert_same(audio, decoded("16.flac"), "flac")


@pytest.mark.parametrize("lost_bytes", [1, 30_000])
def test_damage_inside_a_flac_is_nan_and_moves_nothing(lost_bytes, load):
    data = encoded("16.flac")
    _, audio = load("hole.flac", patched(data, len(data) // 2, b"\x55" * lost_bytes))
    lost = np.isnan(audio[:, 0])
    assert 0 < lost.sum() < RATE_HZ
    assert not lost[-RATE_HZ:].any()
    assert_same(audio[~lost], decoded("16.flac")[~lost], "flac")


@pytest.mark.parametrize("lost_bytes", [700, 5000])
@pytest.mark.parametrize("kind", ["vbr.mp3", "vorbis.ogg", "opus.opus"])
def test_audio_after_a_break_in_a_lossy_file_is_withheld_and_not_moved(kind, lost_bytes, load):
    data = encoded(kind)
    header, audio = load(kind, patched(data, len(data) // 2, bytes(lost_bytes)))
    kept = np.count_nonzero(~np.isnan(audio[:, 0]))
    assert header.damage or np.isnan(audio[-1, 0])
    assert RATE_HZ < kept < 0.7 * SAMPLES
    trusted = kept - 1152  # an MP3 frame has no checksum, so the last may be partly overwritten
    assert_same(audio[:trusted], decoded(kind)[:trusted], kind)


def test_an_mp3_with_no_length_in_its_header_keeps_its_audio(load):
    data = without_xing(encoded("vbr.mp3"))
    assert soundfile.info(io.BytesIO(data)).frames < SAMPLES  # libsndfile alone would lose some
    header, audio = load("bare.mp3", data)
    assert not header.damage
    delay = 576 + 529  # LAME's and the decoder's, which only the header tells it to drop
    assert_same(audio[delay:][:SAMPLES], decoded("vbr.mp3"), "mp3")
    assert header.samples < delay + SAMPLES + 2 * 1152


def test_joined_mp3_files_are_read_to_the_end(load):
    header, audio = load("joined.mp3", 2 * encoded("vbr.mp3"))
    assert not header.damage
    assert_same(audio[:SAMPLES], decoded("vbr.mp3"), "mp3")
    assert_same(audio[-SAMPLES // 2 :], decoded("vbr.mp3")[-SAMPLES // 2 :], "mp3")


@pytest.mark.parametrize("kind", ["vorbis.ogg", "opus.opus", "32.rf64"])
def test_a_second_recording_in_one_file_is_reported(kind, load):
    header, audio = load(kind, 2 * encoded(kind))
    assert "another recording" in header.damage
    assert_same(audio, decoded(kind), kind)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda wav: b"", "empty"),
        (lambda wav: wav[:44], "no samples"),
        (lambda wav: wav[:20], "header is damaged"),
        (lambda wav: b"Deployment notes\n" * 50, "not audio"),
        (lambda wav: patched(wav, 24, bytes(4)), "header is damaged"),
        (lambda wav: patched(wav, 24, (3_000_000).to_bytes(4, "little")), "3000000 Hz"),
        (lambda wav: patched(wav, 24, b"\xff" * 4), "header is damaged"),
        (lambda wav: patched(wav, 22, bytes(2)), "header is damaged"),
        (lambda wav: patched(wav, 22, b"\xff" * 2), "header is damaged"),
        (lambda wav: patched(wav, 16, b"\xf0\xff\xff\xff"), "header is damaged"),
        (lambda wav: wav[:36] + b"JUNK\0\0\0\0" * 100_000, "header is damaged"),
        (lambda wav: patched(wav, 22, (300).to_bytes(2, "little")), "300 channels"),
    ],
)
@pytest.mark.parametrize("name", ["refused.wav", "refused.mp3"])
def test_a_file_with_no_usable_audio_is_refused_with_the_cause(name, make, cause, load):
    with pytest.raises(UnreadableAudio, match=cause) as raised:
        load(name, make(encoded("16.wav")))
    assert "refused" not in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "offset", "claim"),
    [("32.rf64", 28, (2**62).to_bytes(8, "little")), ("16.flac", 22, b"\xff" * 4)],
)
def test_an_absurd_length_gives_way_to_what_is_there(kind, offset, claim, load):
    header, audio = load(kind, patched(encoded(kind), offset, claim))
    assert "the header promises" in header.damage
    assert_same(audio, decoded(kind), kind)


@pytest.mark.parametrize("kind", ["16.wav", "24.aiff", "vorbis.ogg"])
def test_libsndfile_opens_a_whole_file_once(kind, tmp_path, monkeypatch):
    (tmp_path / kind).write_bytes(encoded(kind))
    opened, start = [], soundfile.SoundFile.__init__
    monkeypatch.setattr(soundfile.SoundFile, "__init__", lambda *a: opened.append(start(*a)))
    with closing(open_sound_file(tmp_path / kind)) as file:
        file.read(0, 100)
    assert len(opened) == 1


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(UnreadableAudio, match="does not exist"):
        open_sound_file(tmp_path / "gone.wav")


def test_a_forbidden_file_is_refused(tmp_path):
    path = tmp_path / "locked.wav"
    path.touch(mode=0)
    if os.access(path, os.R_OK):
        pytest.skip("this user can read every file")
    with pytest.raises(UnreadableAudio, match="permission"):
        open_sound_file(path)


def test_a_name_may_be_in_any_script(load):
    header, _ = load("Ísafjörður 鯨.flac", encoded("16.flac"))
    assert header.samples == SAMPLES


@pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="needs the shared recordings")
def test_of_the_field_recordings_only_the_cut_one_is_damaged():
    damaged = []
    for path in [*SHARED.glob("data/formats/*/*"), *SHARED.glob("data/audio/*/*")]:
        if path.suffix.lower() in SUFFIXES:
            with closing(open_sound_file(path)) as file:
                samples = file.header.samples
                assert samples == soundfile.info(path).frames, path
                assert np.isfinite(file.read(samples - 100, samples)).all(), path
                damaged += [path.name] * bool(file.header.damage)
    assert damaged == ["test.x.wav"]
