from pathlib import Path

import numpy as np
import pytest
import soundfile

import seapam
from seapam_blacksea import find_anomalies

pytestmark = pytest.mark.usefixtures("pam")


def plant(samples, rate_hz, start_s, hz, length_s, level):
    time_s = np.arange(int(length_s * rate_hz)) / rate_hz
    sound = level * np.sin(2 * np.pi * hz * time_s * (1 + 0.05 * time_s)) * np.hanning(len(time_s))
    samples[int(start_s * rate_hz) :][: len(sound)] += sound


def test_planted_sounds_outrank_a_background_that_swells(save):
    rng, count = np.random.default_rng(0), 2000 * 1500
    samples = 0.01 * rng.standard_normal(count) * (2 + np.sin(np.arange(count) / 2e5))
    plant(samples, 2000, 302, 150, 2, 0.04)
    plant(samples, 2000, 1119.85, 700, 0.3, 0.15)  # on the edge of two moments
    save("drive/<i>_20240501T000000Z.wav", samples, 2000)
    found = find_anomalies(seapam.run("blacksea", "drive")).moments()
    top = found[found.top_percent <= 1].set_index("start_s")
    assert {300, 1115} <= set(top.index)
    assert top.frequency_hz[300] == 158
    assert top.start_time[300].isoformat() == "2024-05-01T00:05:00+00:00"
    page = Path("pam-results/blacksea/anomalies.html").read_text("utf-8")
    assert ("data:image" in page, "<i>" in page) == (True, False)


def test_a_sound_planted_in_real_sea_noise_is_in_the_top_percent(save, shared):
    parts = [soundfile.read(path)[0] for path in sorted(shared.glob("audio/dclde/GSC_*.flac"))]
    samples, rate_hz = np.concatenate(parts), 2000
    plant(samples, rate_hz, 401, 620, 1.5, 2 * samples.std())
    found = find_anomalies(
        seapam.run("blacksea", save("a.wav", samples, rate_hz, subtype="FLOAT"))
    ).moments()
    assert 400 in found[found.top_percent <= 1].start_s.tolist()


def test_too_little_audio_or_another_study_is_refused(pam, save, sea):
    save("a.wav", sea(6))
    for study, cause in [("manatee", "no sound levels"), ("blacksea", "background needs")]:
        seapam.run(study, "a.wav")
        result = pam("blacksea", "anomalies", "pam-results")
        assert (result.status, cause in result.err) == (2, True)
