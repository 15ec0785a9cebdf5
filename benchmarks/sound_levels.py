"""`pam run blacksea` beside pypam: how far apart their spectra of real recordings are.

pypam is under the GPL, so it gets an environment of its own.
"""

import argparse
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile
import xarray
from measuring import measure, peer_python
from timing.peers import PYPAM, pypam_command
from timing.running import CALIBRATION_DB

import seapam


def agreement(python: Path, audio: Path, work: Path) -> None:
    """Over the whole minutes of the clock, which are all that pypam measures."""
    shutil.rmtree(work / "results", ignore_errors=True)
    results = seapam.run("blacksea", audio, work / "results", calibration=CALIBRATION_DB)
    [start] = (row["start_time"] for row in results.rows("recordings.csv"))
    time, (samples, rate_hz) = datetime.fromisoformat(start), soundfile.read(audio, dtype="int32")
    # pypam would add the rest of the file to its last minute.
    rest = (len(samples) + time.second * rate_hz) % (60 * rate_hz)
    copy = work / f"{time:%Y%m%dT%H%M%SZ}.wav"
    soundfile.write(copy, samples[: len(samples) - rest], rate_hz, "PCM_32")
    measure(pypam_command(python, copy, work / "peer.npz"))
    theirs = np.load(work / "peer.npz")
    [day] = (work / "results/blacksea/spectra").glob("*.nc")
    ours = xarray.load_dataset(day).psd.sel(time=theirs["time"])
    bands = ours.sizes["frequency"]  # pypam adds a last one, cut short
    assert np.allclose(ours.frequency, theirs["frequency_hz"][:bands])
    apart_db = np.abs(ours - theirs["psd_db"][:, :bands]).sel(frequency=slice(10, None))
    assert apart_db.notnull().all()
    print(f"{audio.name}: at most {apart_db.max():.5f} dB apart, in {dict(apart_db.sizes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--peer-environment", type=Path, help="default: under --work")
    parser.add_argument("recordings", nargs="+", type=Path, help="mono, with a known start")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    python = peer_python(options.peer_environment or options.work / "pypam", PYPAM)
    for audio in options.recordings:
        agreement(python, audio, options.work)
    shutil.rmtree(options.work / "results", ignore_errors=True)


if __name__ == "__main__":
    main()
