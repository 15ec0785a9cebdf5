"""A drive of many files: the cost of inspecting, running and rerunning, and of being killed."""

import argparse
import io
import random
import shutil
import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path

import soundfile
from measuring import PAM, measure, pam_run, write_recording

KILLED_RUNS = 20


def write_drive(work: Path, files: int, seconds: float) -> Path:
    """Five recorders that each wake every ten minutes. The audio is simulated, at 48 kHz."""
    drive = work / f"drive-{files}"
    samples, rate_hz = soundfile.read(write_recording(work, 10, 48_000), dtype="int16")
    length = round(seconds * rate_hz)
    for number in range(files):
        start = datetime(2024, 1, 1) + timedelta(minutes=number // 5 * 10)
        path = drive / f"site{number % 5}" / f"{start:%Y%m%d_%H%M%S}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        content, first = io.BytesIO(), number * length % (len(samples) - length)
        soundfile.write(content, samples[first : first + length], rate_hz, format="WAV")
        path.write_bytes(content.getvalue())
    return drive


def scaling(work: Path) -> None:
    for files in (5000, 50_000):
        drive, output = write_drive(work, files, 0.25), work / "inspected"
        costs = {
            "inspect": measure([*PAM, "inspect", "--input", drive, "--output", output]),
            "run": pam_run(drive, work),
        }
        for name, (seconds, peak_mb) in costs.items():
            print(
                f"{name}, {files} files: {seconds:.1f} s, {files / seconds:.0f}/s, {peak_mb:.0f} MB"
            )
        shutil.rmtree(drive)


def rerun(work: Path) -> None:
    audio = write_recording(work, 120)
    audio = audio.replace(audio.with_name("20240101T000000Z.wav"))
    command = [*PAM, "run", "manatee", "--input", audio, "--output", work / "results"]
    print(f"two hours, first run: {pam_run(audio, work).seconds:.2f} s")
    print(f"again: {min(measure(command).seconds for _ in range(3)):.2f} s")
    print(f"with a new threshold: {measure([*command, '--threshold', 0.8]).seconds:.2f} s")
    one_second = write_drive(work, 1, 1)
    print(
        f"start-up (one second): {min(pam_run(one_second, work).seconds for _ in range(3)):.2f} s"
    )
    audio.unlink()


def kills(work: Path) -> None:
    from distributed import LocalCluster

    drive, results = write_drive(work, 40, 200), work / "results"
    command = [*PAM, "run", "manatee", "--input", drive, "--output", results]

    def tables() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in results.rglob("*.csv")}

    pam_run(drive, work, "--workers", 1)
    expected = tables()
    whole_s = pam_run(drive, work, "--workers", 2).seconds
    print(f"two workers: {'same' if tables() == expected else 'DIFFERENT'}")
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster:
        seconds = pam_run(drive, work, "--scheduler", cluster.scheduler_address).seconds
    print(f"Dask: {'same' if tables() == expected else 'DIFFERENT'}")
    print(f"  {seconds:.1f} s, against {whole_s:.1f} s for two threads")
    rng, same, killed = random.Random(0), 0, 0
    while killed < KILLED_RUNS:
        shutil.rmtree(results)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            time.sleep(rng.uniform(0, whole_s))
            was_running = run.poll() is None
            run.kill()
        measure(command)
        killed += was_running
        same += was_running and tables() == expected
    print(f"killed and resumed: {same} of {killed} the same")
    shutil.rmtree(drive)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scaling, rerun, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options.work)
