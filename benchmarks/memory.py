"""Peak memory of `pam run` on an 18-minute file and on a 3-hour one."""

import argparse
from pathlib import Path

from measuring import pam_run, write_recording

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    work = parser.parse_args().work
    for minutes in (18, 180):
        audio = write_recording(work, minutes)
        for workers in (1, 2):
            cost = pam_run(audio, work, "--workers", workers)
            print(
                f"{minutes:3} min, {workers} workers: {cost.peak_mb:.0f} MB, {cost.seconds:.2f} s"
            )
        audio.unlink()
