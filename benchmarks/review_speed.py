"""How soon `pam review` opens a year with a million detections, and shows each next one.

It needs Chromium on the PATH. A verdict's time runs from the key to the frame that shows the next
spectrogram, and includes saving it. A script presses a key every half second.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from large_results import large_results
from measuring import PAM
from playwright.sync_api import Page, sync_playwright

_TIMED_KEY = """key => new Promise(done => {
    const start = performance.now();
    const shown = () => requestAnimationFrame(() => done(performance.now() - start));
    new MutationObserver(shown).observe(document.getElementById("image"), { childList: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def time_review(page: Page, results: Path) -> None:
    start = time.perf_counter()
    with subprocess.Popen([*PAM, "review", results], stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_selector("#image img")
            seconds, own = time.perf_counter() - start, psutil.Process(server.pid)
            cost = f"{sum(own.cpu_times()[:2]):.2f} s of CPU, {own.memory_info().rss / 1e6:.0f} MB"
            print(f"First spectrogram after {seconds:.2f} s; the server took {cost}")
            for queue in ("hour", "sample"):
                page.click(f"#queues button:text-is('{queue}')")
                page.wait_for_selector(f"#queues [aria-pressed=true]:text-is('{queue}')")
                times_ms = []
                for key in np.random.default_rng(0).choice(["c", "r"], 40).tolist():
                    page.wait_for_selector("body:not([aria-busy])")
                    time.sleep(0.5)
                    times_ms.append(page.evaluate(_TIMED_KEY, key))
                usual, slow, worst = np.percentile(times_ms, [50, 90, 100])
                print(
                    f"{queue}: median {usual:.0f} ms, 9 in 10 {slow:.0f} ms, worst {worst:.0f} ms"
                )
            start = time.perf_counter()
            page.click("#finish")
            server.communicate()
            print(f"Finishing, with the new presence table: {time.perf_counter() - start:.1f} s")
        finally:
            server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, help="From large_results.py. It gets verdicts.")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = parser.parse_args().results or large_results(Path(scratch) / "year")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        time_review(browser.new_page(), folder)
