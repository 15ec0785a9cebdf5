"""How often empty hours and days read `detected`, and what it takes for a real one to.

    python benchmarks/presence.py [STUDY...]

It prints the tables of docs/accuracy.md. A starter's card lists the false alarms that real noise
drew from models that had not heard its site. Each site in turn is also left out of the presence
rule's fit. Its recordings are then drawn at random and joined until they fill some days.
"""

import sys
from collections import Counter

import numpy as np

import seapam
from seapam.base.instants import DAY_S, HOUR_S
from seapam.models.false_alarms import BOUT_S, noise_of, noise_s
from seapam.models.folder import load_model
from seapam.results.presence_rule import PresenceRule

STUDIES = "manatee", "humpback", "dolphin", "blacksea"
DAYS = 10
SCORES = 0.99, 0.999, 0.9999


def joined_hour(records, rng):
    """The times and scores of the alarms in an hour of these recordings, drawn at random."""
    lengths_s = np.array([record["duration_s"] for record in records])
    drawn = rng.integers(len(records), size=int(HOUR_S / lengths_s.min()) + 1)
    starts_s = np.cumsum(lengths_s[drawn]) - lengths_s[drawn]
    alarms = [
        (start_s + time_s, score)
        for index, start_s in zip(drawn, starts_s[starts_s < HOUR_S], strict=False)
        for time_s, score in zip(records[index]["times_s"], records[index]["scores"], strict=True)
        if start_s + time_s < HOUR_S
    ]
    return np.reshape(alarms, (-1, 2)).T


def empty_periods(rule, label, records, rng):
    """How many hours, days and looped recordings of one site's noise read `detected`."""
    judge, counts = rule.false_alarms[label].cannot_explain, Counter()
    for _ in range(DAYS):
        hours = [joined_hour(records, rng) for _ in range(24)]
        detected = sum(judge(*hour, HOUR_S, 1, rule.hour_risk) for hour in hours)
        day = np.hstack(
            [(times_s + n * HOUR_S, scores) for n, (times_s, scores) in enumerate(hours)]
        )
        counts["hours"] += detected
        counts["days"] += bool(detected) or judge(*day, DAY_S, 1, rule.whole_day_risk(24))
    for record in records:
        counts["looped"] += judge(*joined_hour([record], rng), HOUR_S, 1, rule.hour_risk)
    return +counts


def fewest(rule, label, score, within_s, effort_s):
    """The fewest detections, evenly spread over `within_s`, that make an hour `detected`.

    Without `within_s`, they are the half minutes of one run.
    """
    for count in range(1, 1000 if within_s else effort_s // BOUT_S + 1):
        times_s = np.linspace(0, within_s or count * BOUT_S, count, endpoint=False)
        alarms = times_s, np.full(count, score)
        if rule.false_alarms[label].cannot_explain(*alarms, effort_s, 1, rule.hour_risk):
            return count
    return None


def calls_needed(rule, label):
    cases = (BOUT_S, BOUT_S), (BOUT_S, HOUR_S), (300, HOUR_S), (HOUR_S, HOUR_S)
    for case in cases:
        yield ", ".join(str(fewest(rule, label, score, *case) or "never") for score in SCORES)


def minutes_needed(rule, label):
    for effort_s in (120, 600, HOUR_S):
        counts = (fewest(rule, label, score, None, effort_s) for score in SCORES)
        yield ", ".join(f"{count * BOUT_S / 60:g}" if count else "never" for count in counts)


def trials(name):
    """Rows for the three tables, each with the table's name."""
    registry, rng = seapam.load_plugins(), np.random.default_rng(0)
    study = registry.study(name)
    model = load_model(None, study, registry)
    noise, by_source = model.model_card.noise, study.task.concurrent_labels

    def fit(records):
        return PresenceRule.fit(records, model.threshold, model.labels, study.task)

    # A card without a record for each source has one for them all.
    has_sources = any("label" in record for record in noise)
    for label in model.labels if has_sources else model.labels[:1]:
        title, records = f"{name}: `{label}`" if has_sources else name, noise_of(noise, label)
        sites, counts = sorted({record["source"] for record in records}), Counter()
        for site in sites:
            rule = fit([record for record in records if record["source"] != site])
            found = empty_periods(rule, label, [r for r in records if r["source"] == site], rng)
            counts += found
            if found:
                print(f"{title}, {site}: {dict(found)}")
        days = DAYS * len(sites)
        cells = (
            f"{noise_s(records) / 60:.0f} min, {len(sites)} sites",
            f"{counts['hours']:,} of {24 * days:,}",
            f"{counts['days']} of {days}",
            f"{counts['looped']} of {len(records)}",
        )
        yield "empty", (title, *cells)
        if by_source:
            yield "runs", (title, *minutes_needed(fit(noise), label))
        else:
            yield "calls", (title, *calls_needed(fit(noise), label))


HEADINGS = {
    "empty": (
        *("Starter", "Distinct noise", "Empty hours `detected`", "Empty days `detected`"),
        "One recording looped for an hour",
    ),
    "calls": (
        *("Starter", "In a recording of 30 s", "In 30 s of a full hour"),
        *("In 5 min of a full hour", "Spread over a full hour"),
    ),
    "runs": ("Starter", "In a recording of 2 min", "In one of 10 min", "In a full hour"),
}

if __name__ == "__main__":
    rows = [row for name in sys.argv[1:] or STUDIES for row in trials(name)]
    for table, headings in HEADINGS.items():
        print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
        for cells in (cells for name, cells in rows if name == table):
            print(f"| {' | '.join(cells)} |")
