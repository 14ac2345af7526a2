"""Each fast piece of GARP against the obvious slow one."""

import numpy as np
import pytest
from garp_by_hand import fires, mixed_sample
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from nichekit.core import bits
from nichekit.core.bits import Intervals, product
from nichekit.core.garp import Garp, breeding
from nichekit.core.garp.arrangement import arrange
from nichekit.core.garp.breeding import Breeder, NewRules
from nichekit.core.garp.evolution import Archive, decode
from nichekit.core.garp.genome import ENVELOPE, Population, split
from nichekit.core.garp.layer_costs import divergences, layer_costs
from nichekit.core.garp.learner import low_omission_runs
from nichekit.core.garp.levels import bin_sample
from nichekit.core.garp.logit import RIDGE, fit_logit_terms, refit_subsets, regress
from nichekit.core.garp.rule_formats import rule_text
from nichekit.core.garp.scoring import Scorer, score
from nichekit.core.garp.settings import ATOMIC, LOGIT, NEGATED
from nichekit.core.garp.tables import draw_tables
from nichekit.core.sample import Sample

seeds = st.integers(0, 10**6)


class Runs:
    """A few runs, some generations in."""

    def __init__(self, seed, presence_count=60, generations=(3, 3), run_count=2, **settings):
        rng = np.random.default_rng(seed)
        binned = bin_sample(mixed_sample(seed, presence_count, 3000))
        self.tables = tables = draw_tables(binned, run_count, 75, rng)
        self.terms = fit_logit_terms(tables, rng)
        self.breeder = Breeder(Garp(**settings), NewRules(tables, self.terms), rng)
        scorer, self.archive = Scorer(tables, self.terms), Archive(6, run_count, 50)
        costs = layer_costs(tables, self.terms)
        for generation in generations:
            self.offspring = self.breed(generation)
            self.counts = scorer.count(self.offspring, self.breeder.first_logit)
            self.archive.offer(
                self.offspring, self.counts, score(self.counts, self.offspring, costs, 3)
            )
        self.rows = np.hstack([tables.background, np.repeat(tables.presences, 10, axis=1)])

    def breed(self, generation):
        return self.breeder.breed(self.archive.rules, self.archive.scores, generation)

    def kinship(self):
        """For each child of a range-like rule, the rank of the archived rule that is most like it,
        and the number of layers in which they differ."""
        first_logit, archived = self.breeder.first_logit, self.archive.rules
        children = self.breed(5).part(slice(first_logit - 15, first_logit))
        differences = (children.genes[..., None] != archived.genes[:, :, None]).sum(axis=0)
        differences[children.form[..., None] != archived.form[:, None]] = 99
        return differences.argmin(axis=2), differences.min(axis=2)


@given(st.lists(st.integers(0, 2**64 - 1), min_size=1))
def test_both_ways_of_counting_bits(numbers):
    words = np.array(numbers, np.uint64)
    expected = [number.bit_count() for number in numbers]
    assert bits.count(words).tolist() == bits.count_by_arithmetic(words).tolist() == expected


reals = st.floats(-1e3, 1e3) | st.floats(1e12, 1e12 + 1e6) | st.floats(allow_nan=False)


@given(st.sets(reals), st.lists(reals), st.sampled_from([np.float32, np.float64]))
def test_intervals_match_a_binary_search(edges, values, kind):
    edges = np.array(sorted(edges))
    with np.errstate(over="ignore"):
        values = np.concatenate([values, edges]).astype(kind)
        values = np.concatenate([values, *(np.nextafter(values, x) for x in (-np.inf, np.inf))])
    assert Intervals(edges).of(values).tolist() == edges.searchsorted(values, "right").tolist()


@given(st.integers(0, 10**6), st.integers(1, 200))
def test_a_polyline_is_numpys_interpolation(seed, count):
    rng = np.random.default_rng(seed)
    x, y = np.sort(rng.lognormal(size=count).round(1)), rng.normal(size=count)
    values = np.concatenate([x, rng.normal(1, 5, 300)])
    found, expected = bits.Polyline(x, y).at(values), np.interp(values, x, y)
    # Some builds of numpy round a product and a sum as one.
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("shape", [(40, 3000, 40), (60, 60, 900)])
def test_a_product_in_pieces_is_the_product(shape):
    rng = np.random.default_rng(0)
    left, right = rng.random((2, *shape[:2])), rng.random((2, *shape[1:]))
    assert product(left, right) == pytest.approx(left @ right)


def test_outliers_do_not_squeeze_a_layer_into_few_levels():
    values = np.append(np.random.default_rng(0).random(2000), 1e9)[:, None]
    binned = bin_sample(Sample.from_arrays(values[:500], values))
    assert len(np.unique(binned.codes)) > 240


@given(seeds)
def test_a_levels_printed_ends_hold_its_values_and_no_others(seed):
    sample = mixed_sample(seed)
    binned = bin_sample(sample)
    for layer, values in enumerate(np.concatenate([sample.presences, sample.background]).T[:5]):
        levels = slice(binned.level_counts[layer])
        inside = (binned.lows[layer, levels, None] <= values) & (
            values <= binned.highs[layer, levels, None]
        )
        assert (inside.sum(axis=0) == 1).all()
        assert (inside.argmax(axis=0) == binned.codes[layer]).all()


def test_tables_hold_training_presences_and_background_drawn_by_area():
    values = np.arange(100.0)[:, None]
    sample = Sample.from_arrays(values[:40], values, weights=[3] * 50 + [1] * 50)
    tables = draw_tables(bin_sample(sample), 20, 75, np.random.default_rng(0))
    assert (tables.training.sum(axis=1) == 30).all()
    binned = tables.binned
    drawn = (binned.scaled[0, tables.presences] * binned.spreads + binned.centres).round()
    assert np.take_along_axis(tables.training, drawn.astype(int), 1).all()
    assert (np.sort(tables.shuffled).ravel() == np.nonzero(tables.training)[1]).all()
    assert len(np.unique(tables.training, axis=0)) == 20
    assert np.mean(tables.background - 40 < 50) == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize(("presence_count", "blur"), [(4, 0.4), (16, 0.2), (40, 0.08)])
def test_drawn_presences_are_blurred_by_the_layers_per_presence(presence_count, blur):
    """The second layer is the first reversed, and the last is categorical."""
    cells = np.arange(250.0)
    values = np.column_stack([cells, -cells, cells % 2, cells % 7])
    chosen = np.linspace(80, 170, presence_count).astype(int)
    sample = Sample.from_arrays(values[chosen], values, list("abcd"), ["d"])
    tables = draw_tables(bin_sample(sample), 40, 100, np.random.default_rng(0))
    binned, rows = tables.binned, tables.presences.ravel()
    drawn = (binned.scaled[0, rows] * binned.spreads[0] + binned.centres[0]).round()
    assert (binned.codes[0, rows] - drawn).std() == pytest.approx(blur * chosen.std(), rel=0.05)
    assert (binned.codes[0, rows] + binned.codes[1, rows] == 249).all()
    assert (binned.codes[3, rows] == drawn % 7).all()
    assert set(binned.codes[2, rows]) <= {0, 1}


@given(seeds, st.sampled_from([6, 60, 2000]), st.sampled_from([1, 5, 300]))
def test_the_scorer_counts_as_a_loop_over_rows_does(seed, presence_count, generation):
    runs = Runs(seed, presence_count, [generation] * 2)
    tables, terms, rows = runs.tables, runs.terms, runs.rows
    rules, counts = runs.offspring, runs.counts
    levels, design = tables.levels(rows), terms.design(tables.binned.scaled[:, rows]).astype(float)
    first, second = split(rules.genes)
    for run, rule in np.ndindex(2, 50):
        low, high = first[:, run, rule], second[:, run, rule]
        if rules.kind[run, rule] == LOGIT:
            odds = np.array([*low, *high, rules.intercept[run, rule]]) @ design[run]
            fired, unsure = odds > 0, np.count_nonzero((np.abs(odds) < 1e-3) & (odds != 0))
        else:
            top = tables.binned.level_counts - 1 - high
            inside = ((low <= levels[:, run].T) & (top >= levels[:, run].T)).all(axis=1)
            fired, unsure = inside ^ (rules.kind[run, rule] == NEGATED), 0
        expected = fired.sum(), fired.reshape(2, -1)[rules.presence[run, rule]].sum()
        assert counts[:, run, rule] == pytest.approx(expected, abs=int(unsure))


@pytest.mark.parametrize("seed", range(4))
def test_a_printed_rule_fires_on_the_rows_that_its_genes_did(seed):
    runs = Runs(seed, generations=[40] * 2)
    runs.archive.rules, runs.archive.counts = runs.offspring, runs.counts
    used = np.nonzero(runs.offspring.genes.any(axis=0))
    rules, binned = decode(runs.archive, *used, runs.tables, runs.terms), runs.tables.binned
    for_logits = binned.scaled.T * binned.spreads + binned.centres
    for_bounds = np.take_along_axis(binned.lows + binned.highs, binned.codes, 1).T / 2
    for_bounds[:, 5] = binned.classes[5][binned.codes[5]]
    assert set(rules.kind) == {0, 1, 2, 3}
    for rule, run in enumerate(rules.owner):
        table = (for_logits if rules.kind[rule] == LOGIT else for_bounds)[runs.rows[run]]
        columns = {each.name: table[:, index] for index, each in enumerate(rules.variables)}
        rounding = 10 * (rules.kind[rule] == LOGIT)
        fired = fires(rule_text(rules, rule), columns).sum()
        assert fired == pytest.approx(rules.fired[rule], abs=int(rounding))


@given(seeds, st.sampled_from([1, 2, 50]))
def test_offspring_stay_valid_rules(seed, generation):
    runs = Runs(seed, generations=[generation] * 3, crossover_rate=1)
    tables, rules = runs.tables, runs.offspring
    first, second = split(rules.genes)
    width = (tables.binned.level_counts - 1)[:, None, None] - first - second
    boxes, used = rules.kind != LOGIT, rules.genes != 0
    assert min(first[:, boxes].min(), second[:, boxes].min(), width[:, boxes].min()) >= 0
    assert not width[used & (rules.kind == ATOMIC)].any()
    assert not used[4].any(), "a constant layer"
    assert not used[5][~boxes].any(), "a category in a logit rule"


def test_selection_favours_the_best_rules():
    ranks, differences = Runs(1, generations=range(1, 9), run_count=20, crossover_rate=0).kinship()
    assert differences.max() <= 1
    assert 0.35 < np.mean(ranks < 12) < 0.65


def test_mutation_changes_most_children():
    _, differences = Runs(1, generations=range(1, 9), run_count=20, crossover_rate=0).kinship()
    assert np.mean(differences == 1) > 0.7


def test_crossover_gives_children_that_one_mutation_could_not():
    _, differences = Runs(1, generations=range(1, 9), run_count=20).kinship()
    assert np.mean(differences > 1) > 0.03


def test_crossover_exchanges_genes_and_loses_none():
    runs = Runs(1, crossover_rate=1)
    before = runs.offspring.genes.copy()
    runs.breeder._cross_over(runs.offspring)
    assert (before != runs.offspring.genes).any()
    assert (np.sort(before) == np.sort(runs.offspring.genes)).all()


def test_breeding_finds_better_rules_than_as_many_new_ones(monkeypatch):
    bred = Runs(2, generations=range(1, 40), run_count=8).archive.scores
    monkeypatch.setattr(breeding, "_PARENT_SHARE", 0)
    drawn = Runs(2, generations=range(1, 40), run_count=8).archive.scores
    assert (bred.sum(axis=1) > drawn.sum(axis=1)).all()


def test_a_logit_rule_pays_a_third_for_its_layers():
    forms = np.array([[ENVELOPE, 2 * LOGIT + 1]])
    rules = Population(np.ones((1, 1, 2), np.int32), forms, np.zeros((1, 2)))
    scores = score(np.full((2, 1, 2), 1250), rules, np.array([[0.3]]), 3)
    assert scores[0] == pytest.approx(np.exp([-0.3, -0.1]))


def test_a_rule_and_its_complement_score_the_same():
    """One fires on 1,000 presences and 250 background rows, and the other on all the rest."""
    rules = Population(np.ones((2, 1, 3), np.int32), np.array([[1, 0, 1]]), np.zeros((1, 3)))
    counts = np.array([[[1250, 1250, 2000]], [[1000, 1000, 1020]]])
    expected = 0.8**3 * 0.8 * np.exp(-0.3)
    assert score(counts, rules, np.array([[0.1, 0.2]]), 3)[0] == pytest.approx(
        [expected, expected, 0]
    )


@given(seeds, st.integers(0, 40))
def test_absence_rules_take_no_more_presences_than_allowed(seed, max_lost):
    rng = np.random.default_rng(seed)
    forms, filled = rng.integers(0, 8, (3, 20)), np.arange(20) < rng.integers(0, 21, (3, 1))
    fired = rng.random((3, 20, 128)) < rng.random((3, 20, 1)) ** 3
    expected = []
    for run in range(3):
        places = np.flatnonzero(filled[run]).tolist()
        first = [place for place in places if forms[run, place] == ENVELOPE][:1]
        undecided, lost, present = set(range(128)), 0, []
        for place in first + [place for place in places if place not in first]:
            decides = undecided & set(np.flatnonzero(fired[run, place]))
            loses = 0 if forms[run, place] % 2 else sum(row < 64 for row in decides)
            found, covered = (sum(row < 64 for row in rows) for rows in (decides, present))
            ground, area = len(decides) - found, len(present) - covered
            least = 0.1 if 64 - covered > max_lost else 0.5
            is_sparse = forms[run, place] % 2 and (found + 0.5) * area < least * covered * ground
            if decides and lost + loses <= max_lost and not is_sparse:
                present += decides if forms[run, place] % 2 else []
                expected.append((run, place))
                undecided, lost = undecided - decides, lost + loses
    words = bits.pack(fired)
    found = arrange(forms, filled, words[..., :1], words[..., 1:], 64, max_lost)
    assert list(zip(*found, strict=True)) == expected


def test_layers_that_matter_only_together_are_cheap():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(20_000, 6))
    cells[:, 5] += cells[:, 4]
    presences = cells[np.abs(cells[:, :3].sum(axis=1)) < 0.5][:400]
    tables = draw_tables(bin_sample(Sample.from_arrays(presences, cells)), 1, 75, rng)
    costs = layer_costs(tables, fit_logit_terms(tables, rng))[0]
    assert 3 * costs[:3].max() < costs[3:].min()

    def divergence(layers):
        present, available = (
            tables.binned.scaled[np.ix_(layers, rows[0])]
            for rows in (tables.shuffled, tables.background)
        )
        narrow, wide = (np.cov(each) + 0.02 * np.eye(len(layers)) for each in (present, available))
        shift = present.mean(axis=1) - available.mean(axis=1)
        ratio = np.linalg.solve(wide, narrow + np.outer(shift, shift))
        return np.trace(ratio) - len(layers) + np.log(np.linalg.det(wide) / np.linalg.det(narrow))

    every = np.arange(6)
    losses = [divergence(every) - divergence(np.delete(every, layer)) for layer in every]
    assert divergences(tables)[0] == pytest.approx(losses, rel=0.1, abs=0.005)


def slow_offer(archive, offspring, size):
    """Rules are (score, likeness, is an envelope). Returns the new archive."""
    best = {}
    for rule in sorted(archive + offspring, key=lambda rule: -rule[0]):
        best.setdefault(rule[1], rule)
    ranked = [rule for rule in best.values() if rule[0] > 0]
    held = [rule for rule in ranked if rule[2]][: size // 2]
    return held + [rule for rule in ranked if rule not in held][: size - len(held)]


@given(seeds, st.integers(2, 40))
def test_the_archive_keeps_what_a_sorted_list_would(seed, layer_count):
    rng, size = np.random.default_rng(seed), 10
    archive, slow = Archive(layer_count, 1, size), []
    for _ in range(6):
        genes = rng.integers(0, 2, (layer_count, 1, size), np.int32)
        rules = Population(genes, rng.integers(0, 3, (1, size), np.int32), genes[0] * 0)
        scores = rng.uniform(-0.2, 1 - 0.5 * rules.presence).clip(0)
        offered = [
            (scores[0, place], (form, *genes[:, 0, place]), form == ENVELOPE)
            for place, form in enumerate(rules.form[0])
        ]
        slow = slow_offer(slow, offered, size)
        archive.offer(rules, np.array([scores, scores]), scores)
        expected = sorted((rule[0] for rule in slow), reverse=True)
        assert archive.counts[0][archive.scores > 0] == pytest.approx(expected, abs=1e-6)


def test_regressions_match_a_general_optimiser():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(1, 5, 2500)).astype(np.float32)
    design[0, :2, 1250:] += 0.3
    design[0, 2] += design[0, 0]
    design[0, -1] = 1
    signs = np.repeat([-1, 1], 1250)

    def loss(coefficients, used):
        coefficients = coefficients * used
        misfit = np.logaddexp(0, -signs * (coefficients @ design[0])).mean()
        return misfit + RIDGE / 2 * (coefficients[:-1] ** 2).sum()

    full, curvature = regress(design, signs > 0)
    assert full.ravel() == pytest.approx(minimize(loss, np.zeros(5), (1,)).x, abs=1e-3)
    used = np.array([False, True, True, False, True])
    subset = refit_subsets(full, curvature, used[None, :-1, None])
    assert subset.ravel() == pytest.approx(minimize(loss, np.zeros(5), (used,)).x, abs=0.01)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"low_omission_count": 2}, [1, 2]),
        ({"low_omission_count": 4}, [1, 2, 3, 4]),
        ({"soft_omission": True, "omission_percent": 40}, [2, 4]),
    ],
)
def test_low_omission_runs(settings, expected):
    omission = np.array([30, 10, 5, 12, 0])
    assert low_omission_runs(Garp(**settings), omission).tolist() == expected
