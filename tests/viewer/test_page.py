"""The page in a real browser, and what its server refuses."""

import io
import json
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import soundfile
from PIL import Image

import seapam
from seapam.tools.recordings import open_recording
from seapam.viewer import views

MARKUP = "<img src=x onerror=alert(1)>"


def settle(page):
    page.wait_for_selector("body:not([aria-busy]) #queues button")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def request(url, name="", body=None, **headers):
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc, timeout=60)
    path = name if name.startswith("/") else address.path + name
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read()


@pytest.fixture
def server(drive):
    with seapam.ReviewServer("pam-results") as serving:
        yield serving


@pytest.fixture
def opened(server, page):
    page.goto(server.url)
    settle(page)
    return page


def test_the_keyboard_alone_reviews_a_run(opened, drive, hours):
    page = opened
    assert (page.inner_text("#question"), page.inner_text("#left")) == ("manatee?", "2 hours left")
    with page.expect_response(re.compile("/sound")):
        press(page, " ")
    page.wait_for_selector("#speed:has-text('as recorded')")
    first = page.inner_text("#times")
    press(page, "ArrowDown")
    assert page.inner_text("#times") != first
    press(page, "c")
    assert "110000Z" in page.inner_text("#file")
    press(page, "r")
    assert "Nothing is left" in page.inner_text("#cover")
    assert hours() == [(10, 2, "detected", "confirmed"), (11, 0, "not_detected", "rejected")]
    press(page, "z", "m", "ArrowRight", *8 * ["ArrowRight"], "Enter", "u")
    page.reload()
    settle(page)
    assert page.inner_text("#given") == "1 confirmed · 1 missed · 1 unsure"
    [missed] = drive.missed_calls("manatee")
    assert 3.3 < missed.start_s < missed.end_s < 4
    press(page, "q", "q", "c")
    page.wait_for_selector("#overall:has-text('random sample of 3 of the 3 calls')")


def test_a_drag_marks_what_lies_under_it(opened, drive):
    page = opened
    box = page.locator("#current").bounding_box()
    page.mouse.move(box["x"], box["y"])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"])
    page.mouse.up()
    press(page, "Enter")
    [mark] = drive.verdicts("manatee").itertuples()
    call = min(drive.detections("manatee").itertuples(), key=lambda c: abs(c.end_s - mark.end_s))
    assert (mark.start_s, mark.end_s) == pytest.approx((call.start_s, call.end_s), abs=0.01)
    assert (mark.low_hz, mark.high_hz) == pytest.approx((call.low_hz, call.high_hz), abs=100)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such file name")
def test_names_and_notes_stay_text_and_nothing_leaves_the_computer(pam, save, sea, page):
    save(f"drive/{MARKUP}/{MARKUP}.wav", sea(4, [2]))
    results, asked = seapam.run("manatee", "drive"), []
    page.on("request", lambda each: asked.append(each.url))
    with seapam.ReviewServer("pam-results") as server:
        page.goto(server.url)
        settle(page)
        assert MARKUP in page.inner_text("#file")
        page.keyboard.press("l")
        page.keyboard.type(MARKUP)
        press(page, "Enter")
        assert page.inner_text("#status") == f"Saved: rejected as {MARKUP}"
    assert not page.locator("img[src=x]").count()
    assert results.verdicts("manatee").note.tolist() == [MARKUP]
    assert all(url.startswith((server.url, "data:")) for url in asked)


def test_no_verdict_is_given_on_audio_that_is_gone_or_is_another(server, drive, page, save, sea):
    shutil.move("drive", "unplugged")
    page.goto(server.url)
    settle(page)
    assert "Is the drive unplugged?" in page.inner_text("#cover")
    save("drive/bay/20240101T100000Z.wav", sea(8, seed=5))
    press(page, "c", "0", "r")
    assert "is not the recording that was analysed" in page.inner_text("#cover")
    assert drive.verdicts("manatee").empty
    shutil.copytree("unplugged", "drive", dirs_exist_ok=True)
    press(page, "0", "c")
    assert page.inner_text("#status") == "Saved: confirmed"


def test_a_verdict_that_cannot_be_saved_says_so(opened):
    Path("pam-results/reviews").write_text("in the way")
    shown = opened.inner_text("#facts")
    press(opened, "c")
    assert opened.inner_text("#status").startswith("Not saved.")
    assert opened.inner_text("#facts") == shown


def test_only_the_page_itself_is_answered_and_only_about_its_detections(server, drive):
    url, port = server.url, urlsplit(server.url).port
    item = json.loads(request(url, "state", {"": 0})[1])["items"][0]
    assert (urlsplit(url).hostname, request(url)[0]) == ("127.0.0.1", 200)
    for headers in (
        {"Host": f"example.org:{port}"},
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert request(url, **headers)[0] == request(url, "confirmed", item, **headers)[0] == 403
    assert request(url, "/")[0] == request(url, "/wrong/confirmed", item)[0] == 403
    for name in ("../run.json", "%2e%2e/server.py", "view?id=99&from=0&to=1", "view?id=-1"):
        assert request(url, name)[0] == 404
    assert request(url, "sound?id=0&from=nan&to=1")[0] == 404
    assert request(url, "confirmed", ["nonsense"])[0] == 404
    assert drive.verdicts("manatee").empty


@pytest.mark.parametrize("ending", ["finish", "kill"])
def test_the_command_prints_its_address_and_survives_any_ending(drive, hours, ending):
    command = [sys.executable, "-m", "seapam_cli", "review", "pam-results"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            choice = {"study": "manatee", "queue": "sample", "site": None, "label": None}
            state = json.loads(request(url, "choose", choice | {"settings": {}})[1])
            for _ in range(3):
                state = json.loads(request(url, "rejected", state["items"][0])[1])
            if ending == "finish":
                request(url, "finish", choice)
                assert "Precision is 0%" in process.stdout.read()
                assert process.wait() == 0
        finally:
            process.kill()
    assert hours() == [(hour, 0, "not_detected", "rejected") for hour in (10, 11)]


def test_a_port_in_use_and_a_folder_without_results_are_named(server, pam):
    taken = pam("review", "pam-results", "--port", urlsplit(server.url).port)
    assert (taken.status, "cannot be used" in taken.err) == (1, True)
    assert (pam("review", "drive").status, pam("review", "pam-results", "--port", -1).status) == (
        2,
        2,
    )


def test_hours_of_audio_are_drawn_from_a_small_part_of_it():
    class Hours:
        """Noise, with a tone of 1 kHz in the second of three hours."""

        header, read_samples = seapam.Header(48_000, 1, 3 * 3600 * 48_000), 0

        def read(self, start, stop):
            self.read_samples += stop - start
            time_s = np.arange(start, stop) / 48_000
            tone = np.sin(2 * np.pi * 1000 * time_s) * (time_s // 3600 == 1)
            noise = np.random.default_rng(start).standard_normal(stop - start)
            return (0.01 * (noise + tone)).astype(np.float32)[:, None]

    view = views.draw(audio := Hours(), 1, (-100, 20_000), (16, 22_000))
    assert (view.start_s, view.end_s, audio.read_samples < 48_000 * 200) == (0, 10_800, True)
    shades = np.array(Image.open(io.BytesIO(b64decode(view.image.split(",")[1]))).convert("L"))
    before, during, after = (third.mean(axis=1) for third in np.array_split(shades, 3, axis=1))
    row = (during - np.maximum(before, after)).argmax()
    heights_hz = np.geomspace(view.high_hz, view.low_hz, len(shades))
    assert heights_hz[row] == pytest.approx(1000, rel=0.04)


def test_a_low_call_is_shifted_into_hearing(pam, save, invent):
    path = save("low.wav", np.sin(2 * np.pi * 60 * np.arange(8000) / 2000) / 2, 2000)
    folder = invent([("bay/2024-01-01T10", 1, 2, "a", 0.9, 1, 55, 65)])
    call = next(seapam.Review(folder, "manatee").queue("all"))
    audio = open_recording(path, seapam.load_plugins().readers)
    sound = views.play(audio, call, (0, 4), (35, 2530))
    samples, rate_hz = soundfile.read(io.BytesIO(sound.wav))
    pitch_hz = np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)
    assert pitch_hz == pytest.approx(60 * sound.speed, rel=0.02)
    assert pitch_hz > 200
