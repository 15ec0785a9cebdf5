import librosa
import numpy as np
import pytest
from scipy.signal import chirp
from scipy.stats import zscore

from seapam import Block
from seapam.models.call_types import centred_clip
from seapam_dolphin.paper.front_end import LogMel, Mfcc, Waveform

TIME_S = np.arange(33_075) / 44_100
CLIP = chirp(TIME_S, 6000, 0.75, 14_000) + np.random.default_rng(0).normal(0, 0.05, len(TIME_S))
CLIP -= CLIP.mean()


@pytest.mark.parametrize("featuriser", [LogMel(), Mfcc()])
def test_a_clip_gives_librosas_features_in_the_papers_shape(featuriser):
    power = librosa.feature.melspectrogram(
        y=CLIP, sr=44_100, n_fft=3528, hop_length=441, n_mels=64, pad_mode="reflect"
    )
    static = zscore(librosa.power_to_db(power), axis=None)
    if isinstance(featuriser, Mfcc):
        static = librosa.feature.mfcc(S=static, n_mfcc=64)
    delta = librosa.feature.delta(static, width=9)
    channels = static, delta, librosa.feature.delta(delta, width=9)
    expected = np.stack([zscore(channel, axis=None) for channel in channels], axis=-1)

    [frame] = featuriser(Block.of(CLIP, 44_100))

    assert frame.shape == featuriser.frame_shape == (64, 76, 3)
    assert np.abs(frame - expected).max() < 1e-3


@pytest.mark.parametrize("featuriser", [LogMel(), Mfcc(), Waveform()])
def test_level_and_offset_do_not_matter_and_silence_is_blank(featuriser):
    clips = np.r_[CLIP, 1e-4 * (CLIP + 3), np.full(len(CLIP), 0.1)]
    loud, faint, silent = featuriser(Block.of(clips, 44_100))
    assert np.abs(loud - faint).max() < 1e-3
    assert not silent.any()


@pytest.mark.parametrize("rate_hz", [32_000, 44_100, 96_000])
@pytest.mark.parametrize("click_s", [0.1, 1.0, 1.95])
def test_a_clip_is_centred_on_its_call_even_at_a_files_ends(rate_hz, click_s):
    samples = np.zeros(2 * rate_hz)
    samples[round(click_s * rate_hz)] = 1
    clip = centred_clip(Block.of(samples, rate_hz), click_s, Waveform())
    assert len(clip) == 33_075
    assert clip.argmax() == pytest.approx(33_075 / 2, abs=1.5)
