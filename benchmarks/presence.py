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
from seapam.models.false_alarms import FalseAlarms
from seapam.results.presence import RISK

DAYS = 10


def hour_of(records, rng):
    times_s, scores, start_s = [], [], 0
    while start_s < 3600:
        record = records[rng.integers(len(records))]
        times_s += [start_s + time_s for time_s in record["times_s"]]
        scores += record["scores"]
        start_s += record["duration_s"]
    inside = np.array(times_s) < 3600
    return np.array(times_s)[inside], np.array(scores)[inside]


def calls_needed(chance, score, effort_s, risk):
    return next(
        count
        for count in range(1, 999)
        if chance.cannot_explain(
            np.linspace(0, 29, count), np.full(count, score), effort_s, 1, risk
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

    shares = np.zeros((len(sites), 5))
    for row, (site, records) in enumerate(sites.items()):
        chance = FalseAlarms.fit([r for r in noise if r["source"] != site], threshold)
        hours = [hour_of(records, rng) for _ in range(24 * DAYS)]
        alone = [chance.cannot_explain(*hour, 3600, 1, RISK) for hour in hours]
        in_day = np.array([chance.cannot_explain(*hour, 3600, 1, RISK / 24) for hour in hours])
        as_recorded = [
            chance.cannot_explain(
                *(np.array(r[k]) for k in ("times_s", "scores")), r["duration_s"], 1, RISK
            )
            for r in records
        ]
        looped = [chance.cannot_explain(*hour_of([r], rng), 3600, 1, RISK) for r in records]
        days = in_day.reshape(DAYS, 24).any(axis=1)
        shares[row] = [np.mean(each) for each in (as_recorded, alone, in_day, days, looped)]
        if shares[row].any():
            print(f"  {site}: {shares[row].round(3)}")
    names = (
        "recordings as they are",
        "lone hours",
        "hours of whole days",
        "whole days",
        "one recording looped for an hour",
    )
    for name, share in zip(names, shares.mean(axis=0), strict=True):
        print(f"{name}: {share:.2%} detected, each site weighing the same")

    chance = FalseAlarms.fit(noise, threshold)
    print("Calls needed in half a minute, with an effort of 30 s, an hour and a day:")
    for score in chance.scores:
        efforts = (30, RISK), (3600, RISK), (3600, RISK / 24)
        print(f"  score {score}: {[calls_needed(chance, score, *effort) for effort in efforts]}")


if __name__ == "__main__":
    main(sys.argv[1])
