import json
import os
from html.parser import HTMLParser
from pathlib import Path

import pytest

import seapam

EXAMPLES = Path(__file__).parents[2] / "examples"


def header(path):
    return Path("pam-results", path).read_text().splitlines()[0]


def test_the_example_gives_a_summary_and_every_output(pam):
    result = pam("run", "manatee", "--input", EXAMPLES / "audio")
    assert result.status == 0
    calls = len((EXAMPLES / "labels.csv").read_text().splitlines()) - 1
    assert f"{calls} calls in" in result.out
    assert "real time" in result.err
    assert header("recordings.csv") == (
        "file,site,start_time,time_source,duration_s,sample_rate,channels,status,message,recorder,"
        "time_uncertainty_s,latitude,longitude,calibration_db,checksum,"
        "audio_checksum,former_name,copy_of,overlap,gain"
    )
    assert header("manatee/detections.csv") == (
        "file,channel,start_s,end_s,low_hz,high_hz,label,score,start_time,time_uncertainty_s"
    )
    assert (
        header("manatee/effort.csv")
        == "file,channel,start_s,end_s,status,message,start_time,usable_rate_hz"
    )
    run = json.loads(Path("pam-results/run.json").read_bytes())
    assert run["format_version"] == 2
    assert len(run["studies"]["manatee"]["model"]["fingerprint"]) == 64
    assert {"seapam", "seapam-manatee", "onnxruntime"} <= run["software"].keys()
    assert Path("pam-results/report.html").read_text("utf-8").count("data:image/jpeg") == calls


def test_bad_files_are_listed_with_their_cause_and_stop_nothing(pam, save, sea):
    whole = save("audio/whole.wav", sea(4, [1, 3])).read_bytes()
    Path("audio/cut.wav").write_bytes(whole[: 44 + 2 * 96_000])
    Path("audio/empty.flac").touch()
    Path("audio/text.mp3").write_text("not audio " * 99)
    Path("audio/._whole.wav").write_text("a resource fork")
    Path("audio/raw.sud").touch()

    result = pam("run", "manatee", "--input", "audio")

    assert result.status == 3
    assert "empty.flac is unreadable: the file is empty" in result.out
    assert "1 .sud file" in result.out
    results = seapam.Results("pam-results")
    assert results.recordings().set_index("file").status.to_dict() == {
        "cut.wav": "truncated",
        "empty.flac": "unreadable",
        "text.mp3": "unreadable",
        "whole.wav": "ok",
    }
    assert results.detections("manatee").file.tolist() == ["cut.wav", "whole.wav", "whole.wav"]
    assert results.totals("manatee").effort_s == 6


def test_several_inputs_get_names_that_tell_them_apart(pam, save, sea):
    for name in ("north/2024/a.wav", "south/2024/a.wav", "south/2024/deep/é b.wav"):
        save(name, sea(2, [1], seed=sum(name.encode())))
    result = pam("run", "manatee", "--input", "north/2024", "south/2024", "south/2024/deep")
    assert result.status == 0
    assert seapam.Results("pam-results").detections("manatee").file.tolist() == [
        "north/2024/a.wav",
        "south/2024/a.wav",
        "south/2024/deep/é b.wav",
    ]


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_links_are_followed_and_nothing_is_counted_twice(pam, save, sea):
    save("audio/a.wav", sea(2, [1]))
    Path("audio/elsewhere").symlink_to(save("other/b.wav", sea(2, [1])).parent)
    Path("audio/loop").symlink_to(".")
    Path("audio/0.wav").symlink_to("a.wav")
    assert pam("run", "manatee", "--input", "audio").status == 0
    assert seapam.Results("pam-results").recordings().file.tolist() == ["a.wav", "elsewhere/b.wav"]


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids these names")
def test_file_names_stay_text_in_the_table_the_page_and_the_terminal(pam, save, sea):
    save("audio/=1+1 <script>.wav", sea(2, [1]))
    Path("audio/[red]\x1b[2J.wav").touch()
    result = pam("run", "manatee", "--input", "audio")
    assert "[red]?[2J.wav" in result.out
    [file] = seapam.Results("pam-results").detections("manatee").file
    assert not file.startswith("=")
    assert Path("audio", file).exists()
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(Path("pam-results/report.html").read_text("utf-8"))
    assert "image" in tags
    assert "script" not in tags


def test_audio_that_was_not_listened_to_is_never_summarised_as_no_calls(pam, save, sea):
    result = pam("run", "manatee", "--input", save("a.wav", sea(3, rate_hz=2000), 2000))
    assert "nothing could be analysed" in result.out
    assert "3.0 s in 1 file: sample rate too low" in result.out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--input", "nowhere"], "does not exist"),
        (["--input", "empty"], "No recordings were found"),
        (["--input", "a.wav", "--threshold", "80"], "at most 1"),
        (["--input", "a.wav", "--threshold", "nan"], "at most 1"),
        (["--input", "a.wav", "--channel", "0"], "count from 1"),
        (["--input", "a.wav", "--channel", "2"], "No recording has a channel 2"),
        (["--input", "a.wav", "--workers", "0"], "workers"),
        (["--input", "a.wav", "--output", "a.wav"], "is a file"),
    ],
)
def test_wrong_usage_is_explained_and_writes_nothing(pam, save, sea, options, words):
    save("a.wav", sea(1))
    Path("empty").mkdir()
    result = pam("run", "manatee", *options)
    assert result.status == 2
    assert words in result.err
    assert not Path("pam-results").exists()
