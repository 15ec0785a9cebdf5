import json

import numpy as np
import pytest

import seapam

STARTER = seapam.load_plugins().study("dolphin").starter
SHAPES = {
    "constant": (9, 9.4, 9.2),
    "upsweep": (6, 8, 13),
    "downsweep": (14, 9, 7),
    "concave": (13, 8, 12),
    "convex": (7, 13, 8),
    "sine": (8, 12, 8, 12),
    "double_concave": (13, 9, 11, 9, 13),
}
EACH = [(1 + 2 * index, 0.8, *khz) for index, khz in enumerate(SHAPES.values())]


def run(path, name="out"):
    return seapam.run("dolphin", path, path.parent / name)


def test_the_starters_card_can_calibrate_presence():
    model = json.loads((STARTER / "model.json").read_bytes())
    assert sum(record["duration_s"] for record in model["card"]["noise"]) > 300


@pytest.mark.parametrize(
    ("rate_hz", "partials"), [(32_000, [1]), (44_100, [1, 0.5]), (192_000, [0.5, 1, 0.5])]
)
def test_each_shape_is_one_detection_of_its_type(save, whistling, rate_hz, partials):
    found = run(save("a.wav", whistling(15, EACH, rate_hz, partials), rate_hz))
    detections = found.detections("dolphin")
    assert detections.label.tolist() == list(SHAPES)
    assert detections.start_s.tolist() == pytest.approx(range(1, 15, 2), abs=0.05)
    assert detections.duration_s.tolist() == pytest.approx([0.8] * 7, abs=0.08)
    assert detections.inflections.tolist()[1:] == [0, 0, 1, 1, 2, 3]


def test_the_trace_is_written_measured_and_drawn_and_a_rerun_keeps_it(save, whistling):
    path = save("a.wav", whistling(4, [(1, 1, 7, 11), (1.2, 0.6, 12, 7)], partials=[1, 0.3]))
    results = run(path)
    up, down = results.detections("dolphin").itertuples()
    assert (up.start_hz, up.end_hz) == pytest.approx((7000, 11_000), abs=150)
    assert (down.low_hz, down.high_hz) == pytest.approx((7000, 12_000), abs=200)
    points = results.contours("dolphin").merge(results.detections("dolphin"))
    points = points[points.label == "upsweep"]
    assert np.median(np.abs(points.frequency_hz - (3000 + 4000 * points.time_s))) < 50
    assert (results.folder / "report.html").read_text("utf-8").count("<polyline") == 2
    before = (results.folder / "dolphin/contours.csv").read_bytes()
    assert (run(path).folder / "dolphin/contours.csv").read_bytes() == before
    assert not (results.folder / "earlier").exists()


def test_a_clip_cut_close_around_a_whistle_has_it(save, whistling):
    detections = run(save("a.wav", whistling(0.3, [(0, 0.3, 8, 11)]))).detections("dolphin")
    assert detections.label.tolist() == ["upsweep"]


def test_a_pinger_and_a_manatee_are_not_whistles(save, whistling, sea):
    time_s = np.arange(12 * 48_000) / 48_000
    pinger = 0.05 * np.sin(2 * np.pi * 10_000 * time_s) * (time_s % 4 > 3.7)
    assert run(save("a.wav", sea(12, [1, 6]) + pinger)).detections("dolphin").empty


def test_real_whistles_are_found_and_real_shrimp_and_sonar_are_not(shared, tmp_path):
    names = ["other/dolphin_whistle", "other/FB272_3_04", "osmose/sample_220925_223450"]
    paths = [shared / f"audio/{name}.flac" for name in names]
    assert seapam.run("dolphin", paths, tmp_path / "a").detections("dolphin").file.nunique() == 3
    others = [
        p for p in shared.glob("audio/sanctsound/*") if "hrimp" in p.name or "sonar" in p.name
    ]
    assert seapam.run("dolphin", others, tmp_path / "b").detections("dolphin").empty
