"""pypam's hybrid millidecade spectra of one file, by the minute. It runs in pypam's environment."""

import sys
from pathlib import Path

import numpy as np
import pypam
import soundfile
from pyhydrophone.hydrophone import Hydrophone

audio, output, calibration_db = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3])
rate_hz = soundfile.info(audio).samplerate
hydrophone = Hydrophone(
    "any", "any", 0, -calibration_db, preamp_gain=0, Vpp=2, string_format="%Y%m%dT%H%M%SZ.wav"
)
recording = pypam.acoustic_file.AcuFile(audio, hydrophone, p_ref=1.0, gridded=True)
bands = recording.hybrid_millidecade_bands(nfft=rate_hz, binsize=60, band=[0, rate_hz / 2])
np.savez(
    output,
    psd_db=bands["millidecade_bands"].values,
    time=bands["datetime"].values.astype("datetime64[s]"),
    frequency_hz=bands["frequency_bins"].values,
)
