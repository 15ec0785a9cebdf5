"""Not heard is not the same as not listened, and one hit is not presence."""

import json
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
from seapam.models.false_alarms import FalseAlarms, noise_record
from seapam.results.presence import presence_rows
from seapam.results.timelines import read_timelines
from seapam.tools.tables import storage

pytestmark = pytest.mark.usefixtures("pam")
MIDNIGHT_S = 1_704_067_200


def rows(results, period):
    table = results.presence("manatee").query(f"period == '{period}'")
    table = table.assign(
        start_time=[t.isoformat().replace("+00:00", "Z") for t in table.start_time]
    )
    return table[["start_time", "effort_s", "detections", "result"]].to_numpy().tolist()


def presence_of(effort, calls, false_alarms=None, labels=("a",)):
    """Presence from (file, channel, start_s, end_s) effort and (..., label, score) calls."""

    def row(file, channel, start_s, end_s, **more):
        start = Instant(MIDNIGHT_S + start_s, True).text()
        times = {"start_s": start_s, "end_s": end_s, "start_time": start}
        blank = {
            "checksum": "",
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
        timelines = read_timelines("s", Path(folder).joinpath)
    return [found[:-1] for found in presence_rows(timelines, labels, false_alarms)]


def starter_noise():
    starter = seapam.load_plugins().study("manatee").starter
    return json.loads((starter / "model.json").read_bytes())["card"]["noise"]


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
    hour = presence_of([("f", 1, 0, 120)], calls, None, ("a", "b", "c"))[:4]
    assert [row[3:] for row in hour] == [
        ("a", 120, 30, 2, "possibly_detected"),
        ("b", 120, 30, 2, "possibly_detected"),
        ("c", 120, 0, 0, "not_detected"),
        ("any", 120, 60, 2, "possibly_detected"),
    ]


def test_a_detection_that_lasts_into_the_next_hour_is_present_there():
    hours = presence_of([("f", 1, 0, 7200)], [("f", 1, 3500, 3900, "a", 0.9)])[:2]
    assert [row[5:] for row in hours] == [(1, 2, "possibly_detected"), (0, 5, "possibly_detected")]


@pytest.mark.parametrize(("per_hour", "shape"), [(5, 100), (10, 0.3), (40, 0.1), (300, 0.5)])
def test_at_most_one_empty_day_in_a_hundred_reads_detected(per_hour, shape):
    """Simulated false alarms, each noisy spell at a rate of its own."""
    rng = np.random.default_rng(0)

    def alarms(length_s):
        count = rng.poisson(rng.gamma(shape, per_hour / shape) * length_s / 3600)
        scores = 1 / (1 + np.exp(-rng.exponential(1.5, count)))
        return list(zip(rng.uniform(0, length_s, count), scores, strict=True))

    false_alarms = FalseAlarms.fit([noise_record("x", 30, alarms(30)) for _ in range(400)], 0.5)
    starts_s = [86_400 * day + 600 * spell for day in range(200) for spell in range(12)]
    calls = [("f", 1, s + t, s + t + 0.2, "a", score) for s in starts_s for t, score in alarms(120)]
    found = presence_of([("f", 1, s, s + 120) for s in starts_s], calls, false_alarms)
    assert sum(row[-1] == "detected" for row in found if row[1] == "day") <= 2
    assert sum(row[-1] == "possibly_detected" for row in found if row[1] == "day") > 100


def test_number_score_and_effort_all_count():
    false_alarms = FalseAlarms.fit(starter_noise(), 0.95)

    def result(count, score, hours=1, channels=(1,)):
        calls = [("f", 1, 100 + 2 * n, 100.3 + 2 * n, "a", score) for n in range(count)]
        return presence_of([("f", c, 0, 3600 * hours) for c in channels], calls, false_alarms)[-1][
            -1
        ]

    assert result(3, 1) == result(6, 0.96) == result(11, 0.96, 24) == "possibly_detected"
    assert result(6, 0.9995) == result(11, 0.96) == result(15, 0.96, 24) == "detected"
    assert result(8, 0.995, 1, (1, 2)) == result(10, 0.995, 24, (1, 2)) == "detected"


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
