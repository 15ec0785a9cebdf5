import json

import numpy as np
import pytest
from sklearn import metrics as sk

from seapam.evaluation.tallies import PooledTallies, classification_report, tally_units


def random_units(seed, labels):
    """Scores are tenths, so many tie, with each other and with the threshold."""
    rng = np.random.default_rng(seed)
    truth = rng.random((80, labels)) < rng.uniform(0.2, 0.5)
    return truth, np.clip(rng.normal(0.3 + 0.3 * truth, 0.25), 0, 1).round(1)


def in_windows(heard, truth, scores, labels, name):
    marks = [(i + 0.3, i + 0.7, labels[j]) for i, j in np.argwhere(truth).tolist()]
    found = [(i + 0.3, i + 0.7, scores[i, j], labels[j]) for i, j in np.argwhere(scores).tolist()]
    return heard(marks, found, name, len(truth))


def by_scikit_learn(truth, scores):
    said = scores >= 0.5
    return {
        "precision": sk.precision_score(truth, said),
        "recall": sk.recall_score(truth, said),
        "f1": sk.f1_score(truth, said),
        "accuracy": sk.accuracy_score(truth, said),
        "mcc": sk.matthews_corrcoef(truth, said),
        "roc_auc": sk.roc_auc_score(truth, scores),
        "ap": sk.average_precision_score(truth, scores),
    }


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("unit", "per_file"), [("window", 20), ("file", 1)])
def test_figures_agree_with_scikit_learn(heard, score, seed, unit, per_file):
    labels = ("a", "b", "c")[: 3 if seed % 2 else 1]
    truth, scores = random_units(seed, len(labels))
    files = [
        in_windows(heard, truth[i : i + per_file], scores[i : i + per_file], labels, str(i))
        for i in range(0, len(truth), per_file)
    ]
    ours = score(*files, labels=labels)[f"by_{unit}"]
    for index, label in enumerate(labels):
        expected = by_scikit_learn(truth[:, index], scores[:, index])
        assert {name: ours["per_class"][label][name] for name in expected} == pytest.approx(
            expected
        )
    pooled = by_scikit_learn(truth.ravel(), scores.ravel())
    pooled["accuracy"] = sk.accuracy_score(truth, scores >= 0.5)
    pooled["map"] = sk.average_precision_score(truth, scores, average="macro")
    assert {name: ours[name] for name in pooled} == pytest.approx(pooled)
    false_rate, recall, _ = sk.roc_curve(truth.ravel(), scores.ravel(), drop_intermediate=False)
    assert ours["curve"]["false_positive_rate"] == pytest.approx(false_rate[1:])
    assert ours["curve"]["recall"] == pytest.approx(recall[1:])


@pytest.mark.parametrize("joins", [False, True])
def test_average_precision_by_call_gives_nothing_for_calls_never_found(heard, score, joins):
    truth, scores = random_units(1, 1)
    ours = score(in_windows(heard, truth, scores, ["call"], "a"), joins=joins)["by_call"]
    found = scores > 0
    of_those_found = sk.average_precision_score(truth[found], scores[found])
    assert ours["ap"] == pytest.approx(of_those_found * truth[found].sum() / truth.sum())


def test_a_resample_gives_the_figures_of_its_recordings_repeated():
    units = [random_units(seed, 1) for seed in range(4)]
    pool = PooledTallies([tally_units(truth, scores, scores >= 0.5, 1) for truth, scores in units])
    ours = pool.metrics(np.array([[2.0, 0, 1, 1]]))
    truth, scores = np.concatenate([units[i] for i in (0, 0, 2, 3)], axis=1)[..., 0]
    expected = by_scikit_learn(truth, scores)
    assert {name: ours[name][1] for name in expected} == pytest.approx(expected)


def test_the_humpback_papers_confusion_matrix_gives_its_accuracy_and_mcc(heard, score):
    truth = np.repeat([True, True, False, False], [263, 7, 9, 1198])[:, None]
    scores = np.repeat([0.9, 0.1, 0.9, 0.1], [263, 7, 9, 1198])[:, None]
    ours = score(in_windows(heard, truth, scores, ["call"], "a"))["by_window"]
    assert ours["confusion"]["rows"] == [[263, 7], [9, 1198]]
    assert round(100 * ours["accuracy"], 2) == 98.92
    assert round(ours["mcc"], 2) == 0.96


def test_the_classification_report_is_the_humpback_papers_table_12():
    # The counts that give its rates of 1.85% and 15.16%, which it prints under swapped names.
    report = classification_report(*np.array([[265.0], [183], [5], [1024]]))
    percent = {name: 100 * value.item() for name, value in report.items()}
    kinds = ("", "none_", "macro_", "weighted_")
    table = [[round(percent[k + name]) for name in ("precision", "recall", "f1")] for k in kinds]
    assert table == [[59, 98, 74], [100, 85, 92], [79, 91, 83], [92, 87, 88]]
    names = ("accuracy", "false_negative_rate", "false_positive_rate")
    assert [round(percent[name], 2) for name in names] == [87.27, 1.85, 15.16]
    assert round(percent["mcc"]) == 70


def test_count_errors_cancel_when_pooled_but_not_by_recording(heard, score):
    too_many = heard([(1, 2), (3, 4)], [(1, 2, 0.9), (3, 4, 0.9), (8, 9, 0.9)], "a")
    too_few = heard([(1, 2), (3, 4), (5, 6), (7, 8)], [(t, t + 1, 0.9) for t in (1, 3, 5)], "b")
    calls = score(too_many, too_few, heard(name="empty"))["by_call"]
    assert calls["count_error"] == 0
    assert calls["mean_count_error"] == pytest.approx((1 / 2 + 1 / 4) / 2)


def test_groups_are_scored_apart(heard, score):
    files = [heard([(1, 2)], [(1, 2, 0.9)], name, group="bay") for name in "ab"]
    groups = score(*files, heard([(1, 2)], name="c", group="river"))["by_call"]["per_group"]
    assert {name: (g["recall"], g["recordings"]) for name, g in groups.items()} == {
        "bay": (1, 2),
        "river": (0, 1),
    }


def test_negatives_alone_give_a_rate_of_false_alarms_and_no_recall(heard, score):
    files = heard(found=[(1, 2, 0.9)], length_s=900), heard(name="b", length_s=900)
    metrics = score(*files, resamples=50)
    assert metrics["false_alarms_per_hour"] == pytest.approx(2)
    assert metrics["recall"] is metrics["f1"] is metrics["by_window"]["roc_auc"] is None
    json.dumps(metrics, allow_nan=False)


def test_nothing_analysed_gives_no_figures(heard, score):
    metrics = score(heard([(1, 2)], analysed=[]), resamples=50)
    assert {metrics[name] for name in metrics["intervals"]} == {None}
    json.dumps(metrics, allow_nan=False)


@pytest.mark.parametrize("files", [1, 10])
def test_a_test_without_errors_still_has_uncertainty(heard, score, files):
    marks = [(t, t + 1) for t in range(0, 40 // files, 2)]
    found = [(*mark, 0.9) for mark in marks]
    perfect = [heard(marks, found, str(n), 3600 / files) for n in range(files)]
    metrics = score(*perfect, resamples=200)
    assert metrics["intervals"]["recall"] == pytest.approx([0.839, 1], abs=1e-3)  # Wilson, 20 of 20
    assert metrics["intervals"]["false_alarms_per_hour"] == pytest.approx([0, -np.log(0.025)])
    assert metrics["intervals"]["f1"][0] < 0.95
    assert metrics["by_call"]["intervals"]["ap"] is None


def test_errors_that_cluster_in_recordings_widen_the_interval(heard, score):
    marks = [(t, t + 1) for t in range(0, 60, 2)]
    files = [heard(marks, [(*m, 0.9) for m in marks if n % 2], str(n)) for n in range(10)]
    metrics = score(*files, resamples=1000)
    # The binomial of ten recordings. For 300 independent calls it would be 0.44 to 0.56.
    assert metrics["intervals"]["recall"] == pytest.approx([0.2, 0.8], abs=0.01)
    assert metrics["by_call"]["intervals"]["ap"] == pytest.approx([0.2, 0.8], abs=0.01)
    assert score(*files, resamples=1000) == metrics
