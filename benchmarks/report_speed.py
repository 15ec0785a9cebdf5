"""The report and the exports for a simulated year with a million detections."""

import tempfile
from pathlib import Path

from large_results import large_results
from measuring import PAM, measure

with tempfile.TemporaryDirectory() as work:
    results = large_results(Path(work))
    cost = measure([*PAM, "report", results])
    size_mb = (results / "report.html").stat().st_size / 1e6
    print(
        f"report: {cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB of memory, a {size_mb:.1f} MB page"
    )
    for kind in ("raven", "audacity"):
        cost = measure([*PAM, "export", results, "--format", kind, "--output", Path(work, kind)])
        print(f"{kind}: {cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB of memory")
