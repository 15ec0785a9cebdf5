from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import seapam
from seapam import Detection, Mark
from seapam.simulation.scenes import Scene, TimedSound
from seapam.tools.sounds import synthesis
from seapam.tools.starters import Mixing
from seapam.training.corpus import Corpus, CorpusSource, load_corpus
from seapam.training.material import Material, extract_sounds, locate
from seapam.training.mixing import Mixer
from seapam.training.starter_training import _in_pieces, _supply
from seapam.training.trials import try_as_recorded

STUDY = seapam.load_plugins().study("humpback")
RATE = 6000


def noise(duration_s, seed=0):
    return np.random.default_rng(seed).standard_normal(duration_s * RATE, dtype=np.float32)


def tone(duration_s, pitch_hz=300):
    return np.sin(2 * np.pi * pitch_hz * np.arange(duration_s * RATE, dtype=np.float32) / RATE)


def test_a_recording_is_a_background_only_if_nobody_doubts_it(save, tmp_path):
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
    for path, *_ in rows:
        save(path, 0.1 * noise(4), RATE)
    recordings = pd.DataFrame(rows, columns=["path", "label", "note"])
    recordings.assign(group="a", use="train", sample_rate=RATE).to_csv(tmp_path / "recordings.csv")
    columns = ["path", "start_s", "end_s", "label"]
    pd.DataFrame(events, columns=columns).to_csv(tmp_path / "events.csv")

    corpus = load_corpus(tmp_path, STUDY, "train", loose=True)

    _, both, windows, right = corpus.sources
    assert [source.path for source in corpus.backgrounds] == ["boat.wav"]
    assert both.marks == (Mark(0, 4, "humpback", loose=True),)
    assert windows.marks == (Mark(0, 1, "humpback", loose=True), Mark(3, 4, "unsure"))
    assert windows.noise_spans == [pytest.approx((1, 3), abs=0.01)]
    assert right.others == (Mark(1, 2, "upcall"),)


def test_only_calls_under_a_loose_mark_are_located_and_each_mark_gives_its_best():
    found = [(1, 0.9), (2, 0.1), (3, 0.6), (5, 0.99), (8.5, 0.08), (10, 0.2)]
    detections = [Detection(s, s + 0.5, 0, 0, "call", score) for s, score in found]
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


def test_windows_fire_by_overlap_and_marked_noise_gives_no_rate():
    class Detector:
        def detect(self, block):
            return [Detection(3.5, 4.2, 0, 0, "call", 0.9), Detection(13, 14, 0, 0, "call", 0.7)]

    marks = tuple(Mark(s, s + 4, "call", loose=True) for s in (0, 4, 8))
    others = tuple(Mark(s, s + 4, "noise") for s in (12, 16))
    source = CorpusSource("a.wav", "", "bay", noise(20), 900, "", marks, others)

    trials = try_as_recorded(Detector(), Corpus(RATE, (source,)))

    assert {(row["calls"], row["recall"]) for row in trials.recall(0.5)} == {(3, 0.667)}
    assert [trials.others_fired(p)[0]["share"] for p in (0.5, 0.8)] == [0.5, 0]
    assert not trials.noise
    assert [trial.alarms for trial in trials.marked_noise] == [[(1, 0.7)]]


def test_scenes_are_the_same_from_a_thread_and_from_processes():
    recipe = STUDY.recipe()
    recipe = replace(recipe, training=replace(recipe.training, example_s=8))
    mixer = Mixer(STUDY, recipe, Corpus(RATE, ()), Mixing(far_carrying=True, strips=1))
    seeds = [(0, step) for step in range(3)]
    np.testing.assert_equal(list(_supply(mixer, seeds, 2)), list(_supply(mixer, seeds, 1)))


def test_a_network_taken_in_pieces_gives_what_it_gives_whole():
    def forward(frames):  # looks 90 steps back and 9 ahead
        steps = np.pad(frames[:, ::4], [(0, 0), (90, 9), (0, 0)])
        return steps[:, :-99] + 2 * steps[:, 99:]

    frames = np.random.default_rng(0).random((1, 2404, 2), np.float32)
    np.testing.assert_array_equal(_in_pieces(forward, STUDY.recipe())(frames), forward(frames))


def test_real_recordings_are_taught_only_where_something_is_known():
    class Detector:
        def detect(self, block):
            return [Detection(3, 4, 0, 0, "call", 0.9)] if block.duration_s == 8 else []

    samples = noise(8)
    samples[3 * RATE : 4 * RATE] += 3 * tone(1)
    source = CorpusSource(
        "a.wav", "", "bay", samples, 900, "", (Mark(2, 5, "call", True),), (Mark(6, 8, "noise"),)
    )
    material = Material(Corpus(RATE, (source,)), speeds=(1.0,), scene_s=8)

    material.mine_errors(Detector(), extract_alarms=True)

    scene, _ = material.as_recorded(np.random.default_rng(0), (35, 2500))
    spans = [(mark.start_s, mark.end_s, mark.label) for mark in scene.marks]
    assert sorted(spans) == [(0, 3, "unsure"), (3, 4, "call"), (4, 6, "unsure"), (6, 8, "other")]
    assert [label for label, _ in material.calls] == ["call"]
    assert [len(background) for background, _ in material.backgrounds] == [2 * RATE]
