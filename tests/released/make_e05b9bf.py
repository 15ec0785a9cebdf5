"""Make `e05b9bf.tar.xz`. Run it with the Python of an install of that commit, and of no other.

    python make_e05b9bf.py /data

The folder must not exist. Its path is recorded in the results, so give a neutral one.
"""

import csv
import importlib.util
import json
import os
import shutil
import sys
import tarfile
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

HERE = Path(__file__).absolute().parent
STUDIES = ("manatee", "humpback", "dolphin", "blacksea", "bowhead")
NOISE_STEPS = 30  # of 16-bit audio. Quiet noise compresses well
LEFT_OUT = ("all/report.html", "model-1/examples.png")  # 7 MB that no command reads

DEPLOYMENTS = """\
path,site,latitude,longitude,timezone,calibration_db
lagoon,Lagoon,9.5,-82.6,America/Panama,
reef,Reef,43.2,28.1,,168.5
north,Strait,78.8,-5.0,UTC,
"""
EXCLUSIONS = "site,start,end\nStrait,2022-11-03T05:00:20Z,2022-11-03T06:00:00Z\n"
ICE = "date,concentration_percent,edge_distance_km\n" + "".join(
    f"2022-11-0{day},{70 + 5 * day},{-20 * day}\n" for day in (1, 2, 3)
)


def install(site):
    """Copy the studies to `site`, so that the starters' recorded paths are neutral too."""
    for study in STUDIES:
        [package] = importlib.util.find_spec(f"seapam_{study}").submodule_search_locations
        shutil.copytree(package, site / f"seapam_{study}")
    shutil.copy(HERE / "small_typing.py", site)
    sys.path.insert(0, str(site))


def declare_small_typing(site):
    (info := site / "small_typing-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: small-typing\nVersion: 1.0\nRequires-Dist: seapam\n")
    (info / "entry_points.txt").write_text("[seapam]\nsmall = small_typing\n")
    importlib.invalidate_caches()


def record(name, rate_hz, duration_s, sounds, rng, channels=1):
    """Write a recording of (start_s, label, samples) in sea noise. Returns its label rows."""
    from seapam import Scene
    from seapam.tools.sounds import sea_sounds

    heard = []
    for _ in range(channels):
        noise = sea_sounds.sea_noise(rng, duration_s * rate_hz, rate_hz)
        scene = Scene(noise * NOISE_STEPS / noise.std(), rate_hz, (40, 0.45 * rate_hz))
        for start_s, label, samples in sounds:
            scene.add_call(rng, samples, label, start_s, 28)
        heard.append(scene.samples)
    path = Path("drive", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.stack(heard, 1).round().astype(np.int16), rate_hz)
    return [(path.name, round(m.start_s, 3), round(m.end_s, 3), m.label) for m in scene.marks]


def write_rows(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def make_drive():
    import seapam

    rng, plugins = np.random.default_rng(1), seapam.load_plugins()

    def call(study, rate_hz, longest_s, labels=None):
        while True:
            label, samples = plugins.study(study).simulator.some_call(rng, rate_hz)
            fits = 0.25 * longest_s < len(samples) / rate_hz < longest_s
            if fits and (labels is None or label in labels):
                return label, samples

    header, rows = ("file", "start_s", "end_s", "label"), []
    voices = [call("manatee", 32_000, 0.5) for _ in range(2)]
    for hour in (10, 11, 12, 14):
        sounds = [(0.6 + 1.1 * n, *voices[n % 2]) for n in range(6)]
        rows += record(f"lagoon/20221101_{hour}0000.wav", 32_000, 7, sounds, rng)
    write_rows("manatee.csv", header, rows)

    rows, shapes = [], plugins.study("dolphin").labels[:2]
    for hour in (8, 9, 10):
        sounds = [(0.4 + 1.2 * n, *call("dolphin", 48_000, 0.8, [shapes[n % 2]])) for n in range(4)]
        rows += record(f"reef/20221102_{hour:02}0000.flac", 48_000, 5, sounds, rng)
    write_rows("dolphin.csv", header, rows)

    songs = [[call("bowhead", 4000, 1.4) for _ in range(2)] for _ in range(2)]
    for day, hour, song in [(1, 0, 0), (1, 1, 0), (2, 0, 1), (2, 3, 1)]:
        sounds = [(1 + 2 * n, *songs[song][n % 2]) for n in range(14)]
        record(f"north/2022110{day}_0{hour}0000.wav", 4000, 30, sounds, rng)
    sounds = [(1 + 3 * n, *call("humpback", 4000, 2)) for n in range(9)]
    record("north/20221103_050000.wav", 4000, 30, sounds, rng, channels=2)
    record("north/20221103_070000.wav", 4000, 10, [], rng)
    for name, text in [("deployments", DEPLOYMENTS), ("exclusions", EXCLUSIONS), ("ice", ICE)]:
        Path(f"{name}.csv").write_text(text)


def make_models():
    from seapam_dolphin.shapes import UNTYPED
    from small_typing import SmallTyping

    import seapam
    from seapam_dolphin.paper.front_end import LogMel
    from seapam_dolphin.study import DOLPHIN

    brief = seapam.TrainOptions(epochs=1)
    lagoon = {"labels": "manatee.csv", "training": brief}
    seapam.train("manatee", "drive/lagoon", "model-1", start="starter", **lagoon)
    seapam.experiment("manatee", "drive/lagoon", "experiment", only=["default"], folds=1, **lagoon)

    training = seapam.Training(1, 4, 0.01, "sgd", epochs=3)
    small = seapam.Recipe("small-typing", LogMel(), SmallTyping(untyped=(UNTYPED,)), training)
    object.__setattr__(DOLPHIN, "recipes", (*DOLPHIN.recipes, small))
    seapam.train("dolphin", "drive/reef", "model-2", labels="dolphin.csv", recipe=small.name)


def give_verdicts(folder, study):
    """Of every kind that the study allows, by their order alone. No one listened."""
    import seapam

    with seapam.Review(folder, study) as review:
        first, second, third, fourth, fifth = islice(review.queue("all"), 5)
        review.confirm(first)
        review.reject(second, "boat")
        review.unsure(third)
        review.confirm(fourth)
        review.reject(fourth)  # a correction
        review.reject(fifth)
        review.undo()
        if others := [label for label in review.snapshot.labels if label != fifth.label]:
            review.confirm(fifth, others[0])
        review.mark(first, (0.05, 0.3))
        for candidate in islice(review.queue("sample"), 4):
            review.confirm(candidate)


def name_songs():
    """One name goes on the spreadsheet, and another on the sheet for Raven."""
    for name, delimiter, column, row, song in [
        ("sheet-1.csv", ",", "song", "20221101_000000", "Winter"),
        ("sheet-1.4000Hz.selections.txt", "\t", "Song", "20221102_000000", "Trill"),
    ]:
        path = Path("all/bowhead-song-names", name)
        with path.open(newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file, delimiter=delimiter)
        [chosen] = [cells for cells in rows if row in "".join(cells)]
        chosen[header.index(column)] = song
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows([header, *rows])


def make_results():
    import seapam
    import seapam_blacksea
    import seapam_bowhead
    import seapam_manatee

    tables = {"deployments": "deployments.csv", "exclude": "exclusions.csv"}
    seapam.run("all", "drive", "all", timezone="Europe/Sofia", calibration=175, **tables)
    for study in STUDIES:
        give_verdicts("all", study)
    seapam_manatee.count("all")
    seapam_blacksea.find_anomalies("all")
    seapam_bowhead.presence("all", ice="Strait=ice.csv")
    seapam_bowhead.song_types("all")
    name_songs()
    songs = seapam_bowhead.song_types("all", ice="Strait=ice.csv")
    seapam.report("all")

    # No zone or table, a model and threshold of its own, an inspection and earlier results.
    seapam.inspect("drive/lagoon", "own")
    seapam.run("manatee", "drive/reef", "own")
    seapam.run("manatee", "drive/lagoon", "own", model="model-1", threshold=0.6)
    give_verdicts("own", "manatee")
    return songs


def stop_a_review():
    """As when the server is killed: the verdict is saved, but presence.csv is not renewed."""
    import seapam

    review = seapam.Review("own", "manatee")
    review.reject(next(review.queue("all")))


def answers_of(folder):
    """Reading may write, so this reads a copy."""
    import seapam

    results = seapam.Results(shutil.copytree(folder, f"../read/{folder}"))
    return {
        study: {
            "verdicts": Counter(results.verdicts(study).verdict),
            "verdict_ids": sorted(results.verdicts(study).id),
            "detections": len(results.detections(study)),
            "calls": len(results.calls(study)),
            "presence": [
                [row[c] for c in ("site", "start_time", "detections", "result", "verified")]
                for row in results.overall_presence(study, "hour")
                if row["result"] != "no_effort"
            ],
        }
        for study in results.studies
    }


def detections_of(model, study, audio):
    import seapam

    found = seapam.run(study, audio, f"../read/{model}", model=model).detections(study)
    return found[["file", "start_s", "end_s", "label", "score"]].to_dict("records")


def pack(folder, archive):
    """Without caches, owners or dates, and with no path of the machine that made it."""
    private = [os.fsencode(path) for path in (sys.prefix, HERE, Path.home())]
    with tarfile.open(archive, "w:xz", preset=9) as tar:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            if not any(part.startswith(".") for part in path.relative_to(folder).parts):
                assert not any(text in path.read_bytes() for text in private), path
                member = tarfile.TarInfo(path.relative_to(folder).as_posix())
                member.size = path.stat().st_size
                with path.open("rb") as file:
                    tar.addfile(member, file)


def main(root):
    site, survey = root / "site-packages", root / "survey"
    survey.mkdir(parents=True)
    os.chdir(survey)
    install(site)
    make_drive()
    declare_small_typing(site)
    make_models()
    answers = {
        "models": {
            "model-1": detections_of("model-1", "manatee", "drive/lagoon"),
            "model-2": detections_of("model-2", "dolphin", "drive/reef"),
        }
    }
    shutil.rmtree(site / "small_typing-1.0.dist-info")
    songs = make_results()
    stop_a_review()
    answers["results"] = {folder: answers_of(folder) for folder in ("all", "own")}
    answers["song_names"] = {e.sample.file: list(e.names) for e in songs.named if e.decision}
    answers["made_in"] = survey.as_posix()
    Path("answers.json").write_text(json.dumps(answers, indent=1))
    for name in LEFT_OUT:
        Path(name).unlink()
    pack(survey, HERE / "e05b9bf.tar.xz")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
