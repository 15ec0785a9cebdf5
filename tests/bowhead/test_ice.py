import csv
import os

import h5py
import numpy as np
import pytest
import rasterio
from pyproj import Geod, Transformer

import seapam
from seapam_bowhead.ice.table import read_ice

NORTH, SOUTH = "EPSG:3413", "EPSG:3976"
HERE = (79, 7)


def write_grid(path, percent_at, cell_km=6.25, half_km=400, centre=HERE, crs=NORTH):
    """`percent_at` takes each cell's km along the map's x and y from the centre."""
    x_m, y_m = Transformer.from_crs("EPSG:4326", crs).transform(*centre)
    km = np.arange(-(half_km // cell_km), half_km // cell_km + 1) * cell_km
    z = np.float32(percent_at(*np.meshgrid(km, km)))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".nc":
        with h5py.File(path, "w") as file:
            file["x"], file["y"], file["z"] = x_m + 1000 * km, y_m + 1000 * km, z
            file["polar_stereographic"] = 0
            file["polar_stereographic"].attrs["spatial_ref"] = np.bytes_(crs)
        return path
    corner = x_m + 1000 * (km[0] - cell_km / 2), y_m + 1000 * (km[-1] + cell_km / 2)
    transform = rasterio.Affine(1000 * cell_km, 0, corner[0], 0, -1000 * cell_km, corner[1])
    with rasterio.open(path, "w", "GTiff", *z.shape, 1, crs, transform, "uint8") as file:
        file.write(np.nan_to_num(z[::-1], nan=120).astype(np.uint8), 1)
    return path


def ice_beyond(y_km):
    return lambda x, y: 90.0 * (y >= y_km)


@pytest.fixture
def grid(tmp_path):
    def write(percent_at, day=1, ending="v5.4.nc", folder="ice", **options):
        layout = f"n{options.get('cell_km', 6.25) * 1000:.0f}"
        name = f"asi-AMSR2-{layout}-202001{day:02}-{ending}"
        return write_grid(tmp_path / folder / name, percent_at, **options)

    return write


@pytest.fixture
def ice(pam, tmp_path):
    def run(position=HERE, inputs="ice"):
        where = "--latitude", position[0], "--longitude", position[1]
        done = pam("bowhead", "ice", "--input", inputs, *where, "--output", "ice.csv")
        if done.status in (0, 3):
            with (tmp_path / "ice.csv").open() as file:
                header, *rows = csv.reader(file)
            assert header == ["date", "concentration_percent", "edge_distance_km"]
            done.days = {day: tuple(float(v) if v else None for v in rest) for day, *rest in rows}
        return done

    return run


@pytest.mark.parametrize(
    ("position", "day", "percent", "edge_km"),
    [
        ((81.5, 7), "2020-01-01", 98.5, -72),
        ((79, 7), "2020-01-01", 0, 60),
        ((79, -5), "2020-01-01", 98.9, -93),
        ((79, -5), "2020-09-23", 81.6, -32),
    ],
)
def test_real_grids_give_the_check_values(ice, shared, position, day, percent, edge_km):
    done = ice(position, shared / "formats" / "sea-ice")
    assert done.days[day] == (pytest.approx(percent, abs=0.1), pytest.approx(edge_km, abs=1))


def test_the_pole_hole_is_not_an_edge(ice, shared):
    assert ice((88.5, 0), shared / "formats" / "sea-ice").days["2020-01-01"][1] < -600


@pytest.mark.parametrize("ending", ["v5.4.nc", "v5.4.tif"])
@pytest.mark.parametrize("cell_km", [3.125, 6.25])
@pytest.mark.parametrize(("centre", "crs"), [((85, 7), NORTH), ((-58, -40), SOUTH)])
def test_distance_is_over_the_earth_in_every_kind_of_grid(ice, grid, ending, cell_km, centre, crs):
    grid(ice_beyond(300), ending=ending, cell_km=cell_km, centre=centre, crs=crs)
    projection = Transformer.from_crs("EPSG:4326", crs)
    x_m, y_m = projection.transform(*centre)
    edge = projection.transform(x_m, y_m + 300e3, direction="INVERSE")
    true_km = Geod(ellps="WGS84").inv(*centre[::-1], *edge[::-1])[2] / 1000
    assert abs(true_km - 300) > 7
    assert ice(centre).days == {"2020-01-01": (0, pytest.approx(true_km, abs=0.5))}


@pytest.mark.parametrize(("cell_km", "most_cells"), [(3.125, 50), (6.25, 12)])
def test_patches_count_only_above_488_square_km(ice, grid, cell_km, most_cells):
    def with_strip(cells):
        strip = lambda x, y: (y == -50) & (x >= 0) & (x < cells * cell_km)  # noqa: E731
        return lambda x, y: 90.0 * ((y >= 200) | strip(x, y))

    grid(with_strip(most_cells), 1, cell_km=cell_km)
    grid(with_strip(most_cells + 1), 2, cell_km=cell_km)
    assert [edge for _, edge in ice().days.values()] == pytest.approx([200, 50], rel=0.03)


def test_a_recorder_in_a_small_polynya_is_inside_the_ice(ice, grid):
    grid(lambda x, y: 90.0 * ((y > -100) & (np.hypot(x, y) > 10)))
    assert ice().days["2020-01-01"][1] == pytest.approx(-100, rel=0.03)


@pytest.mark.parametrize("ending", ["v5.4.nc", "v5.4.tif"])
def test_land_is_neither_ice_nor_water(ice, grid, ending):
    grid(lambda x, y: np.where(x > 10, np.nan, 80.0 * (y > -150)), ending=ending)
    assert ice().days["2020-01-01"] == (80, pytest.approx(-150, rel=0.03))


def test_missing_days_and_gaps_between_swaths_stay_missing(ice, grid):
    grid(ice_beyond(100), 1)
    grid(lambda x, y: np.where(abs(y - 110) < 50, np.nan, 90.0 * (y >= 100)), 3)
    grid(lambda x, y: np.where(abs(y) < 50, np.nan, 90.0 * (y >= 100)), 4)
    grid(lambda x, y: x * np.nan, 5)
    grid(lambda x, y: 0 * x, 6)
    assert ice().days == {
        "2020-01-01": (0, pytest.approx(100, rel=0.03)),
        "2020-01-03": (0, None),
        "2020-01-04": (None, None),
        "2020-01-05": (None, None),
        "2020-01-06": (0, None),
    }


def test_a_day_takes_its_finest_grid_that_covers_the_position(ice, grid):
    grid(ice_beyond(200))
    grid(ice_beyond(100), cell_km=3.125, ending="v5.4.tif")
    grid(ice_beyond(50), cell_km=3.125, ending="v5.tif")
    grid(ice_beyond(50), cell_km=3.125, centre=(65, -170))
    done = ice()
    assert done.days["2020-01-01"][1] == pytest.approx(100, rel=0.03)
    assert "do not cover the position (1)" in done.out


def test_copies_of_a_day_must_agree(ice, grid):
    grid(ice_beyond(100))
    grid(ice_beyond(100), folder="ice/copy")
    assert len(ice().days) == 1
    grid(ice_beyond(200), folder="ice/copy")
    done = ice()
    assert (done.status, "disagree" in done.err) == (2, True)


@pytest.mark.parametrize("ending", ["v5.4.nc", "v5.4.tif"])
def test_a_damaged_file_is_named_and_costs_only_its_day(ice, grid, ending):
    grid(ice_beyond(100), 1)
    damaged = grid(ice_beyond(100), 2, ending)
    damaged.write_bytes(damaged.read_bytes()[:3000])
    done = ice()
    assert (done.status, damaged.name in done.out) == (3, True)
    assert [percent for percent, _ in done.days.values()] == [0, None]


def test_a_grid_in_half_percent_is_refused(ice, grid):
    grid(lambda x, y: np.clip(100 + y, 0, 200), ending="v5.tif")
    done = ice()
    assert (done.status, "0 to 100" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("position", "cause"),
    [(HERE, "on land"), ((60, 7), "outside"), ((-79, 7), "outside"), ((97, 7), "no position")],
)
def test_a_position_that_is_not_at_sea_is_refused(ice, grid, tmp_path, position, cause):
    grid(lambda x, y: np.where(np.hypot(x, y) < 30, np.nan, 0))
    done = ice(position)
    assert (done.status, cause in done.err) == (2, True)
    assert not (tmp_path / "ice.csv").exists()


def test_another_file_is_not_overwritten(ice, grid, tmp_path):
    grid(ice_beyond(100))
    (tmp_path / "ice.csv").write_text("my notes\n")
    assert ice().status == 2
    assert (tmp_path / "ice.csv").read_text() == "my notes\n"


def with_attributes(path, **attributes):
    with h5py.File(path, "r+") as file:
        file["z"].attrs.update(attributes)


def pack(x, y):
    """Fractions: 0.987 around the position, solid ice beyond, and an edge 100 km away."""
    return np.select([y > 200, y > -100], [1, 0.987], 0)


def with_land(fractions, code):
    return lambda x, y: np.where(x > 20, code, fractions(x, y))


@pytest.mark.parametrize(
    ("values", "attributes"),
    [
        (pack, {}),
        (with_land(pack, 2.54), {}),
        (with_land(pack, 120), {}),
        (lambda x, y: 0.987 * (y > -100), {"units": "1"}),
        (lambda x, y: 10_000 * pack(x, y), {"scale_factor": 0.01, "units": "%"}),
        (lambda x, y: 100 * pack(x, y) - 50, {"add_offset": 50}),
        (with_land(lambda x, y: 100 * pack(x, y), 99), {"_FillValue": 99}),
        (
            with_land(lambda x, y: 250 * pack(x, y), 251),
            {"scale_factor": 0.004, "flag_values": [251, 254]},
        ),
    ],
)
def test_fractions_and_packed_values_become_percent(ice, grid, values, attributes):
    with_attributes(grid(values), **attributes)
    assert ice().days["2020-01-01"] == (98.7, pytest.approx(-100, rel=0.03))


def test_a_geotiff_s_scale_is_applied_and_its_zeros_stay_water(ice, grid):
    with rasterio.open(grid(lambda x, y: 180 * (y > -100), ending="v5.tif"), "r+") as file:
        file.scales, file.nodata = [0.5], 0
    assert ice().days["2020-01-01"] == (90, pytest.approx(-100, rel=0.03))


def test_a_geotiff_of_extent_is_refused(ice, grid):
    grid(with_land(lambda x, y: y > -100, 254), ending="v5.4.tif")
    done = ice()
    assert (done.status, "extent" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("values", "attributes", "cause"),
    [
        (lambda x, y: y > -100, {}, "extent"),
        (lambda x, y: np.round(10 * pack(x, y)), {}, "whole numbers"),
        (lambda x, y: y > -100, {"flag_values": [0, 1]}, "classes"),
        (lambda x, y: 0.9 * (y > -100), {}, "fractions or tiny percentages"),
        (pack, {"units": "%"}, "from 0 to 1"),
        (lambda x, y: 2.5 * pack(x, y), {"units": "m"}, 'in "m"'),
    ],
)
def test_a_grid_that_gives_no_percentages_costs_its_day(ice, grid, values, attributes, cause):
    grid(ice_beyond(100), 1)
    with_attributes(grid(values, 2), **attributes)
    done = ice()
    assert (done.status, cause in done.out) == (3, True)
    assert done.days["2020-01-02"] == (None, None)


def test_traces_of_ice_in_open_water_are_not_taken_for_fractions(ice, grid):
    grid(lambda x, y: np.where(y > 390, 90, 0.6), 1)
    with_attributes(grid(lambda x, y: 0.6 + 0 * x, 2), units="percent")
    grid(lambda x, y: 0 * x, 3)
    done = ice()
    assert done.status == 0
    assert [percent for percent, _ in done.days.values()] == [0.6, 0.6, 0]


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_pipes_and_broken_links_among_the_grids_are_named(ice, grid):
    folder = grid(ice_beyond(100)).parent
    os.mkfifo(folder / "20200102.nc")
    (folder / "20200103.nc").symlink_to("20200103.nc")
    done = ice()
    assert (done.status, done.out.count("not a file")) == (3, 2)


def test_a_table_of_fractions_is_refused(tmp_path):
    table = tmp_path / "ice.csv"
    table.write_text("date,concentration_percent,edge_distance_km\n2020-01-01,0.99,-93\n")
    with pytest.raises(seapam.UsageError, match="multiply them by 100"):
        read_ice(table)
