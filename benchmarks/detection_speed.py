"""Time whole commands side by side: `pam run` and OpenSoundscape's ResNet-18 `predict`.

The peer gets an environment of its own, and the fastest of several settings.
"""

import argparse
import shutil
import statistics
import sys
import venv
from pathlib import Path

from measuring import measure, pam_run, write_recording

PEER = "opensoundscape==0.13.2"
PEER_SETTINGS = [(8, 0), (16, 0), (32, 0), (16, 1), (32, 2)]  # batch size, loader processes


def peer_python(folder: Path) -> Path:
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    measure([python, "-m", "pip", "install", PEER])
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--peer-environment", type=Path, help="default: under --work")
    parser.add_argument("--minutes", type=int, default=120)
    options = parser.parse_args()
    python = peer_python(options.peer_environment or options.work / "peer")

    def peer(audio: Path, setting: tuple[int, int]) -> float:
        script = Path(__file__).with_name("opensoundscape_predict.py")
        flags = ["--batch-size", setting[0], "--workers", setting[1]]
        return measure([python, script, audio, options.work / "scores.csv", *flags]).seconds

    trial = write_recording(options.work, minutes=5)
    peer(trial, PEER_SETTINGS[0])  # its first start fills caches
    best = min(PEER_SETTINGS, key=lambda setting: peer(trial, setting))

    audio = write_recording(options.work, options.minutes)
    ours = [pam_run(audio, options.work).seconds for _ in range(5)]
    theirs = peer(audio, best)
    shutil.rmtree(options.work / "results")
    median = statistics.median(ours)
    print(f"{options.minutes} minutes of 96 kHz 16-bit WAV")
    print(f"pam run manatee  {median:6.2f} s  (median of 5: {min(ours):.2f} to {max(ours):.2f})")
    print(f"OpenSoundscape   {theirs:6.2f} s  (batch size {best[0]}, {best[1]} loader processes)")
    print(f"ratio            {theirs / median:6.1f}")


if __name__ == "__main__":
    main()
