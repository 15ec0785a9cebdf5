from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import seapam
from seapam import Detection, Mark
from seapam.evaluation.predictions import Predictions
from seapam.models.detector import Detector
from seapam.models.folder import weights_file
from seapam.simulation.scenes import Scene, TimedSound, within
from seapam.tools.sounds import synthesis
from seapam.tools.starters import Mixing, with_lookalike_classes
from seapam.training.corpus import load_corpus
from seapam.training.material import BalancedPool, Material, extract_sounds, locate
from seapam.training.mixing import _in_pieces
from seapam.training.scene_batches import _made
from seapam.training.starter_metrics import Figures, as_recorded, threshold_for_rate

STUDY = seapam.load_plugins().study("humpback")
RATE = 6000


def noise(duration_s, seed=0):
    return np.random.default_rng(seed).standard_normal(duration_s * RATE, dtype=np.float32)


def tone(duration_s, pitch_hz=300):
    return np.sin(2 * np.pi * pitch_hz * np.arange(duration_s * RATE, dtype=np.float32) / RATE)


@pytest.fixture
def corpus_of(save, tmp_path):
    """Loads a corpus of (path, label, note) rows that all hold the same samples."""

    def load(rows, events, samples):
        for path, *_ in rows:
            save(path, 0.1 * samples, RATE)
        recordings = pd.DataFrame(rows, columns=["path", "label", "note"])
        recordings.assign(group="bay", use="train").to_csv(tmp_path / "recordings.csv")
        columns = ["path", "start_s", "end_s", "label"]
        pd.DataFrame(events, columns=columns).to_csv(tmp_path / "events.csv")
        return load_corpus(tmp_path, STUDY, "train", loose=True)

    return load


def test_a_recording_is_a_background_only_if_nobody_doubts_it(corpus_of):
    rows = [
        ("boat.wav", "vessel", ""),
        ("doubted.wav", "vessel", "humpback may be present"),
        ("both.wav", "humpback+vessel", ""),
        ("windows.wav", "see events.csv", ""),
        ("right.wav", "right_whale", "humpback may be present"),
    ]
    events = [
        ("windows.wav", 0, 1, "humpback"),
        ("windows.wav", 1, 2, "noise"),
        ("windows.wav", 2.001, 3, "noise"),
        ("windows.wav", 3, 4, "unsure"),
        ("right.wav", 1, 2, "upcall"),
    ]

    corpus = corpus_of(rows, events, noise(4))

    _, both, windows, right = corpus
    assert [each.path for each in corpus if each.is_background] == ["boat.wav"]
    assert both.marks == (Mark(0, 4, "humpback", loose=True),)
    assert windows.marks == (Mark(0, 1, "humpback", loose=True), Mark(3, 4, "unsure"))
    assert windows.noise_spans == [pytest.approx((1, 3), abs=0.01)]
    assert right.others == (Mark(1, 2, "upcall"),)
    assert right.reviewed == ((1, 2),)  # or the card could not say whether it fires


def test_only_calls_under_a_loose_mark_are_located_and_each_mark_gives_its_best():
    scores = {1: 0.9, 2: 0.1, 3: 0.6, 5: 0.99, 8.5: 0.08, 10: 0.2}
    detections = [(start_s, start_s + 0.5, score) for start_s, score in scores.items()]
    marks = [Mark(0, 4, "call", loose=True), Mark(8, 12, "call", loose=True)]
    assert locate(marks, detections) == [Mark(s, s + 0.5, "call") for s in (1, 3, 10)]


def test_an_extracted_call_keeps_its_tone_and_loses_the_noise_and_bare_noise_gives_none():
    samples = noise(20)
    samples[5 * RATE : 6 * RATE] += 3 * tone(1)

    [(_, sound)] = extract_sounds(samples, RATE, 2700, [Mark(5, 6, "call"), Mark(9, 10, "call")])

    frequencies_hz, power = signal.welch(sound, RATE, nperseg=600)
    near = np.abs(frequencies_hz - 300) < 50
    assert 10 * power[near].sum() == pytest.approx(3**2 / 2, rel=0.2)
    assert 10 * power[~near].sum() < 0.05  # of the noise's variance of 1


@pytest.mark.parametrize(("snr_db", "label"), [(20, "call"), (-10, "unsure")])
def test_a_call_lost_in_the_noise_is_not_taught_as_a_call(snr_db, label):
    scene = Scene(noise(10), RATE, (35, 2500))
    scene.add_bout(
        np.random.default_rng(0), [TimedSound(s, "call", tone(1)) for s in (2, 6)], snr_db
    )
    assert scene.marks == [Mark(2, 3, label), Mark(6, 7, label)]


def test_fast_pulses_are_harmonics_with_nothing_folded_between_them():
    sound = synthesis.pulses(np.random.default_rng(0), np.full(RATE, 700.0), RATE)
    frequencies_hz, power = signal.periodogram(sound, RATE, "hann")
    harmonic = np.abs((frequencies_hz + 350) % 700 - 350) < 5
    assert power[[700, 1400]] == pytest.approx(power.max(), rel=0.1)
    assert power[~harmonic].max() < 1e-3 * power.max()


def test_windows_are_found_by_overlap_and_marked_noise_gives_no_rate(corpus_of):
    events = [("a.wav", s, s + 4, "humpback" if s < 12 else "noise") for s in range(0, 20, 4)]
    [recording] = corpus_of([("a.wav", "see events.csv", "")], events, noise(24))
    found = [(1, 0.9), (2.5, 0.9), (5, 0.6), (13, 0.7), (22, 0.9)]  # the last is in unlabelled time
    detections = tuple(Detection(s, s + 1, 0, 0, "humpback", score) for s, score in found)
    predictions = [Predictions(recording, detections, ((0, 24),))]
    figures = Figures(Detector(STUDY.recipe(), STUDY.labels, None, 0.5), STUDY)

    recall = figures.recall(as_recorded(predictions))

    assert {(row["calls"], row["recall"]) for row in recall} == {(3, 0.667)}
    assert [figures.at(p).others_fired(predictions)[0]["share"] for p in (0.5, 0.8)] == [0.5, 0]
    assert not figures.false_alarms(predictions)
    [record] = figures.noise(predictions)
    assert (record["duration_s"], record["times_s"], record["scores"]) == (8, [1], [0.7])


def test_a_call_that_lies_in_two_windows_is_found_in_both(corpus_of):
    events = [("a.wav", s, s + 4, "humpback") for s in (0, 4, 8)]
    [recording] = corpus_of([("a.wav", "see events.csv", "")], events, noise(12))
    predictions = Predictions(recording, (Detection(3, 5, 0, 0, "humpback", 0.9),), ((0, 12),))
    figures = Figures(Detector(STUDY.recipe(), STUDY.labels, None, 0.5), STUDY)
    assert {row["recall"] for row in figures.recall(as_recorded([predictions]))} == {0.667}


def test_noise_between_calls_gives_no_hard_negatives(corpus_of):
    rows = [("a.wav", "see events.csv", ""), ("b.wav", "vessel", "")]
    events = [("a.wav", 0, 4, "humpback"), ("a.wav", 4, 8, "noise")]
    material = Material(corpus_of(rows, events, noise(8)), (1.0,), 4, RATE)
    fires = SimpleNamespace(detect=lambda block: [Detection(1, 2, 0, 0, "humpback", 0.9)])
    assert material.find_errors(fires)[0] == [[], [(1, 2, 0.9)]]


def test_a_card_counts_false_alarms_and_the_recordings_that_have_any(corpus_of):
    corpus = corpus_of([(f"{name}.wav", "fish", "") for name in "abc"], [], noise(20))
    predictions = [
        Predictions(
            recording,
            tuple(Detection(5 * n, 5 * n + 1, 0, 0, "humpback", s) for n, s in enumerate(scores)),
            ((0, 20),),
        )
        for recording, scores in zip(corpus, [(0.9, 0.6), (0.4,), ()], strict=True)
    ]
    figures = Figures(Detector(STUDY.recipe(), STUDY.labels, None, 0.5), STUDY)
    _, fish = figures.false_alarms(predictions)
    assert (fish["count"], fish["recordings_that_fire"], fish["recordings"]) == (2, 1, 3)


def test_the_threshold_is_the_lowest_that_keeps_to_the_rate():
    records = [{"duration_s": 900, "scores": scores} for scores in ([0.95, 0.6], [0.815, 0.7])]
    assert [threshold_for_rate(records, per_hour) for per_hour in (1, 2, 4)] == [0.96, 0.82, 0.71]


def test_an_excerpt_keeps_only_its_part_of_a_contour():
    [mark] = within([Mark(1, 3, "call", contour=(100, 200, 300))], 0, 2)
    assert (mark.end_s, mark.contour) == (2, (100, 200))


def test_scenes_are_the_same_from_a_thread_and_from_processes():
    recipe = STUDY.recipe()
    recipe = replace(recipe, training=replace(recipe.training, example_s=8))
    job = SimpleNamespace(study=STUDY, recipe=recipe)
    make, seeds = Mixing(far_carrying=True, strips=1).scenes(job, []).examples, [(0, 0), (0, 1)]
    np.testing.assert_equal(list(_made(make, seeds, 2)), list(_made(make, seeds, 1)))


def test_lookalike_classes_are_taught_where_they_sound_and_leave_no_output_behind():
    recipe = STUDY.recipe()
    recipe = replace(recipe, training=replace(recipe.training, example_s=8))
    job = SimpleNamespace(study=STUDY, recipe=recipe)
    mixer = with_lookalike_classes(Mixing(far_carrying=True))(job, [])
    makers, scene = list(STUDY.simulator.lookalikes), Scene(noise(8), RATE, STUDY.band_hz)
    scene.lookalikes.append((makers[3], Mark(2, 3, "other")))

    targets = mixer.targets([], 192, scene)

    steps, classes = np.nonzero(targets[:, 1 : 1 + len(makers)])
    assert set(classes) == {3}
    assert (steps.min() / 6, steps.max() / 6) == pytest.approx((2, 3), abs=0.2)
    assert not mixer.targets([], 192, None)[:, 0].any()  # in a strip of clips they are not known
    module = recipe.network.build(recipe.featuriser.frame_shape, 1, 0)
    assert weights_file(mixer.finished(mixer.prepared(module))) == weights_file(module)


def test_a_network_taken_in_pieces_gives_what_it_gives_whole():
    def forward(frames):  # looks 90 steps back and 9 ahead
        steps = np.pad(frames[:, ::4], [(0, 0), (90, 9), (0, 0)])
        return steps[:, :-99] + 2 * steps[:, 99:]

    frames = np.random.default_rng(0).random((1, 2404, 2), np.float32)
    np.testing.assert_array_equal(_in_pieces(forward, STUDY.recipe())(frames), forward(frames))


def test_real_recordings_are_taught_only_where_something_is_known(corpus_of):
    samples = noise(8)
    samples[3 * RATE : 4 * RATE] += 3 * tone(1)
    events = [("a.wav", 2, 5, "humpback"), ("a.wav", 6, 8, "noise")]
    corpus = corpus_of([("a.wav", "see events.csv", "")], events, samples)
    material = Material(corpus, speeds=(1.0,), scene_s=8, rate_hz=RATE)

    material.locate_calls([[(3, 4, 0.9)]])

    scene, _ = material.as_recorded(np.random.default_rng(0), (35, 2500))
    spans = [(mark.start_s, mark.end_s, mark.label) for mark in scene.marks]
    expected = [(0, 3, "unsure"), (3, 4, "humpback"), (4, 6, "unsure"), (6, 8, "other")]
    assert sorted(spans) == expected
    assert material.call(np.random.default_rng(0))[0] == "humpback"
    assert [len(background.samples) for background, _ in material.backgrounds] == [2 * RATE]


def test_a_source_with_nine_times_the_items_is_drawn_three_times_as_often():
    pool, rng = BalancedPool(), np.random.default_rng(0)
    pool.add("minke", 90 * ["pulse"])
    pool.add("reef", 10 * ["grunt"])
    assert sum(pool.draw(rng) == "grunt" for _ in range(2000)) == pytest.approx(500, abs=60)


def test_a_clip_cut_close_around_a_sound_is_a_lookalike_and_no_background(corpus_of):
    material = Material(corpus_of([("a.wav", "fish", "")], [], tone(1)), (1.0,), 4, RATE)
    assert not material.backgrounds
    assert len(material.lookalike(np.random.default_rng(0), RATE)) == pytest.approx(RATE, rel=0.12)


@pytest.mark.parametrize("speed", [0.5, 2])
def test_a_hard_negative_holds_its_false_alarm_at_any_speed(corpus_of, speed):
    samples = 0.01 * noise(40)
    samples[30 * RATE :][: RATE // 10] += tone(1)[: RATE // 10]
    material = Material(corpus_of([("a.wav", "vessel", "")], [], samples), (speed,), 4, RATE)
    material.add_hard_negatives([[(30 / speed, 30.1 / speed, 0.9)]], as_lookalikes=False)

    excerpt = material.hard_negative(np.random.default_rng(0)).samples

    assert len(excerpt) == 4 * RATE
    assert np.abs(excerpt).max() > 30 * np.median(np.abs(excerpt))
