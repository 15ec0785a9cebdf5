import io
from contextlib import closing

import numpy as np
import pytest
import soundfile

import seapam
from seapam.media.sounds import make_sound
from seapam.tools.recordings import open_recording


def heard(tmp_path, samples, rate_hz, band_hz, span_s=(0, 2)):
    soundfile.write(tmp_path / "a.wav", samples, rate_hz, "FLOAT")
    with closing(open_recording(tmp_path / "a.wav", seapam.load_plugins().readers)) as audio:
        sound = make_sound(audio, 1, *span_s, band_hz)
    return sound, *soundfile.read(io.BytesIO(sound.wav))


def tone(frequency_hz, rate_hz):
    return np.sin(2 * np.pi * frequency_hz * np.arange(2 * rate_hz) / rate_hz)


@pytest.mark.parametrize(
    ("rate_hz", "band_hz", "tone_hz", "heard_hz", "note"),
    [
        (48_000, (500, 14_500), 3000, 3000, ""),
        (96_000, (2000, 22_000), 18_000, 9000, "2× slower"),
        (24_000, (2000, 22_000), 8000, 8000, ""),
        (2000, (15, 100), 20, 160, "8× faster"),
    ],
)
def test_a_sound_is_shifted_into_hearing_and_says_so(
    tmp_path, rate_hz, band_hz, tone_hz, heard_hz, note
):
    sound, samples, rate = heard(tmp_path, 0.1 * tone(tone_hz, rate_hz), rate_hz, band_hz)
    loudest_hz = np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)
    assert (loudest_hz, sound.note) == (pytest.approx(heard_hz, rel=0.01), note)
    assert len(samples) / rate == pytest.approx(2 * tone_hz / heard_hz, rel=0.01)


def test_a_faint_call_is_heard_over_rumble_and_a_click(tmp_path):
    samples = 1e-4 * tone(3000, 48_000) + 0.01 * tone(30, 48_000)
    samples[1000] = 0.02
    _, out, rate = heard(tmp_path, samples, 48_000, (500, 14_500))
    assert 2 * np.abs(np.fft.rfft(out, norm="forward"))[3000 * len(out) // rate] > 0.05


def test_silence_and_time_past_the_end_are_silent(tmp_path):
    assert not heard(tmp_path, np.zeros(16_000), 8000, (35, 2530))[1].any()
    assert not len(heard(tmp_path, tone(300, 8000), 8000, (35, 2530), (5, 6))[1])
