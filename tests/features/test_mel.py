import librosa
import numpy as np
import pytest

from seapam.tools.signal import mel


@pytest.mark.parametrize(
    ("rate_hz", "window", "bands", "low_hz", "high_hz"),
    [(22_050, 2048, 125, 0, 10_000), (44_100, 3528, 64, 2000, 22_050), (2000, 255, 20, 30, 900)],
)
def test_the_filters_are_librosas(rate_hz, window, bands, low_hz, high_hz):
    theirs = librosa.filters.mel(sr=rate_hz, n_fft=window, n_mels=bands, fmin=low_hz, fmax=high_hz)
    ours = mel.filters(bands, low_hz, high_hz, window, rate_hz).toarray()
    np.testing.assert_allclose(ours, theirs, atol=1e-7)


def test_decibels_mfccs_and_their_deltas_are_librosas():
    power = np.random.default_rng(0).random((40, 30)) ** 8
    levels_db = librosa.power_to_db(power, ref=np.max, top_db=60)
    mfccs = librosa.feature.mfcc(S=levels_db, n_mfcc=13)
    np.testing.assert_allclose(mel.decibels(power, 60), levels_db, atol=1e-4)
    np.testing.assert_allclose(mel.cepstrum(13, 40) @ levels_db, mfccs, atol=1e-4)
    np.testing.assert_allclose(mfccs @ mel.deltas(30).T, librosa.feature.delta(mfccs), atol=1e-4)


def test_the_matrices_follow_their_definitions():
    # Slaney's scale has 15 mels in its first 1,000 Hz, and 27 more up to 6,400 Hz.
    assert mel.corners_hz(41, 0, 6400)[[3, 15, 42]] == pytest.approx([200, 1000, 6400])
    assert mel.cepstrum(3, 16) @ np.ones(16) == pytest.approx([4, 0, 0], abs=1e-6)
    assert mel.deltas(20) @ (3 * np.arange(20)) == pytest.approx([3] * 20, abs=1e-5)
