"""Results know their tables and recordings by content, and say only what happened."""

import json
import shutil
from pathlib import Path

import pytest
import soundfile

import seapam

RUN = ("run", "manatee", "--input", "drive")
TEN = Path("drive/bay/20240101T100000Z.wav")
DETECTIONS = Path("pam-results/manatee/detections.csv")
REJECTED = [(10, 0, "not_detected", "rejected"), (11, 0, "not_detected", "rejected")]


def reject_all(queue="all"):
    with seapam.Review("pam-results", "manatee") as review:
        for candidate in review.queue(queue):
            review.reject(candidate)


def convert(path, suffix=".flac", stem=None, **tags):
    samples, rate_hz = soundfile.read(path, dtype="int16")
    path.unlink()
    with soundfile.SoundFile(path.with_name((stem or path.stem) + suffix), "w", rate_hz, 1) as file:
        for name, text in tags.items():
            setattr(file, name, text)
        file.write(samples)


def cut_first_file(table=DETECTIONS):
    lines = table.read_text().splitlines(keepends=True)
    table.write_text("".join(line for line in lines if "T100000Z" not in line))


def contents():
    return {path: path.read_bytes() for path in Path("pam-results").rglob("*") if path.is_file()}


def page():
    return Path("pam-results/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("table", ["manatee/detections", "manatee/effort", "recordings"])
def test_an_edited_table_is_never_taken_for_the_models(drive, pam, hours, table):
    cut_first_file(edited := Path(f"pam-results/{table}.csv"))
    mine = edited.read_bytes()
    with seapam.Review("pam-results", "manatee") as review:
        review.reject(list(review.queue("all"))[-1])
    assert hours()[0] == (10, 2, "possibly_detected", "")
    assert f"Edited or removed since the run: {table}.csv" in pam("report", "pam-results").out
    assert "Edited or removed" in page()
    assert len(seapam.export("pam-results", "raven", "out").files) == 1
    assert "Problems      none" in pam(*RUN).out
    assert Path(f"pam-results/earlier/1/{table}.csv").read_bytes() == mine


def test_an_edited_presence_table_and_a_deleted_one_change_no_answer(drive, hours):
    before = hours()
    Path("pam-results/manatee/presence.csv").write_text("mine")
    DETECTIONS.unlink()
    assert (hours(), len(drive.calls("manatee"))) == (before, 3)


def test_an_edited_table_without_a_spare_copy_is_refused_until_a_run(drive, pam):
    cut_first_file()
    shutil.rmtree("pam-results/.cache")
    for command in (["report"], ["export", "--format", "raven", "--output", "out"], ["review"]):
        result = pam(*command, "pam-results")
        assert (result.status, "has been edited" in result.err) == (1, True)
    assert (pam(*RUN).status, len(drive.calls("manatee"))) == (0, 3)


def test_a_results_object_gives_one_runs_whole_answer(drive):
    strict = seapam.run("manatee", "drive", threshold=1)
    assert (len(strict.calls("manatee")), strict.totals("manatee").calls.total()) == (0, 0)
    lenient = seapam.run("manatee", "drive", threshold=0.3)
    assert strict.calls("manatee").equals(lenient.calls("manatee"))
    assert strict.totals("manatee").calls.total() == len(strict.calls("manatee")) == 3
    assert strict.settings["studies"]["manatee"]["threshold"] == 0.3


def test_reading_and_exporting_write_nothing_even_after_a_killed_review(drive, hours):
    review = seapam.Review("pam-results", "manatee")
    for candidate in review.queue("all"):
        review.reject(candidate)
    before = contents()
    assert hours() == REJECTED
    assert "0 calls" in repr(seapam.Results("pam-results"))
    seapam.export("pam-results", "raven", "out")
    assert contents() == before
    seapam.report("pam-results")
    assert "rejected" in Path("pam-results/manatee/presence.csv").read_text()


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"suffix": ".wav", "comment": "checked"},
        {"suffix": ".aiff", "stem": "x_20240101T100000Z"},
    ],
)
def test_verdicts_and_the_sample_follow_their_audio(drive, pam, hours, change):
    with seapam.Review("pam-results", "manatee") as review:
        sample = review.queue("sample")
        for _ in range(2):
            review.reject(next(sample))
    convert(TEN, **change)
    assert "Problems      none" in pam(*RUN).out
    assert seapam.estimate_precision("pam-results", "manatee").sampled == 2
    reject_all()
    assert sorted(hours()) == REJECTED
    assert not seapam.report("pam-results").notes


def test_a_colleagues_verdicts_on_a_converted_drive_hold_in_a_new_folder(drive):
    reject_all()
    convert(TEN)
    shutil.copytree("pam-results/reviews", "mine/reviews")
    assert seapam.run("manatee", "drive", "mine").calls("manatee").empty


@pytest.mark.parametrize(("seed", "calls"), [(0, 0), (9, 2)])
def test_verdicts_without_an_audio_checksum_go_by_their_detections(drive, save, sea, seed, calls):
    reject_all()
    journal = Path("pam-results/reviews/manatee.jsonl").read_text().splitlines()
    Path("new/reviews").mkdir(parents=True)
    with Path("new/reviews/manatee.jsonl").open("w") as file:
        for line in map(json.loads, journal):
            print(json.dumps({k: v for k, v in line.items() if k != "audio_checksum"}), file=file)
    convert(save(TEN, sea(8, [2, 5], seed=seed)))
    assert len(seapam.run("manatee", "drive", "new").calls("manatee")) == calls


def test_verdicts_that_no_longer_apply_are_counted_wherever_results_are_shown(
    drive, pam, save, sea
):
    reject_all()
    save(TEN, sea(8, [2, 5]) * 0.5)
    Path("drive/bay/20240101T110000Z.wav").rename("elsewhere.wav")
    save("drive/bay/20240101T120000Z.wav", sea(2, seed=4))
    shown = [pam(*RUN).out, page(), pam("report", "pam-results").out]
    shown.append(pam("export", "pam-results", "--format", "raven", "--output", "out").out)
    for text in (*shown, repr(seapam.Review("pam-results", "manatee"))):
        assert "2 verdicts on manatee cannot be applied, as the audio is not" in text
        assert "1 verdict on manatee cannot be applied, as this run lacks" in text
    assert "Problems      1 warning" in shown[0]


def test_a_conflicted_copy_of_the_verdicts_is_named_until_it_is_joined(drive, pam):
    reject_all()
    journal = Path("pam-results/reviews/manatee.jsonl")
    conflict = journal.rename(journal.with_name("manatee (conflicted copy).jsonl"))
    for text in (pam(*RUN).out, page(), pam("report", "pam-results").out):
        assert "manatee (conflicted copy).jsonl is not read, and has 3 lines" in text
    shutil.copy(conflict, journal)
    assert drive.doubts() == []


def test_the_methods_tell_of_a_review_of_an_earlier_model_as_it_was(drive, pam):
    with seapam.Review("pam-results", "manatee") as review:
        first, second, third = review.queue("all")
        review.confirm(first), review.confirm(second), review.reject(third)
    shutil.copytree(seapam.load_plugins().study("manatee").starter, "model")
    settings = Path("model/model.json")
    settings.write_text(settings.read_text().replace('"chunks_before": 15', '"chunks_before": 14'))
    pam(*RUN, "--model", "model", "--threshold", 1)
    methods = seapam.report("pam-results").methods["manatee"]
    assert "reviewed 3 detections, 3 of them an earlier model's, and confirmed 2 and rej" in methods
    assert "confirmed calls that this run did not detect" in methods
    assert "marked" not in methods
