"""How often empty hours and days read `detected`, and how many calls it takes to.

    python benchmarks/presence.py STUDY

The starter's card lists the false alarms that real noise drew from models that had not heard its
site. Each site in turn is also left out of the presence rule's fit. Its recordings are then drawn
at random and joined until they fill an hour or a day.
"""

import json
import sys
from collections import defaultdict

import numpy as np

import seapam
from seapam.base.instants import DAY_S, HOUR_S
from seapam.models.false_alarms import FalseAlarms
from seapam.results.presence import RISK

DAYS = 10


def joined(records, length_s, rng):
    times_s, scores, start_s = [], [], 0
    while start_s < length_s:
        record = records[rng.integers(len(records))]
        times_s += [start_s + time_s for time_s in record["times_s"]]
        scores += record["scores"]
        start_s += record["duration_s"]
    inside = np.array(times_s) < length_s
    return np.array(times_s)[inside], np.array(scores)[inside]


def calls_needed(false_alarms, score, effort_s):
    return next(
        count
        for count in range(1, 999)
        if false_alarms.cannot_explain(
            np.linspace(0, 29, count), np.full(count, score), effort_s, 1, RISK
        )
    )


def main(study):
    model = json.loads((seapam.load_plugins().study(study).starter / "model.json").read_bytes())
    noise, threshold, rng = model["card"]["noise"], model["threshold"], np.random.default_rng(0)
    sites = defaultdict(list)
    for record in noise:
        sites[record["source"]].append(record)
    total_s = sum(record["duration_s"] for record in noise)
    print(f"{len(noise)} recordings, {len(sites)} sites, {total_s / 60:.1f} min of distinct noise")

    shares = np.zeros((len(sites), 4))
    for row, (site, records) in enumerate(sites.items()):
        false_alarms = FalseAlarms.fit([r for r in noise if r["source"] != site], threshold)
        hours = [
            false_alarms.cannot_explain(*joined(records, HOUR_S, rng), HOUR_S, 1, RISK)
            for _ in range(24 * DAYS)
        ]
        days = [
            false_alarms.cannot_explain(*joined(records, DAY_S, rng), DAY_S, 1, RISK)
            for _ in range(DAYS)
        ]
        as_recorded = [
            false_alarms.cannot_explain(
                *(np.array(r[k]) for k in ("times_s", "scores")), r["duration_s"], 1, RISK
            )
            for r in records
        ]
        looped = [
            false_alarms.cannot_explain(*joined([r], HOUR_S, rng), HOUR_S, 1, RISK) for r in records
        ]
        shares[row] = [np.mean(each) for each in (as_recorded, hours, days, looped)]
        if shares[row].any():
            print(f"  {site}: {shares[row].round(3)}")
    names = "recordings as they are", "hours", "days", "one recording looped for an hour"
    for name, share in zip(names, shares.mean(axis=0), strict=True):
        print(f"{name}: {share:.2%} detected, each site weighing the same")

    false_alarms = FalseAlarms.fit(noise, threshold)
    print("Calls needed in half a minute, with an effort of 30 s, an hour and a day:")
    for score in false_alarms.scores:
        efforts = 30, HOUR_S, DAY_S
        print(
            f"  score {score}: {[calls_needed(false_alarms, score, effort) for effort in efforts]}"
        )


if __name__ == "__main__":
    main(sys.argv[1])
