"""Audio counts once, by what it holds: copies are one recording, and a clock merges nothing."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, strategies as st

import seapam
import seapam_blacksea
from seapam.base.intervals import covered
from seapam.deployments.overlaps import _crowded

pytestmark = pytest.mark.usefixtures("pam")
NAME = "20240501_120000"


def hours(results, study="manatee"):
    rows = results.presence(study).query("period == 'hour' and effort_s > 0")
    return rows[["site", "effort_s", "detections"]].to_numpy().tolist()


@pytest.fixture
def original(save, sea):
    return save(f"drive/reef/{NAME}.wav", sea(6, [1, 4]))


@pytest.mark.parametrize(
    "copy",
    [
        f"reef/backup/{NAME}.wav",
        f"backup/{NAME}.wav",
        f"reef/Copy of {NAME}.wav",
        f"reef/{NAME} - Kopie.wav",
        f"reef/{NAME} 2.wav",
        f"flac/reef/{NAME}.flac",
        "best/lovely call.aiff",
    ],
)
def test_a_copy_counts_once_wherever_it_lies(original, save, copy):
    save(f"drive/{copy}", soundfile.read(original, dtype="int16")[0])
    results = seapam.run("manatee", "drive")
    assert hours(results) == [["reef", 6, 2]]
    assert (len(results.detections("manatee")), set(results.recordings().site)) == (2, {"reef"})
    assert f"{copy} (of reef/{NAME}.wav)" in repr(results)
    assert "Not analysed" not in repr(results)
    assert seapam.inspect("drive").sites().files.tolist() == [1]


def test_copies_without_times_count_once_and_are_not_read_again(save, sea, monkeypatch):
    shutil.copy(save("drive/a.wav", sea(3, [1])), "drive/b.wav")
    assert len(seapam.run("manatee", "drive").calls("manatee")) == 1
    monkeypatch.setattr("seapam.pipeline.drive.samples_digest", None)
    assert len(seapam.run("manatee", "drive").calls("manatee")) == 1


def test_a_backup_without_the_log_or_the_deployment_is_still_a_copy(save, sea):
    path = save("drive/zebra/7000.240501125956.wav", sea(3, [1]))
    path.with_suffix(".log.xml").write_text(
        '<ST><CFG ID="4" FTYPE="wav"><SUFFIX>wav</SUFFIX></CFG><PROC_EVENT ID="4">'
        '<WavFileHandler SamplingStartTimeUTC="2024-05-01T10:59:56"/></PROC_EVENT></ST>'
    )
    shutil.copy(path, "drive")
    [start] = seapam.run("manatee", "drive").calls("manatee").start_time
    assert start.isoformat().startswith("2024-05-01T10:59:5")


def test_a_copy_that_was_cut_short_counts_with_its_original(original):
    Path("drive/disk2").mkdir()
    Path(f"drive/disk2/{NAME}.wav").write_bytes(original.read_bytes()[:300_000])
    assert hours(seapam.run("manatee", "drive")) == [["reef", 6, 2]]


def test_a_resampled_copy_in_another_folder_is_named(original, save, sea):
    samples = soxr.resample(soundfile.read(original)[0], 48_000, 16_000)
    save(f"drive/decimated/{NAME}.wav", samples, 16_000)
    save(f"drive/elsewhere/{NAME}.wav", sea(6, [1, 4], 32_000, seed=1), 32_000)
    [doubt] = seapam.run("manatee", "drive").doubts()
    assert ("decimated" in doubt, "reef" in doubt, "elsewhere" in doubt) == (True, True, False)


@pytest.fixture
def season(save, sea):
    """Three hours with a call each."""
    names = [f"drive/2024/reef/20240501_1{hour}0000.wav" for hour in range(3)]
    return [save(name, sea(3, [1], seed=seed)) for seed, name in enumerate(names)]


def test_a_stray_copy_takes_neither_a_recording_nor_its_exclusion_from_the_site(season):
    Path("drive/examples").mkdir()
    shutil.copy(season[1], "drive/examples")
    assert hours(seapam.run("manatee", "drive")) == [["2024/reef", 3, 1]] * 3
    Path("out.csv").write_text("site,start,end\n2024/reef,2024-05-01 11:00,2024-05-01 11:30\n")
    results = seapam.run("manatee", "drive", exclude="out.csv")
    assert (len(results.calls("manatee")), "originals are ruled" in results.doubts()[0]) == (
        2,
        True,
    )


def test_a_backup_makes_up_for_a_cut_file_and_its_silent_one_is_no_site(season, save):
    save("drive/2024/reef/20240501_130000.wav", np.zeros(48_000))
    shutil.copytree("drive/2024/reef", "drive/backup")
    season[1].write_bytes(season[1].read_bytes()[:100_000])
    results = seapam.run("manatee", "drive")
    assert hours(results) == [["2024/reef", 3, 1]] * 3
    assert (set(results.recordings().site), results.doubts()) == ({"2024/reef"}, [])


@pytest.mark.parametrize("rule", ["file\ncard1", "site,date\ncard1,2024-05-01"])
def test_to_exclude_one_of_two_equal_folders_keeps_the_other(season, rule):
    shutil.copytree("drive/2024/reef", "drive/card1")
    Path("out.csv").write_text(rule)
    results = seapam.run("manatee", "drive", exclude="out.csv")
    assert (hours(results), results.doubts()) == ([["2024/reef", 3, 1]] * 3, [])


@pytest.mark.parametrize("difference", ["date", "depth", "sector"])
def test_what_is_nearly_a_copy_is_named(original, save, difference):
    samples, name = soundfile.read(original)[0], f"drive/other/{NAME}.wav"
    if difference == "date":
        save(name.replace("2024", "2023"), samples)
    elif difference == "depth":
        save(name, samples + 2**-18, subtype="PCM_24")
    else:
        save(name, np.r_[np.zeros(256), samples[256:]])
    [doubt] = seapam.run("manatee", "drive").doubts()
    assert "seem to hold one recording" in doubt


def test_verdicts_and_options_outlive_renaming_a_recording_and_its_backup(original):
    shutil.copytree("drive/reef", "drive/backup")
    with seapam.Review(seapam.run("manatee", "drive", timezone="UTC"), "manatee") as review:
        review.reject(next(review.queue("all")))
    for path in list(Path("drive").glob("*/*.wav")):
        path.rename(path.with_stem("20240502_120000"))
    [start] = seapam.run("manatee", "drive").calls("manatee").start_time
    assert (start.day, str(start.tzinfo)) == (2, "UTC")


def test_an_excerpt_of_a_file_that_clashes_counts_with_it(save, sea):
    save(f"drive/{NAME}_000.wav", sea(9, [1, 5]))
    samples = soundfile.read(save(f"drive/{NAME}_001.wav", sea(8, [2, 6], seed=1)))[0]
    save("drive/20240501_120001.wav", samples[48_000:])
    assert [row[2] for row in hours(seapam.run("manatee", "drive"))] == [4]


def test_one_different_sample_another_time_or_dead_silence_makes_no_copy(original, save):
    samples = soundfile.read(original, dtype="int16")[0]
    save("drive/reef/20240501_130000.wav", samples)
    samples[100_000] += 1
    save(f"drive/bay/{NAME}.wav", samples)
    for site in ("east", "west"):
        save(f"drive/{site}/{NAME}.wav", np.zeros(48_000))
    results = seapam.run("manatee", "drive")
    assert (len(results.calls("manatee")), set(results.recordings().copy_of)) == (6, {""})


def test_verdicts_and_exclusions_hold_when_a_backup_appears_or_is_all_that_is_left(original):
    Path("out.csv").write_text(f"file,start_s,end_s\nreef/{NAME}.wav,0,2\n")
    with seapam.Review(seapam.run("manatee", "drive", exclude="out.csv"), "manatee") as review:
        review.reject(next(review.queue("all")))
    shutil.copytree("drive/reef", "drive/a")
    assert hours(seapam.run("manatee", "drive")) == [["reef", 4, 0]]
    original.unlink()
    assert hours(seapam.run("manatee", "drive", forget="exclude")) == [["a", 6, 1]]


@pytest.mark.parametrize("part", ["_00{}", " ({})"])
def test_parts_that_claim_one_time_keep_every_call_and_are_named(pam, save, sea, part):
    for number in range(5):
        save(f"drive/{NAME}{part.format(number)}.wav", sea(4, [1, 2.5], seed=number))
    result = pam("run", "manatee", "--input", "drive")
    results = seapam.Results("pam-results")
    assert (result.status, hours(results)) == (0, [["drive", 20, 10]])
    assert "5 files of one recorder overlap" in result.out
    assert "5 files of one recorder overlap" in Path("pam-results/report.html").read_text("utf-8")
    assert "Problems      1 warning" in result.out
    assert results.detections("manatee").time_uncertainty_s.round().tolist() == [16] * 10
    assert "overlap" in seapam.inspect("drive").doubts()[0]


def test_parts_with_one_background_and_other_calls_are_still_different(save, sea):
    for number in range(2):
        save(f"drive/{NAME}_00{number}.wav", sea(8, [5 + 0.3 * number]))
    assert hours(seapam.run("manatee", "drive")) == [["drive", 16, 2]]


def test_a_clock_that_is_put_back_marks_only_the_files_that_overlap(save, sea):
    for seed, second in enumerate(["00", "06", "12", "07", "13", "19"]):
        save(f"drive/20241027_0200{second}.wav", sea(6, [2], seed=seed))
    results = seapam.run("manatee", "drive")
    assert (len(results.calls("manatee")), results.totals("manatee").effort_s) == (6, 36)
    assert (results.recordings().time_uncertainty_s > 0).tolist() == [0, 1, 1, 1, 1, 0]


def test_the_levels_of_overlapping_parts_are_not_averaged_into_one_minute(save, sea):
    for number in range(5):
        save(
            f"drive/{NAME}_00{number}.wav", sea(60, rate_hz=2000, seed=number) * 3**number / 9, 2000
        )
    results = seapam.run("blacksea", "drive", calibration=170)
    broad = seapam_blacksea.read_levels(results).statistics().query("measure == 'broadband'")
    quietest_db = 170 - 40 - 20 * np.log10(9)
    assert broad.effort_s.tolist() == [300]
    assert quietest_db < broad.background_db.item() < quietest_db + 20 * np.log10(3)
    assert "sampled fast enough" not in repr(results)


@pytest.mark.parametrize("kind", ["excerpt", "resampled", "lossy"])
def test_an_excerpt_or_a_converted_copy_shares_its_parents_moment(save, sea, kind):
    samples = soundfile.read(save(f"drive/{NAME}.wav", sea(8, [1, 5])))[0]
    if kind == "excerpt":  # cut at 3.4 s, and named to the second
        save("drive/20240501_120003.wav", samples[163_200:])
    elif kind == "resampled":
        save(f"drive/{NAME}.flac", soxr.resample(samples, 48_000, 32_000), 32_000)
    else:
        save(f"drive/{NAME}.mp3", samples)
    results = seapam.run("manatee", "drive")
    assert (hours(results), results.doubts()) == ([["drive", 8, 2]], [])


@pytest.mark.parametrize(
    "names",
    [
        (f"east/{NAME}", f"west/{NAME}"),
        (f"east_{NAME}", f"west_{NAME}"),
        ("AMAR173.1.20240501T120000Z", "AMAR173.4.20240501T120000Z"),
    ],
)
def test_two_recorders_or_hydrophones_at_one_site_share_a_moment_and_a_call(save, sea, names):
    for seed, name in enumerate(names):
        save(f"drive/{name}.wav", sea(6, [1, 4], seed=seed))
    Path("sites.csv").write_text("path,site\n*,Reef\n")
    results = seapam.run("manatee", "drive", deployments="sites.csv")
    assert (hours(results), results.doubts()) == ([["Reef", 6, 2]], [])
    assert ("taken for different recorders" in repr(results)) == ("/" in names[0])


def test_two_cards_with_unset_clocks_at_one_site_keep_every_call(save, sea):
    for card in (1, 2):
        save(f"drive/card{card}/20000101_000000.wav", sea(6, [1, 4], seed=card))
    Path("sites.csv").write_text("path,site\n*,Reef\n")
    results = seapam.run("manatee", "drive", deployments="sites.csv")
    assert hours(results) == [["Reef", 12, 4]]
    assert "overlap" in results.doubts()[-1]


def test_names_that_are_rounded_to_the_second_are_no_fault(save, sea):
    for seed, second in enumerate(["00", "05", "11"]):
        save(f"drive/20240501_1200{second}.wav", sea(5.9, seed=seed))
    assert seapam.run("manatee", "drive").doubts() == []


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 9)), max_size=12))
def test_the_audio_without_room_is_all_the_audio_less_the_time_that_it_covers(files):
    spans = [(start, start + length) for start, length in files]
    assert sum(_crowded(spans)[1]) == sum(length for _, length in files) - covered(spans)
