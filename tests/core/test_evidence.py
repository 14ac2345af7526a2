from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import spearmanr

from nichekit.core.errors import Cancelled, InputError
from nichekit.core.evidence.cells import Cells
from nichekit.core.evidence.ranking import rank_by_evidence
from nichekit.core.evidence.search import NOTHING, Candidate, Search
from nichekit.core.evidence.shapes import Shapes
from nichekit.core.progress import SILENT, Progress
from nichekit.core.sample import Sample


def sample_of(chance, variables=8, records=80, seed=0, change=None, **options):
    """A species with a chance of `chance(x)`, on independent normal (variable, cell) values."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(variables, 30_000))
    if change:
        change(x, rng)
    found = x[:, rng.random(x.shape[1]) < chance(x)][:, -records:]
    return Sample.from_arrays(found.T, x[:, :6000].T, **options)


def chosen(sample, **options):
    return np.flatnonzero(rank_by_evidence(sample, **options).selected).tolist()


def two_bells(x):
    return np.exp(-2 * (x[1] - 0.5) ** 2 - 2 * x[2] ** 2)


NICHES = {
    "one variable": (lambda x: np.exp(-2 * (x[4] - 1) ** 2), [4]),
    "only together": (lambda x: np.exp(-25 * (x[0] + x[3] + x[6]) ** 2), [0, 3, 6]),
    "thresholds": (lambda x: (x[1] > 0) & (x[2] < 0) & (x[7] > 0.3), [1, 2, 7]),
    "either but not both": (lambda x: x[2] * x[5] < -0.2, [2, 5]),
    "two humps": (lambda x: np.abs(np.abs(x[3]) - 1) < 0.25, [3]),
    "six variables": (lambda x: np.exp(-(x[:6] ** 2).sum(axis=0)), [0, 1, 2, 3, 4, 5]),
    "nothing": (lambda x: 0.5, []),
}


@pytest.mark.parametrize("niche", NICHES)
def test_the_true_variables_are_selected_whatever_their_number_and_shape(niche):
    chance, truth = NICHES[niche]
    selections = [set(chosen(sample_of(chance, seed=seed))) for seed in range(4)]
    assert all(selection >= set(truth) for selection in selections)
    # By chance, an idle variable now and then fits the records too.
    assert sum(len(selection) - len(truth) for selection in selections) <= 1


def test_variables_that_matter_only_together_are_found_among_forty():
    sample = sample_of(lambda x: np.exp(-25 * (x[9] - x[21] + x[38]) ** 2), 40, records=50)
    assert chosen(sample) == [9, 21, 38]


def test_one_of_a_collinear_group_is_selected_though_they_split_their_weight():
    def copy(x, rng):
        x[5], x[6] = x[1], -3 * x[1] + 7

    ranking = rank_by_evidence(sample_of(two_bells, change=copy))
    assert [sorted(group) for group in ranking.groups] == [["x2", "x6", "x7"]]
    assert ranking.selected[[1, 5, 6]].sum() == 1
    assert ranking.selected.sum() == 2
    assert ranking.weights[[1, 5, 6]].max() < 0.6
    assert ranking.group_weights[1] > 0.99


def test_the_true_one_of_two_correlated_variables_leads_their_group():
    def blur(x, rng):
        x[0] = x[1] + 0.4 * rng.normal(size=x.shape[1])

    sample = sample_of(two_bells, change=blur)
    ranking = rank_by_evidence(sample)
    assert ranking.groups == [["x2", "x1"]]
    np.testing.assert_allclose(ranking.correlation, spearmanr(sample.background)[0], atol=1e-9)
    assert rank_by_evidence(sample, collinearity=0.99).groups == []


def test_skew_units_outliers_and_a_constant_layer_do_no_harm():
    def distort(values):
        values = values * [1, 1, 1e-6, 1, 0, 1e9, 1, 1] + [0, 0, 300, 0, 7.1, 0, 0, 0]
        values[:, [0, 1]] = np.exp(3 * values[:, [0, 1]])
        values[0, 3] = 1e12
        return values

    plain = sample_of(two_bells)
    sample = Sample.from_arrays(distort(plain.presences), distort(plain.background))
    ranking = rank_by_evidence(sample)
    assert np.flatnonzero(ranking.selected).tolist() == [1, 2]
    assert (ranking.order[-1], ranking.weights[4]) == (4, 0)
    assert not rank_by_evidence(sample, cutoff=0).selected[4]


def test_classes_are_not_read_as_numbers():
    def classify(x, rng):
        x[:2] = rng.integers(9, size=(2, x.shape[1]))

    def chance(x):
        return np.where(x[0] % 2 == 1, 1, 0.05) * expit(3 * x[3])

    assert chosen(sample_of(chance, change=classify, categorical=["x1", "x2"])) == [0, 3]


def test_background_weights_cancel_a_sampling_bias():
    sample = sample_of(lambda x: two_bells(x) * expit(2 * x[5]))
    effort = expit(2 * sample.background[:, 5])
    assert chosen(sample) == [1, 2, 5]
    assert chosen(Sample.from_arrays(sample.presences, sample.background, weights=effort)) == [1, 2]


def slow_likelihood(log_odds, start, presences):
    def loss(coefficients):
        eta = log_odds(coefficients)
        return np.logaddexp(0, eta).sum() - eta[:presences].sum()

    return -minimize(loss, start).fun


def test_fits_reach_the_optimum_of_a_general_optimiser():
    cells = Cells(sample_of(lambda x: np.exp(-((x[0] + x[1] - 1) ** 2)), variables=3))
    shapes, (a, b, _) = Shapes(cells, cost=1), cells.values
    terms = np.array([a**0, a, b, a * a, b * b, a * b])
    ellipsoid = slow_likelihood(lambda at: at @ terms, np.zeros(6), 80)
    ridge = slow_likelihood(lambda at: at[0] - (at[1:] @ terms[:3]) ** 2, [-3, -1, 1, 1], 80)
    assert shapes.ellipsoid((0, 1)) == pytest.approx((ellipsoid, 5), abs=0.05)
    assert shapes.ridge((0, 1)) == pytest.approx((ridge, 3), abs=0.05)


def test_a_box_keeps_only_the_limits_that_pay():
    sample = sample_of(lambda x: (x[0] > 0) & (np.abs(x[1]) < 0.5), variables=2)
    (low, _), (a, b) = zip(sample.presences.min(0), sample.presences.max(0), strict=True)
    x, y = sample.background.T
    inside = np.count_nonzero((x >= low) & (y >= a) & (y <= b))
    expected = 80 * np.log(80 / (80 + inside)) + inside * np.log(inside / (80 + inside))
    assert Shapes(Cells(sample), cost=1.5).box((0, 1)) == pytest.approx((expected, 7.5))


def test_the_search_gives_the_weights_of_fitting_every_model():
    sample = sample_of(lambda x: np.exp(-((x[0] + 0.5 * x[2] + x[4]) ** 2)), 6, records=50)
    search = Search(Cells(sample), list(range(6)), SILENT)
    subsets = [subset for size in range(1, 7) for subset in combinations(range(6), size)]
    shapes = ("ellipsoid", "ridge", "bells", "curves", "box")
    search.fit(Candidate(shape, subset) for shape in shapes for subset in subsets)
    shares = {model: np.exp(evidence) for model, evidence in search.evidence.items()}
    assert shares[NOTHING] == 1
    expected = [sum(shares[model] for model in shares if each in model.subset) for each in range(6)]
    expected = np.array(expected) / sum(shares.values())
    np.testing.assert_allclose(rank_by_evidence(sample).weights, expected, atol=0.05)


@settings(max_examples=20)
@given(st.integers(5, 40), st.integers(1, 4), st.integers(2, 6), st.integers(0, 10_000))
def test_small_tied_samples_give_a_well_formed_table(records, variables, levels, seed):
    values = np.random.default_rng(seed).integers(levels, size=(60, variables))
    categorical = ["x1"] * (seed % 2)
    sample = Sample.from_arrays(values[:records] // 2, values, categorical=categorical)
    table = rank_by_evidence(sample).table()
    assert sorted(table["variable"]) == [f"x{number + 1}" for number in range(variables)]
    assert (np.diff(table["weight"]) <= 0).all()
    assert (table["weight"] >= 0).all()
    assert (table["weight"] <= table["group_weight"] + 1e-9).all()
    assert (table["group_weight"] <= 1).all()


def test_too_few_records_and_cancelling():
    with pytest.raises(InputError, match="Too few presences"):
        rank_by_evidence(sample_of(two_bells, records=3))
    with pytest.raises(Cancelled):
        rank_by_evidence(sample_of(two_bells), progress=Progress(is_cancelled=lambda: True))
