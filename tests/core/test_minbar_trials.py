"""What one model of one buffer learns from, and how it is scored."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from minbar_inputs import HEIGHT, WIDTH, Spy, make_landscape, records, search

from nichekit.core.evaluation.boyce import boyce_index
from nichekit.core.evaluation.roc import area_under_curve, specificity
from nichekit.core.evaluation.thresholds import DEFAULT_RULE, choose_thresholds
from nichekit.core.minbar import region
from nichekit.core.minbar.trial import draw_share


@pytest.fixture(scope="module")
def landscape(tmp_path_factory):
    return make_landscape(tmp_path_factory.mktemp("minbar"))


@pytest.fixture
def spied(landscape, monkeypatch):
    """For each model: its training cells, background, and partial and total (test, area) cells."""
    spy, tests, areas, surfaces = Spy(), [], [], region.Region.surfaces

    def watch_tests(presences, scores, weights):
        tests.append(set(presences))
        return 0.5

    def watch_areas(self, scores, marks, buffer):
        areas.extend([set(scores[: self.counts[buffer]]), set(scores)])
        return surfaces(self, scores, marks, buffer)

    monkeypatch.setattr(region, "boyce_index", watch_tests)
    monkeypatch.setattr(region.Region, "surfaces", watch_areas)
    search(landscape, learner=spy, replicates=3)
    assert len(spy.samples) == 15
    pairs = list(zip(tests, areas, strict=True))
    return [
        (set(sample.presences[:, 1]), set(sample.background[:, 1]), part, tot)
        for sample, part, tot in zip(spy.samples, pairs[::2], pairs[1::2], strict=True)
    ]


def test_no_training_cell_is_in_either_test(landscape, spied):
    points = records(landscape)
    everywhere = set(points.cells_in(landscape.grid))
    assert len(everywhere) < len(points.x)
    for training, background, (part, area), (tot, extent) in spied:
        assert not training & part
        assert not training & tot
        assert part <= tot <= everywhere <= extent
        assert training | part | background <= area <= extent
        assert len(training) == 7 * len(training | part) // 10
        assert len(tot) == len(everywhere) - 7 * len(everywhere) // 10
        assert len(background) == len(area) // 2


def test_replicates_differ_in_split_and_background(spied):
    for first in range(0, len(spied), 3):
        draws = [(each[0], each[1], each[2][0], each[3][0]) for each in spied[first : first + 3]]
        for kind in zip(*draws, strict=True):
            assert len(set(map(frozenset, kind))) == 3


def test_the_calibration_area_is_the_bounding_box_plus_five_percent(spied):
    for training, _, (part, area), _ in spied:
        present, cells = (np.divmod(list(each), WIDTH) for each in (training | part, area))
        for inner, outer, size in zip(present, cells, (HEIGHT, WIDTH), strict=True):
            margin = 0.05 * (np.ptp(inner) + 1)
            assert outer.min() == pytest.approx(max(inner.min() - margin, 0), abs=0.51)
            assert outer.max() == pytest.approx(min(inner.max() + margin, size - 1), abs=0.51)


def test_scores_are_those_of_the_plain_calculation(landscape, spied, monkeypatch):
    monkeypatch.undo()
    scores = search(landscape, learner=Spy(), replicates=3).trials.iloc[3]
    areas = landscape.grid.cell_areas(landscape.grid.whole).ravel()
    present = set(records(landscape).cells_in(landscape.grid))
    for name, (test, area) in zip(("part", "tot"), spied[3][2:], strict=True):
        test, cells, others = (np.array(list(each), int) for each in (test, area, area - present))
        assert scores[f"bi_{name}"] == pytest.approx(boyce_index(test, cells, areas[cells]))
        assert scores[f"auc_{name}"] == pytest.approx(area_under_curve(test, others, areas[others]))


MAPS = {
    "even": lambda x: x,
    "crowded at zero": lambda x: x**60,
    "plateaus at both ends": lambda x: (3 * x - 1).clip(0, 1),
    "votes": lambda x: np.round(x, 1).astype(np.float32),
    "present or absent": lambda x: np.round(x - 0.1),
    "flat": lambda x: 0 * x + 0.3,
}


@pytest.mark.parametrize("kind", MAPS)
@given(seed=st.integers(0, 10**6))
def test_pooled_cells_give_the_scores_of_all_the_cells(kind, seed):
    rng, counts = np.random.default_rng(seed), np.array([300, 3000])
    scores, areas = MAPS[kind](rng.random(3000)), rng.uniform(1, 9, 3000)
    present = np.concatenate([np.arange(20), 300 + np.arange(40)])
    tests, trained = scores[present[:10]], scores[present[10:20]] - rng.choice([0, 0.01])
    cells = region.Region((), np.empty((0, 3000)), areas, counts, present)
    pooled = cells.surfaces(scores, np.concatenate([tests, trained]), 0)
    for surface, count in zip(pooled, counts, strict=True):
        others = np.setdiff1d(np.arange(count), present)
        cut = choose_thresholds(trained, scores[others], areas[others])
        assert choose_thresholds(trained, surface.scores, surface.other_areas) == cut
        found = surface.judge(tests, cut[DEFAULT_RULE], "")
        assert [found[name] for name in ("bi_", "auc_", "spec_", "others_")] == pytest.approx(
            [
                boyce_index(tests, scores[:count], areas[:count]),
                area_under_curve(tests, scores[others], areas[others]),
                specificity(scores[others].astype(float), cut[DEFAULT_RULE], areas[others]),
                len(others),
            ],
            abs=1e-9,
            nan_ok=True,
        )


@given(st.lists(st.integers(0, 40), min_size=1, max_size=8), st.integers(1, 100))
def test_every_buffer_draws_its_share(steps, percent):
    counts = np.cumsum(steps)
    drawn = draw_share(counts, percent, np.random.default_rng(0))
    assert [np.sum(drawn[:count]) for count in counts] == list(counts * percent // 100)


def test_a_wider_buffer_keeps_the_background_of_a_narrower_one(spied):
    for (_, inner, (_, area), _), (_, outer, *_) in zip(spied, spied[3:], strict=False):
        assert inner == outer & area
