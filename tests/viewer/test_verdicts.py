"""What a person said changes presence and totals, and is never lost or misplaced."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import seapam
from seapam.base.intervals import same_calls
from seapam.results import refreshing
from seapam.results.timelines import best_duplicates

JOURNAL = Path("pam-results/reviews/manatee.jsonl")
TEN = "bay/2024-01-01T10"
REVIEWED = [(10, 2, "detected", "confirmed"), (11, 0, "not_detected", "rejected")]


def give_verdicts(close=True):
    """Confirms the first call of 10:00, and rejects the only one of 11:00."""
    review = seapam.Review("pam-results", "manatee")
    first, _, third = review.queue("all")
    review.confirm(first)
    review.reject(third)
    if close:
        review.close()
    return review


def said(folder, study="manatee"):
    return {row: v.verdict for row, v in seapam.Results(folder).verdicts_by_row(study).items()}


def test_presence_and_totals_follow_verdicts_and_their_undoing(drive, hours):
    before = hours()
    assert before == [(10, 2, "possibly_detected", ""), (11, 1, "possibly_detected", "")]
    review = give_verdicts()
    assert "not_detected,rejected" in Path("pam-results/manatee/presence.csv").read_text()
    assert hours() == REVIEWED
    assert drive.presence("manatee").query("period == 'day'").verified.tolist() == ["confirmed"]
    assert (drive.totals("manatee").calls.total(), len(drive.detections("manatee"))) == (2, 3)
    assert drive.verdicts("manatee").verdict.tolist() == ["confirmed", "rejected"]
    assert [review.undo()[0].verdict for _ in range(2)] == ["rejected", "confirmed"]
    assert (review.undo(), hours(), len(JOURNAL.read_text().splitlines())) == (None, before, 4)


def test_a_corrected_verdict_gives_way_until_the_correction_is_undone(drive, hours):
    review = give_verdicts()
    review.unsure(next(review.queue("reviewed")))
    assert hours()[0] == (10, 2, "possibly_detected", "")
    review.undo()
    assert hours() == REVIEWED


def test_a_marked_call_is_presence_but_not_a_detection(drive, hours):
    review = give_verdicts()
    last = list(review.queue("reviewed"))[-1]
    review.mark(last, (6, 6.4))
    assert hours()[1] == (11, 0, "detected", "confirmed")
    assert [(v.start_s, v.verdict) for v in drive.missed_calls("manatee")] == [(6, "missed")]
    with pytest.raises(seapam.UsageError, match="not analysed"):
        review.mark(last, (9, 10))


def test_a_marked_call_outlives_the_rejection_of_a_detection_over_it(invent, hours):
    with seapam.Review(folder := invent([(TEN, 10, 11, "a", 0.9)]), "manatee") as review:
        review.mark(false := next(review.queue("all")), (10.2, 11.2))
        assert not review.verdict_on(false)
        review.reject(false)
    assert hours(folder) == [(10, 0, "detected", "confirmed")]


def test_rejected_calls_are_not_counted_as_animals(drive):
    from seapam_manatee import count

    give_verdicts()
    counted = count("pam-results")
    assert len(counted.individuals()) + len(counted.unassigned()) == 2


def test_verdicts_outlive_other_thresholds_inputs_and_drives(drive, hours, save, sea):
    give_verdicts(close=False)
    assert not seapam.run("manatee", "drive", threshold=0.6).settings["earlier_results"]
    assert hours() == REVIEWED
    shutil.move("drive", "moved")
    save("more/bay/20240101T110000Z.wav", sea(8, [3], seed=2))  # another card, with the same name
    results = seapam.run("manatee", ["moved", "more"])
    assert results.verdicts("manatee").file.str.startswith("moved/").tolist() == [True, True]
    assert results.calls("manatee").file.str[:4].tolist() == ["more", "move", "move"]

    other = seapam.run("manatee", "more")
    assert (hours(), len(other.verdicts("manatee"))) == ([(11, 1, "possibly_detected", "")], 0)
    assert len(seapam.Results("pam-results/earlier/1").verdicts("manatee")) == 2
    seapam.run("manatee", "moved")
    assert hours() == REVIEWED


def test_a_confirmed_call_in_excluded_time_is_not_presence(drive, hours):
    give_verdicts()
    Path("out.csv").write_text("start,end\n2024-01-01T10:00:00Z,2024-01-01T10:00:04Z\n")
    seapam.run("manatee", "drive", exclude="out.csv")
    assert hours()[0] == (10, 1, "possibly_detected", "")


def test_a_run_during_a_review_misplaces_nothing(drive, hours, save, sea):
    with seapam.Review("pam-results", "manatee") as review:
        queue = review.queue("hour")
        shown = next(queue)
        save("drive/bay/20240101T090000Z.wav", sea(8, [1], seed=3))
        seapam.run("manatee", "drive")
        review.confirm(shown)
        assert [each.start_time[11:13] for each in queue] == ["09", "11"]
    assert [hour[3] for hour in hours()] == ["", "confirmed", ""]


@pytest.mark.parametrize("writes", [0, 1])
def test_a_stop_while_presence_is_rewritten_does_not_look_like_an_edit(
    drive, hours, monkeypatch, writes
):
    done, write = [], refreshing.write_run_file

    def stopping(*arguments):
        if len(done) == writes:
            raise KeyboardInterrupt
        done.append(write(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(refreshing, "write_run_file", stopping)
        with pytest.raises(KeyboardInterrupt):
            give_verdicts()
    assert not seapam.run("manatee", "drive").settings["earlier_results"]
    assert hours() == REVIEWED


def test_an_edited_presence_table_is_kept(drive, hours):
    Path("pam-results/manatee/presence.csv").write_text("mine")
    give_verdicts()
    assert Path("pam-results/earlier/1/manatee/presence.csv").read_text() == "mine"
    assert hours() == REVIEWED


def test_a_line_cut_short_by_a_crash_costs_only_itself(drive, hours, pam):
    review = give_verdicts(close=False)
    whole = JOURNAL.read_bytes()
    JOURNAL.write_bytes(whole + whole[:50])
    assert hours() == REVIEWED
    review.undo()
    assert hours()[1] == (11, 1, "possibly_detected", "")
    JOURNAL.write_bytes(whole + b"nonsense\n")
    assert "Line 3 of" in pam("run", "manatee", "--input", "drive").err
    JOURNAL.write_text(json.dumps({"format_version": 2}) + "\n")
    assert "newer pam" in pam("review", "pam-results").err


def test_verdicts_hold_for_a_new_models_like_detections_and_no_others(invent, hours):
    first = [(TEN, at, at + 1, "bowhead_like", 0.9) for at in (10, 20, 30, 40)]
    with seapam.Review(invent(first), "manatee") as review:
        for number, candidate in enumerate(review.queue("all")):
            (review.reject if number else review.confirm)(candidate)
    second = [
        (TEN, 10.2, 11.3, "bowhead", 0.8),
        (TEN, 19.9, 20.4, "bowhead", 0.99),
        (TEN, 20.5, 21.1, "bowhead", 0.7),  # the same sound, in two parts
        (TEN, 30.8, 32, "bowhead", 0.7),  # mostly unseen
        (TEN, 40, 41, "bowhead", 0.7, 1, 8000, 9000),  # at another pitch
    ]
    folder = invent(second, model="second")
    assert said(folder) == {0: "confirmed", 1: "rejected", 2: "rejected"}
    assert hours(folder) == [(10, 3, "detected", "confirmed")]
    folder = invent(second[3:], model="third")
    assert hours(folder) == [(10, 2, "detected", "confirmed")]
    assert [verdict.start_s for verdict in seapam.Results(folder).missed_calls("manatee")] == [10]


def test_a_rejection_does_not_pass_to_a_whistle_that_crosses_it(invent):
    weak, strong = (TEN, 10, 11, "a", 0.6), (TEN, 10.1, 10.9, "a", 0.95)
    with seapam.Review(folder := invent([weak, strong]), "manatee") as review:
        review.reject(next(review.queue("uncertain")))
    assert said(folder) == {0: "rejected"}
    assert said(invent([strong], threshold=0.9)) == {}


def test_a_call_on_two_channels_needs_one_verdict(invent, hours):
    folder = invent([(TEN, 10, 11, "a", 0.8, 1), (TEN, 10.1, 11.1, "a", 0.9, 2)])
    with seapam.Review(folder, "manatee") as review:
        [only] = review.queue("all")
        review.reject(only)
    assert said(folder) == {0: "rejected", 1: "rejected"}
    assert hours(folder) == [(10, 0, "not_detected", "rejected")]


def test_a_relabelled_call_counts_under_its_new_label(invent, hours):
    folder = invent([(TEN, 10, 11, "flat", 0.9)], labels=["flat", "rising"])
    with seapam.Review(folder, "manatee") as review:
        [call] = review.queue("all")
        with pytest.raises(seapam.UsageError, match="not one of"):
            review.confirm(call, "boat")
        review.confirm(call, "rising")
    confirmed = (10, 1, "detected", "confirmed")
    assert hours(folder) == [(10, 0, "not_detected", "rejected"), confirmed, confirmed]
    assert seapam.Results(folder).calls("manatee").label.tolist() == ["rising"]


def test_a_verdict_on_hours_of_one_source_says_nothing_of_another(invent, hours):
    sources = {"concurrent_labels": True, "duration_s": 4 * 3600, "labels": ["rain", "vessel"]}
    calls = [(TEN, 1800, 9000, "vessel", 0.9), (TEN, 1800, 9000, "rain", 0.8)]
    with seapam.Review(folder := invent(calls, **sources), "manatee") as review:
        for candidate in review.queue("hour"):
            (review.confirm if candidate.label == "vessel" else review.reject)(candidate)
    assert [hour[3] for hour in hours(folder, label="vessel")] == 3 * ["confirmed"] + [""]
    assert [hour[3] for hour in hours(folder, label="rain")] == 3 * ["rejected"] + [""]
    longer = [(TEN, 1800, 12_600, label, 0.9) for label in ("vessel", "rain")]
    folder = invent(longer, model="second", **sources)
    assert said(folder) == {}
    assert [hour[3] for hour in hours(folder, label="vessel")] == 3 * ["confirmed"] + [""]


def test_background_is_not_presence_and_a_slow_recording_is_no_effort_for_whistles(invent, hours):
    sources = {"background_label": "ambient", "min_rates_hz": {"whistle": 16_000}}
    labels = ["vessel", "whistle", "ambient"]
    folder = invent([(TEN, 0, 3600, "ambient", 0.9)], labels=labels, **sources)
    assert not list(seapam.Review(folder, "manatee").queue("all"))
    absent = [(10, 0, "not_detected", "")]
    assert [hours(folder, label=name) for name in ("vessel", "whistle", "any")] == [
        absent,
        [],
        absent,
    ]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6), st.integers(1, 3)), max_size=25))
def test_the_quick_grouping_of_channels_agrees_with_the_plain_one(found):
    spans = [(start, start + length, channel) for start, length, channel in found]
    scores, table = np.random.default_rng(0).random(len(spans)), np.reshape(spans, (-1, 3)) * 1.0
    best = best_duplicates(table[:, :2], scores, table[:, 2], np.zeros(len(spans)), 0)
    for same in same_calls(spans):
        assert set(best[same]) == {max(same, key=scores.__getitem__)}


def test_joining_an_older_copy_of_the_journal_brings_back_nothing_that_was_undone(invent):
    folder = invent([("bay/2024-01-01T10", 5, 6, "manatee", 0.9)])
    journal = folder / "reviews/manatee.jsonl"
    with seapam.Review(folder, "manatee") as review:
        review.confirm(next(review.queue("all")))
        colleagues = journal.read_bytes()
        review.undo()
    journal.write_bytes(journal.read_bytes() + colleagues)
    assert seapam.Results(folder).verdicts("manatee").empty
