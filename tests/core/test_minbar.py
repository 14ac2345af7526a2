import re
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from osgeo import ogr

from nichekit.core.errors import Cancelled, InputError, NoSignal
from nichekit.core.evaluation.boyce import boyce_index
from nichekit.core.evaluation.roc import area_under_curve, specificity
from nichekit.core.evaluation.thresholds import DEFAULT_RULE, choose_thresholds
from nichekit.core.geodesy import destination, distance_km
from nichekit.core.maxent import MaxEnt
from nichekit.core.minbar import MinBar, region, search_buffers, trial
from nichekit.core.minbar.choice import Choice
from nichekit.core.minbar.polygons import box_outline, circle
from nichekit.core.minbar.result import rank_buffers
from nichekit.core.minbar.tables import buffer_table, name_parts, r_files
from nichekit.core.minbar.trial import draw_share
from nichekit.core.model import Model
from nichekit.core.progress import Progress
from nichekit.core.raster.crs import WGS84, spatial_reference, transform
from nichekit.core.raster.extraction import extract
from nichekit.core.raster.grid import Grid
from nichekit.core.raster.landscape import Landscape
from nichekit.core.raster.presences import Points
from nichekit.core.raster.writer import write_raster
from nichekit.ui.charts.minbar import loess

LEARNER = MaxEnt()
WIDTH, HEIGHT = 180, 60
GLOBE = (-180, 60, 2)


def make_landscape(folder, place=GLOBE, crs=WGS84):
    """Two variables: noise that the species cares about, and each cell's own number."""
    west, north, size = place
    grid = Grid(west, north, size, size, WIDTH, HEIGHT, spatial_reference(crs).ExportToWkt())
    write_raster(folder / "quality.tif", grid, quality())
    write_raster(folder / "number.tif", grid, np.arange(1.0 * grid.size).reshape(HEIGHT, WIDTH))
    return Landscape([folder / "quality.tif", folder / "number.tif"])


def quality():
    return np.random.default_rng(1).random((HEIGHT, WIDTH))


def records(landscape, column=90, count=200):
    """Points in good cells around a column, some of them sharing a cell."""
    rng = np.random.default_rng(2)
    rows = rng.normal(30, 7, 20 * count).clip(0, HEIGHT - 1).astype(int)
    columns = np.floor(rng.normal(column, 9, 20 * count)).astype(int) % WIDTH
    kept = np.flatnonzero(rng.random(20 * count) < quality()[rows, columns] ** 4)[:count]
    x, y = landscape.grid.centres(rows[kept] * WIDTH + columns[kept])
    return Points("points", x, y, landscape.grid.crs)


def search(landscape, points=None, learner=LEARNER, seed=0, options=None, **settings):
    presences = extract(landscape, [points or records(landscape)], 1, 0).presences[0]
    settings = MinBar(**{"buffer_count": 5, "replicates": 2, **settings})
    return search_buffers("Abies", presences, landscape, learner, settings, seed, **options or {})


@pytest.fixture(scope="module")
def landscape(tmp_path_factory):
    return make_landscape(tmp_path_factory.mktemp("minbar"))


@pytest.fixture(scope="module")
def whole_search(landscape):
    return search(landscape, buffer_count=7)


@dataclass
class Spy(Model):
    """A learner whose model scores each cell with its own number, so that scores name cells."""

    IS_QUICK = False
    samples: list = field(default_factory=list)

    def fit(self, sample, seed, progress, threads):
        self.samples.append(sample)
        return self

    def refit(self, earlier, *rest):
        return self.fit(*rest)

    def suitability(self, values):
        return values[:, 1].astype(float)


@pytest.fixture
def spied(landscape, monkeypatch):
    """For each model: its training cells, background, and partial and total (test, area) cells."""
    spy, tests, areas, surfaces = Spy(), [], [], region.Region.surfaces

    def watch_tests(presences, scores, weights):
        tests.append(set(presences))
        return 0.5

    def watch_areas(self, scores, marks, buffer):
        areas.extend([set(scores[: self.counts[buffer]]), set(scores)])
        return surfaces(self, scores, marks, buffer)

    monkeypatch.setattr(region, "boyce_index", watch_tests)
    monkeypatch.setattr(region.Region, "surfaces", watch_areas)
    search(landscape, learner=spy, replicates=3)
    assert len(spy.samples) == 15
    pairs = list(zip(tests, areas, strict=True))
    return [
        (set(sample.presences[:, 1]), set(sample.background[:, 1]), part, tot)
        for sample, part, tot in zip(spy.samples, pairs[::2], pairs[1::2], strict=True)
    ]


def test_no_training_cell_is_in_either_test(landscape, spied):
    points = records(landscape)
    everywhere = set(points.cells_in(landscape.grid))
    assert len(everywhere) < len(points.x)
    for training, background, (part, area), (tot, extent) in spied:
        assert not training & part
        assert not training & tot
        assert part <= tot <= everywhere <= extent
        assert training | part | background <= area <= extent
        assert len(training) == 7 * len(training | part) // 10
        assert len(tot) == len(everywhere) - 7 * len(everywhere) // 10
        assert len(background) == len(area) // 2


def test_replicates_differ_in_split_and_background(spied):
    for first in range(0, len(spied), 3):
        draws = [(each[0], each[1], each[2][0], each[3][0]) for each in spied[first : first + 3]]
        for kind in zip(*draws, strict=True):
            assert len(set(map(frozenset, kind))) == 3


def test_the_calibration_area_is_the_bounding_box_plus_five_percent(spied):
    for training, _, (part, area), _ in spied:
        present, cells = (np.divmod(list(each), WIDTH) for each in (training | part, area))
        for inner, outer, size in zip(present, cells, (HEIGHT, WIDTH), strict=True):
            margin = 0.05 * (np.ptp(inner) + 1)
            assert outer.min() == pytest.approx(max(inner.min() - margin, 0), abs=0.51)
            assert outer.max() == pytest.approx(min(inner.max() + margin, size - 1), abs=0.51)


def test_scores_are_those_of_the_plain_calculation(landscape, spied, monkeypatch):
    monkeypatch.undo()
    scores = search(landscape, learner=Spy(), replicates=3).trials.iloc[3]
    areas = landscape.grid.cell_areas(landscape.grid.whole).ravel()
    present = set(records(landscape).cells_in(landscape.grid))
    for name, (test, area) in zip(("part", "tot"), spied[3][2:], strict=True):
        test, cells, others = (np.array(list(each), int) for each in (test, area, area - present))
        assert scores[f"bi_{name}"] == pytest.approx(boyce_index(test, cells, areas[cells]))
        assert scores[f"auc_{name}"] == pytest.approx(area_under_curve(test, others, areas[others]))


MAPS = {
    "even": lambda x: x,
    "crowded at zero": lambda x: x**60,
    "plateaus at both ends": lambda x: (3 * x - 1).clip(0, 1),
    "votes": lambda x: np.round(x, 1).astype(np.float32),
    "present or absent": lambda x: np.round(x - 0.1),
    "flat": lambda x: 0 * x + 0.3,
}


@pytest.mark.parametrize("kind", MAPS)
@given(seed=st.integers(0, 10**6))
def test_pooled_cells_give_the_scores_of_all_the_cells(kind, seed):
    rng, counts = np.random.default_rng(seed), np.array([300, 3000])
    scores, areas = MAPS[kind](rng.random(3000)), rng.uniform(1, 9, 3000)
    present = np.concatenate([np.arange(20), 300 + np.arange(40)])
    tests, trained = scores[present[:10]], scores[present[10:20]] - rng.choice([0, 0.01])
    cells = region.Region((), np.empty((0, 3000)), areas, counts, present)
    pooled = cells.surfaces(scores, np.concatenate([tests, trained]), 0)
    for surface, count in zip(pooled, counts, strict=True):
        others = np.setdiff1d(np.arange(count), present)
        cut = choose_thresholds(trained, scores[others], areas[others])
        assert choose_thresholds(trained, surface.scores, surface.other_areas) == cut
        found = surface.judge(tests, cut[DEFAULT_RULE], "")
        assert [found[name] for name in ("bi_", "auc_", "spec_", "others_")] == pytest.approx(
            [
                boyce_index(tests, scores[:count], areas[:count]),
                area_under_curve(tests, scores[others], areas[others]),
                specificity(scores[others].astype(float), cut[DEFAULT_RULE], areas[others]),
                len(others),
            ],
            abs=1e-9,
            nan_ok=True,
        )


@given(st.lists(st.integers(0, 40), min_size=1, max_size=8), st.integers(1, 100))
def test_every_buffer_draws_its_share(steps, percent):
    counts = np.cumsum(steps)
    drawn = draw_share(counts, percent, np.random.default_rng(0))
    assert [np.sum(drawn[:count]) for count in counts] == list(counts * percent // 100)


def test_a_wider_buffer_keeps_the_background_of_a_narrower_one(spied):
    for (_, inner, (_, area), _), (_, outer, *_) in zip(spied, spied[3:], strict=False):
        assert inner == outer & area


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


def test_intervals_are_students():
    from scipy.stats import ttest_1samp

    scores = np.random.default_rng(0).random((9, 2))
    scores[4:, 0] = np.nan
    ends = [ttest_1samp(each[~np.isnan(each)], 0).confidence_interval() for each in scores.T]
    assert Choice(scores, 0).half_widths() == pytest.approx(np.diff(ends).ravel() / 2)


def scripted(landscape, monkeypatch, means, noise, seed=0, **settings):
    """A search whose buffers' indices are `means` plus noise, and its warnings."""
    (pattern,) = search(landscape, buffer_count=2, replicates=1, bi_part=-1).rows
    rng, warnings = np.random.default_rng(seed), []

    def run(self, buffer, replicate, progress):
        index = rng.normal(means[buffer], noise)
        names = {"buffer": buffer + 1, "replicate": replicate + 1}
        return pattern | names | {"bi_part": index, "bi_tot": index, "auc_tot": 0.9}

    with monkeypatch.context() as patch:
        patch.setattr(trial.Trials, "run", run)
        options = {"progress": Progress(warn=warnings.append)}
        found = search(landscape, options=options, **{"replicates": None, **settings})
    return found, " ".join(warnings)


def test_replicates_go_to_close_buffers_until_every_seed_agrees(landscape, monkeypatch):
    means, winners = [0.3, 0.84, 0.89, 0.9, 0.9], {None: set(), 3: set()}
    for seed in range(5):
        for replicates, seen in winners.items():
            found, said = scripted(landscape, monkeypatch, means, 0.05, seed, replicates=replicates)
            seen.add(found.best.buffer)
            counts = found.buffers.replicates.tolist()
            assert counts == [3] * 5 if replicates else counts[0] == 5 < counts[2]
            assert ("did not settle" in said) == bool(replicates)
    assert winners[None] == {3} != winners[3]


def test_the_noisier_of_two_close_buffers_gets_more_replicates():
    scores = np.array([0.5, 0.869, 0.9]) + np.outer([1, -1] * 10, [0.01, 0.05, -0.01])
    assert Choice(scores, 0.03).next_counts(0.995, 200).tolist() == [20, 25, 20]
    assert Choice(scores, 0.03).next_counts(0.995, 22).tolist() == [20, 22, 20]


def test_a_choice_on_the_edge_stops_at_the_limit_and_says_so(landscape, monkeypatch):
    found, said = scripted(landscape, monkeypatch, [0.87] * 4 + [0.9], 0.1, max_replicates=12)
    assert found.buffers.replicates.max() == 12
    assert "did not settle" in said


def test_random_records_are_said_to_have_no_best_buffer(landscape):
    def warnings_of(points):
        warnings = []
        options = {"progress": Progress(warn=warnings.append)}
        found = search(landscape, points, options=options, replicates=None, max_replicates=8)
        return found.buffers.replicates.max(), " ".join(warnings)

    cells = np.random.default_rng(3).choice(WIDTH * HEIGHT, 150)
    replicates, said = warnings_of(Points("random", *landscape.grid.centres(cells), WGS84))
    assert replicates == 5
    assert "no better than chance" in said
    assert "no better than chance" not in warnings_of(records(landscape))[1]


def test_a_flat_replicate_scores_as_chance(landscape):
    class Moody(Spy):
        def fit(self, sample, *rest):
            if len(super().fit(sample, *rest).samples) == 2:
                raise NoSignal("Flat.")
            return self

    flat = search(landscape, learner=Moody()).trials.iloc[1]
    assert (flat.buffer, flat.bi_part, flat.bi_tot, flat.auc_tot) == pytest.approx((1, 0, 0, 0.5))


def test_a_slow_search_forecasts_its_time_after_one_model(landscape, monkeypatch):
    clock, spy, lines = iter(range(0, 1000, 6)), Spy(), []
    monkeypatch.setattr(trial, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    progress = Progress(log=lambda line: lines.append((len(spy.samples), line)))
    search(landscape, learner=spy, options={"progress": progress})
    assert lines[0][0] == 1
    assert "will take about 60 seconds." in lines[0][1]
    assert sum("will take" in line for _, line in lines) == 1


def test_the_forecast_is_raised_when_wider_buffers_prove_slower(landscape, monkeypatch):
    clock, lines = iter(np.arange(20.0) ** 3), []
    monkeypatch.setattr(trial, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    found = search(landscape, learner=Spy(), options={"progress": Progress(log=lines.append)})
    last = [line for line in lines if "will take" in line][-1]
    minutes = float(re.search(r"about (\d+) minutes", last)[1])
    assert minutes == pytest.approx(found.trials.seconds.sum() / 60, rel=0.4)


def test_the_warning_of_lost_presences_offers_a_tied_buffer_that_keeps_them(landscape, monkeypatch):
    _, said = scripted(landscape, monkeypatch, [0.9] * 5, 0.001)
    assert "buffer 5 is as good, and holds all" in said
    _, said = scripted(landscape, monkeypatch, [0.9] + [0.5] * 4, 0.001)
    assert "will not learn from them" in said
    assert "is as good" not in said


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
