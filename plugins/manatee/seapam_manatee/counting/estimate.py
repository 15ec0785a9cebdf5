"""From a results folder to a count of each site and period, with an account of every call."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from seapam import Ints, PamError, Progress, Results, Step, UsageError, silent
from seapam.tools.pages import phrases
from seapam.tools.results import with_audio
from seapam_manatee.counting import paper_method, voices
from seapam_manatee.counting.calls import (
    FIXED_SEED,
    STUDY,
    Call,
    CallDescription,
    Grouping,
    Method,
    TooFewCalls,
    cut,
    distinct_calls,
)
from seapam_manatee.counting.cautions import CAUTIONS, DO_NOT_ADD
from seapam_manatee.counting.outcome import Count, PeriodCount
from seapam_manatee.counting.periods import ALL, PERIODS, Division, Effort, SitePeriod

METHODS = {method.name: method for method in (voices.METHOD, paper_method.METHOD)}
MAX_CALLS = 5000  # in one count
_MAX_SEED = 2**32 - 1

Measurements = Mapping[Call, CallDescription | str]
"""Each sampled call's description, or the reason why it has none."""


def estimate(
    results: Results,
    method: str,
    division: Division,
    seed: int = 0,
    progress: Progress = silent,
) -> Count:
    """Measure a run's calls and group those of each site and period by voice. It writes nothing."""
    _check(results, method, seed)
    chosen, efforts = METHODS[method], division.efforts(results)
    calls: dict[SitePeriod, list[Call]] = defaultdict(list)
    for call in sorted(distinct_calls(results), key=_without_file_first):
        calls[division.locate(call.site, call.time)].append(call)
    sampled = [call for of_period in calls.values() for call in _sample(of_period)]
    measurements = _measure(results, sorted(sampled), chosen, progress)

    periods: list[PeriodCount] = []
    places, individuals = sorted(efforts.keys() | calls.keys()), 0
    for where in places:
        effort = efforts.get(where, Effort())
        periods.append(
            _count_period(where, effort, calls[where], measurements, chosen, individuals)
        )
        if not where.start and division.period != ALL and calls[where]:
            periods[-1].cautions.append("time_unknown")
        individuals += periods[-1].animals or 0
        progress(Step("Grouping calls", len(periods), len(places)))
    missing = _missing(results, measurements)
    if not individuals:
        _check_that_zero_is_true(results, periods, missing)
    warnings = [*_warnings(periods, division), *chosen.warnings, *missing]
    return Count(results.folder / STUDY, chosen, seed, division, periods, warnings)


def _check(results: Results, method: str, seed: int) -> None:
    if method not in METHODS:
        raise UsageError(f"There is no method {method!r}. Choose {' or '.join(METHODS)}.")
    if not 0 <= seed <= _MAX_SEED:
        raise UsageError(f"The seed must be from 0 to {_MAX_SEED}, not {seed}.")
    if STUDY not in results.studies:
        raise UsageError(f"{results.folder} has no manatee results. Run `pam run manatee` first.")


def _without_file_first(call: Call) -> tuple[float, float, float, Call]:
    """A sort key under which files' names only break ties, so that renaming changes no draw."""
    return call.start_s, call.end_s, call.score, call


def _sample(calls: list[Call]) -> list[Call]:
    """The calls, or `MAX_CALLS` of them at random."""
    if len(calls) <= MAX_CALLS:
        return calls
    drawn = np.random.default_rng(FIXED_SEED).permutation(len(calls))[:MAX_CALLS]
    return [calls[index] for index in drawn]


def _measure(
    results: Results, calls: list[Call], method: Method, progress: Progress
) -> Measurements:
    measurements: dict[Call, CallDescription | str] = {}
    for call, audio in with_audio(results, calls):
        if audio is None:
            measurements[call] = "audio_missing"
        else:
            measurements[call] = method.describe(cut(audio, call)) or "no_clear_pitch"
        progress(Step("Measuring calls", len(measurements), len(calls)))
    return measurements


def _count_period(
    where: SitePeriod,
    effort: Effort,
    calls: list[Call],
    measurements: Measurements,
    method: Method,
    last_individual: int,
) -> PeriodCount:
    """The count of one site and period, whose individuals are numbered on from the last."""
    found = [(call, measurements.get(call, "not_sampled")) for call in calls]
    described = {call: each for call, each in found if isinstance(each, CallDescription)}
    left_out = [(call, each) for call, each in found if isinstance(each, str)]
    grouping = None
    if described:
        with suppress(TooFewCalls):
            grouping = method.group(list(described.values()))
    if grouping is None:
        left_out += [(call, "too_few_calls") for call in described]
        described, spread = {}, None if calls else (0, 0)
        nothing = np.empty((0, len(method.descriptors))), np.empty(0, int)
        grouping = Grouping(*nothing, spread, ["not_counted" if calls else "no_calls"])
    rows = {call: row for row, call in enumerate(described)}
    measured = sorted(described)
    grouping = grouping.take(np.array([rows[call] for call in measured], int))
    assigned = _by_first_call(grouping.labels, last_individual + 1)
    left_out += [(measured[row], "no_cluster") for row in np.flatnonzero(assigned == 0)]

    reasons = Counter(reason for _, reason in left_out)
    applies = {
        "maybe_false_alarms": measured and effort.presence == "possibly_detected",
        "many_faint": measured and reasons["no_clear_pitch"] > min(len(calls), MAX_CALLS) / 4,
        "sampled": reasons["not_sampled"],
        "audio_missing": reasons["audio_missing"],
    }
    cautions = grouping.cautions + [caution for caution, does in applies.items() if does]
    animals = None if calls and not measured else len({*assigned.tolist()} - {0})
    return PeriodCount(
        where, effort, animals, cautions, sorted(left_out), measured, assigned, grouping
    )


def _by_first_call(labels: Ints, first: int) -> Ints:
    """The clusters renumbered from `first` in order of first call, with 0 for none."""
    in_order = dict.fromkeys(labels[labels >= 0].tolist())
    numbers = {label: number for number, label in enumerate(in_order, start=first)}
    return np.array([numbers.get(label, 0) for label in labels.tolist()], int)


def _check_that_zero_is_true(
    results: Results, periods: list[PeriodCount], missing: list[str]
) -> None:
    """Raise unless audio was analysed and had no calls."""
    reasons = {reason for each in periods for _, reason in each.left_out}
    if "too_few_calls" in reasons:
        raise PamError(
            f"The paper's method needs at least {paper_method.LEAST_CALLS} different calls that"
            " can be measured in one site and period. Use the default method."
        )
    if missing:
        raise PamError(f"No call can be measured. {missing[0]}")
    if reasons:
        raise PamError(
            f"No detection in {results.folder} has a clear pitch, so the animals cannot be counted."
            " Look at report.html to see whether they are calls."
        )
    if not periods:
        raise PamError(
            f"No audio in {results.folder} was analysed, so there is nothing to count."
            f" {STUDY}/effort.csv says why."
        )


def _warnings(periods: list[PeriodCount], division: Division) -> Iterator[str]:
    """Each caution once, with how many counts it is on, and what the user can do."""
    tally = Counter(caution for each in periods for caution in each.cautions)
    if len(periods) > 1:
        yield DO_NOT_ADD
    for caution, meaning in CAUTIONS.items():
        if tally[caution]:
            how_many = f"{caution} ({tally[caution]:,} of {len(periods):,}): "
            yield how_many + meaning if len(periods) > 1 else meaning
    too_full = [each for each in periods if {"crowded", "sampled"} & {*each.cautions}]
    is_dated = any(each.where.start or each.effort.presence for each in too_full)
    if is_dated and division.period != PERIODS[0]:
        shorter = "hour" if division.period == "day" else "day"
        yield f"A shorter period, such as `--period {shorter}`, puts fewer calls in each count."
    clocks = {each.where.start.endswith("Z") for each in periods if each.where.start}
    if division.pool_sites and len(clocks) > 1:
        yield (
            "Recordings whose time zone is not known are pooled apart from the others."
            " Give `pam run` their `--timezone` to join them."
        )


def _missing(results: Results, measurements: Measurements) -> list[str]:
    """A list of one warning on the recordings that cannot be read, or an empty list."""
    files = sorted({call.file for call, each in measurements.items() if each == "audio_missing"})
    if not files:
        return []
    recordings = phrases.counted(len(files), "recording")
    return [
        f"The audio of {recordings} has moved or changed since the run, such as"
        f" {results.path_of(files[0])}. Put it back, or run `pam run manatee` on it again."
    ]
