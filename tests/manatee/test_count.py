"""The calls here are made without the simulator, and their detections without the model."""

import json
import shutil
import subprocess
import sys
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

import seapam
import seapam_manatee
from seapam.tools.signal import magnitudes
from seapam_manatee.counting import estimate, voices
from seapam_manatee.counting.calls import CallDescription
from seapam_manatee.counting.paper_method import spectral_shape

RATE_HZ = 48_000
SLOT_S, LEAD_S, CALL_S = 0.8, 0.25, 0.3
USUAL_DB = {1: -8, 2: 0, 3: -6, 4: -14}
SUBHARMONIC_DB = {**USUAL_DB, 0.5: -20, 1.5: -12, 2.5: -13, 3.5: -20}


def squeak(pitch_hz, level=0.05, partials_db=USUAL_DB):
    time = np.linspace(-1, 1, round(CALL_S * RATE_HZ))
    phase = 2 * np.pi * np.cumsum(pitch_hz * (1 - 0.06 * time**2)) / RATE_HZ
    tones = (10 ** (db / 20) * np.sin(n * phase) for n, db in partials_db.items())
    return level * sum(tones) * (1 - time**8)


def pitches(typical_hz, calls, variation=0.015):
    """The animals take turns."""
    scatter = np.random.default_rng(1).lognormal(0, variation, (calls, len(typical_hz)))
    return (scatter * typical_hz).ravel()


def recording(sounds):
    samples = 0.003 * np.random.default_rng(2).standard_normal((len(sounds), int(SLOT_S * RATE_HZ)))
    for slot, sound in zip(samples, sounds, strict=True):
        slot[round(LEAD_S * RATE_HZ) :][: len(sound)] += sound
    return samples.ravel()


def marked(calls, file="a.wav", channel=1, score=0.9):
    """Detections of a recording's slots, with edges that are up to 40 ms out."""
    errors_s = np.random.default_rng(channel).uniform(-0.04, 0.04, (2, calls))
    starts_s = LEAD_S + SLOT_S * np.arange(calls)
    edges = {"start_s": starts_s + errors_s[0], "end_s": starts_s + CALL_S + errors_s[1]}
    rest = {"low_hz": 2000, "high_hz": 12_000, "label": "manatee", "score": score}
    return pd.DataFrame({"file": file, "channel": channel, **edges, **rest}).round(3)


@pytest.fixture
def results_with(tmp_path, as_if_written):
    def run(detections):
        folder = seapam.run("manatee", tmp_path / "audio", tmp_path / "results").folder
        detections.to_csv(folder / "manatee" / "detections.csv", index=False)
        as_if_written(folder, "manatee/detections.csv")
        return folder

    return run


@pytest.fixture
def results_of(save, results_with):
    def run_on(sounds, rate_hz=RATE_HZ):
        save("audio/a.wav", soxr.resample(recording(sounds), RATE_HZ, rate_hz), rate_hz)
        return results_with(marked(len(sounds)))

    return run_on


def counted(folder, method="default"):
    """Without the files, which take longer than the count."""
    return estimate.estimate(seapam.Results(folder), method, seed=0)


def table(folder, name="individuals"):
    return pd.read_csv(folder / "manatee" / f"{name}.csv")


def record(folder):
    return json.loads((folder / "manatee" / "count.json").read_bytes())


def test_three_animals_are_counted_and_numbered_by_their_first_call(pam, results_of):
    true_hz = pitches([3300, 2400, 4400], 8)
    folder = results_of([squeak(hz) for hz in true_hz])
    done = pam("manatee", "count", folder)
    assert done.status == 0
    assert "3 animals (range 3 to 3) from 24 calls" in done.out
    calls = table(folder)
    assert list(calls.columns[:4]) == ["file", "channel", "start_s", "individual"]
    assert list(calls.individual) == [1, 2, 3] * 8
    assert calls.f0_hz.to_numpy() == pytest.approx(true_hz, rel=0.02)
    assert calls.duration_s.to_numpy() == pytest.approx(CALL_S, abs=0.02)
    assert (record(folder)["animals"], record(folder)["range"]) == (3, [3, 3])
    page = (folder / "manatee" / "count.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 12
    assert "://" not in page
    for text in (done.out, record(folder)["caveat"], page):
        assert "a proxy for animals, not a census" in text


def test_calls_that_the_model_found_can_be_counted_from_python(save, tmp_path):
    audio = save("a.wav", recording([squeak(hz) for hz in pitches([2600, 3600], 10)]))
    assert seapam_manatee.count(seapam.run("manatee", audio, tmp_path / "out")).animals == 2


def test_one_animal_is_one_whether_near_or_far_but_not_to_the_paper(results_of):
    levels = cycle([0.004, 0.3])
    folder = results_of([squeak(hz, next(levels)) for hz in pitches([3000], 20)])
    count = counted(folder)
    assert (count.animals, count.range, count.calls_used) == (1, (1, 1), 20)
    assert counted(folder, "paper").animals > 1


@pytest.mark.parametrize(
    "partials_db",
    [SUBHARMONIC_DB, {2: 0, 3: -3, 4: -8}, {1: -25, 2: 0, 3: -25}],
    ids=["subharmonics", "no fundamental", "one strong harmonic"],
)
def test_a_change_of_timbre_is_not_a_second_animal(results_of, partials_db):
    timbres = cycle([USUAL_DB, partials_db])
    count = counted(results_of([squeak(hz, 0.02, next(timbres)) for hz in pitches([3400], 16)]))
    assert (count.animals, count.calls_used) == (1, 16)


@pytest.mark.parametrize("rate_hz", [16_000, 96_000])
def test_animals_an_octave_apart_are_two_on_any_recorder(results_of, rate_hz):
    count = counted(results_of([squeak(hz) for hz in pitches([2000, 4000], 8)], rate_hz))
    assert count.assigned.tolist() == [1, 2] * 8


def test_false_alarms_are_left_out_with_their_reasons(results_of):
    splash = 0.1 * np.random.default_rng(3).standard_normal(round(CALL_S * RATE_HZ))
    others = [splash, np.zeros(1), squeak(5200, partials_db={1: 0})]
    folder = results_of([*map(squeak, pitches([2500, 3200], 8)), *others])
    assert seapam_manatee.count(folder).animals == 2
    assert len(table(folder)) == record(folder)["calls_used"] == 16
    assert list(table(folder, "unassigned").reason) == ["no_clear_pitch"] * 2 + ["no_cluster"]
    assert record(folder)["calls_left_out"] == {"no_clear_pitch": 2, "no_cluster": 1}


def test_a_call_on_two_channels_is_taken_once_where_it_scored_best(save, results_with):
    samples = recording([squeak(hz) for hz in pitches([3000], 8)])
    save("audio/a.wav", np.column_stack([samples, samples]))
    folder = results_with(pd.concat([marked(8, score=0.7), marked(8, channel=2)]))
    count = counted(folder)
    assert [call.channel for call in count.measured] == [2] * 8
    assert seapam.Results(folder).totals("manatee").calls.total() == count.calls_used


@pytest.mark.parametrize(
    ("typical_hz", "variation", "calls"),
    [
        ([3000], 0.04, [8]),
        ([3000], 0.04, [1500]),
        ([3000, 3150, 3300], 0.005, [8, 8, 8]),
        ([2100, 2600, 3200, 4000, 5000], 0.04, [12] * 5),
        ([2500, 3000], 0.02, [600, 8]),
    ],
)
def test_pitch_alone_tells_animals_apart_whatever_their_spread(typical_hz, variation, calls):
    rng = np.random.default_rng(4)
    # Evenly spread, so not of the shape that the method assumes.
    scatter = variation * np.sqrt(3) * rng.uniform(-1, 1, sum(calls))
    true_hz = np.repeat(typical_hz, calls) * np.exp(scatter)
    described = [CallDescription((hz, rng.uniform(0.25, 0.35), 0.03, 0)) for hz in true_hz]
    labels = voices.group(described, seed=0).labels
    assert len(set(labels[labels >= 0])) == len(typical_hz)


def test_a_crowd_without_gaps_is_flagged_and_not_called_one_animal():
    described = [CallDescription((hz, 0.3, 0.03, 0)) for hz in np.geomspace(2000, 5000, 200)]
    grouping = voices.group(described, seed=0)
    assert grouping.range[0] > 2
    assert "probably too low" in grouping.warnings[0]


def test_the_papers_method_gives_its_descriptors_ranking_and_plots(pam, results_of):
    folder = results_of([squeak(hz) for hz in pitches([2400, 3300, 4400], 3, variation=0.003)])
    done = pam("manatee", "count", folder, "--method", "paper")
    assert "3 animals from 9 calls" in done.out
    assert "not a census" in done.out
    assert list(table(folder).individual) == [1, 2, 3] * 3
    details = record(folder)["details"]
    assert len(details["importance"]) == 11
    assert set(details["importance"]) < set(table(folder).columns)
    assert len(details["kept_descriptors"]) == 3
    assert details["silhouette"] > 0.7
    assert (folder / "manatee" / "count.html").read_text("utf-8").count("data:image/png") == 3


def test_the_spectral_descriptors_agree_with_librosa():
    feature = pytest.importorskip("librosa.feature")
    samples = soxr.resample(recording([squeak(3000)]), RATE_HZ, 44_100)
    spectra = {"S": 2048 * magnitudes(samples, 2048, 512).T}
    at_rate = {**spectra, "sr": 44_100}
    expected = [
        feature.spectral_bandwidth(**at_rate),
        feature.spectral_centroid(**at_rate),
        feature.spectral_rolloff(**at_rate),
        feature.spectral_contrast(**at_rate),
        feature.spectral_flatness(**spectra),
    ]
    means = [values.mean() for values in expected]
    assert spectral_shape(samples) == pytest.approx(means, rel=0.03)


def test_real_calls_get_the_pitch_that_their_harmonics_show(shared, tmp_path, results_with):
    """The three calls' harmonics are 2.6 to 2.8 kHz apart. One lacks its fundamental."""
    name = "three-calls-repeated.mp3"
    (tmp_path / "audio").mkdir()
    shutil.copy(shared / "audio" / "manatee" / name, tmp_path / "audio")
    events = pd.read_csv(shared / "events.csv")
    events = events[events.path.str.endswith(name)].reset_index()
    detections = marked(6, name).assign(start_s=events.start_s, end_s=events.end_s)
    assert counted(results_with(detections)).grouping.values[:, 0] == pytest.approx(2700, abs=150)


def test_no_calls_is_no_animals_and_not_absence(pam, save, sea, results_with):
    save("audio/a.wav", sea(2))
    folder = results_with(marked(0))
    done = pam("manatee", "count", folder)
    assert (done.status, record(folder)["animals"], len(table(folder))) == (0, 0, 0)
    assert "does not show that no manatee was there" in done.out


def test_detections_with_no_pitch_are_not_zero_animals(pam, results_of):
    done = pam("manatee", "count", results_of([np.zeros(1)] * 3))
    assert done.status == 1
    assert "cannot be counted" in done.err


def test_audio_that_was_never_analysed_is_not_zero_animals(pam, save, results_with):
    save("audio/a.wav", np.zeros(RATE_HZ))
    done = pam("manatee", "count", results_with(marked(0)))
    assert done.status == 1
    assert "nothing to count" in done.err


@pytest.mark.parametrize(("true_hz", "most"), [([3000], 1), ([3000, 3030], 1), ([2400, 4000], 2)])
def test_one_or_two_calls_are_at_least_one_animal(pam, results_of, true_hz, most):
    folder = results_of([squeak(hz) for hz in true_hz])
    assert "at least 8 calls" in pam("manatee", "count", folder).out
    assert (record(folder)["animals"], record(folder)["range"]) == (1, [1, most])
    refusal = pam("manatee", "count", folder, "--method", "paper")
    assert refusal.status == 1
    assert "at least 3" in refusal.err


def test_counting_again_archives_a_table_that_was_edited_and_no_other(pam, results_of):
    folder = results_of([squeak(3000)])
    pam("manatee", "count", folder)
    (folder / "manatee/individuals.csv").write_text("my names for them")
    assert "individuals.csv had been edited" in pam("manatee", "count", folder).out
    [archived] = (path for path in (folder / "earlier").rglob("*") if path.is_file())
    assert archived.read_text() == "my names for them"
    assert (len(table(folder)), table(folder, "unassigned").empty) == (1, True)


def test_audio_that_has_moved_or_changed_is_named(pam, save, results_with):
    samples = recording([squeak(hz) for hz in pitches([3000], 4)])
    first, second = save("audio/a.wav", samples), save("audio/b.wav", -samples)
    folder = results_with(pd.concat([marked(4), marked(4, "b.wav")]))
    soundfile.write(second, samples[RATE_HZ:], RATE_HZ)
    count = counted(folder)
    assert count.reasons == {"audio_missing": 4}
    assert "b.wav" in count.warnings[-1]
    first.unlink()
    done = pam("manatee", "count", folder)
    assert done.status == 1
    assert "moved or changed" in done.err
    assert not (folder / "manatee" / "count.json").exists()


def test_of_very_many_calls_a_seeded_sample_is_measured(results_of, monkeypatch):
    monkeypatch.setattr(estimate, "MAX_CALLS", 16)
    folder = results_of([squeak(hz) for hz in pitches([2500, 3500], 12)])
    count = counted(folder)
    assert (count.animals, count.calls_used, count.reasons) == (2, 16, {"not_sampled": 8})
    assert "drawn at random" in count.warnings[0]
    assert counted(folder).measured == count.measured


@pytest.mark.parametrize("wrong", [["--method", "best"], ["--seed", "-1"]])
def test_wrong_options_are_usage_errors(pam, results_of, wrong):
    assert pam("manatee", "count", results_of([squeak(3000)]), *wrong).status == 2


def test_importing_the_count_loads_nothing_heavy():
    code = "import sys, seapam_manatee; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy", "sklearn", "matplotlib"} & set(loaded)
