"""`pam run blacksea` beside pypam: agreement on real recordings, and time on a long one.

pypam is under the GPL, so it gets an environment of its own.
"""

import argparse
import shutil
import statistics
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile
import xarray
from measuring import measure, pam_run, peer_python, write_recording

import seapam

PEER = "lifewatch-pypam==1.0.0"
CALIBRATION_DB = 175


def peer_seconds(python: Path, audio: Path, work: Path) -> float:
    script = Path(__file__).with_name("pypam_bands.py")
    return measure([python, script, audio, work / "peer.npz", CALIBRATION_DB]).seconds


def agreement(python: Path, audio: Path, work: Path) -> None:
    """Over the whole minutes of the clock, which are all that pypam measures."""
    pam_run(audio, work, "--calibration", CALIBRATION_DB, study="blacksea")
    [start] = (row["start_time"] for row in seapam.Results(work / "results").rows("recordings.csv"))
    time, (samples, rate_hz) = datetime.fromisoformat(start), soundfile.read(audio, dtype="int32")
    # pypam would add the rest of the file to its last minute.
    rest = (len(samples) + time.second * rate_hz) % (60 * rate_hz)
    copy = work / f"{time:%Y%m%dT%H%M%SZ}.wav"
    soundfile.write(copy, samples[: len(samples) - rest], rate_hz, "PCM_32")
    peer_seconds(python, copy, work)
    theirs = np.load(work / "peer.npz")
    [day] = (work / "results/blacksea/spectra").glob("*.nc")
    ours = xarray.load_dataset(day).psd.sel(time=theirs["time"])
    bands = ours.sizes["frequency"]  # pypam adds a last one, cut short
    assert np.allclose(ours.frequency, theirs["frequency_hz"][:bands])
    apart_db = np.abs(ours - theirs["psd_db"][:, :bands]).sel(frequency=slice(10, None))
    assert apart_db.notnull().all()
    print(f"{audio.name}: at most {apart_db.max():.5f} dB apart, in {dict(apart_db.sizes)}")


def speed(python: Path, work: Path, minutes: int) -> None:
    audio = write_recording(work, minutes, study="blacksea").replace(work / "20240501T000000Z.wav")
    options = "--calibration", CALIBRATION_DB
    ours = [pam_run(audio, work, *options, study="blacksea") for _ in range(5)]
    theirs_s = min(peer_seconds(python, audio, work) for _ in range(2))
    median_s = statistics.median(cost.seconds for cost in ours)
    print(f"{minutes} minutes of 96 kHz 16-bit WAV")
    print(f"pam run blacksea: {median_s:.2f} s (median of 5), {ours[-1].peak_mb:.0f} MB")
    print(f"  pypam: {theirs_s:.2f} s (best of 2)\n  ratio: {theirs_s / median_s:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--peer-environment", type=Path, help="default: under --work")
    parser.add_argument("--minutes", type=int, default=120, help="0 leaves out the timing")
    parser.add_argument("recordings", nargs="*", type=Path, help="mono, with a known start")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    python = peer_python(options.peer_environment or options.work / "pypam", PEER)
    for audio in options.recordings:
        agreement(python, audio, options.work)
    if options.minutes:
        speed(python, options.work, options.minutes)
    shutil.rmtree(options.work / "results", ignore_errors=True)


if __name__ == "__main__":
    main()
