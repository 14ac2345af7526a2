import json
from dataclasses import replace

import numpy as np
import pytest
from garp_by_hand import apply_rules, holds, mixed_sample, rules_of
from hypothesis import given
from hypothesis import strategies as st

from nichekit.core import Garp, InputError, Sample, auc
from nichekit.core.errors import Cancelled
from nichekit.core.garp import GarpModel
from nichekit.core.garp.predictor import Predictor
from nichekit.core.garp.settings import RANGE, RULE_TYPES
from nichekit.core.garp.suitability import Suitability
from nichekit.core.progress import Progress

QUICK = Garp(run_count=6, most_generations=8)
type_sets = st.sets(st.sampled_from(RULE_TYPES)).map(lambda types: tuple(sorted({*types, "range"})))


@given(st.integers(0, 10**6), type_sets, st.sampled_from([10, 50, 150, 300]))
def test_the_printed_rules_applied_by_hand_give_the_prediction(seed, types, rule_count):
    sample = mixed_sample(seed)
    model = replace(QUICK, rule_types=types, rule_count=rule_count).fit(sample, seed)
    other = mixed_sample(seed + 1).background * [1.5, 1, 1, 1, 1, 1] + [0, 0, 0.5, 0, 0, 0]
    other[::7, 5] = 77
    values, table = np.concatenate([sample.background, other]), model.rule_table()
    columns = {each.name: values[:, index] for index, each in enumerate(sample.variables)}
    deciding, agreement = apply_rules(table["model"], table["text"], columns)
    assert (model.deciding_rules(values) == deciding).all()
    assert (model.predict(values) == agreement).all()
    assert set(table["type"]) <= set(types)
    assert table["z"].min() >= 2.7
    assert (np.diff(table["score"])[table["rule"][1:] > 2] <= 0).all()


def test_a_logit_rule_is_applied_in_double_precision():
    rule = {"type": "logit", "then": "presence", "intercept": -1, "terms": {"a": [0.1, 0]}}
    values = np.array([[10 + 1e-11, 0], [10 - 1e-11, 0], [1e25, 0]])
    assert Predictor(rules_of([rule])).presence(values).tolist() == [[True, False, True]]


@pytest.mark.parametrize("types", [RULE_TYPES, ("logit",), ("atomic",)])
def test_a_restored_model_predicts_exactly_as_before(types):
    sample = mixed_sample(3)
    model = replace(QUICK, rule_types=types).fit(sample)
    restored = GarpModel.from_dict(json.loads(json.dumps(model.to_dict())))
    for method in ("predict", "suitability", "deciding_rules"):
        before, after = (getattr(each, method)(sample.background) for each in (model, restored))
        assert (before == after).all()
    assert restored.to_dict() == model.to_dict()


def test_the_seed_alone_decides_the_model():
    garp, sample = replace(QUICK, run_count=230, most_generations=3), mixed_sample(1)
    one, three = garp.fit(sample, 5).to_dict(), garp.fit(sample, 5, threads=3).to_dict()
    assert one == three
    assert one != garp.fit(sample, 6).to_dict()


def test_run_statistics_are_those_of_the_rules():
    sample = mixed_sample(2)
    garp = replace(QUICK, run_count=1, training_percent=100, intrinsic_omission=True)
    model = garp.fit(sample)
    commission = np.average(model.predict(sample.background), weights=sample.weights)
    assert model.runs.commission[0] == pytest.approx(100 * commission)
    assert model.runs.omission[0] == pytest.approx(
        100 - 100 * model.predict(sample.presences).mean()
    )
    assert model.shares[model.best.presence].sum() == pytest.approx(commission)


def test_a_run_stops_when_it_first_converges():
    rng = np.random.default_rng(0)
    background = rng.normal(size=(2000, 9))
    model = Garp(run_count=6).fit(
        Sample.from_arrays(background[background[:, 0] > 1.5], background)
    )
    for run, history in zip(model.runs.selected, model.convergence, strict=True):
        assert len(history) == model.runs.generations[run] > 100
        assert history[-1] <= 0.01 <= history[:-1].min()


def test_runs_on_three_layers_converge_too():
    background = np.random.default_rng(0).normal(size=(2000, 3))
    sample = Sample.from_arrays(background[background[:, 0] > 1.5], background)
    assert Garp(run_count=6).fit(sample).runs.generations.max() < 200


def bell_species(seed, presence_count):
    """A sample, and presences that it does not hold."""
    rng = np.random.default_rng(seed)
    cells = rng.normal(size=(40_000, 7))
    chance = np.exp(-((cells[:, :2] - [0.8, -0.5]) ** 2).sum(axis=1) / 0.8)
    occupied = cells[rng.random(len(cells)) < chance]
    return Sample.from_arrays(occupied[:presence_count], cells[:4000]), occupied[presence_count:]


@pytest.mark.parametrize("presence_count", [50, 2000])
def test_the_map_misses_few_unseen_presences_and_ranges_decide_it(presence_count):
    (sample, unseen), warnings = bell_species(1, presence_count), []
    model = Garp(most_generations=20).fit(sample, progress=Progress(warn=warnings.append))
    assert not warnings
    assert np.mean(model.predict(unseen) < 5) < 0.15
    assert np.mean(model.predict(unseen) == 0) < 0.05
    assert np.mean(model.predict(sample.background) >= 5) < 0.6
    decided = model.shares * model.best.presence
    assert decided[model.best.kind == RANGE].sum() > 0.7 * decided.sum()


def test_evolution_beats_one_generation_on_unseen_presences():
    skills = []
    for seed in range(2, 7):
        sample, unseen = bell_species(seed, 80)
        for most in 1000, 1:
            model = Garp(run_count=40, most_generations=most).fit(sample)
            found, area = (np.mean(model.predict(at) >= 5) for at in (unseen, sample.background))
            skills.append(found - area)
    full, first = np.reshape(skills, (-1, 2)).T
    assert (full > first).all()
    assert full.mean() > first.mean() + 0.015


def test_a_lower_threshold_gives_a_map_that_misses_less():
    sample, unseen = bell_species(3, 200)
    strict, loose = (
        Garp(run_count=20, most_generations=20, omission_percent=percent).fit(sample)
        for percent in (2, 40)
    )
    assert np.mean(strict.predict(unseen) < 5) < 0.6 * np.mean(loose.predict(unseen) < 5)


@pytest.mark.parametrize("share", [0.05, 0.01])
def test_a_narrow_ranged_species_gets_a_map_that_covers_its_points(share):
    rng = np.random.default_rng(4)
    background = rng.normal(size=(10_000, 8))
    distance = np.hypot(background[:, 0] - 0.8, background[:, 1] + 0.5)
    presences = rng.choice(background[distance < np.quantile(distance, share)], 50, False)
    model = Garp(run_count=40).fit(Sample.from_arrays(presences, background))
    assert np.mean(model.predict(presences) >= 5) >= 0.9
    assert np.mean(model.predict(background) >= 5) < 3 * share


@pytest.mark.parametrize("seed", [5, 6])
def test_rules_on_a_part_of_a_narrow_niche_do_not_swamp_the_map(seed):
    rng = np.random.default_rng(seed)
    background = rng.normal(size=(10_000, 10))
    distance = np.linalg.norm(background[:, :3] - 0.7, axis=1)
    niche = background[distance < np.quantile(distance, 0.05)]
    model = Garp(run_count=60).fit(Sample.from_arrays(rng.choice(niche, 50, False), background))
    assert np.mean(model.predict(niche) >= 5) >= 0.85
    assert np.mean(model.predict(background) >= 5) < 0.15


def test_a_categorical_preference_is_found():
    sample = mixed_sample(5, 120, 4000)
    model = Garp(run_count=10, most_generations=60).fit(sample)
    liked, disliked = sample.presences.copy(), sample.presences.copy()
    liked[:, 5], disliked[:, 5] = 40, 9
    assert model.predict(liked).mean() > 2 * model.predict(disliked).mean()
    assert (model.suitability(liked) > model.suitability(disliked)).all()
    assert auc(model.suitability(sample.presences), model.suitability(sample.background)) > 0.85


def test_suitability_is_mean_log_odds_less_broken_conditions():
    rules = rules_of(
        [
            {"type": "logit", "then": "presence", "intercept": 0, "terms": {"a": [2, 0]}},
            {"type": "logit", "then": "absence", "intercept": 0, "terms": {"a": [0, 1]}},
            {"type": "range", "then": "presence", "conditions": {"a": [0, 1], "b": [3]}},
            {"type": "negated range", "then": "absence", "conditions": {"a": [0, 2]}},
        ],
        categorical="b",
    )
    a, b = np.array([1, 0, 1.5, 3]), np.array([3, 4, 3, 4])
    broken = sum(~holds(part, {"a": a, "b": b}) for part in ("a in 0–1", "b in {3}", "a in 0–2"))
    odds = (2 * a - a**2) / 2 - 0.5 * broken / 2
    values = np.column_stack([a, b])
    assert Suitability.of(rules, values[:1]).log_odds(values) == pytest.approx(odds - odds[0])


def test_too_few_low_omission_runs_are_reported():
    warnings = []
    garp = replace(QUICK, omission_percent=0, rule_count=10)
    garp.fit(mixed_sample(0, 200), progress=Progress(warn=warnings.append))
    assert "of 6 runs had an omission of at most 0 %" in warnings[0]
    assert "Raise the number of runs (RUN_COUNT) to about" in warnings[0]


def test_rules_that_cannot_conclude_presence_give_an_error_not_an_empty_map():
    classes = np.arange(300.0)[:, None] % 3
    sample = Sample.from_arrays(classes[:30:3], classes, ["soil"], ["soil"])
    with pytest.raises(InputError, match="no significant presence rule"):
        replace(QUICK, rule_types=("logit",)).fit(sample)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule_types": ()}, "one or more of the rule types"),
        ({"run_count": 10**6}, "from 1 to 10,000"),
        ({"training_percent": 100}, "no extrinsic omission"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Garp(**settings)


def test_missing_values_are_not_predicted():
    with pytest.raises(InputError, match="missing"):
        QUICK.fit(mixed_sample(0)).predict(np.full((1, 6), np.nan))


def test_an_experiment_can_be_cancelled_midway():
    shown = []
    with pytest.raises(Cancelled):
        Garp().fit(mixed_sample(0), progress=Progress(shown.append, lambda: bool(shown)), threads=2)
    assert max(shown) < 0.5


def test_progress_rises_evenly_through_runs_that_converge():
    shown, background = [], np.random.default_rng(0).normal(size=(2000, 9))
    sample = Sample.from_arrays(background[background[:, 0] > 1.5], background)
    Garp(run_count=6).fit(sample, progress=Progress(shown.append))
    steps = np.diff([0, *shown])
    assert steps.min() >= 0
    assert steps.max() < 0.15
