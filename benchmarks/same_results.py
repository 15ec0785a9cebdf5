"""Whether `pam run` gives the same tables, byte for byte, however the work is done."""

import argparse
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from distributed import LocalCluster
from measuring import PAM, measure
from timing.audio import Audio
from timing.running import STUDIES

KILLED_RUNS = 20


def comparisons(work: Path) -> Iterator[tuple[str, bool]]:
    drive, results = Audio("manatee", 120, 48_000, file_s=180).folder(work), work / "results"

    def command(study: str, *options: object) -> list[str]:
        return list(map(str, [*PAM, "run", study, "--input", drive, "--output", results, *options]))

    def tables() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in results.glob("[!.]*/*.csv")}

    def afresh(study: str, *options: object) -> dict[Path, bytes]:
        shutil.rmtree(results, ignore_errors=True)
        measure(command(study, *options))
        return tables()

    apart = {path: table for study in STUDIES for path, table in afresh(study).items()}
    yield f"One pass, against a run for each study ({len(apart)} tables)", afresh("all") == apart
    expected, start_s = afresh("manatee", "--workers", 1), time.perf_counter()
    yield "Two workers, against one", afresh("manatee", "--workers", 2) == expected
    whole_s = time.perf_counter() - start_s
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster:
        yield "Dask", afresh("manatee", "--scheduler", cluster.scheduler_address) == expected
    rng, resumed = random.Random(0), list[bool]()
    while len(resumed) < KILLED_RUNS:
        shutil.rmtree(results)
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command("manatee"), stdout=quiet, stderr=quiet) as run:
            time.sleep(rng.uniform(0, whole_s))
            was_running = run.poll() is None
            run.kill()
        measure(command("manatee"))
        resumed += [tables() == expected] * was_running
    yield f"{KILLED_RUNS} runs killed at random moments, and resumed", all(resumed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    differences = 0
    for name, is_same in comparisons(parser.parse_args().work):
        print(f"{name}: {'the same' if is_same else 'DIFFERENT'}", flush=True)
        differences += not is_same
    sys.exit(differences)


if __name__ == "__main__":
    main()
