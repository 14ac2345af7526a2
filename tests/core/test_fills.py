import numpy as np
import pytest
from numpy.testing import assert_array_equal
from raster_inputs import images_of, save_raster

from nichekit.core.progress import Progress
from nichekit.core.raster.fills import find_fills
from nichekit.core.raster.landscape import Landscape
from nichekit.core.raster.source import LayerSource, Raster

LAYERS = {
    "temperature": lambda rng, n: rng.normal(8, 9, n),
    "rain": lambda rng, n: rng.gamma(3, 300, n).round(),
    "cover": lambda rng, n: rng.integers(0, 101, n),
    "elevation": lambda rng, n: rng.exponential(500, n).round() - 30,
    "distance": lambda rng, n: 5000 * np.hypot(*rng.integers(0, 30, (2, n))),
    "population": lambda rng, n: rng.lognormal(1, 2.5, n).round() * (rng.random(n) < 0.6),
    "flow": lambda rng, n: (1 / rng.random(n) ** 2).round(),
    "a city": lambda rng, n: np.append(rng.lognormal(2, 1.5, n), [250_000] * (n // 20)),
    "dry or wet": lambda rng, n: rng.uniform(900, 950, n) * (rng.random(n) < 0.5),
    "capped": lambda rng, n: rng.exponential(150, n).round().clip(0, 255),
    "sea floor": lambda rng, n: rng.integers(-10_900, 0, n),
    "aspect, -1 if flat": lambda rng, n: np.where(rng.random(n) < 0.2, -1, rng.uniform(0, 360, n)),
    "logarithm": lambda rng, n: np.log(rng.integers(0, 50, n) + 1e-6),
    "yes and no": lambda rng, n: rng.choice([0, 255], n),
    "scores": lambda rng, n: rng.choice([1, 2, 3, 4, 99], n),
}


def drawn(layer, seed, size=2000):
    return LAYERS[layer](np.random.default_rng(seed), size).astype(np.float32)


@pytest.mark.parametrize("layer", LAYERS)
def test_measured_values_are_never_fills(layer):
    for seed in range(20):
        assert find_fills(np.sort(drawn(layer, seed, 400 * (1 + seed)))) == []


@pytest.mark.parametrize(
    ("layer", "fills"),
    [
        *(("temperature", [each]) for each in (-99, -999, -9999.9, 9999, 32767, -3276.8, 1e6)),
        *(("rain", [each]) for each in (-999, -500, 9999, 65535, -8888)),
        ("rain", [-9999, -8888, 32767]),
        ("cover", [255]),
        ("cover", [253, 254, 255]),
        ("elevation", [-32768]),
        ("distance", [-999]),
        ("population", [-99]),
        ("flow", [65535]),
        ("sea floor", [-9999]),
        ("dry or wet", [-999]),
        ("scores", [65535]),
    ],
)
def test_a_fill_is_known_by_standing_apart(layer, fills):
    for seed in range(10):
        values = np.append(drawn(layer, seed), np.float32(fills * 300))
        assert find_fills(np.sort(values)) == np.float32(fills).tolist()


def test_class_codes_stay_data():
    codes = np.array([*range(1, 30), 255, 999, 5000] * 50)
    assert find_fills(np.sort(codes), categorical=True) == []
    assert find_fills(np.sort([*codes, -999, 65535]), categorical=True) == [-999, 65535]


def read(path):
    warnings = []
    return images_of(Landscape([path]), progress=Progress(warn=warnings.append))[0], warnings


def test_a_scaled_fill_is_named_as_it_is_stored(tmp_path):
    stored = np.append(np.arange(2750, 2950), [65535] * 50).astype(np.uint16).reshape(10, 25)
    image, warnings = read(save_raster(tmp_path / "a.tif", stored, scaling=(0.1, -273.15)))
    assert_array_equal(np.isnan(image), stored == 65535)
    assert "'a' holds 65535" in warnings[0]


@pytest.mark.parametrize("options", [[], ["TILED=YES"]])
def test_a_large_layer_is_judged_as_a_whole(tmp_path, options):
    """999 stands apart in the flat north but not in the layer, and some blocks are all fill."""
    image = np.random.default_rng(0).integers(0, 2000, (1024, 1024)).astype(np.int16)
    image[:256] %= 100
    image[0, :50], image[768:] = 999, -5000
    found, warnings = read(save_raster(tmp_path / "a.tif", image, cell=0.01, options=options))
    assert_array_equal(np.isnan(found), image == -5000)
    assert sum("-5000" in each for each in warnings) == 1


@pytest.mark.parametrize("fill", [-999, -9999.9, 32767])
def test_a_mark_that_the_sample_misses_is_still_a_fill(tmp_path, fill):
    image = np.random.default_rng(0).normal(10, 5, (600, 600)).astype(np.float32)
    image[0, 1] = fill
    found, warnings = read(save_raster(tmp_path / "a.tif", image, cell=0.01))
    assert np.flatnonzero(np.isnan(found)).tolist() == [1]
    assert f"holds {fill}," in warnings[0]


def test_no_real_layer_has_a_fill(shared_data):
    paths = [*shared_data.glob("*/layers/*.tif"), shared_data / "bradypus" / "biome.tif"]
    assert len(paths) > 10
    for path in paths:
        raster, warnings = Raster(LayerSource.from_path(path)), []
        raster.read(1, raster.grid.whole, progress=Progress(warn=warnings.append))
        assert warnings == []
