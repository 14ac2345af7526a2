import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nichekit.core import permutation_importance
from nichekit.core.errors import Cancelled, InputError
from nichekit.core.evaluation.roc import auc
from nichekit.core.maxent import MaxEnt, MaxEntModel, response_curve
from nichekit.core.maxent.design import Design, Training
from nichekit.core.maxent.loss import Loss
from nichekit.core.maxent.solver import solve
from nichekit.core.progress import SILENT, Progress
from nichekit.core.sample import Sample


def species(presences=100, cells=1500, seed=0):
    """Presences and background of a species with a hump on x1, a slope on x2 and no use for x3."""
    rng = np.random.default_rng(seed)
    background = rng.normal([15, 900, 0], [6, 250, 1], (cells, 3))
    fitness = np.exp(-(((background[:, 0] - 20) / 3) ** 2) + background[:, 1] / 300)
    chosen = rng.choice(cells, presences, replace=False, p=fitness / fitness.sum())
    return background[chosen], background


def fit(presences, background, categorical=(), weights=None, **settings):
    sample = Sample.from_arrays(presences, background, None, categorical, weights)
    return MaxEnt(**settings).fit(sample)


def plain_features(values, classes, categorical):
    """maxnet's (cell, feature) matrix written out, with each feature's class."""
    columns = [x for number, x in enumerate(values.T) if number not in categorical]
    features = [("l", x) for x in columns] + [("q", x * x) for x in columns]
    features += [("p", x * y) for x, y in combinations(columns, 2)]
    for x in columns:
        knots = np.linspace(x.min(), x.max(), 50)
        ramps = [(k, x.max()) for k in knots[:-1]] + [(x.min(), k) for k in knots[1:]]
        features += [("h", np.clip((x - low) / (high - low), 0, 1)) for low, high in ramps]
        features += [("t", 1.0 * (x >= k)) for k in np.linspace(x.min(), x.max(), 52)[2:51]]
    for x in values.T[list(categorical)]:
        features += [("c", 1.0 * (x == code)) for code in np.unique(x)]
    kinds, matrix = zip(*(pair for pair in features if pair[0] in classes + "c"), strict=True)
    return np.array(kinds), np.column_stack(matrix)


def plain_penalties(kinds, matrix, m):
    row = "p" if "p" in kinds else "q" if "q" in kinds else "l"
    polynomial = {
        "l": np.interp(m, [10, 30, 100], [1, 0.2, 0.05]),
        "q": np.interp(m, [0, 10, 17, 30, 100], [1.3, 0.8, 0.5, 0.25, 0.05]),
        "p": np.interp(m, [0, 10, 17, 30, 100], [2.6, 1.6, 0.9, 0.55, 0.05]),
    }[row]
    others = {
        "h": 0.5,
        "c": np.interp(m, [0, 10, 17], [0.65, 0.5, 0.25]),
        "t": np.interp(m, [0, 100], [2, 1]),
    }
    sd = matrix[:m].std(axis=0, ddof=1)
    return np.max(
        [
            np.array([others.get(kind, polynomial) for kind in kinds]) * sd / m**0.5,
            0.001 * np.ptp(matrix, axis=0),
            (kinds == "h") * 0.5 * np.maximum(sd, m**-0.5) / m**0.5,
            (kinds == "t") * (sd == 0),
        ],
        axis=0,
    )


@given(
    seed=st.integers(0, 10**6),
    m=st.integers(5, 150),
    cells=st.sampled_from([200, 1500, 17_000]),
    classes=st.sampled_from(["l", "lq", "lqp", "h", "lqh", "lqph", "lqpht", "t", "q"]),
    multiplier=st.sampled_from([0.3, 1, 2]),
)
def test_the_fit_is_the_optimum_of_the_written_out_problem(seed, m, cells, classes, multiplier):
    presences, background = species(m, cells, seed)
    for table in (presences, background):
        table[:, 2] = np.round(table[:, 2])
    weights = np.random.default_rng(seed).uniform(0.2, 3, cells)
    training = Training.of(Sample.from_arrays(presences, background, None, ["x3"], weights))
    design = Design.of(training, classes)
    solution = solve(Loss.of(design, training, multiplier), SILENT)

    kinds, matrix = plain_features(np.vstack([presences, background]), classes, [2])
    present = np.arange(m + cells) < m
    shares = np.concatenate([np.ones(m), 100 * weights / weights.mean()]) / m
    residuals = shares * (1 / (1 + np.exp(-solution.link)) - present)
    pulls = np.abs(residuals @ (matrix - matrix[:m].mean(axis=0)))
    limits = multiplier * plain_penalties(kinds, matrix, m)
    assert abs(residuals.sum()) < 1e-4
    assert (pulls < 1.05 * limits).all()
    # At the optimum, each feature in use pulls exactly as hard as its penalty.
    assert np.sum(pulls > 0.95 * limits) >= np.count_nonzero(solution.coefficients)
    terms = replace(fit(*species()), terms=design.terms(solution.coefficients), clamp=False)
    assert np.ptp(terms.link(np.vstack([presences, background])) - solution.link) < 1e-8


@pytest.mark.parametrize(
    ("table", "column"),
    [
        *(("bradypus/reference/maxnet.csv", name) for name in ["l", "lq", "lqp", "lqh", "lqph"]),
        ("bradypus/reference/maxnet.csv", "lqph_biome"),
        ("linaria/reference/maxnet.csv.gz", "lqph"),
    ],
)
def test_predictions_agree_with_maxnet(shared_data, table, column):
    rows = pd.read_csv(shared_data / table)
    categorical = ["biome"] if "biome" in column else []
    names = [*rows.filter(regex=r"^bio\d"), *categorical]
    values, present = rows[names].to_numpy(float), rows.presence == 1
    sample = Sample.from_arrays(values[present], values[~present], names, categorical)
    ours = MaxEnt(column.split("_")[0]).fit(sample).predict(values)
    assert np.corrcoef(ours, rows[f"maxnet_{column}"])[0, 1] >= 0.999
    assert np.abs(ours - rows[f"maxnet_{column}"]).mean() < 0.005


@pytest.mark.parametrize(
    ("count", "classes"), [(9, "l"), (10, "lq"), (14, "lq"), (15, "lqh"), (79, "lqh"), (80, "lqph")]
)
def test_classes_follow_the_number_of_presences(count, classes):
    assert fit(*species(count)).classes == classes


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", ["", "lq", "ht"])
@pytest.mark.parametrize("cells", [1500, 20_000])
def test_a_refit_reaches_the_same_model_from_any_start(classes, cells):
    def sample(count, seed, scale):
        tables = (np.round(table) * scale for table in species(count, cells, seed))
        return Sample.from_arrays(*tables, categorical=["x3"])

    learner, wanted = MaxEnt(classes), sample(100, 0, 1)
    expected = learner.fit(wanted).predict(wanted.background)
    for other in (sample(100, 1, 1), sample(12, 2, 1), sample(100, 3, [1e-6, 0, 2])):
        model = learner.refit(learner.fit(other), wanted, 0, SILENT, 1)
        assert model.predict(wanted.background) == pytest.approx(expected, abs=2e-3)


def test_a_design_finds_the_coefficients_of_its_own_terms():
    training = Training.of(Sample.from_arrays(*map(np.round, species()), categorical=["x3"]))
    design = Design.of(training, "lqpht")
    coefficients = np.random.default_rng(0).normal(size=design.feature_count)
    assert design.nearest(design.terms(coefficients)) == pytest.approx(coefficients)


def test_outputs_follow_from_raw():
    presences, background = species()
    model = fit(presences, background)
    raw = replace(model, output="raw").predict(background)
    scaled = raw * np.exp(-raw @ np.log(raw))
    assert raw.sum() == pytest.approx(1)
    assert model.predict(background) == pytest.approx(1 - np.exp(-scaled))
    logistic = replace(model, output="logistic")
    assert logistic.predict(background) == pytest.approx(scaled / (1 + scaled))
    assert logistic.suitability(background) == pytest.approx(model.predict(background))
    assert model.gain == pytest.approx(np.log(model.raw(presences) * len(raw)).mean())


def test_presences_missing_from_the_background_join_it():
    presences, background = species()
    others = background[~np.isin(background[:, 0], presences[:60, 0])]
    expected = fit(presences, background).predict(background)
    assert fit(presences, others).predict(background) == pytest.approx(expected, abs=2e-3)


def test_a_weight_counts_as_repeated_cells():
    presences, background = species()
    repeats = np.where(background[:, 0] > 18, 4, 1)
    weighted = fit(presences, background, weights=repeats * 1e-3).predict(background)
    repeated = fit(presences, background.repeat(repeats, axis=0)).predict(background)
    assert weighted == pytest.approx(repeated, abs=5e-3)
    assert np.abs(weighted - fit(presences, background).predict(background)).max() > 0.1


def test_clamping_holds_variables_and_products_to_the_training_range():
    rng = np.random.default_rng(0)
    background = rng.uniform(0, 1, (4000, 2))
    background = background[background.sum(axis=1) < 1]
    model = fit(background[background.prod(axis=1) > 0.2], background, classes="p")
    best = background[[background.prod(axis=1).argmax()]]
    corner, beyond = background.max(axis=0, keepdims=True), np.array([[5.0, 5.0]])
    assert model.link(corner) == model.link(beyond) == pytest.approx(model.link(best))
    free = replace(model, clamp=False)
    assert free.link(beyond) > free.link(corner) > free.link(best)
    assert np.isfinite(free.raw(beyond * 1e9).astype(np.float32)).all()


AWKWARD = {
    "one predictor": lambda x: x[:, :1],
    "a constant": lambda x: np.column_stack([x, np.full(len(x), 7.0)]),
    "a zero": lambda x: np.column_stack([np.zeros(len(x)), x]),
    "two values": lambda x: 1.0 * (x[:, :1] > 17),
    "duplicates": lambda x: np.hstack([x, x, x]),
    "huge": lambda x: x * 1e12,
    "tiny": lambda x: x * 1e-12,
    "far from zero": lambda x: x + 1e12,
    "an outlier": lambda x: np.where(x == x[:, 2].max(), 3e38, x),
}


@pytest.mark.parametrize("count", [5, 12, 100])
@pytest.mark.parametrize("change", AWKWARD)
def test_awkward_layers_give_a_useful_map(change, count):
    presences, background = species(count)
    values = AWKWARD[change](np.vstack([presences, background]))
    warnings = []
    sample = Sample.from_arrays(values[:count], values[count:])
    scores = MaxEnt().fit(sample, progress=Progress(warn=warnings.append)).predict(values)
    assert auc(scores[:count], scores[count:]) > 0.7
    assert np.ptp(scores) > 0.3
    assert not warnings


def test_units_do_not_matter():
    presences, background = species()
    scaled = fit(presences * 1e12, background * 1e12).predict(background * 1e12)
    assert scaled == pytest.approx(fit(presences, background).predict(background), abs=1e-3)


def test_two_categorical_layers_with_classes_that_hold_no_presence():
    background = np.random.default_rng(0).integers(0, 4, (2000, 2)) * [10.0, -1.0]
    presences = background[(background[:, 0] < 20) & (background[:, 1] == -2)][:40]
    model = fit(presences, background, ["x1", "x2"])
    liked, disliked, unknown = model.predict(np.array([[10, -2], [30, -2], [10, 99]]))
    assert liked > 0.5 > 0.1 > max(disliked, unknown)
    codes, scores = response_curve(model, 1)
    assert codes.tolist() == [-3, -2, -1, 0]
    assert scores.argmax() == 1


def test_five_presences_in_the_middle_of_a_gradient_get_curved_features():
    background, warnings = np.linspace(-10, 10, 2001)[:, None], []
    sample = Sample.from_arrays([[-1], [-0.5], [0], [0.5], [1]], background)
    model = MaxEnt().fit(sample, progress=Progress(warn=warnings.append))
    assert model.predict(np.array([[0.0]])) > 0.5 > model.predict(np.array([[8.0]]))
    assert "would be flat" in warnings[0]


def test_a_flat_map_is_refused():
    _, background = species(cells=300)
    with pytest.raises(InputError, match=r"x1, x2, x3.*flat"):
        fit(background, background)
    with pytest.raises(InputError, match="No product feature"):
        fit(background[:20, :1], background[:, :1], classes="p")


@pytest.mark.parametrize(
    "settings",
    [{"classes": "lx"}, {"regularisation": 0}, {"regularisation": np.nan}, {"output": ""}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        MaxEnt(**settings)


def test_regularisation_simplifies():
    loose, tight = (fit(*species(), regularisation=value) for value in (0.2, 5))
    assert len(loose.terms) > len(tight.terms)
    assert loose.gain > tight.gain


def test_importance_and_responses_recover_the_niche():
    model = fit(*species(200, 6000))
    shares = permutation_importance(model, Sample.from_arrays(*species(200, 6000)))
    assert sum(shares) == pytest.approx(100)
    assert shares[0] > shares[1] > 5 > shares[2]
    points, scores = response_curve(model, 0)
    assert points[scores.argmax()] == pytest.approx(20, abs=1.5)


def test_a_saved_model_is_restored_exactly():
    presences, background = (np.round(table) + np.array([1e12, 0, 0]) for table in species())
    model = fit(presences, background, ["x3"], classes="lqpht")
    saved = json.loads(json.dumps(model.to_dict()))
    assert MaxEntModel.from_dict(saved) == model
    saved["terms"][0]["variables"] = [7]
    with pytest.raises(InputError):
        MaxEntModel.from_dict(saved)


def test_prediction_takes_any_block():
    presences, background = species()
    model, block = fit(presences, background), np.tile(background.astype(np.float32), (12, 1))
    expected = np.tile(model.predict(background), 12)
    assert model.predict(np.asfortranarray(block)) == pytest.approx(expected, abs=1e-5)
    assert model.predict(block[:0]).shape == (0,)
    with pytest.raises(InputError, match="3 variables"):
        model.predict(block[:, :2])


def test_a_fit_can_be_cancelled():
    with pytest.raises(Cancelled):
        MaxEnt().fit(Sample.from_arrays(*species()), progress=Progress(is_cancelled=lambda: True))
