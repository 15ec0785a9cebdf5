"""The report shows a count, seasons, songs and anomalies for just as long as they are true.

Each case is tried on what the released commit made, which has no stamp, and on what is made now.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
import soundfile

import seapam
import seapam_blacksea
import seapam_bowhead
import seapam_manatee
from seapam.tools.results import stamp

COUNT, SEASONS = "Count of animals", "Hours of presence a day"
SONGS, ANOMALIES = "Songs", "Unusual moments"
STUDIES = {COUNT: "manatee", SEASONS: "bowhead", SONGS: "bowhead", ANOMALIES: "blacksea"}
MAKERS = {
    COUNT: seapam_manatee.count,
    SEASONS: seapam_bowhead.presence,
    SONGS: seapam_bowhead.song_types,
    ANOMALIES: seapam_blacksea.find_anomalies,
}


@pytest.fixture(params=["released", "new"])
def made(request, answers, undrawn):
    """Call it with the titles that the test is about."""

    def make(*titles):
        for title in titles if request.param == "new" else ():
            MAKERS[title]("all")
        assert all(map(is_shown, titles))

    return make


def is_shown(title):
    exhibits = seapam.load_plugins().study(STUDIES[title]).exhibits(seapam.Results("all"))
    [exhibit] = [each for each in exhibits if each.title == title]
    has_content = bool(exhibit.table or exhibit.picture)
    assert has_content != ("left out" in exhibit.text)
    return has_content


def give(study, verdict, queue="all", file="", most=1):
    with seapam.Review("all", study) as review:
        chosen = [each for each in review.queue(queue) if file in each.file][:most]
        for candidate in chosen:
            getattr(review, verdict)(candidate)
    assert chosen


def test_dates_and_confirmations_outdate_nothing(made):
    made(*STUDIES)
    give("manatee", "confirm")
    give("bowhead", "confirm", file="20221101_000000")  # an hour that is confirmed already
    give("blacksea", "reject", queue="reviewed")
    for path in Path("all").rglob("*.json"):
        os.utime(path, (0, 0))
    assert all(map(is_shown, STUDIES))


def test_a_count_of_as_many_other_calls_is_left_out_until_they_are_back(made):
    made(COUNT)
    calls = len(seapam.Results("all").calls("manatee"))
    give("manatee", "reject")
    with seapam.Review("all", "manatee") as review:
        queue = list(review.queue("reviewed"))
        review.confirm(next(c for c in queue if review.verdict_on(c).note == "boat"))
    assert len(seapam.Results("all").calls("manatee")) == calls
    assert not is_shown(COUNT)
    with seapam.Review("all", "manatee") as review:
        review.undo()
        review.undo()
    assert is_shown(COUNT)


def test_a_rejected_hour_outdates_seasons_and_songs_however_old_the_verdicts_look(made):
    made(SEASONS, SONGS)
    give("bowhead", "reject", file="20221102_000000", most=99)
    os.utime("all/reviews/bowhead.jsonl", (0, 0))
    assert (is_shown(SEASONS), is_shown(SONGS)) == (False, False)


def test_a_newly_confirmed_hour_outdates_the_seasons_but_not_the_songs(made):
    made(SEASONS, SONGS)
    give("bowhead", "confirm", file="20221102_000000")
    assert (is_shown(SEASONS), is_shown(SONGS)) == (False, True)


def test_a_song_that_was_renamed_on_its_sheet_is_not_shown_under_its_old_name(made):
    made(SONGS)
    sheet = Path("all/bowhead-song-names/sheet-1.csv")
    sheet.write_bytes(sheet.read_bytes().replace(b"Winter", b"Spring"))
    assert not is_shown(SONGS)


@pytest.mark.parametrize(
    ("title", "name", "old", "new"),
    [
        (SONGS, "bowhead/songs/songs.csv", b"Trill", b"Chirp"),
        (SEASONS, "bowhead/seasons/presence.png", b"", b"cut"),
        (ANOMALIES, "blacksea/anomalies.csv", b"T00:00:", b"T09:00:"),
    ],
)
def test_an_edited_file_is_not_shown_as_the_result(made, title, name, old, new):
    made(title)
    path = Path("all", name)
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    assert not is_shown(title)


def test_anomalies_from_a_run_with_another_calibration_are_left_out(made):
    made(ANOMALIES)
    Path("all").rename("old")
    options = {"timezone": "Europe/Sofia", "deployments": "deployments.csv"}
    seapam.run("blacksea", "drive/north", "all", calibration=160, **options)
    for path in Path("old/blacksea").glob("anomalies.*"):
        shutil.copy(path, "all/blacksea")
    assert not is_shown(ANOMALIES)


def test_a_new_count_needs_no_table_to_vouch_for_it(answers, undrawn):
    Path("all/manatee/individuals.csv").unlink()
    assert not is_shown(COUNT)
    seapam_manatee.count("all")
    Path("all/manatee/individuals.csv").unlink()
    assert is_shown(COUNT)
    assert json.loads(Path("all/manatee/count.json").read_bytes())["format_version"] == 2


def test_a_stamped_count_of_version_1_is_shown_as_pooled(answers):
    path, calls = Path("all/manatee/count.json"), seapam.Results("all").calls("manatee")
    places = calls[["file", "channel", "start_s", "end_s"]].itertuples(index=False, name=None)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"sources": stamp(sorted(places))}))
    [exhibit] = seapam.load_plugins().study("manatee").exhibits(seapam.Results("all"))
    assert "pools all sites and dates" in exhibit.text


def test_anomalies_are_not_ranked_from_damaged_levels(pam, answers):
    path = Path("all/blacksea/moments.nc")
    path.write_bytes(path.read_bytes()[:-100] + bytes(range(100)))
    done = pam("blacksea", "anomalies", "all")
    assert (done.status, "moments.nc has been edited" in done.err) == (1, True)


@pytest.mark.parametrize("change", ["converted", "converted after a rerun", "moved twice"])
def test_song_names_follow_their_audio(answers, undrawn, change):
    if change == "converted after a rerun":
        seapam.run("bowhead", "drive", "all")
    for path in sorted(Path("drive/north").glob("*.wav")):
        if change == "moved twice":
            for folder in (Path("drive/north/card"), Path("drive/north/backup")):
                folder.mkdir(exist_ok=True)
                shutil.copy(path, folder)
        else:
            soundfile.write(path.with_suffix(".flac"), *soundfile.read(path, dtype="int16"))
        path.unlink()
    seapam.run("bowhead", "drive", "all")
    named = seapam_bowhead.song_types("all").named
    decided = {Path(each.sample.file).stem: list(each.names) for each in named if each.decision}
    assert decided == {Path(file).stem: names for file, names in answers["song_names"].items()}


def test_song_names_do_not_pass_to_other_audio_in_another_format(answers, undrawn):
    for path in sorted(Path("drive/north").glob("*.wav")):
        samples, rate_hz = soundfile.read(path, dtype="int16")
        soundfile.write(path.with_suffix(".flac"), samples[rate_hz // 2 :], rate_hz)
        path.unlink()
    seapam.run("bowhead", "drive", "all")
    songs = seapam_bowhead.song_types("all")
    assert not any(each.decision for each in songs.named)
    assert "kept but not counted" in str(songs)
