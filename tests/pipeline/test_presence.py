"""Not heard is not the same as not listened, and one hit is not presence."""

from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, strategies as st

import seapam
from seapam.base.instants import Instant
from seapam.models.false_alarms import noise_record
from seapam.results.presence import presence_rows
from seapam.results.presence_rule import PresenceRule
from seapam.results.timelines import ModelInfo, read_timelines
from seapam.results.verdict_matching import apply_verdicts
from seapam.results.verdicts import Verdict
from seapam.spec.task import EventDetection, WindowTagging
from seapam.tools.tables import storage

pytestmark = pytest.mark.usefixtures("pam")
MIDNIGHT_S = 1_704_067_200
CALLS, WINDOWS = EventDetection(), WindowTagging(background="ambient", window_s=5)
RANKS = "no_effort", "not_detected", "possibly_detected", "detected"


def rows(results, period):
    table = results.presence("manatee").query(f"period == '{period}'")
    table = table.assign(
        start_time=[t.isoformat().replace("+00:00", "Z") for t in table.start_time]
    )
    return table[["start_time", "effort_s", "detections", "result"]].to_numpy().tolist()


def presence_of(effort, calls, noise=(), labels=("a",), task=CALLS, verdicts=()):
    """Presence from (file, channel, start_s, end_s) effort and (..., label, score) calls."""

    def row(file, channel, start_s, end_s, **more):
        start = Instant(MIDNIGHT_S + float(start_s), True).text()
        times = {"start_s": start_s, "end_s": end_s, "start_time": start}
        blank = {
            "checksum": file,
            "sample_rate": 1,
            "low_hz": 0,
            "high_hz": 1,
            "label": "",
            "score": 0,
        }
        return {"file": file, "channel": channel, **times, **blank, **more}

    tables = {
        "recordings.csv": [row(f, 1, 0, 0, site="x") for f in sorted({span[0] for span in effort})],
        "s/effort.csv": [row(*span, status="analysed") for span in effort],
        "s/detections.csv": [row(*call[:4], label=call[4], score=call[5]) for call in calls],
    }
    with TemporaryDirectory() as folder:
        for name, table_rows in tables.items():
            columns = list(table_rows[0] if table_rows else row("", 1, 0, 0))
            storage.write_table(Path(folder, name), columns, map(dict.values, table_rows))
        model = ModelInfo("", labels, task.concurrent_labels, task.background)
        timelines = read_timelines("s", Path(folder).joinpath, model)
    timelines = apply_verdicts(timelines, verdicts).timelines
    rule = PresenceRule.fit(noise, 0.5, labels, task)
    return [found[:-1] for found in presence_rows(timelines, rule)]


def results_of(found, period, label):
    return [row[-1] for row in found if (row[1], row[3]) == (period, label)]


def verdict_on(call, kind):
    file, channel, start_s, end_s, label, score = call
    box = float(start_s), float(end_s), 0, 1
    return Verdict(str(call), "", kind, file, file, channel, *box, label, label, score, "", "all")


def simulated_alarms(rng, length_s, per_hour, shape):
    """The times and scores of false alarms in a spell of noise that has a rate of its own."""
    count = rng.poisson(rng.gamma(shape, per_hour / shape) * length_s / 3600)
    scores = 1 / (1 + np.exp(-rng.exponential(1.5, count)))
    return list(zip(rng.uniform(0, length_s, count), scores, strict=True))


def simulated_noise(per_hour=5, shape=0.3, label=None, minutes=200, seed=1):
    """A card's record of such noise."""
    rng = np.random.default_rng(seed)
    clips = (simulated_alarms(rng, 30, per_hour, shape) for _ in range(2 * minutes))
    return [noise_record("x", 30, alarms, label) for alarms in clips]


def test_every_hour_and_day_from_the_first_recording_to_the_last_has_a_row(save, sea):
    save("a/20240101T215955Z.wav", sea(10, [7]))
    save("a/20240102T003000Z.wav", sea(30, np.arange(1, 29, 2.5)))
    save("a/20240102T010000Z.wav", np.zeros(48_000))
    results = seapam.run("manatee", "a")
    assert rows(results, "hour") == [
        ["2024-01-01T21:00:00Z", 5, 0, "not_detected"],
        ["2024-01-01T22:00:00Z", 5, 1, "possibly_detected"],
        ["2024-01-01T23:00:00Z", 0, 0, "no_effort"],
        ["2024-01-02T00:00:00Z", 30, 12, "detected"],
        ["2024-01-02T01:00:00Z", 0, 0, "no_effort"],
    ]
    assert rows(results, "day") == [
        ["2024-01-01T00:00:00Z", 10, 1, "possibly_detected"],
        ["2024-01-02T00:00:00Z", 30, 12, "detected"],
    ]


def test_files_that_overlap_and_channels_count_a_moment_and_a_call_once(save, sea):
    whole = sea(20, [2, 7, 9, 17])
    save("a/20240101T000000Z.wav", np.column_stack([whole[: 12 * 48_000]] * 2))
    save("a/20240101T000005Z.wav", whole[round(5.6 * 48_000) :])  # its name is cut to the second
    results = seapam.run("manatee", "a")
    assert len(results.detections("manatee")) == 9
    assert [row[:3] for row in rows(results, "hour")] == [["2024-01-01T00:00:00Z", 19.4, 4]]
    assert results.totals("manatee").effort_s == 19.4
    assert len(results.calls("manatee")) == 4


@given(
    st.lists(
        st.tuples(
            st.sampled_from("fg"), st.integers(1, 2), st.integers(0, 200), st.integers(1, 30)
        ),
        min_size=1,
        max_size=8,
    )
)
def test_effort_is_the_time_that_any_channel_of_any_file_covers(parts):
    effort = [(file, channel, 600 * at, 600 * (at + n)) for file, channel, at, n in parts]
    heard = {step for _, _, at, n in parts for step in range(at, at + n)}
    found = presence_of(effort, [])
    for period, steps in (("hour", 6), ("day", 144)):
        indices = range(min(heard) // steps, max(heard) // steps + 1)
        expected = [600 * sum(step // steps == index for step in heard) for index in indices]
        assert [row[4] for row in found if row[1] == period] == expected


def test_several_labels_add_rows_for_any_and_an_unmeasured_model_is_never_sure():
    calls = [("f", 1, t, t + 1, "ab"[t % 4 // 2], 1) for t in range(0, 120, 2)]
    hour = presence_of([("f", 1, 0, 120)], calls, (), ("a", "b", "c"))[:4]
    assert [row[3:] for row in hour] == [
        ("a", 120, 30, 2, "possibly_detected"),
        ("b", 120, 30, 2, "possibly_detected"),
        ("c", 120, 0, 0, "not_detected"),
        ("any", 120, 60, 2, "possibly_detected"),
    ]


def test_a_detection_that_lasts_into_the_next_hour_is_present_there():
    hours = presence_of([("f", 1, 0, 7200)], [("f", 1, 3500, 3900, "a", 0.9)])[:2]
    assert [row[5:] for row in hours] == [(1, 2, "possibly_detected"), (0, 5, "possibly_detected")]


@pytest.mark.parametrize(
    ("per_hour", "shape", "spell_s"),
    [(5, 100, 60), (10, 0.3, 600), (40, 0.1, 60), (300, 0.5, 30), (5, 0.1, 3600)],
)
def test_at_most_one_empty_day_in_a_hundred_reads_detected(per_hour, shape, spell_s):
    """Every hour has a spell of its own, and a model's record is as short as a starter's."""
    rng, results = np.random.default_rng(0), []
    starts_s = range(0, 50 * 86_400, 3600)
    effort = [("f", 1, start_s, start_s + spell_s) for start_s in starts_s]
    for seed in range(6):
        noise = simulated_noise(per_hour, shape, minutes=40, seed=seed)
        calls = [
            ("f", 1, start_s + time_s, start_s + time_s + 0.2, "a", score)
            for start_s in starts_s
            for time_s, score in simulated_alarms(rng, spell_s, per_hour, shape)
        ]
        results += results_of(presence_of(effort, calls, noise), "day", "a")
    assert results.count("detected") <= len(results) / 100
    assert results.count("possibly_detected") > len(results) / 2


def test_at_most_one_empty_day_in_a_hundred_has_any_source_detected():
    """Each source's false windows come in spells of ten minutes, and two have far more of them."""
    rng, days, shares = np.random.default_rng(0), 200, {"a": 0.05, "b": 0.05, "c": 0.002}

    def windows(label):
        is_false = rng.random(20) < rng.beta(0.1, 0.1 / shares[label] - 0.1)
        scores = 1 / (1 + np.exp(-rng.exponential(1.5, is_false.sum())))
        return list(zip(30 * np.flatnonzero(is_false), scores, strict=True))

    noise = [noise_record("x", 600, windows(label), label) for label in shares for _ in range(60)]
    starts_s = range(0, days * 86_400, 3600)
    calls = [
        ("f", 1, start_s + time_s, start_s + time_s + 5, label, score)
        for start_s in starts_s
        for label in shares
        for time_s, score in windows(label)
    ]
    effort = [("f", 1, start_s, start_s + 600) for start_s in starts_s]
    results = results_of(presence_of(effort, calls, noise, tuple(shares), WINDOWS), "day", "any")
    assert results.count("detected") <= days / 100
    assert results.count("possibly_detected") > days / 2


@pytest.mark.parametrize("task", [CALLS, WINDOWS], ids=["calls", "windows"])
@pytest.mark.parametrize("seed", range(3))
def test_a_day_never_reads_lower_than_its_best_hour_nor_any_than_its_best_label(task, seed):
    rng, labels, days = np.random.default_rng(seed), ("a", "b"), 30
    effort, calls = [], []
    for hour in np.flatnonzero(rng.random(24 * days) < np.repeat(rng.random(days), 24)):
        start_s, length_s = 3600 * hour + rng.integers(3000), rng.choice([20, 120, 590])
        effort.append(("f", 1, start_s, start_s + length_s))
        count, label = rng.geometric(0.3) - 1, rng.choice(labels)
        step_s, score = 30 if task is WINDOWS else 2, 1 - 10 ** -rng.uniform(0.5, 4)
        times_s = start_s + np.arange(0, length_s - 1, step_s)[:count]
        calls += [("f", 1, time_s, time_s + 1, label, round(score, 4)) for time_s in times_s]
    verdicts = [
        verdict_on(call, ("confirmed", "rejected", "rejected")[n % 3])
        for n, call in enumerate(calls[::9])
    ]
    noise = simulated_noise(label="a") + simulated_noise(label="b")
    noise = noise if task is WINDOWS else simulated_noise()

    before, after = (presence_of(effort, calls, noise, labels, task, v) for v in ([], verdicts))
    assert before != after
    for found in (before, after):
        ranks = {(row[1], row[2], row[3]): RANKS.index(row[-1]) for row in found}
        for (period, start, label), rank in ranks.items():
            assert ranks["day", f"{start[:10]}T00:00:00Z", label] >= rank
            assert ranks[period, start, "any"] >= rank
        assert set(results_of(found, "hour", "a")) == set(RANKS)


def hour_with(count, score, step_s, other_effort=()):
    calls = [("f", 1, step_s * n, step_s * n + 0.3, "a", score) for n in range(count)]
    return presence_of([("f", 1, 0, 3600), *other_effort], calls, simulated_noise())[0][-1]


def test_number_score_and_pace_all_count():
    assert hour_with(3, 1, 2) == hour_with(4, 0.6, 2) == "possibly_detected"
    assert hour_with(6, 0.9995, 2) == hour_with(15, 0.6, 2) == "detected"
    assert hour_with(36, 0.6, 100) == "possibly_detected"
    assert hour_with(36, 0.9999, 100) == hour_with(60, 0.6, 5) == "detected"


def test_an_hour_reads_the_same_whatever_else_was_recorded_that_day():
    alone = [hour_with(count, 0.6, 2) for count in range(4, 14)]
    assert set(alone) == {"possibly_detected", "detected"}
    assert [hour_with(n, 0.6, 2, [("f", 1, 3600, 86_400)]) for n in range(4, 14)] == alone


def test_a_day_can_show_what_none_of_its_hours_does():
    starts_s = range(0, 86_400, 3600)
    calls = [("f", 1, s + t, s + t + 0.3, "a", 0.9995) for s in starts_s for t in (5, 15)]
    found = presence_of([("f", 1, s, s + 30) for s in starts_s], calls, simulated_noise())
    assert [row[-1] for row in found] == 24 * ["possibly_detected"] + ["detected"]


def sources_in_an_hour(calls, effort=(("f", 1, 0, 3600),)):
    """In noise, `vessel` kept up 0.98 throughout two recordings, and `click` never fired."""
    noise = [noise_record("x", 90, [], "click") for _ in range(14)]
    noise += [noise_record("x", 90, [(0, 0.1 + 0.02 * n)], "vessel") for n in range(20)]
    noise += 2 * [noise_record("hum", 90, [(0, 0.98), (30, 0.98), (60, 0.98)], "vessel")]
    found = presence_of(effort, calls, noise, ("vessel", "click", "ambient"), WINDOWS)
    return {row[3]: row[-1] for row in found if row[1] == "hour"}


@pytest.mark.parametrize(
    ("label", "score", "result"),
    [
        ("vessel", 0.9995, "detected"),
        ("vessel", 0.98, "possibly_detected"),
        ("click", 0.98, "detected"),
    ],
)
def test_an_hour_of_one_source_is_judged_by_that_sources_false_alarms(label, score, result):
    results = sources_in_an_hour([("f", 1, 0, 3600, label, score)])
    assert results[label] == results["any"] == result
    assert "ambient" not in results


def test_runs_count_once_in_a_half_minute_and_so_does_a_short_recording():
    flickering = [("f", 1, t, t + 5, "click", 0.9995) for t in range(0, 30, 10)]
    assert sources_in_an_hour(flickering, [("f", 1, 0, 30)])["click"] == "possibly_detected"
    clips = [("f", 1, t, t + 5) for t in range(0, 3600, 60)]
    calls = [(*clip, "click", 0.95) for clip in clips]
    assert sources_in_an_hour(calls[::6], clips)["click"] == "possibly_detected"
    assert sources_in_an_hour(calls, clips)["click"] == "detected"


def test_copies_whose_clocks_are_a_second_apart_hold_the_same_calls():
    starts_s = [0.5, 1.1, 1.5, 2.2, 2.7, 5.3, 7.1, 7.9, 8.2]
    calls = [
        (f, 1, t + late, t + late + 0.2, "a", 1) for late, f in enumerate("fg") for t in starts_s
    ]
    assert presence_of([("f", 1, 0, 8.8), ("g", 1, 1, 9.8)], calls)[0][5] == len(starts_s)


def test_half_a_minute_of_real_calls_is_presence_even_in_an_hour_of_listening(shared, save):
    calls, rate_hz = soundfile.read(shared / "audio/manatee/continuous-eleven-calls.mp3")
    save("a/20240101T001000Z.wav", np.tile(calls[:, 0], ceil(26 * rate_hz / len(calls))), rate_hz)
    rain, rate_hz = soundfile.read(next(shared.glob("audio/sanctsound/*HI03_02_Rain_2019*")))
    rain = soxr.resample(rain[: 300 * rate_hz].reshape(300 * rate_hz, -1)[:, 0], rate_hz, 16_000)
    for minute in range(15, 120, 15):
        save(f"a/20240101T{minute // 60:02}{minute % 60:02}00Z.wav", rain, 16_000)
    first, second = (row[-1] for row in rows(seapam.run("manatee", "a"), "hour"))
    assert first == "detected"
    assert second != "detected"
