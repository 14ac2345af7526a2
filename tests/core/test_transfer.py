import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from evaluation_inputs import save_map, save_stack
from hypothesis import given
from hypothesis import strategies as st

from nichekit.core.errors import InputError
from nichekit.core.raster.source import LayerSource
from nichekit.core.sample import Sample
from nichekit.core.transfer.calibration import Calibration
from nichekit.core.transfer.mistakes import exchanged, in_other_units
from nichekit.core.transfer.mop import mop
from nichekit.core.transfer.pairing import read_pairing
from nichekit.core.transfer.projection import compare_with_calibration, paired_landscape
from nichekit.core.transfer.scenarios import Label, find_scenarios

TEMPERATURE_UNITS = {
    "celsius": lambda celsius: celsius,
    "tenths": lambda celsius: (celsius * 10).round(),
    "kelvin": lambda celsius: celsius + 273.15,
    "tenths of kelvin": lambda celsius: celsius * 10 + 2731.5,
}


def calibrate(background, **options):
    """The place of each cell is its row number, so that tests can find the landmarks again."""
    sample = Sample.from_arrays(background[:1], background, **options)
    places = np.repeat(np.arange(len(background)), 2).reshape(-1, 2)
    return Calibration.of(replace(sample, background_places=places, on_globe=True))


def slow_mess(reference, value):
    smaller, span = 100 * np.mean(reference < value), np.ptp(reference)
    if smaller == 0:
        return 100 * (value - reference.min()) / span
    if smaller == 100:
        return 100 * (reference.max() - value) / span
    return 2 * min(smaller, 100 - smaller)


@given(st.integers(0, 999))
def test_mess_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    background = rng.normal(size=(2000, 3))
    background[:, 1] = np.exp(2 * background[:, 1])
    background[:, 2] = np.maximum(background[:, 2], 0)
    cells = np.vstack([background[:20], background[:20] * 2 + [0, 0, -0.5]])
    each = np.array([list(map(slow_mess, background.T, cell)) for cell in cells])
    calibration = calibrate(background)
    similarity, novel = calibration.similarity(cells), each.min(axis=1) < 0
    np.testing.assert_allclose(similarity, each.min(axis=1), atol=1.1)
    np.testing.assert_allclose(similarity[novel], each.min(axis=1)[novel])
    np.testing.assert_array_equal(calibration.is_novel(cells), novel)
    np.testing.assert_array_equal(calibration.most_novel(cells), (each.argmin(axis=1) + 1) * novel)


def test_unseen_classes_and_changed_constants_are_novel():
    calibration = calibrate(np.array([[1, 7], [5, 7.0]]), categorical=["x1"])
    assert calibration.similarity(np.array([[5, 7], [3, 7], [1, 8]])).tolist() == [100, -100, -100]
    assert calibration.is_novel(np.array([[5, 7], [3, 7], [1, 8]])).tolist() == [False, True, True]


def test_a_missing_value_leaves_the_other_cells_their_novelty():
    calibration = Calibration.of(Sample.from_arrays([[5]], np.linspace(0, 10, 101)[:, None]))
    found = calibration.similarity(np.array([[-1], [np.nan], [15]]))
    np.testing.assert_allclose(found, [-10, np.nan, -50])


@pytest.mark.parametrize("seed", range(6))
def test_mop_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(2, 1 + seed)) * 10.0 ** rng.integers(-2, 4, 1 + seed)
    reference = rng.normal(size=(700, 2)).round(1) @ mixing + 280
    cells = np.vstack([reference[:50], rng.normal(seed, 2, (600, 2)) @ mixing + 280])
    distances = np.linalg.norm((cells[:, None] - reference) / reference.std(0, ddof=1), axis=2)
    expected = np.sort(distances)[:, :7].mean(axis=1)
    np.testing.assert_allclose(mop(reference, cells), expected, rtol=1e-4, atol=2e-3)


def test_mop_equals_the_r_package_after_a_trip_through_the_file(shared_data):
    import pandas as pd

    expected = pd.read_csv(shared_data / "toolchains" / "extrapolation.csv")
    names = list(expected.columns[1:9])
    background = pd.read_csv(shared_data / "toolchains" / "table.csv")[names].to_numpy(float)[116:]
    fitted = calibrate(background)
    calibration = Calibration.from_dict(json.loads(json.dumps(fitted.to_dict())), fitted.variables)
    found = calibration.distance(expected[names].to_numpy(float))
    np.testing.assert_allclose(found, expected["mop_reference"], atol=1e-5)


def test_mop_sees_a_new_combination_that_mess_does_not():
    calibration = calibrate(np.linspace([0, 0], [1, 1], 500))
    cells = np.array([[0.8, 0.8], [0.8, 0.2]])
    assert not calibration.is_novel(cells).any()
    familiar, new = calibration.distance(cells)
    assert new > 100 * familiar


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ACCESS-CM2_ssp245_2041-2060", ("ACCESS-CM2", "ssp245", "2041-2060")),
        (
            "wc2.1_30s_bioc_GISS-E2-1-G_ssp126_2021-2040_tile-7",
            ("GISS-E2-1-G", "ssp126", "2021-2040"),
        ),
        ("CHELSA_ukesm1-0-ll_ssp370_bio01_2041-2070_V.2.1", ("ukesm1-0-ll", "ssp370", "2041-2070")),
        ("2050s SSP5-8.5 MIROC6", ("MIROC6", "ssp585", "2050")),
        ("rcp45_2070", ("", "rcp45", "2070")),
        ("warm_and_dry", ("", "", "")),
    ],
)
def test_a_scenarios_name_gives_its_parts(name, expected):
    assert Label.of(name) == expected


def test_scenarios_are_found_however_they_are_laid_out(tmp_path):
    chelsa = "CHELSA_gfdl-esm4_ssp{}_bio{:02}_2041-2070_V.2.1.tif"
    files = ["elevation.tif", "dry/bio1.tif", "dry/bio12.tif", "a/b/bio1.tif", ".old/bio1.tif"]
    files += [chelsa.format(126, n) for n in (1, 12)]
    files += [f"tree/bio{n}/{chelsa.format(ssp, n)}" for ssp in (370, 585) for n in (1, 12)]
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        save_map(tmp_path / file, [[1]])
    save_stack(tmp_path / "wet.tif", [("bio1", [[1]]), ("bio12", [[1]])])
    (tmp_path / "notes.txt").touch()
    found = {each.name: len(each.layers) for each in find_scenarios(tmp_path)}
    by_name = {f"gfdl-esm4_ssp{ssp}_2041-2070": 2 for ssp in (126, 370, 585)}
    assert found == {"a_b": 1, "dry": 2, "wet": 1, **by_name}
    assert [(x.name, len(x.layers)) for x in find_scenarios(tmp_path / "dry")] == [("dry", 2)]
    (tmp_path / "none").mkdir()
    with pytest.raises(InputError, match="holds 0 scenarios"):
        find_scenarios(tmp_path / "none")


def test_quantiles_follow_area_and_reach_the_presences():
    sample = Sample.from_arrays([[12]], np.arange(10.0)[:, None], weights=[1] * 9 + [91])
    reference = Calibration.of(sample).references[0]
    assert (reference[0], reference[-1]) == (0, 12)
    assert np.median(reference) > 8


def test_calibration_survives_json():
    calibration = calibrate(np.random.default_rng(0).random((40, 2)))
    plain = json.loads(json.dumps(calibration.to_dict()))
    assert Calibration.from_dict(plain, calibration.variables).to_dict() == plain


@pytest.mark.parametrize("same_places", [True, False])
@pytest.mark.parametrize("new", TEMPERATURE_UNITS)
@pytest.mark.parametrize("old", TEMPERATURE_UNITS)
def test_a_warmer_climate_passes_only_in_the_same_units(old, new, same_places):
    celsius = np.random.default_rng(0).uniform(-5, 26, 500)
    before, after = TEMPERATURE_UNITS[old](celsius), TEMPERATURE_UNITS[new](celsius * 0.9 + 5)
    assert in_other_units(before, after, same_places) == (old != new)


def test_at_the_same_places_large_changes_of_climate_pass_and_fahrenheit_does_not():
    rng = np.random.default_rng(0)
    island, rain = rng.uniform(-1, 1, 500), rng.gamma(2, 400, 500)
    assert not in_other_units(island, island + 8, True)
    assert not in_other_units(rain, rain * 0.4, True)
    assert not in_other_units(rain, rain * 1.8, True)
    assert in_other_units(rain, rain / 25.4, True)
    assert in_other_units(island, (island + 3) * 1.8 + 32, True)


def test_a_dry_region_is_not_taken_for_other_units():
    rng = np.random.default_rng(0)
    assert not in_other_units(rng.gamma(0.6, 300, 900), rng.uniform(0, 60, 900), False)


@pytest.mark.parametrize("spread", [0.2, 1, 8])
def test_a_future_climate_passes_however_small_and_even_the_region(spread):
    relief, north = np.random.default_rng(0).normal(size=400) * spread, np.linspace(0, 1, 400)
    for mean, warming in itertools.product([-20, -3, 0, 2, 12, 28], [2, 4, 6]):
        for unit in TEMPERATURE_UNITS.values():
            future = mean + relief + warming * (0.9 + 0.1 * north)
            assert not in_other_units(unit(mean + relief), unit(future), True)
    for mean, factor in itertools.product([30, 290, 2000], [0.6, 1.4, 0.6 + 0.8 * north]):
        rain = mean * np.exp(relief / 20)
        assert not in_other_units(rain, rain * factor, True)


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        ((150, 300), (2000, 3500), False),
        ((0, 40), (900, 2500), False),
        ((0.4, 0.9), (600, 1400), True),
        ((283, 293), (298, 300), False),
        ((-5, 8), (24, 28), False),
        ((20, 26), (50, 290), True),
    ],
)
def test_in_another_region_only_what_a_conversion_explains_is_refused(old, new, differs):
    old, new = (np.random.default_rng(0).uniform(*span, 400) for span in (old, new))
    assert in_other_units(old, new, False) == in_other_units(new, old, False) == differs


@pytest.mark.parametrize("same_places", [True, False])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 2, 1, 3], [3, 1, 2, 0], [1, 0, 2, 3]])
def test_exchanged_variables_are_found_in_a_warmer_and_drier_climate(order, same_places):
    def climate(seed):
        mean, swing, rain = np.random.default_rng(seed).normal(size=(3, 300))
        return np.column_stack(
            [15 + 5 * mean + k * (9 + swing) for k in (0, 1, -1)] + [900 * 1.5**rain]
        )

    later = climate(int(not same_places)) * [1, 1, 1, 0.6] + [3, 3, 3, 0]
    expected = {column: variable for column, variable in enumerate(order) if column != variable}
    assert exchanged(climate(0), later[:, order], same_places) == expected


def test_at_the_same_places_a_whole_stack_out_of_order_is_found():
    old = np.random.default_rng(0).normal(size=(300, 3))
    assert exchanged(old, old[:, [1, 2, 0]] + 1, True) == {0: 1, 1: 2, 2: 0}


def test_classes_of_another_legend_are_caught(tmp_path):
    calibration = calibrate(np.array([[1.0], [2]]), categorical=["x1"])
    for classes, mistakes in (([[2, 3]], 0), ([[10, 20]], 1)):
        layer = LayerSource.from_path(save_map(tmp_path / "x1.tif", classes))
        landscape = paired_landscape(calibration, [layer], {})
        assert len(compare_with_calibration(calibration, landscape).mistakes) == mistakes


def paired(folder, variables, layers, rows=()):
    """A layer is a name, or a name and its bands' names."""
    files = [
        save_map(folder / f"{each}.tif", [[1]])
        if isinstance(each, str)
        else save_stack(folder / f"{each[0]}.tif", [(name, [[1]]) for name in each[1]])
        for each in layers
    ]
    calibration = calibrate(np.ones((1, len(variables))), names=variables)
    sources = list(map(LayerSource.from_path, files))
    return [x.name for x in paired_landscape(calibration, sources, read_pairing(rows)).variables]


WORLDCLIM = ["wc2.1_10m_bio_1", "wc2.1_10m_bio_12"]
CMIP6 = "wc2.1_10m_bioc_MIROC6_ssp245_2041-2060"
CHELSA = [f"CHELSA_ukesm1-0-ll_ssp126_bio{n:02}_2041-2070_V.2.1" for n in (1, 10, 12)]


@pytest.mark.parametrize(
    ("variables", "layers", "expected"),
    [
        (WORLDCLIM, [(CMIP6, [""] * 19)], [f"{CMIP6}_1", f"{CMIP6}_12"]),
        (WORLDCLIM, [("f", [f"Bio{n:02}" for n in range(1, 20)])], ["f_Bio01", "f_Bio12"]),
        (WORLDCLIM, [("f", [f"wc2_{n}" for n in range(19, 0, -1)])], ["f_wc2_1", "f_wc2_12"]),
        (["bio1", "bio12"], CHELSA, CHELSA[::2]),
        (["CHELSA_bio10_01", "CHELSA_bio10_10"], ["bio10", "bio1"], ["bio1", "bio10"]),
        (["now_temp", "now_max_temp"], [("f", ["max_temp", "temp"])], ["f_temp", "f_max_temp"]),
        (["heat", "rain"], [("f", ["rain", "heat"])], ["f_heat", "f_rain"]),
        (["bio1", "bio1_sd"], ["bio1_sd", "bio1", "bio12"], ["bio1", "bio1_sd"]),
    ],
)
def test_layers_pair_by_themselves(tmp_path, variables, layers, expected):
    assert paired(tmp_path, variables, layers) == expected


@pytest.mark.parametrize(
    ("variables", "layers", "message"),
    [
        (["bio1"], ["bio1", "bio1 2070"], "2 layers could be the model's 'bio1'"),
        (["heat"], ["heat", "future_heat"], "2 layers could be"),
        (["heat"], ["heat", ("f", ["heat", "rain"])], "2 layers could be"),
        (["heat"], ["heat_range"], "No layer is given"),
        (["now_1", "now_2"], [("f", ["", ""])], "No layer is given"),
        (["bio1", "bio2"], [("bioclim", ["", ""])], "No layer is given"),
    ],
)
def test_doubtful_layers_do_not_pair(tmp_path, variables, layers, message):
    with pytest.raises(InputError, match=message):
        paired(tmp_path, variables, layers)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "model's 'rain'"),
        (["rain", "wet"], "model's 'rain'"),
        (["future_2", "rain"], "which the model does not have"),
        (["rain", "heat"], "'heat', 'rain' at once"),
        (["rain"], "no partner"),
        (["rain", "future_2", "rain", "heat"], "two layers for 'rain'"),
    ],
)
def test_bad_pairings_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        paired(tmp_path, ["heat", "rain"], ["future_2", "heat"], rows)
