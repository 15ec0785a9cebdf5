import numpy as np
import pytest

from seapam import Detection, Mark
from seapam.base.intervals import same_calls
from seapam.evaluation.metrics import choose_threshold
from seapam.evaluation.page import find_mistakes
from seapam.evaluation.scoring import match


def counts(section):
    """Found, false and missed."""
    return tuple(section[f"{k}s"] for k in ("true_positive", "false_positive", "false_negative"))


def test_a_second_detection_of_one_call_is_a_false_alarm(heard, score):
    metrics = score(heard([(1, 2)], [(1, 1.4, 0.9), (1.5, 2, 0.8)]))
    assert counts(metrics["by_call"]) == (1, 1, 0)
    assert metrics["false_alarms_per_hour"] == pytest.approx(60)


def test_a_labelled_window_may_hold_several_calls(heard, score):
    found = [(4.5, 5, 0.9), (6, 7, 0.8), (9, 10, 0.9), (30, 31, 0.9)]
    assert counts(score(heard([(4, 8), (8, 12), (20, 24)], found))["by_call"]) == (2, 1, 1)


def test_the_surest_detection_takes_the_call_that_it_fits_best():
    marks = [Mark(0, 50, "call"), Mark(4, 5, "call"), Mark(2, 3, "call")]
    found = [Detection(2, 3, 0, 0, "call", score) for score in (0.1, 0.9, 0.5)]
    assert match(found, marks).tolist() == [-1, 2, 0]


def test_unsure_time_is_left_out_and_other_sounds_are_background(heard, score):
    marks = [(0, 30, "unsure"), (40, 41, "other")]
    metrics = score(heard(marks, [(5, 6, 0.9), (29.9, 31, 0.9), (40, 41, 0.9)]))
    assert counts(metrics["by_call"]) == (0, 1, 0)
    assert metrics["false_alarms_per_hour"] == pytest.approx(120)


def test_only_time_both_reviewed_and_analysed_counts_and_other_calls_are_reported(
    heard, score, model
):
    marks, found = [(2, 3), (15, 16), (50, 51)], [(20, 21, 0.9), (45, 46, 0.9), (50, 51, 0.9)]
    recording = heard(marks, found, reviewed=[(0, 40)], analysed=[(10, 60)])
    metrics = score(recording)
    assert counts(metrics["by_call"]) == (0, 1, 1)
    assert metrics["false_alarms_per_hour"] == pytest.approx(120)
    assert "1 labelled call in time that could not be analysed, in a" in metrics["warnings"][0]
    kinds = [mistake.kind for mistake in find_mistakes([recording], model()[0])]
    assert kinds == ["not_analysed", "miss", "false_alarm", "not_reviewed"]


def test_marks_without_reviewed_background_give_recall_alone(heard, score):
    reviewed = [(0.75, 2.25), (8.75, 10.25)]
    metrics = score(heard([(1, 2), (9, 10)], [(1, 2, 0.9), (30, 31, 0.9)], reviewed=reviewed))
    assert metrics["recall"] == 0.5
    assert metrics["precision"] is metrics["f1"] is metrics["false_alarms_per_hour"] is None


def test_whole_file_labels_are_scored_by_file(heard, score, model):
    whole, twice = [(0, 60, "call", True)], [(1, 2, 0.9), (5, 6, 0.9)]
    files = [heard(whole, twice, "a"), heard(whole, [], "b"), heard([], twice, "c")]
    metrics = score(*files, heard(name="d"))
    assert (metrics["basis"], metrics["precision"], metrics["recall"]) == ("file", 0.5, 0.5)
    assert metrics["false_alarms_per_hour"] == pytest.approx(60)
    assert counts(metrics["by_call"]) == (0, 2, 0)
    kinds = [mistake.kind for mistake in find_mistakes(files, model()[0])]
    assert kinds == ["missed_file", "false_alarm", "false_alarm"]


def test_windows_are_joined_after_the_threshold(heard, score):
    windows = [(0, 1, 0.9), (1, 2, 0.9), (2, 3, 0.3), (3, 4, 0.9)]
    recording = heard([(0.8, 1.2), (3.2, 3.6)], windows)
    assert counts(score(recording, joins=True)["by_call"]) == (2, 0, 0)
    assert counts(score(recording, joins=True, threshold=0.2)["by_call"]) == (1, 0, 1)
    assert score(recording, joins=True)["by_call"]["curve"]["recall"] == [1, 0.5]


def test_the_curve_of_a_window_model_passes_through_its_figures(heard, score):
    scores = np.random.default_rng(0).uniform(0.02, 1, 300).tolist()
    windows = [(t, t + 1, s) for t, s in enumerate(scores)]
    marks = [(t + 0.2, t + 0.6) for t in range(0, 300, 7)]
    calls = score(heard(marks, windows, length_s=300), joins=True, threshold=0.7)["by_call"]
    last = sum(threshold >= 0.7 for threshold in calls["curve"]["threshold"]) - 1
    assert calls["curve"]["precision"][last] == calls["precision"]
    assert calls["curve"]["recall"][last] == calls["recall"]


@pytest.mark.parametrize("found", [[(1.5, 2.1, 0.9)], [(1.5, 1.9, 0.9)]])
def test_a_window_that_a_call_grazes_counts_neither_way(heard, score, found):
    windows = score(heard([(1.5, 2.1)], found, length_s=4.5))["by_window"]
    assert windows["confusion"]["rows"] == [[1, 0], [0, 3]]


def test_a_call_or_a_moment_on_two_channels_counts_once(heard, score):
    found = [(1, 2, 0.9), (30, 31, 0.9)]
    metrics = score(heard([(1, 2), (5, 6)], found), heard([(1, 2), (5, 6)], found, channel=2))
    assert counts(metrics["by_call"]) == counts(metrics["by_window"]) == (1, 1, 1)
    assert metrics["false_alarms_per_hour"] == pytest.approx(60)
    assert metrics["by_file"]["true_positives"] == 1


def test_channels_are_pooled_as_in_the_totals_of_a_run(heard, score):
    starts_s = np.random.default_rng(0).uniform(0, 58, (3, 40)).tolist()
    found = {c: [(t, t + 0.7, 0.9) for t in starts] for c, starts in enumerate(starts_s, 1)}
    calls = score(*(heard(found=found[c], channel=c) for c in found))["by_call"]
    assert calls["false_positives"] == len(
        same_calls([(*d[:2], c) for c in found for d in found[c]])
    )


def test_a_channel_is_not_blamed_for_time_that_only_another_was_reviewed_in(heard, score):
    metrics = score(heard(), heard(found=[(40, 41, 0.9)], channel=2, reviewed=[(0, 10)]))
    assert counts(metrics["by_call"]) == counts(metrics["by_file"]) == (0, 0, 0)


def test_a_call_given_the_wrong_label_is_a_miss_and_a_false_alarm(heard, score):
    recording = heard([(1, 2, "up"), (5, 6, "up")], [(1, 2, 0.9, "down"), (5, 6, 0.9, "up")])
    calls = score(recording, labels=("up", "down"))["by_call"]
    assert counts(calls["per_class"]["up"]) == (1, 0, 1)
    assert counts(calls["per_class"]["down"]) == (0, 1, 0)
    assert calls["confusion"]["rows"] == [[1, 1, 0], [0, 0, 0], [0, 0, None]]
    assert calls["map"] == calls["per_class"]["up"]["ap"] == 0.5


@pytest.mark.parametrize(
    ("calls", "others", "expected"),
    [
        ([0.9, 0.99], [0.5], 0.75),  # odds of 1 and 9, so of 3
        ([0.999], [], 0.592),  # odds of 1/9 and 19
        ([0.8, 0.5], [0.2, 0.6], 0.333),  # odds of 1/4 and 1
        ([], [0.7], 0.5),  # nothing to find, so the detector's own
    ],
)
def test_the_threshold_is_the_middle_of_the_best_range(heard, model, calls, others, expected):
    marks = [(t, t + 0.5) for t in range(len(calls))]
    found = [(t, t + 0.5, score) for t, score in enumerate(calls + others)]
    assert choose_threshold([heard(marks, found)], *model()) == expected


def test_with_slack_one_loud_false_alarm_does_not_push_the_threshold_to_an_edge(heard, model):
    marks = [(t, t + 0.5) for t in range(20)]
    found = [(t, t + 0.5, score) for t, score in enumerate([0.9] * 20 + [0.8] + [0.1] * 9)]
    assert choose_threshold([heard(marks, found)], *model()) > 0.8
    assert choose_threshold([heard(marks, found)], *model(slack=2.5)) == 0.5


def test_the_threshold_is_chosen_by_file_when_labels_are_of_whole_files(heard, model):
    positive = heard([(0, 60, "call", True)], [(1, 2, 0.9), (5, 6, 0.3)])
    assert choose_threshold([positive, heard([], [(1, 2, 0.5)], "b")], *model()) == 0.75


def test_a_window_that_overlaps_a_call_does_not_accuse_its_neighbour(heard, score):
    recording = heard([(0.3, 0.8)], [(0, 1, 0.9), (0.5, 1.5, 0.9), (2, 3, 0.9)], length_s=4)
    assert score(recording, joins=True, span=2)["by_window"]["confusion"]["rows"] == [
        [1, 0],
        [1, 2],
    ]


def test_a_labelled_clip_is_a_window_with_a_call_only_if_one_window_holds_it(heard, score):
    short, long = (heard([(0, s, "call", True)], [], str(s), length_s=s) for s in (0.8, 1.8))
    assert score(short, long)["by_window"]["confusion"]["rows"] == [[0, 1], [0, 0]]


def test_a_threshold_by_window_does_not_gain_from_breaking_a_song_into_calls(heard, model):
    units = [(start + 0.2, start + 0.8) for start in range(9)]
    song = heard(units, [(start, start + 1, 0.6 if start % 2 else 0.9) for start in range(9)])
    assert choose_threshold([song], *model(joins=True)) > 0.6
    assert choose_threshold([song], *model(joins=True, threshold_by="window")) < 0.6


def test_labels_on_long_files_choose_the_threshold_when_no_window_can(heard, model):
    files = [heard([(0, 60, "call", True)], [(1, 2, 0.9)]), heard([], [(1, 2, 0.7)], "b")]
    assert 0.7 < choose_threshold(files, *model(threshold_by="window")) < 0.9
