from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from minbar_inputs import GLOBE, HEIGHT, WIDTH, make_landscape, records, search
from osgeo import ogr

from nichekit.core.errors import Cancelled, InputError
from nichekit.core.geodesy import destination, distance_km
from nichekit.core.maxent import MaxEnt
from nichekit.core.minbar import MinBar, region
from nichekit.core.minbar.polygons import box_outline, circle
from nichekit.core.minbar.result import rank_buffers
from nichekit.core.minbar.tables import buffer_table, name_parts, r_files
from nichekit.core.progress import Progress
from nichekit.core.raster.crs import WGS84, transform
from nichekit.ui.charts.minbar import loess


@pytest.fixture(scope="module")
def landscape(tmp_path_factory):
    return make_landscape(tmp_path_factory.mktemp("minbar"))


@pytest.fixture(scope="module")
def whole_search(landscape):
    return search(landscape, buffer_count=7)


def test_buffers_hold_equal_shares_of_the_records(landscape, whole_search):
    points = records(landscape)
    distances = distance_km(*whole_search.layout.centre, points.x, points.y)
    shares = [np.mean(distances <= radius) for radius in whole_search.buffers.radius_km]
    assert shares == pytest.approx(np.arange(1, 8) / 7, abs=0.011)
    assert whole_search.best.bi_tot > 0.7
    assert 0.6 < whole_search.best.sens_tot <= 1
    assert 0.5 < whole_search.best.spec_tot < 1


def test_the_seed_alone_decides_the_scores(landscape):
    def scores(**how):
        table = buffer_table([search(landscape, buffer_count=2, **how)])
        return table["bi_part"], table["bi_tot"], table["auc_tot"]

    assert scores(seed=1) == scores(seed=1, options={"threads": 3}) != scores(seed=2)


@pytest.mark.parametrize("area", ["part", "tot"])
def test_each_rule_stops_at_the_first_buffer_that_meets_it(landscape, whole_search, area):
    means = whole_search.buffers[f"bi_{area}"].to_numpy()
    spreads = np.array([np.nan] * 3 + [means[end - 4 : end].std(ddof=1) for end in range(4, 8)])
    enough, steady = means[:4].max(), np.nanmin(spreads[:6]) + 1e-9
    rules = {f"bi_{area}": enough, f"sd_bi_{area}": steady}
    ends = [np.argmax(means >= enough) + 1, np.argmax(spreads <= steady) + 1]
    for (name, limit), end in zip(rules.items(), ends, strict=True):
        stopped = search(landscape, buffer_count=7, **{name: limit})
        assert len(stopped.buffers) == end
        assert ("SD" in stopped.stopped) == name.startswith("sd")
    assert len(search(landscape, buffer_count=7, **rules).buffers) == min(ends)
    assert not whole_search.stopped


def test_small_buffers_are_skipped_and_the_search_goes_on(landscape):
    found = search(landscape, records(landscape, count=24), bi_tot=1, sd_bi_part=0)
    table = buffer_table([found])
    assert table["status"][0] == "skipped"
    assert "Too few" in table["note"][0]
    assert np.isnan(table["rank_no_time"][0])
    assert table["status"][-1] != "skipped"
    assert r_files([found])["rankingBestBuffer.csv"]["Best_Buffer_NoTime"] == (found.ranked()[0],)


def test_a_pile_of_records_does_not_make_the_same_buffer_twice(landscape):
    points = records(landscape)
    piled = replace(points, x=np.append(points.x, [31] * 300), y=np.append(points.y, [1] * 300))
    notes = search(landscape, piled, centre=(0, 0)).notes
    assert sum("same presences" in note for note in notes) >= 2


def test_a_species_with_no_usable_buffer_is_refused(landscape):
    with pytest.raises(InputError, match="Too few presences"):
        search(landscape, records(landscape, count=7))
    with pytest.raises(InputError, match=r"No buffer of 'Abies'.*flat"):
        search(landscape, learner=MaxEnt(regularisation=100, classes="h"))


def test_an_extent_too_large_for_memory_is_refused(landscape, monkeypatch):
    monkeypatch.setattr(region, "MAX_VALUES", 1000)
    with pytest.raises(InputError, match="more than 100 cells"):
        search(landscape)


def test_a_search_can_be_cancelled(landscape):
    shown = []
    progress = Progress(show=shown.append, is_cancelled=lambda: max(shown, default=0) > 0.5)
    with pytest.raises(Cancelled):
        search(landscape, options={"progress": progress})
    assert shown == pytest.approx(sorted(shown))


@pytest.mark.parametrize(
    ("place", "crs"),
    [
        (GLOBE, WGS84),
        ((-20037508.34, 6679169.4, 222638.98), "EPSG:3857"),
        ((-17367530.45, 5789176.8, 192972.56), "EPSG:6933"),
    ],
)
def test_a_range_across_the_antimeridian_keeps_a_small_area(tmp_path, place, crs):
    world = make_landscape(tmp_path, place, crs)
    points = records(world, column=0)
    found = search(world, points, replicates=1)
    assert abs(found.layout.centre[0]) > 175
    assert found.layout.radii_km[-1] < 9000
    assert found.cell_counts[-1] < WIDTH * HEIGHT / 3
    for box, cells in zip(found.layout.boxes, found.buffers.cells, strict=True):
        area = ogr.CreateGeometryFromWkb(box_outline(box, world.grid))
        assert area.GetGeometryCount() == 2
        assert area.Area() / place[2] ** 2 == pytest.approx(cells)


def test_projected_layers_get_geodesic_radii(tmp_path):
    alps = make_landscape(tmp_path, (4e6, 2.6e6, 1000), "EPSG:3035")
    points = records(alps)
    found = search(alps, points, replicates=1, centre=(7, 46))
    farthest = distance_km(7, 46, *transform(points.x, points.y, points.crs, WGS84)).max()
    assert found.layout.radii_km[-1] == pytest.approx(farthest)
    assert found.layout.boxes[-1].period == 0


@given(
    lon=st.sampled_from([-180, -179.5, -20, 0, 120, 179.9, 180]),
    lat=st.sampled_from([-90, -75, -5, 0, 44, 89, 90]),
    km=st.sampled_from([0.5, 111.7, 900, 5200, 10_500, 16_000, 19_800]),
)
def test_a_circle_holds_just_the_places_within_its_radius(lon, lat, km):
    shape = ogr.CreateGeometryFromWkb(circle((lon, lat), km))
    west, east, south, north = shape.GetEnvelope()
    assert shape.IsValid()
    assert shape.GetGeometryType() == ogr.wkbMultiPolygon
    assert -180 <= west < east <= 180
    assert -90 <= south < north <= 90
    for factor in (0.3, 0.998, 1.002):
        for x, y in zip(*destination(lon, lat, np.arange(7, 360, 30), km * factor), strict=True):
            point = ogr.CreateGeometryFromWkt(f"POINT ({x} {y})")
            assert shape.Intersects(point) == (factor < 1)


def test_ranks_and_spreads_are_those_of_the_r_package(shared_data, whole_search):
    theirs = pd.read_csv(shared_data / "linaria/reference/minbar_means.csv")
    ranks = rank_buffers(theirs.BoyceIndex_part, theirs.BoyceIndex_tot, theirs.ExecutionTime)
    assert np.array_equal(ranks, theirs.filter(like="rank"))
    rows = [
        {"buffer": number, "replicate": 1, "bi_part": 0, "bi_tot": index}
        for number, index in enumerate(theirs.BoyceIndex_tot, 1)
    ]
    ours = list(replace(whole_search, rows=rows).means.sd_bi_tot)
    assert ours == pytest.approx(list(theirs.SD_tot), nan_ok=True)


def test_the_chance_of_a_gap_is_a_paired_t_test(whole_search):
    from scipy.stats import ttest_rel

    status, trials = whole_search.buffers.set_index("status").buffer, whole_search.trials
    leaders = status["best"], status["second best"]
    sums = [(trials.bi_part + trials.bi_tot)[trials.buffer == each].to_numpy() for each in leaders]
    assert whole_search.buffers.p_vs_best[leaders[1]] == pytest.approx(ttest_rel(*sums).pvalue)


def test_loess_is_a_weighted_line_at_each_place():
    x, y = np.random.default_rng(0).random((2, 10))
    weights = np.clip(1 - (abs(x - x[0]) / np.sort(abs(x - x[0]))[7]) ** 3, 0, 1) ** 3
    expected = np.polyval(np.polyfit(x, y, 1, w=np.sqrt(weights)), x[0])
    assert loess(x, y)[0] == pytest.approx(expected)


@given(
    st.lists(
        st.sampled_from(["a", "A", "a_2", "means a", "../a", "", "松" * 300]),
        max_size=6,
        unique=True,
    )
)
def test_every_species_has_its_own_files(names):
    starts = ("info_mod_", "info_mod_means_")
    files = {f"{start}{stem}".casefold() for stem in name_parts(names) for start in starts}
    assert len(files) == 2 * len(names)
    assert all("/" not in name and len(name.encode()) < 240 for name in files)


@pytest.mark.parametrize("settings", [{"buffer_count": 0}, {"bi_tot": 2}, {"centre": (0, 91)}])
def test_bad_search_settings_are_refused(settings):
    with pytest.raises(InputError):
        MinBar(**settings)
