"""Audio in which no call could be heard is no effort. Quiet or lossy audio still is."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

import seapam
from seapam.audio import recording as recording_module
from seapam.audio.bandwidth import Bandwidth
from seapam.audio.blocks import read_blocks
from seapam.audio.memory import InMemory
from seapam.spec.block import SILENT, SOUND, classify_cells

pytestmark = pytest.mark.usefixtures("pam")
RATE_HZ, STEP = 48_000, 2.0**-15
NAME = "reef/20240501_120000.wav"
RESAMPLERS = {
    "soxr": lambda x, old: soxr.resample(x.astype(np.float32), old, RATE_HZ),
    "fourier": lambda x, old: signal.resample(x, len(x) * RATE_HZ // old),
    "polyphase": lambda x, old: signal.resample_poly(x, RATE_HZ, old),
    "linear": lambda x, old: np.interp(
        np.arange(len(x) * RATE_HZ // old) * old / RATE_HZ, np.arange(len(x)), x
    ),
    "repeating": lambda x, old: x[np.arange(len(x) * RATE_HZ // old) * old // RATE_HZ],
}


def noise(seconds, rate_hz=RATE_HZ, seed=0):
    return np.random.default_rng(seed).standard_normal(round(seconds * rate_hz))


def upsampled(seconds, old_hz=2000, resampler="soxr"):
    return RESAMPLERS[resampler](0.01 * noise(seconds, old_hz), old_hz)


def rumble(seconds, order, cutoff_hz):
    filtered = signal.sosfilt(
        signal.butter(order, cutoff_hz, fs=RATE_HZ, output="sos"), noise(seconds)
    )
    return 0.1 * filtered / filtered.std()


def as_stored(samples):
    """As float, 24 bits, 16 bits, 16 bits with dither, and 16 bits made faint as float."""
    dither = np.random.default_rng(1).triangular(-1, 0, 1, len(samples))
    in_16_bits = np.round(samples / STEP) * STEP
    dithered = np.round(samples / STEP + dither) * STEP
    return [samples, np.round(samples * 2**23) / 2**23, in_16_bits, dithered, 1e-5 * in_16_bits]


def limit_hz(samples, needed_hz=16_000):
    """The limit, which must be the same whether or not the audio was resampled for a detector."""
    audio = InMemory(samples, RATE_HZ)
    as_recorded = Bandwidth(audio).limits_hz([1], 0, 60, needed_hz, {})
    for detector_hz in (needed_hz, 2 * needed_hz):
        [block] = read_blocks(audio, [1], 0, 2, detector_hz)
        resampled = {1: block.part(0, 1)}
        assert Bandwidth(audio).limits_hz([1], 0, 60, needed_hz, resampled) == as_recorded
    return as_recorded.get(1)


def effort(results, study="manatee"):
    return results.effort(study)[["start_s", "end_s", "status"]].to_numpy().tolist()


@pytest.mark.parametrize("resampler", RESAMPLERS)
@pytest.mark.parametrize("old_hz", [2000, 11_025])
def test_the_old_rate_is_found_whatever_the_resampler_and_the_bit_depth(resampler, old_hz):
    versions = as_stored(upsampled(3, old_hz, resampler))
    assert [limit_hz(samples) for samples in versions] == [old_hz] * 5
    assert [limit_hz(samples, needed_hz=old_hz) for samples in versions] == [None] * 5


TIME_S = np.arange(4 * RATE_HZ) / RATE_HZ
CAN_HOLD_A_CALL = {
    "rumble over a converter's floor": lambda: rumble(4, 8, 300) + STEP * noise(4, seed=2),
    "a sharp edge over a converter's floor": lambda: upsampled(4) + STEP * noise(4, seed=2),
    "steeply coloured noise": lambda: rumble(4, 8, 800),
    "a tone": lambda: 0.5 * np.sin(2 * np.pi * 125 * TIME_S),
    "harmonics": lambda: sum(np.sin(2 * np.pi * 50 * n * TIME_S) for n in range(1, 11)) / 20,
    "a sweep": lambda: 0.3 * signal.chirp(TIME_S, 100, 4, 2000),
    "looped noise": lambda: np.tile(0.01 * noise(0.1), 40),
    "half upsampled": lambda: np.r_[upsampled(2), 0.01 * noise(2)],
}


@pytest.mark.parametrize("kind", CAN_HOLD_A_CALL)
def test_a_band_that_is_only_quiet_is_not_limited(kind):
    assert [limit_hz(samples) for samples in as_stored(CAN_HOLD_A_CALL[kind]())] == [None] * 5


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_a_codec_that_drops_a_faint_band_would_still_keep_a_call(save, name):
    for samples in (0.01 * noise(4), rumble(4, 8, 500) + STEP * noise(4, seed=2)):
        decoded, _ = soundfile.read(save(name, samples, compression_level=0.7))
        assert (limit_hz(decoded), limit_hz(decoded, 32_000)) == (None, None)


def test_upsampled_audio_is_no_effort_for_the_studies_that_need_more(pam, save):
    save(NAME, upsampled(5))
    done = pam("run", "manatee,dolphin,humpback", "--input", "reef")
    assert done.out.count("5.0 s in 1 file: band limited") == 2
    results = seapam.Results("pam-results")
    outcomes = {study: set(results.presence(study).result) for study in results.studies}
    assert outcomes == {
        "manatee": {"no_effort"},
        "dolphin": {"no_effort"},
        "humpback": {"not_detected"},
    }
    assert "sampled at 2000 Hz" in results.effort("manatee").message[0]
    assert results.noise("manatee").empty


def test_a_soundscape_keeps_its_levels_and_notes_the_limit(save):
    results = seapam.run("blacksea", save(NAME, upsampled(10), subtype="FLOAT"))
    assert effort(results, "blacksea") == [[0, 10, "analysed"]]
    assert "sampled at 2000 Hz" in results.effort("blacksea").message[0]
    hour = results.presence("blacksea").query("period == 'hour'").set_index("label")
    assert hour.effort_s[["vessel", "whistle", "click"]].tolist() == [10, 0, 0]
    assert results.table("blacksea", "levels.csv").spl_db[0] == pytest.approx(-40, abs=0.5)


def test_a_call_proves_its_minute_whatever_the_blocks_and_workers(save, sea, monkeypatch):
    rate_hz = 16_000
    samples = signal.resample_poly(0.01 * noise(135, 2000), rate_hz, 2000)
    squeak = sea(1, [0.3], rate_hz, pitch_hz=2400) - sea(1, [], rate_hz)
    samples[100 * rate_hz :][:rate_hz] += squeak
    samples[20 * rate_hz :][: 2 * rate_hz] = 0
    path = save(NAME, samples, rate_hz)
    for block_s, workers in ((120, 1), (47, 2)):
        monkeypatch.setattr(recording_module, "BLOCK_S", block_s)
        results = seapam.run("manatee", path, f"out{block_s}", workers=workers)
        assert effort(results) == [
            [0, 20, "band_limited"],
            [20, 22, "digital_silence"],
            [22, 60, "band_limited"],
            [60, 120, "analysed"],
            [120, 135, "band_limited"],
        ]
        assert results.calls("manatee").start_s.tolist() == [pytest.approx(100.3, abs=0.1)]


def test_a_call_under_the_limit_is_kept(sea):
    samples = soxr.resample(sea(4, [2], 12_000, pitch_hz=2400), 12_000, RATE_HZ)
    assert limit_hz(samples) == 12_000
    assert len(seapam.detect("manatee", samples, RATE_HZ)) == 1


def test_the_images_of_a_low_sound_are_not_a_call(sea):
    moan = sea(4, [2], 2000, pitch_hz=700)
    with pytest.raises(seapam.UsageError, match="sampled at 2000 Hz"):
        seapam.detect("manatee", RESAMPLERS["repeating"](moan, 2000), RATE_HZ)


def test_channels_are_judged_apart(sea):
    samples = np.c_[upsampled(3), sea(3, [1])]
    with pytest.warns(UserWarning, match="3 s of channel 1: it holds no sound above 1000 Hz"):
        assert seapam.detect("manatee", samples, RATE_HZ).channel.tolist() == [2]


def test_a_label_in_upsampled_audio_is_not_a_miss(pam, save, sea):
    save("audio/a.wav", sea(3, [1]))
    save("audio/b.wav", upsampled(3))
    Path("labels.csv").write_text(
        "file,start_s,end_s,label\na.wav,1,1.3,manatee\nb.wav,1,1.3,manatee\n"
    )
    scored = seapam.evaluate("manatee", "audio", "out")
    assert scored["recall"] == 1
    assert "band limited" in " ".join(scored["warnings"])


def with_glitches(samples, count):
    rng = np.random.default_rng(3)
    samples[rng.integers(0, len(samples), count)] = rng.uniform(-0.5, 0.5, count)
    return samples


def flicker(count):
    return np.random.default_rng(0).integers(-1, 2, count).astype(float)


DEAD_INPUTS = {
    "16 bits": lambda n: STEP * flicker(n),
    "24 bits": lambda n: 2.0**-23 * flicker(n),
    "an offset": lambda n: 0.25 + STEP * flicker(n),
    "dithered zeros": lambda n: as_stored(np.zeros(n))[3],
    "amplified": lambda n: 0.003 * flicker(n),
    "glitches": lambda n: with_glitches(np.zeros(n), n // 1000),
    "flicker and glitches": lambda n: with_glitches(STEP * flicker(n), n // 1000),
}
LIVE_INPUTS = {
    "a sea of one step": lambda n: STEP * np.round(noise(1, n)),
    "a sea of 0.7 steps": lambda n: STEP * np.round(0.7 * noise(1, n)),
    "faint floats": lambda n: 1e-9 * noise(1, n),
    "a tone of three values": lambda n: 0.5 * np.round(np.sin(np.pi / 2 * np.arange(n))),
}


@pytest.mark.parametrize("rate_hz", [2000, RATE_HZ])
def test_a_dead_input_is_silence_and_a_quiet_one_is_not(rate_hz):
    for inputs, kind in ((DEAD_INPUTS, SILENT), (LIVE_INPUTS, SOUND)):
        for name, make in inputs.items():
            cells, _ = classify_cells(np.float32(make(3 * rate_hz + 40)), rate_hz)
            assert (cells == kind).all(), name


def test_flicker_is_no_effort_and_a_call_in_it_is_still_found(save, sea):
    samples = STEP * flicker(6 * RATE_HZ)
    results = seapam.run("manatee", save(NAME, samples))
    assert effort(results) == [[0, 6, "digital_silence"]]
    assert set(results.presence("manatee").result) == {"no_effort"}
    samples += sea(6, [2.8]) - sea(6)
    results = seapam.run("manatee", save(NAME, samples))
    assert results.calls("manatee").start_s.tolist() == [pytest.approx(2.8, abs=0.1)]
