"""Replicating until the best buffer is settled, and what a search says of its choice."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from minbar_inputs import HEIGHT, WIDTH, Spy, make_landscape, records, search

from nichekit.core.errors import NoSignal
from nichekit.core.minbar import trial
from nichekit.core.minbar.choice import Choice
from nichekit.core.progress import Progress
from nichekit.core.raster.crs import WGS84
from nichekit.core.raster.presences import Points


@pytest.fixture(scope="module")
def landscape(tmp_path_factory):
    return make_landscape(tmp_path_factory.mktemp("minbar"))


def test_intervals_are_students():
    from scipy.stats import ttest_1samp

    scores = np.random.default_rng(0).random((9, 2))
    scores[4:, 0] = np.nan
    ends = [ttest_1samp(each[~np.isnan(each)], 0).confidence_interval() for each in scores.T]
    assert Choice(scores, 0).half_widths() == pytest.approx(np.diff(ends).ravel() / 2)


def scripted(landscape, monkeypatch, means, noise, seed=0, **settings):
    """A search whose buffers' indices are `means` plus noise, and its warnings."""
    (pattern,) = search(landscape, buffer_count=2, replicates=1, bi_part=-1).rows
    rng, warnings = np.random.default_rng(seed), []

    def run(self, buffer, replicate, progress):
        index = rng.normal(means[buffer], noise)
        names = {"buffer": buffer + 1, "replicate": replicate + 1}
        return pattern | names | {"bi_part": index, "bi_tot": index, "auc_tot": 0.9}

    with monkeypatch.context() as patch:
        patch.setattr(trial.Trials, "run", run)
        options = {"progress": Progress(warn=warnings.append)}
        found = search(landscape, options=options, **{"replicates": None, **settings})
    return found, " ".join(warnings)


def test_replicates_go_to_close_buffers_until_every_seed_agrees(landscape, monkeypatch):
    means, winners = [0.3, 0.84, 0.89, 0.9, 0.9], {None: set(), 3: set()}
    for seed in range(5):
        for replicates, seen in winners.items():
            found, said = scripted(landscape, monkeypatch, means, 0.05, seed, replicates=replicates)
            seen.add(found.best.buffer)
            counts = found.buffers.replicates.tolist()
            assert counts == [3] * 5 if replicates else counts[0] == 5 < counts[2]
            assert ("did not settle" in said) == bool(replicates)
    assert winners[None] == {3} != winners[3]


def test_the_noisier_of_two_close_buffers_gets_more_replicates():
    scores = np.array([0.5, 0.869, 0.9]) + np.outer([1, -1] * 10, [0.01, 0.05, -0.01])
    assert Choice(scores, 0.03).next_counts(0.995, 200).tolist() == [20, 25, 20]
    assert Choice(scores, 0.03).next_counts(0.995, 22).tolist() == [20, 22, 20]


def test_a_choice_on_the_edge_stops_at_the_limit_and_says_so(landscape, monkeypatch):
    found, said = scripted(landscape, monkeypatch, [0.87] * 4 + [0.9], 0.1, max_replicates=12)
    assert found.buffers.replicates.max() == 12
    assert "did not settle" in said


def test_random_records_are_said_to_have_no_best_buffer(landscape):
    def warnings_of(points):
        warnings = []
        options = {"progress": Progress(warn=warnings.append)}
        found = search(landscape, points, options=options, replicates=None, max_replicates=8)
        return found.buffers.replicates.max(), " ".join(warnings)

    cells = np.random.default_rng(3).choice(WIDTH * HEIGHT, 150)
    replicates, said = warnings_of(Points("random", *landscape.grid.centres(cells), WGS84))
    assert replicates == 5
    assert "no better than chance" in said
    assert "no better than chance" not in warnings_of(records(landscape))[1]


def test_a_flat_replicate_scores_as_chance(landscape):
    class Moody(Spy):
        def fit(self, sample, *rest):
            if len(super().fit(sample, *rest).samples) == 2:
                raise NoSignal("Flat.")
            return self

    flat = search(landscape, learner=Moody()).trials.iloc[1]
    assert (flat.buffer, flat.bi_part, flat.bi_tot, flat.auc_tot) == pytest.approx((1, 0, 0, 0.5))


def test_a_slow_search_forecasts_its_time_after_one_model(landscape, monkeypatch):
    clock, spy, lines = iter(range(0, 1000, 6)), Spy(), []
    monkeypatch.setattr(trial, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    progress = Progress(log=lambda line: lines.append((len(spy.samples), line)))
    search(landscape, learner=spy, options={"progress": progress})
    assert lines[0][0] == 1
    assert "will take about 60 seconds." in lines[0][1]
    assert sum("will take" in line for _, line in lines) == 1


def test_the_forecast_is_raised_when_wider_buffers_prove_slower(landscape, monkeypatch):
    clock, lines = iter(np.arange(20.0) ** 3), []
    monkeypatch.setattr(trial, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    found = search(landscape, learner=Spy(), options={"progress": Progress(log=lines.append)})
    last = [line for line in lines if "will take" in line][-1]
    minutes = float(re.search(r"about (\d+) minutes", last)[1])
    assert minutes == pytest.approx(found.trials.seconds.sum() / 60, rel=0.4)


def test_the_warning_of_lost_presences_offers_a_tied_buffer_that_keeps_them(landscape, monkeypatch):
    _, said = scripted(landscape, monkeypatch, [0.9] * 5, 0.001)
    assert "buffer 5 is as good, and holds all" in said
    _, said = scripted(landscape, monkeypatch, [0.9] + [0.5] * 4, 0.001)
    assert "will not learn from them" in said
    assert "is as good" not in said
