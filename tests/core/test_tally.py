import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, chisquare, hypergeom

from nichekit.core.simulation.tally import Tally, against_chance, between_scenarios, chance

WEAK, STRONG = [4, 24, 57, 15], [9, 26, 49, 16]


def test_the_papers_counts_give_the_papers_table():
    found = np.repeat([0, 1, 2, 3] * 2, WEAK + STRONG)
    tally = Tally(10, 3, ["weak"] * 100 + ["strong"] * 100, {"ui": found})
    table = tally.table()
    assert table["scenario"] == ["weak", "strong", "all", "weak against strong"]
    assert table["chi_square"] == pytest.approx([367.2, 360.1, 724.3, 2.64], abs=0.05)
    assert table["df"] == [3, 3, 3, 3]
    assert table["p_value"] == pytest.approx([0, 0, 0, 0.45], abs=0.001)
    assert [table[f"observed_{r}"][2] for r in range(4)] == [13, 50, 106, 31]
    assert [round(table[f"expected_{r}"][2]) for r in range(4)] == [58, 105, 35, 2]
    assert (tally.share("ui", 2), tally.share("ui", 3, "weak")) == (0.685, 0.15)


@given(st.integers(1, 8), st.integers(1, 40))
def test_chance_is_hypergeometric(true, idle):
    expected = hypergeom(true + idle, true, true).pmf(np.arange(true + 1))
    np.testing.assert_allclose(chance(true + idle, true), expected, atol=1e-12)


def test_outcomes_that_cannot_or_did_not_happen_cost_no_freedom():
    reference = chisquare([5, 3], [6, 2])
    assert against_chance([0, 0, 5, 3], chance(4, 3)) == pytest.approx((2 / 3, 1, reference.pvalue))
    reference = chi2_contingency([[30, 70], [1, 99]], correction=False)
    test = between_scenarios([[0, 0, 30, 70], [0, 0, 1, 99]])
    assert test == pytest.approx((reference.statistic, 1, reference.pvalue))
    assert between_scenarios([[0, 0, 0, 7], [0, 0, 0, 9]]) == (0, 0, 1)
