import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nichekit.core.errors import Cancelled, InputError
from nichekit.core.progress import Progress
from nichekit.core.simulation.environment import simulate_landscape
from nichekit.core.simulation.fields import FieldMaker
from nichekit.core.simulation.settings import LandscapeDesign
from nichekit.core.simulation.variogram import MODELS, Variogram, empirical_variogram


def gstat_semivariance(model, scale, distance):
    h = np.asarray(distance) / scale
    return 1 - np.exp(-h) if model == "exponential" else np.where(h < 1, 1.5 * h - 0.5 * h**3, 1)


class OneImpulse:
    """Stands in for a generator: of all the normal numbers drawn, one is 1 and the rest 0."""

    def __init__(self, position):
        self.position, self.drawn = position, 0

    def standard_normal(self, shape, dtype=float):
        size = int(np.prod(shape))
        numbers = np.arange(self.drawn, self.drawn + size) == self.position
        self.drawn += size
        return numbers.astype(dtype).reshape(shape)

    def normal(self, mean, deviation, shape):
        return mean + deviation * self.standard_normal(shape)


@given(
    st.sampled_from(MODELS),
    st.sampled_from([0.3, 2, 5, 9, 12, 15, 40, 5000]),
    st.tuples(st.integers(2, 5), st.integers(2, 5)),
)
def test_every_pair_of_cells_has_exactly_the_models_covariance(model, scale, shape):
    # A field is linear in its normal numbers, so their separate effects give its covariance.
    maker = FieldMaker(Variogram(model, scale, sill=2, nugget=0.5), shape, cell_size=1)
    maker.draw(counter := OneImpulse(-1))
    effects = np.array([maker.draw(OneImpulse(at)).ravel() for at in range(counter.drawn)])
    cells = np.indices(shape).reshape(2, -1).T
    distance = np.linalg.norm(cells[:, None] - cells, axis=2)
    expected = 2 * (1 - gstat_semivariance(model, scale, distance)) + 0.5 * (distance == 0)
    np.testing.assert_allclose(effects.T @ effects, expected, atol=2e-5)


@pytest.mark.parametrize(("model", "scale"), [("exponential", 10), ("spherical", 6)])
def test_empirical_variograms_average_to_the_model(model, scale):
    maker, rng = FieldMaker(Variogram(model, scale), (70, 70), 0.15), np.random.default_rng(1)
    lags = np.array([1, 3, 10, 25, 45, 65])
    measured = np.mean([empirical_variogram(maker.draw(rng), lags) for _ in range(400)], axis=0)
    np.testing.assert_allclose(measured, gstat_semivariance(model, scale, 0.15 * lags), rtol=0.08)


def test_the_default_landscape_is_the_papers():
    environment, lags = simulate_landscape(LandscapeDesign(), seed=5), np.array([1, 4])
    assert environment.values.shape == (10, 1050 * 1050)
    models = [("exponential", 10)] * 5 + [("spherical", 6)] * 5
    for field, model in zip(environment.values, models, strict=True):
        measured = empirical_variogram(field.reshape(1050, 1050), lags)
        np.testing.assert_allclose(measured, gstat_semivariance(*model, 0.01 * lags), rtol=0.06)
    steps = np.corrcoef(
        np.diff(environment.values.reshape(10, 1050, 1050)[:, :100]).reshape(10, -1)
    )
    assert np.abs(steps - np.eye(10)).max() < 0.1


def test_a_seed_gives_one_landscape_on_any_number_of_threads():
    design = LandscapeDesign(cell_size=0.25)
    one, three = (simulate_landscape(design, 3, threads=threads).values for threads in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert not np.allclose(one, simulate_landscape(design, 4).values)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cell_size": 0}, "cell size"),
        ({"cell_size": 1e-300}, "cells along a side"),
        ({"cell_size": 5}, "cells along a side"),
        ({"side": float("nan")}, "side of the landscape"),
        ({"exponential_count": 11}, "exponential layers"),
        ({"cell_size": 0.003, "layer_count": 200}, "Cells times layers"),
    ],
)
def test_impossible_landscapes_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        LandscapeDesign(**settings)


def test_a_variogram_needs_a_range():
    with pytest.raises(InputError, match="positive range"):
        Variogram("spherical", 0)


def test_making_a_landscape_can_be_cancelled():
    with pytest.raises(Cancelled):
        simulate_landscape(LandscapeDesign(), progress=Progress(is_cancelled=lambda: True))
