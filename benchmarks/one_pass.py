"""Every installed study in one pass, against a run for each: the time, and the same tables."""

import argparse
import shutil
from pathlib import Path
from statistics import median

from measuring import Cost, pam_run, write_recording

import seapam


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--minutes", type=int, default=120)
    parser.add_argument("--audio", type=Path, help="default: simulated, with manatee calls")
    options = parser.parse_args()
    work = options.work
    audio = options.audio or write_recording(work, options.minutes)

    def timed(study: str) -> tuple[Cost, dict[Path, bytes]]:
        costs = [pam_run(audio, work, study=study) for _ in range(3)]
        cost = Cost(*map(median, zip(*costs, strict=True)))
        print(f"{study}: {cost.seconds:.2f} s, {cost.peak_mb:.0f} MB (medians of 3)", flush=True)
        return cost, {path: path.read_bytes() for path in work.glob("results/*/*.csv")}

    apart = [timed(study) for study in seapam.load_plugins().parts("studies")]
    together, tables = timed("all")
    apart_s = sum(cost.seconds for cost, _ in apart)
    print(
        f"One pass takes {together.seconds / apart_s:.0%} of the {apart_s:.2f} s of separate runs"
    )
    is_same = tables == {path: table for _, own in apart for path, table in own.items()}
    print(f"Its {len(tables)} tables are {'the same, byte for byte' if is_same else 'DIFFERENT'}")
    shutil.rmtree(work / "results")


if __name__ == "__main__":
    main()
