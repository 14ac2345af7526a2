from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nichekit.core.errors import InputError
from nichekit.core.simulation.environment import Environment, simulate_landscape
from nichekit.core.simulation.niches import Niche, Response, draw_niche
from nichekit.core.simulation.settings import SCENARIOS, LandscapeDesign, SpeciesDesign
from nichekit.core.simulation.species import simulate_species

WORLD = simulate_landscape(LandscapeDesign(cell_size=0.07), seed=1)
CELLS = len(WORLD.areas)


@pytest.mark.parametrize("scenario", ["weak", "strong"])
def test_the_papers_species_follow_equation_5(scenario):
    made = simulate_species(WORLD, SpeciesDesign(scenario), seed=2)
    niche = made.species.niche
    coefficients = np.array([response.coefficient for response in niche.responses])
    expected = np.exp(-((coefficients @ WORLD.values[list(niche.variables)]) ** 2))
    np.testing.assert_allclose(made.probability, expected, atol=1e-5)
    assert made.species.prevalence == pytest.approx(expected.mean(), rel=1e-4)


@pytest.mark.parametrize(("scenario", "mean"), [("weak", 1), ("strong", 5)])
def test_coefficients_and_variables_are_drawn_as_in_the_paper(scenario, mean):
    rng = np.random.default_rng(0)
    niches = [draw_niche(scenario, 3, WORLD.values, rng) for _ in range(1000)]
    coefficients = [response.coefficient for niche in niches for response in niche.responses]
    assert np.mean(coefficients) == pytest.approx(mean, abs=0.03)
    assert np.std(coefficients) == pytest.approx(0.5, abs=0.03)
    assert all(len(set(niche.variables)) == 3 for niche in niches)
    uses = np.bincount([variable for niche in niches for variable in niche.variables])
    np.testing.assert_allclose(uses, 300, atol=50)


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (Response(0, "bell", centre=1, width=2), [0.60653, 1, 0.32465]),
        (Response(0, "envelope", centre=1, width=2), [1, 1, 0]),
        (Response(0, "threshold", coefficient=-1, centre=0), [1, 0, 0]),
        (Response(0, "sigmoid", coefficient=0.5, centre=1), [0.26894, 0.5, 0.81757]),
    ],
)
def test_responses_by_hand(response, expected):
    values = np.array([[-1.0, 1.0, 4.0]])
    np.testing.assert_allclose(Niche((response,)).probability(values), expected, atol=1e-5)
    squared = Niche((response, response)).probability(values)
    np.testing.assert_allclose(squared, np.square(expected), atol=1e-5)


def test_cells_are_occupied_by_a_bernoulli_draw():
    made = simulate_species(WORLD, SpeciesDesign(), seed=3)
    for lowest in (0, 0.25, 0.5, 0.75):
        band = (made.probability >= lowest) & (made.probability < lowest + 0.25)
        assert made.occupied[band].mean() == pytest.approx(made.probability[band].mean(), abs=0.03)


@given(st.sampled_from(SCENARIOS), st.sampled_from([0.02, 0.3, 0.8]), st.integers(0, 1000))
def test_any_scenario_meets_its_prevalence_and_is_sampled_where_it_lives(scenario, target, seed):
    made = simulate_species(WORLD, SpeciesDesign(scenario, prevalence=target), seed)
    assert made.probability.mean() == pytest.approx(target, rel=0.051)
    assert len(set(made.species.cells)) == 50
    assert made.occupied[made.species.cells].all()
    np.testing.assert_array_equal(made.probability, made.species.niche.probability(WORLD.values))


@pytest.mark.parametrize("weighting", ["effort", "areas"])
def test_records_follow_effort_and_area(weighting):
    weights = np.tile(np.float32([1e-9 * (weighting == "areas"), 1, 3]), CELLS // 3)
    world, design = replace(WORLD, **{weighting: weights}), SpeciesDesign(sample_size=100)
    cells = [simulate_species(world, design, 1, number).species.cells for number in range(20)]
    counts = np.bincount(np.concatenate(cells) % 3)
    assert counts[0] == 0
    assert counts[2] / counts.sum() == pytest.approx(0.75, abs=0.03)


def test_a_species_too_rare_to_sample_is_drawn_again():
    design = SpeciesDesign(sample_size=CELLS // 2)
    species = [simulate_species(WORLD, design, 1, number).species for number in range(8)]
    assert any(each.redraws for each in species)
    assert all(len(each.cells) == CELLS // 2 for each in species)


def test_impossible_species_are_refused():
    tiny = Environment(WORLD.names, WORLD.values[:, :30], WORLD.areas[:30])
    with pytest.raises(InputError, match="Lower the sample size"):
        simulate_species(tiny, SpeciesDesign())
    with pytest.raises(InputError, match="only 10 layers"):
        simulate_species(WORLD, SpeciesDesign(variable_count=11))
