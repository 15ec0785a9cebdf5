"""What pam exported is a label only where a person stands behind it."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import seapam

HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
    "\tAnnotation\tScore\tVerdict\tRecording"
)
TRACK = "1.984\t2.368\tmanatee\n\\\t2473.0\t9112.0\n"


@pytest.fixture
def export(data):
    """Writes a Raven export of a.wav, from rows of a start, an end, a label and a verdict."""
    data.audio("a.wav")

    def write(*rows, name="a.wav.selections.txt"):
        lines = [
            f"{n}\tSpectrogram 1\t1\t{start}\t{end}\t2000.0\t9000.0\t{label}"
            + (f"\t0.99\t{verdict}\ta.wav" if verdict else "")
            for n, (start, end, label, verdict) in enumerate(rows, 1)
        ]
        data.text(name, "\n".join([HEADER, *lines]) + "\n")

    return write


@pytest.fixture
def results(pam, save, sea):
    save("audio/a.wav", sea(5, [1, 3]))
    return seapam.run("manatee", "audio", "results")


def evaluate(pam, *options):
    return pam("evaluate", "manatee", "--input", ".", "--output", "scores", *options)


@pytest.mark.parametrize("kind", ["raven", "audacity"])
def test_a_model_is_not_scored_against_its_own_export(pam, results, kind):
    [table] = seapam.export(results, kind, "out").files
    renamed = shutil.copy(table, "mine.txt")
    for options in ((), ("--labels", "out"), ("--labels", renamed)):
        refused = evaluate(pam, *options)
        assert refused.status == 2
        assert "--checked-exports" in refused.err
    assert evaluate(pam, "--labels", "out", "--checked-exports").status == 0


def test_no_other_table_of_pams_is_taken_for_labels(pam, results):
    index = seapam.export(results, "clips", "out").files[0]
    results.calls("manatee").to_csv("calls.csv")
    Path("audio/a.txt").write_text("4\t4.3\tmanatee\n")
    assert evaluate(pam).status == 0
    Path("audio/a.txt").unlink()
    for table in (index, "calls.csv", "scores/errors.csv", "results/manatee/effort.csv"):
        assert evaluate(pam, "--labels", shutil.copy(table, "audio/a.csv")).status == 2
        assert "No recording has usable labels" in evaluate(pam).err


def test_labels_with_the_models_own_times_are_doubted_in_any_form(pam, results):
    table = results.detections("manatee")[["file", "start_s", "end_s", "label"]]
    table.to_csv("labels.csv", index=False)
    assert "Problems      1 warning" in evaluate(pam).out
    assert "2 of the 2" in json.loads(Path("scores/metrics.json").read_text())["doubts"][0]


def test_only_reviewed_rows_are_labels_and_the_rest_is_not_background(data, export):
    export(
        (1, 1.5, "manatee", "confirmed"),
        (1.6, 2, "manatee", "unreviewed"),
        (4, 4.5, "manatee", "Rejected"),
        (6, 6.5, "manatee?", "unsure"),
        (8, 8.5, "manatee", ""),  # as Raven saves a selection that a person drew
    )
    [found] = data.read().recordings
    labels = [(mark.start_s, mark.label) for mark in found.marks]
    assert labels == [(1, "manatee"), (4, "other"), (6, "unsure"), (8, "manatee")]
    assert found.reviewed == ((0.75, 1.6), (4, 4.5), (7.75, 8.75))
    assert "recall leaves out" in data.read().doubts[0]


@pytest.mark.parametrize("name", ["checked.csv", "checked.xlsx"])
def test_an_export_is_known_after_a_spreadsheet_has_saved_it(data, export, name):
    export((1, 1.5, "manatee", "confirmed"), (3, 3.5, "manatee", "unreviewed"), name=".saved")
    table = pd.read_csv(data.path / ".saved", sep="\t").iloc[:, ::-1].drop(columns="Score")
    if name.endswith("csv"):
        table.to_csv(data.path / name, sep=";", decimal=",", index=False)
    else:
        table.to_excel(data.path / name, index=False)
    assert data.marks() == {"a.wav": [(1, 1.5, "manatee")]}


def test_a_person_can_vouch_for_a_span_or_for_everything(data, export):
    export((1, 2, "manatee", "unreviewed"), (7, 8, "manatee", "unreviewed"), (0, 5, "reviewed", ""))
    [found] = data.read().recordings
    assert ([mark.start_s for mark in found.marks], found.reviewed) == ([1], ((0, 5),))
    export((1, 2, "manatee", "unreviewed"), (7, 8, "manatee", ""))
    [found] = data.read(checked_exports=True).recordings
    assert ([mark.start_s for mark in found.marks], found.reviewed) == ([1, 7], ((0, 10),))


def test_an_export_beside_a_persons_table_hides_no_false_alarm(data, export):
    export((1, 1.5, "manatee", "confirmed"), (5, 5.5, "manatee", "unreviewed"))
    data.text("a.txt", "1.1\t1.5\tmanatee\n")
    [found] = data.read().recordings
    assert (len(found.marks), found.reviewed) == (1, ((0, 10),))
    assert not data.read().doubts


def test_an_unreviewed_export_of_another_study_or_drive_is_no_obstacle(data, export):
    export((1, 5, "humpback", "unreviewed"))
    data.text("gone.wav.unreviewed.labels.txt", TRACK)
    data.raven("a.txt", ["Call"], (7, 8, "manatee"))
    assert data.marks(column="call") == {"a.wav": [(7, 8, "manatee")]}


def test_a_word_that_is_no_verdict_is_refused(data, export):
    export((1, 2, "manatee", "wrong"))
    assert 'line 2: "wrong" is not a verdict' in data.refusal()


def test_an_audacity_track_keeps_its_channel_and_its_verdict(data):
    data.audio("a.wav", channels=2)
    data.text("a.wav.ch1.unreviewed.labels.txt", "5.000000\t6.000000\tmanatee\n")
    data.text("a.wav.ch2.confirmed.labels.txt", TRACK)
    [found] = data.read().recordings
    assert (found.channel, len(found.marks)) == (2, 1)
    assert found.reviewed[0] == pytest.approx((1.734, 2.618))


@pytest.mark.parametrize(
    "content",
    [
        "1.984000\t2.368000\tmanatee\n\\\t2473.000000\t9112.000000\n",
        "1.984\t2.368\tmanatee\n\\\t2000.0\t9000.0\n",
        "start,end,label,score,verdict\n1.984,2.368,manatee,3,good\n",
    ],
)
def test_a_persons_own_table_is_not_taken_for_an_export(data, content):
    data.audio("a.wav")
    data.text("a.txt", content)
    [found] = data.read().recordings
    assert (len(found.marks), found.reviewed) == (1, ((0, 10),))
