"""Time whole commands side by side: `pam run` and OpenSoundscape's ResNet-18 `predict`.

The peer gets an environment of its own, and the fastest of several settings.
"""

import argparse
import shutil
import statistics
from functools import cache
from pathlib import Path

from measuring import measure, pam_run, peer_python, write_recording

PEER = "opensoundscape==0.13.2"
PEER_WINDOW_S = {"manatee": 1, "humpback": 6, "dolphin": 6, "bowhead": 6}
PEER_SETTINGS = [(8, 0), (16, 0), (32, 0), (16, 1), (32, 2)]  # batch size, loader processes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--peer-environment", type=Path, help="default: under --work")
    parser.add_argument("--minutes", type=int, default=120)
    parser.add_argument("studies", nargs="*", default=list(PEER_WINDOW_S))
    options = parser.parse_args()
    python, work = (
        peer_python(options.peer_environment or options.work / "peer", PEER),
        options.work,
    )

    def peer(audio: Path, window_s: int, setting: tuple[int, int]) -> float:
        script = Path(__file__).with_name("opensoundscape_predict.py")
        flags = ["--window-s", window_s, "--batch-size", setting[0], "--workers", setting[1]]
        return measure([python, script, audio, work / "scores.csv", *flags]).seconds

    @cache  # what the audio holds makes no difference to the peer's time
    def peer_at_its_best(window_s: int) -> tuple[float, tuple[int, int]]:
        trial = write_recording(work, minutes=5)
        peer(trial, window_s, PEER_SETTINGS[0])  # its first start fills caches
        best = min(PEER_SETTINGS, key=lambda setting: peer(trial, window_s, setting))
        return peer(audio, window_s, best), best

    print(f"{options.minutes} minutes of 96 kHz 16-bit WAV")
    for study in options.studies:
        audio = write_recording(work, options.minutes, study=study)
        ours = [pam_run(audio, work, study=study).seconds for _ in range(5)]
        theirs, (batch, loaders) = peer_at_its_best(PEER_WINDOW_S[study])
        median = statistics.median(ours)
        print(f"pam run {study}: {median:.2f} s (median of 5: {min(ours):.2f} to {max(ours):.2f})")
        print(f"  OpenSoundscape: {theirs:.2f} s (batches of {batch}, {loaders} loader processes)")
        print(f"  ratio: {theirs / median:.1f}", flush=True)
    shutil.rmtree(work / "results")


if __name__ == "__main__":
    main()
