"""Rule sets of any length and mix, against applying one rule after another."""

import numpy as np
import pytest
from garp_by_hand import rules_of
from hypothesis import given
from hypothesis import strategies as st

from nichekit.core.garp import predictor
from nichekit.core.garp.predictor import Predictor
from nichekit.core.garp.settings import LOGIT, NEGATED

NAMES = ("a", "b", "c")


def random_rule(rng, logit_share):
    """Each fires on few cells, so that late rules decide some too."""
    names, then = rng.permutation(NAMES)[: rng.integers(1, 4)], rng.choice(["presence", "absence"])
    if rng.random() < logit_share:
        terms = {name: rng.normal(0, [1, 0.2]).tolist() for name in names}
        return {"type": "logit", "then": then, "intercept": -3, "terms": terms}
    if rng.random() < 0.1:
        return {"type": "negated range", "then": then, "conditions": {names[0]: [-2.5, 2]}}
    ranges = {name: (rng.normal() + np.array([0, 0.2])).round(1).tolist() for name in names}
    return {"type": "range", "then": then, "conditions": ranges}


def one_after_another(rules, values, no_rule):
    ranks = np.full((rules.set_count, len(values)), no_rule)
    presence, values = np.zeros(ranks.shape, bool), values.astype(float)
    for rule, (owner, rank) in enumerate(zip(rules.owner, rules.rank, strict=True)):
        fires = ((rules.lower[rule] <= values) & (values <= rules.upper[rule])).all(axis=1)
        if rules.kind[rule] == LOGIT:
            sums = values @ rules.linear[rule] + values**2 @ rules.square[rule]
            fires = sums + rules.intercept[rule] > 0
        decided = (fires != (rules.kind[rule] == NEGATED)) & (ranks[owner] == no_rule)
        ranks[owner, decided], presence[owner, decided] = rank, rules.presence[rule]
    return ranks, presence


@given(
    st.lists(st.sampled_from([0, 1, 7, 20, 32, 44, 63, 64, 65, 128, 260]), max_size=4),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([np.float32, np.float64]),
    st.integers(0, 10**6),
)
def test_the_first_rule_that_fires_decides(lengths, logit_share, kind, seed):
    rng = np.random.default_rng(seed)
    sets = [[random_rule(rng, logit_share) for _ in range(count)] for count in [*lengths, 3]]
    rules, values = rules_of(*sets, names=NAMES), rng.normal(size=(700, 3)).round(1).astype(kind)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_CELLS_AT_ONCE", "_WORDS_AT_ONCE", "_LOG_ODDS_AT_ONCE"):
            patch.setattr(predictor, name, 600)
        fast = Predictor(rules)
        ranks, presence = one_after_another(rules, values, fast.no_rule)
        assert np.array_equal(fast.deciding_ranks(values), ranks)
        assert np.array_equal(fast.presence(values), presence)


@pytest.mark.parametrize("size", [1e-30, 1e-3, 1, 1e6, 1e30])
def test_cells_on_the_border_of_a_logit_rule_fall_on_their_own_side(size):
    rng = np.random.default_rng(0)
    terms = {"a": [0, 0.7 / size**2], "b": [-1.3 / size, 0]}
    rules = rules_of([{"type": "logit", "then": "presence", "intercept": 0.1, "terms": terms}])
    a, beyond = rng.normal(size=2000), rng.choice([-1, 1], 2000) * 10 ** rng.uniform(-12, -3, 2000)
    values = np.column_stack([a, (0.1 + 0.7 * a**2 - beyond) / 1.3]) * size
    assert np.array_equal(Predictor(rules).presence(values)[0], beyond > 0)


def test_no_cells_and_no_rules():
    rules = rules_of([{"type": "range", "then": "absence", "conditions": {"a": [0, 1]}}])
    assert Predictor(rules).presence(np.empty((0, 2))).shape == (1, 0)
    assert Predictor(rules.without_tails()).presence(np.zeros((2, 2))).tolist() == [[False] * 2]
