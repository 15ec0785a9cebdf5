"""Time every `pam` command and its Python call, beside its peers and its limit.

It writes speed.md and speed.json into the work folder after each measurement, and keeps those of
earlier runs that it does not take again. The inputs are simulated, and need about 20 GB.
"""

import argparse
import json
import os
import platform
import re
import sys
import time
import traceback
from datetime import UTC, datetime
from pathlib import Path

from timing import on_audio, on_results, peers, racing, running, starting
from timing.bench import Bench, Cell, Measurement, Measurements
from timing.page import cell, page

from seapam.base.storage import read_record, write_text

SECTIONS = (
    *(starting.START, running.RUN, peers.PEERS, on_audio.ON_AUDIO, on_results.ON_RESULTS),
    *(running.SHAPES, running.RECIPES, on_audio.LEARNING, racing.TRAINING),
)
_TINY = 1 / 120


def _options() -> argparse.Namespace:
    names = [section.name for section in SECTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=names, help=f"default: {' '.join(names)}")
    parser.add_argument("--only", default="", help="a regular expression for 'row/column'")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--opensoundscape", type=Path, help="its environment; default: in --work")
    parser.add_argument("--pypam", type=Path, help="likewise")
    parser.add_argument("--repeats", type=int, default=3, help="of the `run` section's timings")
    parser.add_argument("--tiny", action="store_true", help="try it out on the smallest inputs")
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(names):
        parser.error(f"there is no section {', '.join(unknown)}")
    return options


def _take(bench: Bench, chosen: Cell, only_prepare: bool) -> Measurement:
    """A failure is recorded, so that it does not cost the rest of a long run."""
    try:
        job = chosen.prepare()
        measurement = {} if only_prepare else job(bench.output)
    except Exception:
        measurement = {"failed": traceback.format_exc()}
    return {**measurement, "taken": datetime.now(UTC).isoformat(timespec="seconds")}


def _heading(measurements: Measurements, is_tiny: bool) -> str:
    times = [
        f["taken"] for rows in measurements.values() for row in rows.values() for f in row.values()
    ]
    return (
        f"Taken from {min(times)} to {max(times)}, on {os.cpu_count()} cores with"
        f" {platform.system()} and Python {platform.python_version()}. Each figure is the wall time"
        " and peak memory of a whole process, whose simulated input lay in the system's file cache."
        + " **The inputs were far smaller than the text says.**"
        * is_tiny
    )


def main() -> None:
    options = _options()
    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        del os.environ[name]  # it would keep a peer to fewer cores than pam has
    work = options.work.absolute()
    environments = options.opensoundscape or work / "peer", options.pypam or work / "pypam"
    scale, repeats = (_TINY, 1) if options.tiny else (1, options.repeats)
    bench = Bench(work, scale, repeats, *environments)
    record = work / ("speed-tiny.json" if options.tiny else "speed.json")
    measurements, failures = read_record(record), 0
    for section in (each for each in SECTIONS if each.name in options.sections):
        start_s = time.perf_counter()
        for each in section.cells(bench):
            if not re.search(options.only, name := f"{each.row}/{each.column}"):
                continue
            measurement = _take(bench, each, options.prepare)
            failures += "failed" in measurement
            if options.prepare:
                print(name, measurement.get("failed", "is ready"), flush=True)
                continue
            cpu = f" ({measurement['cpu_s']:.1f} s of CPU)" if measurement.get("cpu_s") else ""
            said = measurement.get("done") or measurement.get("failed", "")
            print(f"{name}: {cell(measurement)}{cpu}. {said}", flush=True)
            measurements.setdefault(section.name, {}).setdefault(each.row, {})[each.column] = (
                measurement
            )
            write_text(record, json.dumps(measurements, indent=2))
            heading = _heading(measurements, options.tiny)
            write_text(record.with_suffix(".md"), page(measurements, SECTIONS, heading))
        print(f"Section {section.name} took {time.perf_counter() - start_s:.0f} s.\n", flush=True)
    sys.exit(f"{failures} failed." if failures else 0)


if __name__ == "__main__":
    main()
