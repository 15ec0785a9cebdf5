"""The limit: reading a folder's recordings and resampling them, on every core, and nothing else.

It uses nothing of pam. Its arguments are the folder and the rates, and it prints the seconds read.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import soundfile
import soxr

_SHARE_S = 300  # of a file, for one thread
_BLOCK = 1 << 17  # samples, so that they stay in the processor's cache


def read(path: Path, start_s: int, rates_hz: list[int]) -> float:
    with soundfile.SoundFile(path) as file:
        recorded_hz, channels, samples = file.samplerate, file.channels, 0
        streams = [
            soxr.ResampleStream(recorded_hz, hz, channels) for hz in rates_hz if hz != recorded_hz
        ]
        wanted = min(_SHARE_S * recorded_hz, file.frames - file.seek(start_s * recorded_hz))
        while len(block := file.read(min(_BLOCK // channels, wanted - samples), "float32")):
            samples += len(block)
            for stream in streams:
                stream.resample_chunk(block, last=samples == wanted)
    return float(samples * channels / recorded_hz)


def main(folder: Path, rates_hz: list[int]) -> None:
    paths = sorted(folder.iterdir())
    starts_s = range(0, round(soundfile.info(paths[0]).duration), _SHARE_S)  # all are as long
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        shares = [pool.submit(read, path, s, rates_hz) for path in paths for s in starts_s]
    print(sum(share.result() for share in shares))


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])))
