import numpy as np
import pytest

import seapam
from seapam import CallFinder, Mark
from seapam.annotations.windows import window_lengths_s, with_weak_labels


@pytest.mark.parametrize(
    ("spans", "read_as"),
    [
        ([(0, 3.878), (3.877, 7.755), (7.755, 11.632), (19.388, 23.265)], "~~~~"),
        ([(1, 2), (2, 3), (3, 4), (7, 8), (10.2, 10.9)], "~~~~+"),
        ([(3, 6), (12, 15), (21, 24)], "~~~"),
        ([(0, 4), (2, 6), (4, 8), (6, 10)], "~?~?"),
        ([(1, 2), (4, 5), (7, 8), (10, 11)], "++++"),  # a playback
        ([(1, 2.1), (2.1, 3.5), (3.5, 4.2), (4.2, 6)], "++++"),  # units that touch
    ],
)
def test_only_marks_that_tile_the_time_are_windows(spans, read_as, save):
    path = save("a.wav", np.random.default_rng(0).normal(0, 0.01, 30 * 2000), 2000)
    path.with_suffix(".txt").write_text("".join(f"{a}\t{b}\thumpback\n" for a, b in spans))
    study = seapam.load_plugins().study("humpback")
    [labelled] = seapam.read_labels(study, path, None, seapam.LabelOptions()).recordings
    marks = with_weak_labels(labelled, window_lengths_s([labelled])).marks
    assert "".join("?" if m.label == "unsure" else "+~"[m.loose] for m in marks) == read_as


def test_each_loose_mark_wants_one_clear_call_and_many_doubtful_ones_will_not_do():
    network, marks = CallFinder(), [Mark(0, 50, "a", loose=True), Mark(50, 100, "a", loose=True)]
    targets = network.targets(marks, "a", 400, 0.25)[None]

    def loss(usual, clear_steps):
        outputs = np.full((1, 100, 3), usual, np.float32)
        outputs[0, clear_steps, 0] = 5
        return float(network.loss(outputs, targets))

    assert loss(-9, [10, 70]) < 0.01 * min(loss(-9, [10, 20]), loss(-1, []))


def test_labels_on_windows_teach_the_calls_in_them_and_not_their_edges(tiny, save, sea, tmp_path):
    rng, calls_s = np.random.default_rng(0), {}
    for index in range(5):
        windows_s = np.array([1, 2, 3, 6, 7, 10])
        calls_s[index] = windows_s + rng.uniform(0.05, 0.65, len(windows_s))
        samples = sea(16, calls_s[index], 16_000, seed=index)
        path = save(f"{'site' if index else 'new'}/{index}.wav", samples, 16_000)
        path.with_suffix(".txt").write_text("".join(f"{s}\t{s + 1}\tmanatee\n" for s in windows_s))
    model = seapam.train("tiny", tmp_path / "site", tmp_path / "model")
    assert any("Marks of 1 s" in note for note in model.card["notes"])
    results = seapam.run("tiny", tmp_path / "new", tmp_path / "out", model=tmp_path / "model")
    found = results.detections("tiny")
    apart_s = np.abs(np.subtract.outer((found.start_s + found.end_s).values / 2, calls_s[0] + 0.15))
    assert apart_s.min(axis=0).max() < 0.3
    assert apart_s.min(axis=1).max() < 0.3
    assert (found.end_s - found.start_s).max() < 0.6
