"""`pam train NAME --new`: a study from labels alone, carried by its model and its results."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import seapam
from seapam.pipeline import processes
from seapam.training.detection import DetectionPipeline

RATE_HZ = 4000
QUICK = seapam.TrainOptions(epochs=1)
ODD = 'gruñido ../<b> "$x^$", 2'
RISING, FALLING = (200, 400), (900, 600)


def audio(duration_s, calls=(), seed=0, rate_hz=RATE_HZ, call_s=0.8):
    """Noise with sweeps, each given as its start and its first and last frequency."""
    samples = 0.01 * np.random.default_rng(seed).standard_normal(round(duration_s * rate_hz))
    for start_s, ends_hz in calls:
        pitch_hz = np.linspace(*ends_hz, round(call_s * rate_hz))
        sweep = 0.05 * np.sin(2 * np.pi * np.cumsum(pitch_hz) / rate_hz)
        samples[round(start_s * rate_hz) :][: len(sweep)] += sweep
    return samples


def write(path, samples, rate_hz=RATE_HZ):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz)


def clips(folder, classes, count=4, rate_hz=RATE_HZ, seed=0):
    """Class folders of 4 s clips. `classes` gives each folder's sweep, or None for background."""
    for number, (name, ends_hz) in enumerate(classes.items()):
        for n in range(count):
            calls = [(0.6 + 0.3 * (n % 6), ends_hz)] if ends_hz else []
            samples = audio(4, calls, [seed, number, n], rate_hz)
            write(Path(folder, name, f"{seed}-{number}-{n}.wav"), samples, rate_hz)
    return Path(folder)


def table(folder, header, row, name="{}.csv", extra=""):
    """Three recordings with five rising calls each, and a table of `row`s beside each."""
    starts_s = [1, 4, 7, 10, 13]
    for n in range(3):
        write(f"{folder}/{n}.wav", audio(30, [(start_s, RISING) for start_s in starts_s], n))
        rows = (row.format(n=i + 1, start=s, end=s + 0.8) for i, s in enumerate(starts_s))
        text = "\n".join([*filter(None, [header]), *rows, extra if n == 0 else ""])
        Path(folder, name.format(n)).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def defined(monkeypatch, tmp_path):
    """The study, notes and recordings that `--new` would train with. Nothing is trained."""
    monkeypatch.chdir(tmp_path)

    class Reached(Exception):
        pass

    def stop(pipeline, job, work, notes):
        raise Reached(pipeline.study, " ".join(notes), pipeline.recordings)

    monkeypatch.setattr(DetectionPipeline, "train", stop)

    def define(inputs, **options):
        with pytest.raises(Reached) as reached:
            seapam.train("seal", inputs, "model", new=True, **options)
        return reached.value.args

    return define


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Two models named `seal`, of one class and of two with no background, and a drive."""
    root = tmp_path_factory.mktemp("new")
    clips(root / "clips", {"Upsweep": RISING, "noise": None}, 6)
    seapam.train("seal", root / "clips", root / "one", new=True, training=QUICK)
    clips(root / "types", {"a": RISING, "b": FALLING}, 6)
    options = seapam.LabelOptions(mapping={"a": ODD, "b": "NA"})
    seapam.train(
        *("seal", root / "types", root / "two"),
        new=True,
        band_hz=(0, 1200),
        options=options,
        training=seapam.TrainOptions(epochs=3),
    )
    for n in range(3):
        calls = [(start_s, RISING) for start_s in range(2, 40, 4)]
        write(root / f"drive/20240101T0{n}0000Z.wav", audio(42, calls, 100 + n))
    return root


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def confirm_all(results="pam-results"):
    with seapam.Review(results, "seal") as review:
        for candidate in review.queue("all"):
            review.confirm(candidate)


def test_a_model_says_what_was_estimated_and_carries_its_study(trained):
    saved = json.loads((trained / "one/model.json").read_bytes())
    low_hz, high_hz = saved["definition"]["band_hz"]
    assert (saved["format_version"], saved["definition"]["labels"]) == (3, ["Upsweep"])
    assert 50 < low_hz < RISING[0] < RISING[1] < high_hz < 1000
    assert saved["definition"]["call_s"] == pytest.approx(0.8, rel=0.3)
    assert " ".join(saved["card"]["notes"]).count("estimated from the audio") == 2
    assert " trained from the base model on " in saved["card"]["summary"]


def test_every_command_takes_the_study_from_the_model(pam, here, monkeypatch):
    assert pam("run", "Seal,humpback", "--input", "drive", "--model", "one").status == 0
    found = seapam.Results("pam-results").detections("seal")
    assert (len(found), set(found.label)) == (30, {"Upsweep"})
    first = found[found.file == found.file[0]].start_s
    samples, _ = soundfile.read(Path("drive", found.file[0]), dtype="int16")
    assert list(seapam.detect("seal", samples, RATE_HZ, model="one").start_s) == list(first)
    live = seapam.listen("seal", io.BytesIO(samples.tobytes()), RATE_HZ, model="one")
    assert [call.start_s for call in live] == pytest.approx(list(first), abs=0.05)

    clips("held-out", {"yes": RISING, "no": None}, seed=1)
    scores = ("evaluate", "seal", "--input", "held-out", "--model", "one", "--output", "scores")
    assert pam(*scores).status == 0
    assert json.loads(Path("scores/metrics.json").read_bytes())["recall"] == 1

    monkeypatch.setattr(processes, "WORTHWHILE_FILES", 2)
    apart = seapam.run("all", "drive", "apart", model="one", workers=2)
    pd.testing.assert_frame_equal(apart.detections("seal"), found)
    assert "--model" in pam("run", "seal", "--input", "drive").out  # it is remembered


def test_running_a_model_imports_nothing_heavy(here):
    code = (
        "import sys, seapam; seapam.run('seal', 'drive', model='one');"
        "print({'jax', 'flax', 'scipy.signal', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_results_outlive_their_model_whatever_its_classes_are_called(pam, here):
    results = seapam.run("seal", "drive", model="two", threshold=0.05)
    assert ODD in set(results.detections("seal").label)
    presence = results.presence("seal")
    assert set(presence.label) == {ODD, "NA", "any"}
    assert "detected" not in set(presence.result)  # it has met no background
    shutil.rmtree("two")

    confirm_all()
    assert pam("report", "pam-results").status == 0
    page = Path("pam-results/report.html").read_text("utf-8")
    assert ("gruñido" in page, "../<b>" in page, "not installed" in page) == (True, False, False)
    for kind in ("raven", "audacity", "clips"):
        assert pam("export", "pam-results", "--format", kind, "--output", kind).status == 0
    selections = pd.read_csv(next(Path("raven").rglob("*.txt")), sep="\t", keep_default_na=False)
    assert ODD in set(selections.Annotation)
    pars = ("export", "pam-results", "--format", "pars", "--output", "pars")
    assert "For study seal: detection_sound_source_code" in pam(*pars).err
    assert "Give its new place" in pam("run", "seal", "--input", "drive").err


def test_namesakes_never_share_results_or_verdicts(pam, here):
    run = ("run", "seal", "--input", "drive")
    assert "both for seal" in pam(*run, "--model", "one", "two").err
    pam(*run, "--model", "two")
    shutil.move("two", "moved")
    shutil.copytree("one", "two")
    assert pam(*run).status == 0  # the remembered folder now holds the other study
    results = seapam.Results("pam-results")
    assert (
        set(results.detections("seal").label) == set(results.presence("seal").label) == {"Upsweep"}
    )
    assert results.settings["studies"]["seal"]["band_hz"][0] > 0

    confirm_all()
    assert "another study named seal" in pam(*run, "--model", "moved").err
    retrain = ("train", "seal", "--labels", "pam-results", "--output", "next")
    assert "another study named seal" in pam(*retrain, "--from", "moved").err
    assert "no starter" in pam(*retrain, "--from", "starter").err


def test_a_finished_training_is_not_repeated_until_something_changes(pam, here, defined):
    train = ("train", "seal", "--new", "--input", "clips", "--output", "one", "--epochs", "1")
    before = Path("one/model.json").read_bytes()
    assert "Already done" in pam(*train).out
    assert Path("one/model.json").read_bytes() == before
    assert not Path("one/earlier").exists()

    def retrains(*options):
        try:
            return "Already done" not in pam(*train, *options).out
        except Exception as error:
            return type(error).__name__ == "Reached"

    assert all(retrains(*o) for o in [("--seed", 1), ("--call-length", 2), ("--map", "upsweep=up")])
    assert not retrains()
    Path("clips/noise/0-1-0.wav").rename("clips/Upsweep/0-1-0.wav")
    assert retrains()


@pytest.mark.parametrize(
    "source",
    [
        ("--input", "clips", "--from", "one"),
        ("--labels", "pam-results"),
    ],
    ids=["labels", "verdicts"],
)
def test_a_model_is_trained_on_in_place_only_once(pam, here, source):
    seapam.run("seal", "drive", model="one")
    confirm_all()
    definition = json.loads(Path("one/model.json").read_bytes())["definition"]
    train = ("train", "seal", *source, "--output", "one", "--epochs", "1")
    first, again = pam(*train), pam(*train)
    assert (first.status, "Already done" in first.out) == (0, False), first.err
    assert "Already done" in again.out
    assert [path.name for path in Path("one/earlier").iterdir()] == ["1"]
    assert json.loads(Path("one/model.json").read_bytes())["definition"] == definition


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run seal --input drive", "pam train seal --new"),
        ("run walrus --input drive --model one", "The model in one is for seal."),
        ("run manatee --input drive --model one", "is for seal, not manatee"),
        ("simulate seal --output out", "no simulator"),
        ("ship seal --model one --output out --learned-from x", "no folder for a starter"),
        ("train seal --from starter", "no simulator or starter"),
        ("train manatee --band 40 450", "need --new"),
        ("train Manatee --new", "leave out --new"),
        ("train my/seal --new", "cannot name a study"),
        ("train seal --new --from one", "neither --from nor --recipe"),
        ("train seal --new --recipe default", "neither --from nor --recipe"),
        ("train seal --new --band 450 40", "the lowest frequency and then the highest"),
        ("train seal --new --band 0.2 0.9", "--band 200 900"),
        ("train seal --new --band 300 310", "widen the band"),
        ("train seal --new --band 3000 9000", "hold nothing above 2000 Hz"),
        ("train seal --new --call-length 800", "in seconds"),
        ("train seal --new --map noise=upsweep", "all the labelled audio is calls"),
    ],
)
def test_a_wrong_request_is_explained(pam, trained, monkeypatch, command, message):
    monkeypatch.chdir(trained)
    more = ("--input", "clips", "--output", "out") if command.startswith("train") else ()
    result = pam(*command.split(), *more)
    assert (result.status, message in result.err) == (2, True), result.err
    assert not Path("out").exists()


RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation"


@pytest.mark.parametrize(
    ("header", "row", "name", "stray"),
    [
        (
            RAVEN,
            "{n}\tWaveform 1\t{start}\t{end}\t0\t2000\tUp call\n"
            "{n}\tSpectrogram 1\t{start}\t{end}\t200\t400\tUp call",
            "{}.Table.1.selections.txt",
            "9\tSpectrogram 1\t16\t28\t5\t1900\tupcall",
        ),
        ("", "{start}\t{end}\tUp call\n\\\t200\t400", "{}.txt", "16\t28\tUPCALL\n\\\t5\t1900"),
        (
            "start_s,end_s,label,Min Freq (kHz),Max Freq (kHz)",
            "{start},{end},Up call,0.2,0.4",
            "{}.csv",
            "16,28,up_call,0.005,1.9",
        ),
    ],
    ids=["raven", "audacity", "csv"],
)
def test_boxes_give_the_band_and_length_despite_a_stray_one(defined, header, row, name, stray):
    study, notes, recordings = defined(table("boxed", header, row, name, stray))
    assert (study.labels, study.band_hz) == (("Up call",), (160, 500))
    assert study.definition.call_s == 0.8
    assert "estimated" not in notes
    assert [(m.start_s, m.end_s) for r in recordings for m in r.calls if m.loose] == [(16, 28)]


@pytest.mark.parametrize("row", ["{start}.4,{start}.4", "{start},{end}"], ids=["points", "spans"])
def test_marks_without_a_label_or_a_band_are_enough(defined, row):
    study, notes, _ = defined(table("marked", "start_s,end_s", row))
    assert study.labels == ("seal",)
    assert study.band_hz[0] < RISING[0] < RISING[1] < study.band_hz[1] < 1000
    assert study.definition.call_s == pytest.approx(0.8, rel=0.3)
    assert "Hz, was estimated from the audio" in notes


def test_a_window_is_not_taken_for_the_length_of_a_call(defined):
    for n in range(3):
        write(f"tiles/{n}.wav", audio(40, [(start_s, RISING) for start_s in (2, 7, 12)], n))
        Path(f"tiles/{n}.txt").write_text("".join(f"{s}\t{s + 5}\tsong\n" for s in (0, 5, 10)))
    study, _, _ = defined("tiles")
    assert study.definition.call_s == pytest.approx(0.8, rel=0.3)
    assert study.longest_call_s >= 5


@pytest.mark.parametrize(
    ("words", "mapping", "classes"),
    [
        (["yes", "no"], {}, ("seal",)),
        (["1", "0"], {}, ("seal",)),
        (["call", "noise"], {}, ("seal",)),
        (["upcall", "not_upcall"], {}, ("upcall",)),
        (["upcall", "upcalls", "yes", "noupcall", "maybe"], {}, ("upcall",)),
        (["call", "whistle", "Whistle", "ambient"], {}, ("call", "whistle")),
        (["0", "1", "2"], {}, ("0", "1", "2")),
        (["a", "b", "boat"], {"a": "Moan", "b": "moan", "boat": "noise", "c": "d"}, ("Moan",)),
        (["a", "b", "c"], {"a": "up\tcall", "*": "other"}, ("up call",)),
    ],
)
def test_the_classes_are_the_labels_that_name_a_sound(defined, words, mapping, classes):
    clips("files", {str(n): RISING for n in range(len(words))}, 2)
    rows = [f"{path.name},{words[int(path.parent.name)]}" for path in Path("files").glob("*/*")]
    Path("labels.csv").write_text("\n".join(["file,label", *sorted(rows)]))
    options = seapam.LabelOptions(mapping=mapping)
    study, notes, _ = defined("files", labels="labels.csv", options=options)
    assert study.labels == classes
    assert f"Classes found ({len(classes)}): {classes[0]}" in notes


def test_a_denial_of_something_else_is_not_guessed(pam):
    clips("clips", {"upcall": RISING, "no whale": None})
    result = pam("train", "seal", "--new", "--input", "clips", "--output", "model")
    assert (result.status, '--map "no whale=' in result.err) == (2, True)


def test_the_band_stays_within_what_every_class_was_recorded_with(defined):
    clips("mixed", {"sweep": (500, 1400)}, rate_hz=8000)
    clips("mixed", {"noise": None}, rate_hz=2000, seed=1)
    for band_hz in (None, (300, 3000)):
        study, _, recordings = defined("mixed", band_hz=band_hz)
        assert (study.band_hz[1], len(recordings)) == (1000, 8)


def test_a_few_slow_recordings_do_not_narrow_the_band(defined):
    clips("mixed", {"sweep": (500, 1400), "noise": None}, 12)
    clips("mixed", {"noise": None}, 1, rate_hz=1000, seed=1)
    study, notes, recordings = defined("mixed")
    assert (study.band_hz[1] > 1400, len(recordings)) == (True, 24)
    assert "left out, as their rate is under" in notes


def test_a_few_odd_marks_among_windows_do_not_set_the_call_length(defined):
    for n in range(2):
        write(f"windows/{n}.wav", audio(62, [(4 * i + 1, RISING) for i in range(15)], n))
        rows = [f"{4 * i},{4 * i + 4},upsweep" for i in range(14)] + ["56,59,upsweep"]
        Path(f"windows/{n}.csv").write_text("\n".join(["start_s,end_s,label", *rows]))
    study, _, _ = defined("windows")
    assert study.definition.call_s < 1.5
