"""The order in which detections come, and what the random sample says."""

import numpy as np
import pytest

import seapam
from seapam.results.precision import from_sample
from seapam.results.snapshot import interleaved

TEN, ELEVEN = "bay/2024-01-01T10", "bay/2024-01-01T11"


def go_through(review, queue, real, most=None, **choice):
    """Confirms what `real` says, rejects the rest, and returns what was shown."""
    shown = []
    for candidate in review.queue(queue, **choice):
        if len(shown) == most:
            break
        shown.append(candidate)
        (review.confirm if real(candidate) else review.reject)(candidate)
    return shown


@pytest.mark.parametrize(
    ("queue", "scores"),
    [
        ("hour", [0.9, 0.8, 0.95, 0.6, 0.55]),
        ("day", [0.95, 0.9, 0.8, 0.55]),
        ("uncertain", [0.55, 0.6, 0.7, 0.8, 0.9, 0.95]),
    ],
)
def test_a_period_is_shown_from_its_best_until_one_is_confirmed(invent, queue, scores):
    calls = [(TEN, 0.7), (TEN, 0.9), (TEN, 0.8), (ELEVEN, 0.6), (ELEVEN, 0.95)]
    calls.append(("cove/2024-01-01T10", 0.55))
    folder = invent([(file, 9 * n, 9 * n + 1, "a", score) for n, (file, score) in enumerate(calls)])
    review = seapam.Review(folder, "manatee")
    assert [each.score for each in go_through(review, queue, lambda c: c.score == 0.8)] == scores
    assert not list(seapam.Review(folder, "manatee").queue(queue))


def test_a_marked_call_settles_its_hour(invent):
    folder = invent([(TEN, 1, 2, "a", 0.9), (TEN, 5, 6, "a", 0.8), (ELEVEN, 1, 2, "a", 0.7)])
    review = seapam.Review(folder, "manatee")
    review.mark(next(queue := review.queue("hour")), (30, 31))
    assert [candidate.score for candidate in queue] == [0.7]


def test_the_bowhead_control_runs_from_march_to_the_first_real_call_of_november(invent):
    days = ["2022-02-28", "2022-03-01", "2022-07-01", "2022-10-31", "2022-11-02", "2022-11-20"]
    days += ["2022-11-21", "2023-01-10", "2023-03-02"]
    calls = [(f"fram/{day}T23", 1, 2, "bowhead_like", 0.9) for day in days]
    folder = invent(calls, study="bowhead", duration_s=10)
    review = seapam.Review(folder, "bowhead")

    def shown(**season):
        return [candidate.start_time[:10] for candidate in review.queue("control", **season)]

    for candidate in review.queue("all"):
        if candidate.start_time[:10] in ("2022-02-28", "2022-07-01", "2022-11-20", "2023-01-10"):
            review.confirm(candidate)
    assert shown() == ["2022-03-01", "2022-10-31", "2022-11-02", "2023-03-02"]
    assert shown(start="Mar 2nd", until="june") == ["2023-03-02"]
    assert shown(start="15 Oct.", until="1 February") == ["2022-10-31", *days[4::2]]
    for ambiguous in ("03/01", "30 February", "ma", ""):
        with pytest.raises(seapam.UsageError, match="Name the month"):
            shown(start=ambiguous)


def scored(counts, file=TEN):
    """So many calls at each score."""
    scores = np.random.default_rng(0).permutation(np.repeat(list(counts), list(counts.values())))
    return [(file, n, n + 0.5, "a", score) for n, score in enumerate(scores.tolist())]


def test_precision_weighs_bands_by_their_calls_and_suggests_a_threshold(invent):
    folder = invent(scored({0.6: 100, 0.8: 100, 0.995: 1800}))
    review = seapam.Review(folder, "manatee")
    go_through(review, "hour", lambda call: True)
    assert seapam.estimate_precision(folder, "manatee") is None
    shown = go_through(review, "sample", lambda call: call.score > 0.9, most=60)
    assert np.mean([call.score > 0.9 for call in shown]) < 0.75
    found = seapam.estimate_precision(folder, "manatee")
    assert found.table().from_here_up[0] == found.overall.estimate
    assert (found.overall.estimate, found.sampled) == (pytest.approx(0.9), 60)
    go_through(review, "uncertain", lambda call: True, most=10)
    later = seapam.estimate_precision(folder, "manatee")
    assert [band.sampled for band in later.bands] == [band.sampled for band in found.bands]

    more = scored({0.6: 100, 0.8: 100, 0.995: 1800}) + scored({0.6: 900}, "cove/2024-01-01T10")
    assert seapam.estimate_precision(invent(more), "manatee", site="bay").sampled == 60
    go_through(review, "sample", lambda call: call.score > 0.9, most=30)
    found = review.precision()
    assert (found.overall.estimate, found.threshold) == (pytest.approx(1800 / 2900), 0.7)
    assert "A threshold of 0.7 would give 95%" in found.advice
    rows = [point.cells()[:3] for point in found.tradeoff]
    assert rows == [["0.5", "100%", "1,100"], ["0.7", "100%", "100"], ["0.99", "100%", "0"]]


def test_no_threshold_is_suggested_that_loses_most_calls(invent):
    review = seapam.Review(invent(scored({0.6: 20, 0.995: 1})), "manatee")
    go_through(review, "sample", lambda call: call.score > 0.9 or call.start_s % 2)
    found = review.precision()
    assert (found.threshold, "Train on" in found.advice) == (None, True)
    assert found.overall.low == found.overall.high  # nothing is left to chance


@pytest.mark.parametrize("chances", [(0.2, 0.5, 0.8, 0.99), (0.9, 0.95, 0.97, 0.97)])
def test_the_interval_covers_the_true_precision(invent, chances):
    counts = {0.6: 300, 0.8: 200, 0.95: 500, 0.995: 2000}
    review = seapam.Review(invent(scored(counts)), "manatee")
    call = next(review.queue("sample"))
    verdicts = review.reject(call), review.confirm(call)
    rows, strata = review.snapshot.strata(None, None)
    drawn, rng, covered = rows[interleaved(strata)[:100]], np.random.default_rng(1), []
    chance = np.interp([call[4] for call in scored(counts)], list(counts), chances)
    for _ in range(400):
        real = rng.random(len(chance)) < chance
        by_row = {row: verdicts[int(real[row])] for row in drawn.tolist()}
        _, low, high = from_sample(review.snapshot, by_row, None, None).overall
        covered.append(low <= real.mean() <= high and high - low < 0.3)
    assert np.mean(covered) >= 0.93  # two standard errors under 95%
