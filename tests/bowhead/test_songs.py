import csv
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import seapam
from seapam_bowhead import song_types

RATE_HZ = 4000
UNITS_HZ = {"a": (600, 1100), "b": (1500, 800), "c": (320, 300), "d": (1300, 1350), "e": (90, 170)}
# Each hour's phrase, by day of November 2022. A dot is a sound that comes only once.
SUNG = {
    1: ["aab", "aaab", "ab."],
    2: ["ab", "bdd", "e"],
    4: ["acd", "bd.", "."],
    5: ["acd", "dca", "dca"],
}


def recording(phrase, rng, duration_s=32):
    samples, spans_s = rng.normal(0, 1, duration_s * RATE_HZ), []
    level, pitch = rng.uniform(0.8, 6), rng.normal(1, 0.01)
    for index, unit in enumerate((phrase * 21)[:21]):
        ends_hz = UNITS_HZ.get(unit) or np.exp(rng.uniform(4.5, 7.4, 4))
        hz = pitch * np.interp(np.linspace(0, len(ends_hz) - 1, 3200), range(len(ends_hz)), ends_hz)
        start_s = 0.3 + 1.5 * index
        samples[int(start_s * RATE_HZ) :][:3200] += level * np.sin(np.cumsum(hz) * np.pi / 2000)
        if rng.random() > 0.08:  # the detector misses some
            spans_s.append((start_s + rng.uniform(-0.1, 0.1), start_s + 0.8))
    return samples * rng.uniform(0.001, 0.08), spans_s


def name(day, hour, minute=0):
    return f"north/202211{day:02}T{hour:02}{minute:02}00Z.wav"


@pytest.fixture(scope="module")
def made(tmp_path_factory, results_with):
    rng = np.random.default_rng(0)
    files = {
        name(d, h): recording(p, rng) for d, by_hour in SUNG.items() for h, p in enumerate(by_hour)
    }
    files |= {name(1, 0, minute): recording("aab", rng) for minute in (10, 20)}
    files[name(1, 1, 30)] = rng.normal(0, 0.01, RATE_HZ * 5), [(1, 2)]
    return results_with(tmp_path_factory.mktemp("songs"), files)


@pytest.fixture
def results(made, tmp_path, undrawn):
    return shutil.copytree(made, tmp_path / "results")


@pytest.fixture
def decide(results, table):
    def fill(names, sheet="sheet-1.csv"):
        """`names` are by the day and hour in the file's name, such as 01T00."""
        path = results / "bowhead-song-names" / sheet
        delimiter, file, song = (
            ("\t", "Begin File", "Song") if ".txt" in sheet else (",", "file", "song")
        )
        rows = [r | {song: names.get(r[file][-14:-9], r[song])} for r in table(path, delimiter)]
        with path.open("w", newline="") as out:
            writer = csv.DictWriter(out, list(rows[0]), delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)
        return path

    return fill


def said(results, **options):
    return {
        each.sample.file[-14:-9]: "+".join(each.names) + "?" * (not each.decision)
        for each in song_types(results, **options).named
    }


def test_songs_are_told_apart_by_their_units_and_their_order(results):
    assert list(said(results).values()) == [
        *("A?", "A?", "A?"),
        *("A?", "B?", "no song?"),
        *("C?", "B?", "unclear?"),
        *("C?", "D?", "D?"),
    ]


@pytest.mark.parametrize(
    ("phrases", "names"),
    [
        (["aab", "abb", "ab", "ab."], ["A?"] * 4),
        (["ab"], ["A?"]),
        (["e", "c", "e"], ["no song?"] * 3),
        (["ab", "ab", "ab", "cd", "cd", "cd", "acbd"], [*["A?"] * 3, *["B?"] * 3, "A+B?"]),
    ],
)
def test_the_answer_may_be_one_song_none_or_two_at_once(
    tmp_path, results_with, undrawn, phrases, names
):
    rng = np.random.default_rng(1)
    files = {name(1, hour): recording(phrase, rng) for hour, phrase in enumerate(phrases)}
    assert list(said(results_with(tmp_path, files)).values()) == names


def test_one_file_is_drawn_from_each_hour_by_the_seed(results):
    def drawn(seed):
        return [each.sample.file for each in song_types(results, seed=seed).named][:2]

    draws = [drawn(seed) for seed in range(4)]
    assert draws[0] == drawn(0)
    assert len({first for first, _ in draws}) > 1
    assert {second for _, second in draws} == {name(1, 1)}  # not the file with one detection


def test_counts_keep_decisions_and_suggestions_apart(pam, results, decide, table):
    assert "0 songs decided, and 4 only suggested" in pam("bowhead", "songs", results).out
    decide({"01T00": "winter", "02T01": "Trill", "04T01": "trill"})
    assert pam("bowhead", "songs", results).status == 0
    folder = results / "bowhead/songs"
    columns = "number", "name", "first_date", "days_decided", "days_with_suggestions"
    assert [[row[c].lower() for c in columns] for row in table(folder / "songs.csv")] == [
        ["1", "winter", "2022-11-01", "1", "2"],
        ["2", "trill", "2022-11-02", "2", "2"],
        ["3", "c", "2022-11-04", "0", "2"],
        ["4", "d", "2022-11-05", "0", "1"],
    ]
    days = [(row["songs_decided"], row["numbers"]) for row in table(folder / "days.csv")]
    assert days == [("1", "1"), ("1", "1? 2"), ("", ""), ("1", "2 3?"), ("0", "3? 4?")]
    [month] = table(folder / "months.csv")
    assert (month["songs_decided"], month["songs_with_suggestions"]) == ("2", "4")


def test_a_correction_in_raven_moves_only_its_sample(results, decide):
    before = said(results)
    decide({"01T01": "B", "04T02": "A + C", "01T02": "None"}, "sheet-1.4000Hz.selections.txt")
    assert said(results) == before | {"01T01": "B", "04T02": "A+C", "01T02": "no song"}


def test_a_doubt_on_either_of_two_names_leaves_the_sample_undecided(results, decide):
    before = said(results)
    decide({"01T00": "A? + B", "01T01": "A + B?"})
    assert said(results) == before


def test_a_changed_sheet_keeps_its_name_on_a_disk_that_ignores_case(results, decide):
    said(results)
    sheet = decide({"01T00": "winter"})
    sheet.rename(sheet.with_name("Sheet-1.csv"))
    assert song_types(results).sheet.name == "sheet-2.csv"


def test_decisions_outlive_another_seed_and_a_run_on_a_renamed_drive(
    made, results, decide, tmp_path
):
    said(results)
    sheet = decide({"01T00": "<i>winter</i>"})
    content = sheet.read_bytes()
    assert said(results, seed=1)["01T00"] == "<i>winter</i>"
    found = song_types(results, seed=2)
    assert found.samples().query("status == 'decided'").name.tolist() == ["<i>winter</i>"]
    assert found.songs().days_decided.sum() == 1
    assert found.days().days_listened.sum() == found.months().days_listened.sum() > 0
    assert "<i>" not in (results / "bowhead/songs/songs.html").read_text(encoding="utf-8")
    shutil.copytree(made.parent / "audio/north", tmp_path / "drive/station")
    seapam.run("bowhead", tmp_path / "drive", results)
    assert not (results / "bowhead/songs/songs.csv").exists()
    assert said(results)["01T00"] == "<i>winter</i>"
    assert sheet.read_bytes() == content


def test_a_decision_is_not_applied_to_other_audio_of_the_same_name(results, decide):
    said(results)
    sheet = decide({"02T00": "winter"})
    sheet.write_text(sheet.read_text().replace(",rx", ",rx0"))
    found = song_types(results)
    assert not any(each.decision for each in found.named)
    assert "kept but not counted" in str(found)


def test_sheets_that_disagree_are_refused(pam, results, decide):
    said(results)
    decide({"02T00": "winter"})
    decide({"02T00": "spring"}, "sheet-1.4000Hz.selections.txt")
    done = pam("bowhead", "songs", results)
    assert (done.status, '"spring" in' in done.err, '"winter" in' in done.err) == (2, True, True)


def test_without_the_drive_a_rerun_works_and_a_first_run_says_unclear(results):
    before = said(results)
    settings = results / "run.json"
    settings.write_text(settings.read_text().replace('audio"', 'gone"'))
    assert said(results) == before
    shutil.rmtree(results / ".cache/bowhead-songs")
    assert set(said(results).values()) == {"unclear?"}


def test_a_simulated_season_yields_what_was_planted(tmp_path, undrawn):
    season = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/bowhead_season.py"))
    planted, presence, songs = season["trial"](tmp_path, seed=11, days=13, every_h=8, song_count=2)
    for agreement in presence.agreements:
        assert agreement.shared.sum() == sum(p.site == agreement.season.site for p in planted)
        assert dict(agreement.tallies())["detected or many calls"].shares["agreement"] >= 0.9
    metrics = season["score_songs"](songs, planted)
    assert metrics["songs suggested"] == metrics["planted songs with a separate suggestion"] == 2
    assert metrics["  given the right song"] >= 0.8 * metrics["song files"]


def test_damaged_patterns_and_pictures_in_the_cache_are_made_again(results):
    before, cached = said(results), sorted((results / ".cache/bowhead-songs").iterdir())
    contents = [path.read_bytes() for path in cached]
    for path, content in zip(cached, contents, strict=True):
        path.write_bytes(content.replace(b"3", b"7"))  # which leaves it valid JSON
    assert said(results) == before
    assert [path.read_bytes() for path in cached] == contents
