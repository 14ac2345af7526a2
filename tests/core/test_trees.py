"""The tree engine against the obvious slow one, and its two learners against R's."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from nichekit.core import (
    BoostedTrees,
    Forest,
    InputError,
    Recipe,
    Sample,
    auc,
    cross_validate,
    fit_model,
)
from nichekit.core.errors import Cancelled
from nichekit.core.progress import SILENT, Progress
from nichekit.core.sample import Variable
from nichekit.core.trees import leaves
from nichekit.core.trees.bins import Bins
from nichekit.core.trees.growth import LEAF, Grower, Rows

QUICK = [Forest(150), Forest(150, random_cuts=False), BoostedTrees(0.1)]
each_learner = pytest.mark.parametrize("learner", QUICK, ids=["random", "best", "boosted"])
GOOD_SOILS = [10, 40, 50]


def cells(count, seed):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.normal(size=(count, 2)), 10 * rng.integers(1, 7, count)])


def suitable(values):
    return (np.abs(values[:, 0] - 0.5) < 0.7) & np.isin(values[:, 2], GOOD_SOILS)


def sample_of(presences, background, **more):
    return Sample.from_arrays(presences, background, ["heat", "noise", "soil"], ["soil"], **more)


def species(seed=0):
    others = cells(500, seed + 1)
    return sample_of(others[suitable(others)], cells(1500, seed))


def walk(trees, tree, codes):
    node = tree
    for variables, subsets, values in trees:
        if variables[node] == LEAF:
            return int(values[node])
        side = int(subsets[node]) >> int(codes[variables[node]]) & 1
        node = 2 * np.count_nonzero(variables[:node] != LEAF) + side
    raise AssertionError("The tree has no leaf for this cell.")


@each_learner
def test_bit_sets_give_what_a_walk_down_each_tree_gives(learner):
    model, values = learner.fit(species()), cells(15, 9) * [3, 3, 1]
    values[0, 2] = 999
    walked = [
        sum(walk(model.trees, tree, codes) for tree in range(model.tree_count))
        for codes in model.bins.codes(values).T
    ]
    assert np.array_equal(model.total(values), model.unit * np.array(walked))
    pairs = np.indices((model.tree_count, len(values))).reshape(2, -1)
    together = Grower(model.bins, model.bins.codes(values), 3, 3, 1).walk(model.trees, *pairs)
    assert np.array_equal(np.bincount(pairs[1], together), walked)


@each_learner
@pytest.mark.parametrize("spread", [[0, 0, 1], [0.1, 0.1, 1], [0.1, 3, 1], [3, 0.1, 1]])
def test_cells_that_share_their_bins_get_their_own_sums(learner, spread, monkeypatch):
    monkeypatch.setattr(leaves, "_MAX_WORDS_IN_A_TABLE", 7)
    model, values = learner.fit(species()), cells(2000, 9) * spread
    pairs = np.indices((model.tree_count, len(values))).reshape(2, -1)
    walked = Grower(model.bins, model.bins.codes(values), 3, 3, 1).walk(model.trees, *pairs)
    assert np.array_equal(model.total(values), model.unit * np.bincount(pairs[1], walked))
    assert model.total(values[:0]).shape == (0,)


def test_a_value_on_a_border_is_in_the_bin_below():
    bins = Bins((Variable("heat"),), (np.array([0.5, 0.5, 2]),))
    values = np.array([[0.5], [np.nextafter(0.5, 1)], [2], [2.1]])
    assert bins.codes(values).tolist() == [[0, 2, 2, 3]]


@pytest.mark.parametrize("seed", range(12))
def test_a_split_is_the_best_of_all(seed):
    rng, values = np.random.default_rng(seed), cells(40, seed)
    targets, weights = rng.normal(size=40), rng.uniform(0.5, 2, 40)
    bins = Bins.of(sample_of(values, values), SILENT)
    grower = Grower(bins, bins.codes(values), 3, 1, 0.1)
    root = grower.grow(Rows(np.arange(40), np.zeros(40, int), weights * targets, weights), 1, rng)[
        0
    ]

    def error(side):
        return sum(
            weights[part] @ (targets[part] - np.average(targets[part], weights=weights[part])) ** 2
            for part in (side, ~side)
        )

    soils = np.unique(values[:, 2])
    sides = [column > cut for column in values.T[:2] for cut in np.sort(column)[:-1]]
    sides += [np.isin(values[:, 2], some) for n in (1, 2, 3) for some in combinations(soils, n)]
    chosen = [int(root.subsets[0]) >> int(code) & 1 for code in grower.codes[root.variables[0]]]
    assert error(np.array(chosen, bool)) == pytest.approx(min(map(error, sides)))


def test_boosting_applies_its_trees_as_the_map_does():
    model, values = BoostedTrees(0.1).fit(species()), cells(50, 9)
    grower = Grower(model.bins, model.bins.codes(values), 3, 3, 1)
    assert np.array_equal(model.unit * grower.apply(model.trees).sum(axis=0), model.total(values))


@each_learner
def test_a_niche_in_unordered_classes_is_found(learner):
    values = cells(2000, 7)
    scores = learner.fit(species()).predict(values)
    assert auc(scores[suitable(values)], scores[~suitable(values)]) > 0.97
    assert 0 <= scores.min() < scores.max() <= 1


@each_learner
def test_background_weights_count(learner):
    background = cells(2000, 0)
    presences = background[background[:, 0] > 0][:200]
    weights = np.where(background[:, 1] > 0, 20.0, 1.0)
    model = learner.fit(sample_of(presences, background, weights=weights))
    scores, warm = model.predict(background), background[:, 0] > 0
    assert scores[warm & (weights == 1)].mean() > scores[warm & (weights > 1)].mean() + 0.2


@each_learner
def test_thousands_of_presences_and_hundreds_of_classes(learner):
    rng = np.random.default_rng(0)
    background = np.column_stack([rng.normal(size=(6000, 2)), rng.integers(300, size=6000)])
    model = learner.fit(sample_of(background[background[:, 0] > 0.5], background))
    assert auc(*model.predict(np.array([[2, 0, 5], [-1, 0, 5]]))[:, None]) == 1
    assert len(json.dumps(model.to_dict())) < 500_000


@each_learner
def test_the_seed_alone_decides_and_the_file_restores(learner):
    sample, values = species(), cells(200, 3)
    model = learner.fit(sample, 5)
    plain = json.loads(json.dumps(model.to_dict()))
    assert plain == learner.fit(sample, 5, threads=3).to_dict() != learner.fit(sample, 6).to_dict()
    assert np.array_equal(learner.restore(plain).predict(values), model.predict(values))
    assert not np.isin(plain["marks"][0], sample.presences).any()


@pytest.mark.parametrize(
    "damage",
    [{"tree_count": 0}, {"tree_count": 4}, {"marks": [[]]}, {"leaves": [1, 0]}, {"subsets": []}],
)
def test_a_damaged_model_is_refused(damage):
    plain = Forest(5).fit(species()).to_dict()
    with pytest.raises((ValueError, LookupError)):
        Forest().restore(plain | damage)


@each_learner
def test_a_species_without_signal_is_no_better_than_chance(learner):
    background = cells(600, 0)
    assert not cross_validate(learner, sample_of(cells(60, 1), background)).beats_chance


def test_boosting_stops_early_on_noise_and_says_when_it_could_not_stop():
    warnings = []
    heard = Progress(warn=warnings.append)
    noise = sample_of(cells(100, 1), cells(1500, 0))
    assert BoostedTrees(0.05).fit(noise).tree_count < 5
    BoostedTrees(0.05).fit(sample_of(noise.presences, noise.presences), progress=heard)
    assert BoostedTrees(0.05).fit(species(), progress=heard).tree_count > 40
    BoostedTrees(most_trees=10).fit(species(), progress=heard)
    flat, unfinished = warnings
    assert "better than a flat map" in flat
    assert "still improving at the limit of 10" in unfinished


def test_a_forest_that_cannot_split_is_refused():
    with pytest.raises(InputError, match="would be flat"):
        Forest(leaf_size=1000).fit(species())


@each_learner
def test_a_fit_can_be_cancelled_midway(learner):
    shown = []
    with pytest.raises(Cancelled):
        learner.fit(species(), progress=Progress(shown.append, lambda: bool(shown)))


@pytest.mark.parametrize(
    ("learner", "column"), [(Forest(), "rf_downsampled"), (BoostedTrees(), "brt")]
)
def test_the_maps_are_those_of_r(learner, column, shared_data):
    table = pd.read_csv(shared_data / "toolchains" / "table.csv")
    values = table.filter(like="bio")
    model = learner.fit(Sample.from_arrays(*(values[table.presence == flag] for flag in (1, 0))))
    theirs = pd.read_csv(shared_data / "toolchains" / "learners.csv")[column]
    assert np.corrcoef(model.predict(values), theirs)[0, 1] > 0.98


def test_a_forests_threshold_holds_for_records_that_it_never_saw():
    background = cells(3000, 0)
    presences = background[background[:, 0] + cells(3000, 1)[:, 0] > 1][:600]
    recipe = Recipe(Forest(150), 0, "tenth_percentile", "random", explain=False)
    saved = fit_model(recipe, sample_of(presences[:100], background))
    assert 0.03 < np.mean(saved.model.predict(presences[100:]) < saved.threshold) < 0.2
    assert 3 < saved.validation.mean("omission") < 20
