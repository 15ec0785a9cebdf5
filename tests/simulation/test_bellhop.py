import sys
from dataclasses import replace

import numpy as np
import pytest

import seapam
from seapam.tools.ocean import Environment, compute_arrivals, impulse_response, read_arrivals

SEA = Environment(10_000, [(0, 1500), (100, 1500)], [30], [60], [1000])
TOML = """
frequency_hz = 10000
sound_speed = [[0, 1500], [100, 1500]]
source_depths_m = [30]
receiver_depths_m = [60]
ranges_m = [1000]
"""


@pytest.fixture
def pelagic():
    return pytest.importorskip("pelagic")


def path_of(arrivals, length_m):
    """The complex amplitude of what has come that far. Two beams may share one path."""
    on_path = np.abs(arrivals.delays_s - length_m / 1500) < 2e-5
    return (arrivals.amplitudes * np.exp(1j * arrivals.phases_rad))[on_path].sum()


def test_the_direct_and_surface_paths_spread_spherically_and_lose_thorps_absorption(pelagic):
    [arrivals] = compute_arrivals(SEA)
    for rise_m, sign in ((30, 1), (90, -1)):
        length_m = np.hypot(1000, rise_m)
        absorption = 10 ** (-1.19 * length_m / 1000 / 20)  # dB per km at 10 kHz
        assert path_of(arrivals, length_m) == pytest.approx(sign * absorption / length_m, rel=0.01)


def test_a_shallower_seabed_brings_its_echo_earlier(pelagic):
    [flat] = compute_arrivals(SEA)
    [raised] = compute_arrivals(replace(SEA, seabed=[(0, 80), (1100, 80)]))
    off_100_m, off_80_m = np.hypot(1000, [70 + 40, 50 + 20])
    assert abs(path_of(flat, off_100_m)) > 5e-4 > abs(path_of(flat, off_80_m))
    assert abs(path_of(raised, off_80_m)) > 5e-4 > abs(path_of(raised, off_100_m))


def test_the_response_at_the_traced_frequency_is_bellhops_own_pressure(pelagic, tmp_path):
    sea = replace(SEA, frequency_hz=500, beams=20_001)
    (tmp_path / "field.env").write_text(sea.bellhop_files()[".env"].replace("'A'\n", "'C'\n"))
    pressure = pelagic.bellhop.load(tmp_path / "field.env").run().field.pressure.item()
    [arrivals] = compute_arrivals(sea)
    response = impulse_response(arrivals, 4000)
    gain = np.exp(-2j * np.pi * 500 * response.times_s) @ response.taps
    assert gain == pytest.approx(-pressure, rel=0.03)  # BELLHOP's fields have the other sign


@pytest.mark.parametrize("name", ["GeoHat_arrival", "MunkB_Arr"])
def test_a_samples_environment_gives_the_samples_arrivals(pelagic, shared, name):
    stem = shared / "formats/bellhop" / name
    computed = compute_arrivals(stem.with_suffix(".env"))
    for ours, theirs in zip(computed, read_arrivals(stem.with_suffix(".arr")), strict=True):
        assert ours.delays_s == pytest.approx(theirs.delays_s, abs=1e-5)
        assert ours.amplitudes == pytest.approx(theirs.amplitudes, rel=1e-3)


def test_a_described_environment_can_be_kept_as_a_file(pelagic, tmp_path):
    (tmp_path / "sea.toml").write_text(TOML)
    compute_arrivals(tmp_path / "sea.toml", tmp_path / "sea.arr")
    [arrivals] = read_arrivals(tmp_path / "sea.arr")
    assert arrivals.delays_s[0] == pytest.approx(np.hypot(1000, 30) / 1500, abs=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("'A'\n", "'C'\n", "does not ask"), ("CVWT", "?", "cannot trace")]
)
def test_what_bellhop_cannot_use_is_named(pelagic, tmp_path, old, new, cause):
    (tmp_path / "sea.env").write_text(SEA.bellhop_files()[".env"].replace(old, new))
    with pytest.raises(seapam.UsageError, match=cause):
        compute_arrivals(tmp_path / "sea.env")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ranges_m", "range_km", "no setting range_km"),
        ("ranges_m = [1000]", "", "Add ranges_m"),
        ("[1000]", "1000", "ranges_m must be a list of numbers"),
        ("[100, 1500]", "[100]", "sound_speed must be a list of pairs"),
        ("[60]", "[160]", "receiver_depths_m must lie in the water"),
        ("[1000]", "[1000]\nseabed = [[0, 90], [1000, 120]]", "as deep as the seabed"),
        ("= 10000", "= ten", "line 2"),
    ],
)
def test_a_bad_description_says_what_to_change(tmp_path, old, new, cause):
    (tmp_path / "sea.toml").write_text(TOML.replace(old, new))
    with pytest.raises(seapam.UsageError, match=f"sea.toml.*{cause}"):
        compute_arrivals(tmp_path / "sea.toml")


def test_without_the_extra_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pelagic", None)
    with pytest.raises(seapam.PamError, match="bellhop extra"):
        compute_arrivals(SEA)
