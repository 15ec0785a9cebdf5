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
from seapam_manatee.counting.periods import Division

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
    rest = {"low_hz": 2000, "high_hz": 12_000, "label": "manatee", "score": score, "start_time": ""}
    return pd.DataFrame({"file": file, "channel": channel, **edges, **rest}).round(3)


@pytest.fixture
def results_with(tmp_path, as_if_written):
    def run(detections, **options):
        folder = seapam.run("manatee", tmp_path / "audio", tmp_path / "results", **options).folder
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
    return estimate.estimate(seapam.Results(folder), method, Division())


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
    assert page.count("data:image/jpeg") == page.count("data:audio/wav") == 12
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
    assert count.periods[0].assigned.tolist() == [1, 2] * 8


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
    assert [call.channel for call in count.periods[0].measured] == [2] * 8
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
    labels = voices.group(described).labels
    assert len(set(labels[labels >= 0])) == len(typical_hz)


def test_a_crowd_without_gaps_is_flagged_and_not_called_one_animal():
    described = [CallDescription((hz, 0.3, 0.03, 0)) for hz in np.geomspace(2000, 5000, 200)]
    grouping = voices.group(described)
    assert grouping.range[0] > 2
    assert "crowded" in grouping.cautions


def crowd(animals, calls, seed):
    """Descriptions of voices that overlap, so that several counts fit about as well."""
    rng = np.random.default_rng(seed)
    typical = rng.uniform([2000, 0.15, 0, 0], [4400, 0.5, 0.15, 0], (animals, 4))
    values = rng.choice(typical, calls) * rng.lognormal(0, [0.02, 0.12, 0, 0], (calls, 4))
    values += rng.normal(0, [0, 0, 0.04, 0.07], (calls, 4))
    return [CallDescription(tuple(row), (0.5,) if row[0] > 4200 else ()) for row in values.tolist()]


@pytest.mark.parametrize("seed", range(4))
def test_the_count_is_its_commonest_resample_in_any_order_of_the_calls(seed):
    calls = crowd(25, 120, seed)
    grouping = voices.group(calls)
    animals, tally = len({*grouping.labels} - {-1}), grouping.details["resampled_counts"]
    assert len(tally) > 1
    assert tally[str(animals)] == max(tally.values())
    assert grouping.range[0] <= animals <= grouping.range[1]
    assert ("unstable" in grouping.cautions) == (2 * max(tally.values()) <= sum(tally.values()))
    backwards = voices.group(calls[::-1])
    assert backwards.labels[::-1].tolist() == grouping.labels.tolist()
    assert (backwards.range, backwards.details) == (grouping.range, grouping.details)


def test_an_animal_with_just_four_calls_is_not_lost_to_resampling():
    true_hz = [*pitches([2200], 20), *pitches([2900, 3700, 4700], 4)]
    labels = voices.group([CallDescription((hz, 0.3, 0.03, 0)) for hz in true_hz]).labels
    assert sorted(np.unique(labels, return_counts=True)[1]) == [4, 4, 4, 20]


@pytest.fixture
def survey(save, results_with, monkeypatch):
    """Makes the results of recordings, given each one's calls. They are counted without plots."""
    monkeypatch.setattr("seapam_manatee.counting.figures.draw", lambda *_: [])

    def run_on(calls_hz, **options):
        for number, (file, true_hz) in enumerate(calls_hz.items()):
            sounds = [squeak(hz) if hz else np.zeros(1) for hz in true_hz] or [np.zeros(1)]
            samples = recording(sounds)
            noise = np.random.default_rng(number).normal(0, 0.002, len(samples))  # so not copies
            save(f"audio/{file}", samples + noise)
        detections = pd.concat(marked(len(hz), file) for file, hz in calls_hz.items())
        return results_with(detections, **options)

    return run_on


def test_each_site_and_day_has_its_own_count_and_its_own_numbers(pam, survey):
    calls_hz = {
        "bay/20240301_100000.wav": pitches([2400, 3300], 8),
        "bay/20240302_100000.wav": pitches([2400], 8),
        "bay/20240304_100000.wav": [],
        "creek/20240301_100000.wav": pitches([4400], 8),
    }
    folder = survey(calls_hz, timezone="UTC")
    done = pam("manatee", "count", folder)
    counts = table(folder, "counts")
    assert counts[["site", "period_start", "animals"]].to_numpy().tolist() == [
        ["bay", "2024-03-01T00:00:00Z", 2],
        ["bay", "2024-03-02T00:00:00Z", 1],
        ["bay", "2024-03-04T00:00:00Z", 0],  # nobody listened on the 3rd
        ["creek", "2024-03-01T00:00:00Z", 1],
    ]
    assert counts.effort_s.tolist() == pytest.approx(SLOT_S * np.array([16, 8, 1, 8]))
    numbers = table(folder).groupby(["site", "period_start"]).individual.agg(set)
    assert numbers.tolist() == [{1, 2}, {3}, {4}]
    assert (record(folder)["animals"], record(folder)["site"]) == (2, "bay")
    pam("report", folder)
    pages = [(folder / name).read_text("utf-8") for name in ("manatee/count.html", "report.html")]
    for text in (done.out, *pages):
        assert (
            "The highest count is 2 animals (range 2 to 2) from 16 calls: bay, 2024-03-01" in text
        )
        assert "Do not add the counts up" in text

    pam("manatee", "count", folder, "--period", "all")
    assert table(folder, "counts").animals.tolist() == [2, 1]
    pam("manatee", "count", folder, "--pool-sites")
    assert table(folder, "counts").animals.tolist() == [3, 1, 0]
    pooled = seapam_manatee.count(folder, period="all", pool_sites=True)
    assert (pooled.animals, set(pooled.individuals().individual)) == (3, {1, 2, 3})


@pytest.mark.parametrize(
    ("period", "starts"),
    [
        ("hour", ["2024-03-31 23:00", "2024-04-01"]),
        ("day", ["2024-03-31", "2024-04-01"]),
        ("week", ["2024-03-25", "2024-04-01"]),  # Mondays
        ("month", ["2024-03-01", "2024-04-01"]),
        ("year", ["2024-01-01"]),
    ],
)
def test_a_recording_is_split_where_a_period_ends(survey, period, starts):
    folder = survey({"20240331_235958.wav": [3000] * 4})
    counts = seapam_manatee.count(folder, period=period).counts()
    assert counts.period_start.tolist() == [pd.Timestamp(start) for start in starts]
    assert counts.calls.tolist() == ([3, 1] if len(starts) == 2 else [4])
    assert counts.effort_s.sum() == pytest.approx(4 * SLOT_S)


def test_recordings_with_no_time_are_counted_by_site_and_apart_from_any_day(survey):
    files = ("bay/20240301_100000.wav", "bay/a.wav", "bay/b.wav", "creek/c.wav")
    count = seapam_manatee.count(survey({file: [3000] for file in files}))
    counts = count.counts()
    undated = counts[counts.period_start.isna()]
    assert undated[["site", "calls"]].to_numpy().tolist() == [["bay", 2], ["creek", 1]]
    assert undated.cautions.str.contains("time_unknown").all()
    assert (len(counts), "no known time" in str(count)) == (3, True)


def test_a_day_that_cannot_be_counted_is_blank_and_stops_no_other(survey):
    days = {"20240301_100000.wav": [0, 0], "20240302_100000.wav": [3000]}
    folder = survey({**days, "20240303_100000.wav": pitches([2400, 4400], 2)})
    counts = seapam_manatee.count(folder).counts()
    assert counts.animals.fillna(-1).tolist() == [-1, 1, 1]
    assert counts.cautions.tolist()[:2] == ["not_counted", "too_few_calls maybe_false_alarms"]
    by_paper = seapam_manatee.count(folder, method="paper")
    assert by_paper.counts().animals.isna().tolist() == [True, True, False]
    assert by_paper.reasons == {"no_clear_pitch": 2, "too_few_calls": 1}


def test_many_days_are_summarised_by_site(survey):
    days = [f"{site}/202403{day:02}_100000.wav" for site in "ab" for day in range(1, 16)]
    folder = survey({file: [3000] for file in days})
    count = seapam_manatee.count(folder)
    assert len(count.counts()) == 30
    assert [line.split()[:2] for line in str(count).splitlines()[2:4]] == [["a", "15"], ["b", "15"]]
    assert (folder / "manatee/count.html").read_text("utf-8").count("<h2>") == 12


@pytest.mark.parametrize("method", ["default", "paper"])
def test_neither_the_seed_nor_the_order_of_files_and_rows_changes_a_count(
    survey, results_with, tmp_path, method
):
    true_hz = np.geomspace(2800, 3400, 14)
    survey({"a.wav": true_hz[::2], "b.wav": true_hz[1::2]})
    detections = [marked(7, "a.wav"), marked(7, "b.wav", score=0.8)]
    first = seapam_manatee.count(results_with(pd.concat(detections)), method=method).record
    (tmp_path / "audio/a.wav").rename(tmp_path / "audio/c.wav")
    detections[0]["file"] = "c.wav"
    folder = results_with(pd.concat(detections)[::-1])
    second = seapam_manatee.count(folder, method=method, seed=7).record
    for name in ("animals", "range", "details"):
        assert first[name] == second[name]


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
    [count] = counted(results_with(detections)).periods
    assert count.grouping.values[:, 0] == pytest.approx(2700, abs=150)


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


def test_of_very_many_calls_the_same_sample_is_measured_for_any_seed(results_of, monkeypatch):
    monkeypatch.setattr(estimate, "MAX_CALLS", 16)
    folder = results_of([squeak(hz) for hz in pitches([2500, 3500], 12)])
    count = counted(folder)
    assert (count.animals, count.calls_used, count.reasons) == (2, 16, {"not_sampled": 8})
    assert "drawn at random" in count.warnings[0]
    assert seapam_manatee.count(folder, seed=5).periods[0].measured == count.periods[0].measured


@pytest.mark.parametrize("wrong", [["--method", "best"], ["--seed", "-1"], ["--period", "tide"]])
def test_wrong_options_are_usage_errors(pam, results_of, wrong):
    assert pam("manatee", "count", results_of([squeak(3000)]), *wrong).status == 2


def test_importing_the_count_loads_nothing_heavy():
    code = "import sys, seapam_manatee; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy", "sklearn", "matplotlib"} & set(loaded)
